"""A definition, as project-wide rules and navigation see it."""

from typing import NamedTuple

from invar_python.static.facts import SymbolRow


class Symbol(NamedTuple):
    """`name` is qualified, as in "Cart.total". `kind` is function, method, class or variable. `column` counts from 0.

    `contracts` are pairs of a kind and an expression. A stub's body only passes, raises or gives a constant.
    """

    path: str
    name: str
    kind: str
    line: int
    column: int
    signature: str
    docstring: str | None
    contracts: tuple[tuple[str, str], ...]
    is_async: bool
    is_stub: bool


def symbol_from(path: str, row: SymbolRow) -> Symbol:
    name, kind, line, column, signature, docstring, contracts, _, _, is_async, is_stub = row
    pairs = tuple((contract[0], contract[1]) for contract in contracts) if contracts else ()
    kind = "variable" if kind == "alias" else kind
    return Symbol(path, name, kind, line, column, signature, docstring, pairs, is_async, is_stub)
