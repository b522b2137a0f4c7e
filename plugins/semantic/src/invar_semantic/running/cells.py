"""A request's rows: each product is aggregated by the database, then masked, then set beside the other."""

from collections.abc import Iterator, Sequence
from typing import Any

from attrs import frozen

from invar_core import OperationError
from invar_semantic.requests.compiling import codes_that_do_not_add_up, statement_to_run
from invar_semantic.requests.model import Aggregation
from invar_semantic.requests.selections import Selection
from invar_semantic.running.database import MAX_CELLS, Database, key_of, rank_of
from invar_semantic.running.small_cells import hidden_rows
from invar_sql import Rows


@frozen
class Disclosure:
    """What a reader of the figures must be told."""

    type: str
    text: str


@frozen
class Answer:
    """`suppressed` holds the (row, column) of each value that was hidden."""

    rows: Rows
    suppressed: tuple[tuple[int, int], ...] = ()
    disclosures: tuple[Disclosure, ...] = ()


_HIDDEN = object()


def answer_request(selections: Sequence[Selection], database: Database, limit: int) -> Answer:
    needs_all = len(selections) > 1 or bool(selections[0].product.suppression)
    disclosures: list[Disclosure] = []
    sides = []
    for selection in selections:
        _require_sound_crosswalks(selection, database)
        found = database.rows(*statement_to_run(selection, database.dialect), MAX_CELLS if needs_all else limit)
        if needs_all and found.count > MAX_CELLS:
            message = f"{selection.name} gives {found.count:,} rows; at most {MAX_CELLS:,} are masked or compared."
            raise OperationError(message, "Filter the request, or group by less.", code="too_many_cells")
        disclosures += _methods(selection)
        sides.append(_masked(selection, found.rows, database, disclosures))
    rows = sides[0] if len(sides) == 1 else _side_by_side(selections, sides)
    shown = rows[:limit]
    hidden = tuple((number, at) for number, row in enumerate(shown) for at, cell in enumerate(row) if cell is _HIDDEN)
    values = tuple(tuple(None if cell is _HIDDEN else cell for cell in row) for row in shown)
    return Answer(Rows(_columns(selections), values, len(rows) if needs_all else found.count), hidden, (*disclosures,))


def _columns(selections: Sequence[Selection]) -> tuple[str, ...]:
    first = selections[0]
    if len(selections) == 1:
        return (*first.dimensions, *(first.label(name) for name in first.measures))
    prefixes = (first.name, "compared" if selections[1].name == first.name else selections[1].name)
    measures = (
        f"{prefix}.{name}"
        for prefix, selection in zip(prefixes, selections, strict=True)
        for name in selection.measures
    )
    return (*first.dimensions, *measures)


def _require_sound_crosswalks(selection: Selection, database: Database) -> None:
    for step in selection.crosswalks:
        if (found := database.rows(codes_that_do_not_add_up(step), {}, 5)).count:
            codes = ", ".join(str(code) for (code,) in found.rows)
            raise OperationError(
                f"In the crosswalk {step.table}, the shares of {found.count} codes do not add up to 1: {codes}.",
                "Repair its rows. A crosswalk that splits a code needs a `weight` in the catalog.",
                code="bad_crosswalk",
            )


def _methods(selection: Selection) -> Iterator[Disclosure]:
    for name, aggregation in selection.measures.items():
        if aggregation == Aggregation.RECOMPUTE:
            variable = selection.product.variables[name]
            scale = "" if variable.scale == 1 else f"{variable.scale:g} * "
            formula = f"{scale}SUM({variable.numerator}) / SUM({variable.denominator})"
            yield Disclosure("RECOMPUTED", f"{selection.name}.{name} is {formula}, and null where that divides by 0.")
    for step in selection.crosswalks:
        versions = f"from version {step.from_version} to {step.to_version} by {step.table} ({step.method})"
        estimates = " Figures of codes that were split are estimates." if step.weight else ""
        text = f"{selection.name} was converted {versions}.{estimates} A code that it lacks becomes null."
        yield Disclosure("CROSSWALK", text)


def _masked(
    selection: Selection, rows: Sequence[tuple[Any, ...]], database: Database, told: list[Disclosure]
) -> list[tuple[Any, ...]]:
    if not (suppression := selection.product.suppression):
        return list(rows)
    if hidden := hidden_rows(selection, suppression, rows, database):
        # Neither the rows nor this text say which of the hidden cells are the small ones.
        text = (
            f"{len(hidden)} of the {len(rows)} cells of {selection.name} are hidden: "
            f"those under {suppression.threshold}, and those that would reveal them."
        )
        told.append(Disclosure("SUPPRESSION", text))
    width, blanks = len(selection.dimensions), (_HIDDEN,) * len(selection.measures)
    return [(*row[:width], *blanks) if cell in hidden else row[:-2] for cell, row in enumerate(rows)]


def _side_by_side(selections: Sequence[Selection], sides: list[list[tuple[Any, ...]]]) -> list[tuple[Any, ...]]:
    """A full join on the dimensions in which NULL meets NULL, which not every engine can do."""
    width = len(selections[0].dimensions)
    by_key = [{key_of(row[:width]): row[width:] for row in rows} for rows in sides]
    keys = {key_of(row[:width]): row[:width] for rows in sides for row in rows}
    blanks = [(None,) * len(selection.measures) for selection in selections]
    return [
        (*keys[key], *by_key[0].get(key, blanks[0]), *by_key[1].get(key, blanks[1]))
        for key in sorted(keys, key=lambda key: tuple(map(rank_of, key)))
    ]
