"""Other ways to the rows of a product that hides small cells: SQL, a view, a function, a second product."""

from collections.abc import Iterator, Sequence

import sqlglot
from sqlglot import exp

from invar_core import OperationError
from invar_semantic.catalog.model import Catalog
from invar_semantic.requests.selections import Selection
from invar_sql import Snapshot
from invar_sql.backend_kit import mentions


def refuse_side_doors(query: str | Sequence[Selection], catalog: Catalog, snapshot: Snapshot, dialect: str) -> None:
    """Whatever the rules allow: cells can be hidden only in a request for a product that has a threshold."""
    if not (guarded := guarded_names(catalog, snapshot)):
        return
    if isinstance(query, str):
        for text in _sources(query, dialect):
            if reached := [product for name, product in guarded.items() if mentions(text, name)]:
                message = f"{reached[0]} has small cells to hide, which can be done only for a request."
                raise OperationError(message, "Ask for the same figures with --request.", code="needs_request")
        return
    for selection in query:
        if not selection.product.suppression and (product := guarded.get(_bare(selection.product.table))):
            message = f"{selection.name} may read the rows of {product}, which has small cells to hide."
            advice = f"Ask {product} for the figures, or give {selection.name} a `suppression` too."
            raise OperationError(message, advice, code="needs_request")


def guarded_names(catalog: Catalog, snapshot: Snapshot) -> dict[str, str]:
    """The product behind each table that has small cells, and behind each view or function that may read one."""
    guarded = {_bare(product.table): name for name, product in catalog.data_products.items() if product.suppression}
    definitions = snapshot.definitions() if guarded else ()
    names = list(guarded)
    for name in names:
        for definition in definitions:
            if (own := definition.name.casefold()) not in guarded and (
                not definition.sql or mentions(definition.sql, name)
            ):
                guarded[own] = guarded[name]
                names.append(own)
    return guarded


def _sources(sql: str, dialect: str) -> Iterator[str]:
    """The tables and functions that it names, and the text that it gives a function, which may be a query."""
    for statement in filter(None, sqlglot.parse(sql, dialect)):
        for node in statement.find_all(exp.Table, exp.Anonymous):
            yield node.name
            yield from (argument.name for argument in node.expressions if argument.is_string)


def _bare(table: str) -> str:
    return table.rpartition(".")[2].strip('"`').casefold()
