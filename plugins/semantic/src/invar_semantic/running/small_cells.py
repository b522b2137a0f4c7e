"""Hiding a request's small cells, and those that would reveal them. `suppression` explains the method."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from typing import Any, get_args

from attrs import frozen

from invar_core import OperationError
from invar_semantic.catalog.model import DataProduct, Role, Suppression, TimeGrain
from invar_semantic.requests.compiling import Axis, atoms_of_cells, atoms_of_product, distinct_values
from invar_semantic.requests.model import Aggregation
from invar_semantic.requests.selections import Selection
from invar_semantic.running.database import MAX_CELLS, Database, key_of, rank_of
from invar_semantic.running.suppression import Key, may_be_shown, shifts_of

_MAX_PARTS = 5 * MAX_CELLS  # a crosswalk may share an atom out among several cells


@frozen
class _Atom:
    rows: int
    shift: int


@frozen
class _Part:
    """An atom within a cell: the rows that the request joined, and the share of the atom that they come to."""

    atom: _Atom | None
    rows: int
    share: float


def hidden_rows(
    selection: Selection, suppression: Suppression, rows: Sequence[tuple[Any, ...]], database: Database
) -> set[int]:
    """`rows` are those of `statement_to_run`, which end with each cell's size and its number of rows."""
    if not suppression.count and not selection.is_aggregated:
        message = f"Listing the rows of {selection.name} would show how many each small cell has."
        raise OperationError(message, "Give the measures an aggregation.", code="too_fine")
    axes, atoms = _atoms(selection, suppression, database)
    takes_whole_atoms = _takes_whole_atoms(selection, axes)
    parts = _parts(selection, axes, atoms, database)
    width, aggregations = len(selection.dimensions), set(selection.measures.values())
    joined: Counter[Key] = Counter()
    for *values, _, count in rows:
        joined[key_of(values[:width])] += count

    def is_safe(key: Key) -> bool:
        by_share = defaultdict(list)
        for part in parts[key]:
            if part.atom is None or not (takes_whole_atoms or part.share == 1):
                return False
            # A stored value, or the extreme of the counts, is the figure of one row and not a sum.
            if Aggregation.NONE in aggregations and (part.atom.shift or part.atom.rows > 1):
                return False
            if suppression.count and {Aggregation.MIN, Aggregation.MAX} & aggregations and part.atom.shift:
                return False
            by_share[part.share].append(part.atom.shift)
        # The counts differ where a collation let the two statements spell one value differently.
        return sum(part.rows for part in parts[key]) == joined[key] and all(map(may_be_shown, by_share.values()))

    safe = set(filter(is_safe, joined))
    return {
        number
        for number, (*values, size, _) in enumerate(rows)
        if (size or 0) < suppression.threshold or key_of(values[:width]) not in safe
    }


def _atoms(selection: Selection, suppression: Suppression, database: Database) -> tuple[list[Axis], dict[Key, _Atom]]:
    """These depend on the product and its data, never on what was asked."""
    axes = list(_axes(selection.product))
    [(total, *counts)] = database.rows(distinct_values(selection, axes, database.dialect), {}, 1).rows
    distinct = dict(zip(axes, counts, strict=True))
    # Where rows are counted, a value for each row is an identifier.
    most = MAX_CELLS if suppression.count or total < 2 else min(MAX_CELLS, total - 1)
    axes = sorted((axis for axis in axes if distinct[axis] <= most), key=distinct.__getitem__)
    while (
        found := database.rows(atoms_of_product(selection, axes, database.dialect), {}, MAX_CELLS)
    ).count > MAX_CELLS:
        axes.pop()
    rows = sorted(found.rows, key=lambda row: tuple(map(rank_of, row)))
    keys = [key_of(values) for *values, _, _ in rows]
    shifts = shifts_of(keys, [float(size or 0) for *_, size, _ in rows], suppression.threshold)
    return axes, {key: _Atom(count, shift) for key, (*_, count), shift in zip(keys, rows, shifts, strict=True)}


def _axes(product: DataProduct) -> Iterator[Axis]:
    for name, variable in sorted(product.variables.items()):
        if name == product.time and (variable.type or "").lower().startswith(("date", "timestamp")):
            yield from (Axis(name, grain) for grain in product.time_grains or get_args(TimeGrain))
        if variable.role == Role.DIMENSION:
            yield Axis(name)


def _takes_whole_atoms(selection: Selection, axes: Sequence[Axis]) -> bool:
    """Otherwise it cuts time more finely than the atoms do. Raises `OperationError` if it cuts them in another way."""
    product = selection.product
    used = {*selection.dimensions, *(condition.variable for condition in selection.filters)}
    if selection.crosswalks and product.reference_system:
        used.add(product.reference_system.column)
    finer = {name for name in used if Axis(name) not in axes}
    by_period = selection.time_grain or product.time not in selection.dimensions
    if refused := sorted(finer - {axis.column for axis in axes if by_period}):
        message = f"{refused[0]} divides {selection.name} too finely for its small cells to be hidden."
        raise OperationError(message, f"Do not group or filter by {refused[0]}.", code="too_fine")
    return not finer


def _parts(
    selection: Selection, axes: Sequence[Axis], atoms: dict[Key, _Atom], database: Database
) -> defaultdict[Key, list[_Part]]:
    found = database.rows(*atoms_of_cells(selection, axes, database.dialect), _MAX_PARTS)
    if found.count > _MAX_PARTS:
        message = f"{selection.name} has too many cells to show that they reveal no small one."
        raise OperationError(message, "Filter the request.", code="too_many_cells")
    width, parts = len(selection.dimensions), defaultdict(list)
    for *values, weight, count in found.rows:
        atom = atoms.get(key_of(values[width:]))
        share = round(float(weight or 0) / atom.rows, 9) if atom and atom.rows else 0
        parts[key_of(values[:width])].append(_Part(atom, count, share))
    return parts
