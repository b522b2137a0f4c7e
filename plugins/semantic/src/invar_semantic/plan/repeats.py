"""Whether a group holds a row more than once, and how sure that is.

A row is repeated if it and the group's keys leave another table's row open. That question is asked up to three times:
with the declared keys, then with the likely ones too, then with any key for the tables whose grain is unknown. Only a
repeat that survives all three is a fault. One that an assumption removes is a `Suspicion` that names the assumption.

A count is judged by the join and not by its argument, since `COUNT(*)`, `COUNT(o.id)` and `SUM(1)` give one number.
If the joined rows are those of one table, the count is right for that table, and only the intent is open. If they are
those of no table, it is wrong for all.
"""

from collections.abc import Iterable, Iterator, Sequence
from typing import Literal, NamedTuple

from attrs import evolve, frozen

from invar_semantic.catalog.model import Role
from invar_semantic.plan import names
from invar_semantic.plan.dependencies import Closure
from invar_semantic.plan.lineage import Relation, Term, Trace
from invar_semantic.plan.model import Source, Suspicion


class Verdict(NamedTuple):
    repetition: Literal["join", "chasm", "overlap"] | None = None
    repeated_by: tuple[str, ...] = ()
    suspicion: Suspicion | None = None


@frozen
class Rows:
    """The rows of one group. `given` are the group's keys, and whatever is assumed."""

    trace: Trace
    tables: Sequence[Relation]
    given: tuple[int, ...]

    def settled(self, term: Term, *more: Iterable[int]) -> Closure:
        return self.trace.facts.closure(self.given, term.guards, *more)

    def assuming(self, *more: int) -> "Rows":
        return evolve(self, given=(*self.given, *more))

    def with_likely_keys(self) -> "Rows":
        return self.assuming(self.trace.assumptions.likely, *self.trace.searched)

    def with_any_grain(self) -> "Rows":
        return self.with_likely_keys().assuming(self.trace.assumptions.any_grain)

    def loose(self, term: Term, rows: Iterable[int]) -> list[Relation]:
        """The tables that can have several rows in a group for one of `rows`."""
        settled = self.settled(term, rows)
        return [table for table in self.tables if table.row not in settled]

    def culprits(self, term: Term, rows: frozenset[int]) -> tuple[str, ...]:
        """The loose tables by name, looking into subqueries that only pass rows on."""
        settled = self.settled(term, rows)

        def labels(tables: Sequence[Relation]) -> Iterator[str]:
            for table in tables:
                if table.row not in settled:
                    yield from [*labels(table.inner if table.select or table.is_join else ())] or [table.label]

        return tuple(dict.fromkeys(labels(self.tables)))

    def finest(self, term: Term) -> list[Relation]:
        """The tables whose rows are those of the join."""
        tables = joined(self.tables)
        if len(tables) < 2:
            return tables
        rows = [table.row for table in tables]
        return [table for table in tables if self.settled(term, [table.row], table.guards).covers(rows)]

    def independent(self, term: Term) -> tuple[str, ...]:
        """Where no table's rows are those of the join, the different tables that multiply each other."""
        tables = joined(self.tables)
        if not tables or self.finest(term):
            return ()
        reach = {table.row: self.settled(term, [table.row], table.guards) for table in tables}
        labels = dict.fromkeys(
            table.label
            for table in tables
            if not any(table.row in settled and row not in reach[table.row] for row, settled in reach.items())
        )
        # Pairs from one table are counted on purpose.
        return tuple(labels) if len(labels) > 1 else ()


def joined(tables: Sequence[Relation]) -> list[Relation]:
    """The tables, with each subquery that only joins and filters replaced by its own."""
    found = []
    for table in tables:
        inner = joined(table.inner) if table.is_join else []
        if len(inner) > 1 or (inner and inner[0].source):
            found += [evolve(part, guards=part.guards | table.guards) for part in inner]
        else:
            found.append(table)
    return found


def within(tables: Sequence[Relation]) -> Iterator[Relation]:
    for table in tables:
        yield table
        yield from within(table.inner)


def judge_value(rows: Rows, term: Term, function: str, *, is_alone: bool) -> Verdict:
    """For a figure that is added or averaged. `is_alone` if it is the whole argument."""

    def repeats(view: Rows) -> Verdict:
        if view.loose(term, term.rows):
            return Verdict("chasm" if view.independent(term) else "join", view.culprits(term, term.rows))
        if term.total_of and view.loose(term, term.total_of):
            return Verdict("join", view.culprits(term, term.total_of))
        atoms = term.counted or term.atoms
        if function == "SUM" and term.atoms != term.rows and (loose := view.loose(term, atoms)):
            return Verdict("overlap", tuple(table.label for table in loose))
        return Verdict()

    def is_copied(view: Rows) -> bool:
        """The mean of copies of one value is that value."""
        return function == "AVG" and is_alone and not term.branches and view.settled(term).covers(term.rows)

    if is_copied(rows):
        return Verdict()
    if not (declared := repeats(rows)).repetition:
        return Verdict(suspicion=_open_reading(rows, term, function))
    likely = rows.with_likely_keys()
    if is_copied(likely) or not repeats(likely).repetition:
        return Verdict(suspicion=Suspicion("likely_key", declared.repeated_by))
    if not (verdict := repeats(rows.with_any_grain())).repetition:
        return Verdict(suspicion=_unknown_grain(rows, term, is_total=function == "SUM"))
    if function == "SUM" and verdict.repetition == "join" and _is_price_of_each(term, verdict.repeated_by):
        return Verdict(suspicion=Suspicion("per_item", verdict.repeated_by))
    return verdict


def _open_reading(rows: Rows, term: Term, function: str) -> Suspicion | None:
    if term.factor_of and rows.loose(term, term.factor_of):
        return Suspicion("product", rows.culprits(term, term.factor_of))
    if function == "SUM" and term.counted and (loose := rows.loose(term, term.atoms)):
        counted = [rows.trace.tables[row].product for row in sorted(term.atoms) if row in rows.trace.tables]
        return Suspicion("summed_counts", tuple(table.label for table in loose), tuple(counted))
    return None


def _is_price_of_each(term: Term, repeated_by: Sequence[str]) -> bool:
    """A product's price, taken once for each sale of it, makes the revenue."""
    if len(term.columns) != 1 or term.is_aggregated or names.IS_SALE(term.columns[0].product):
        return False
    return bool(names.IS_PER_ITEM(term.columns[0].name)) and all(map(names.IS_SALE, repeated_by))


def _without_grain(rows: Rows) -> list[Relation]:
    return [table for table in within(rows.tables) if table.source and not table.source.definition.unique_keys]


def _unknown_grain(rows: Rows, term: Term, *, is_total: bool = False) -> Suspicion:
    """A total grows with every copy of a row, so it is unchecked unless a reference vouches for the join."""
    trace, settled = rows.trace, rows.with_likely_keys().settled(term, term.total_of or term.rows)
    unknown = [table for table in _without_grain(rows) if table.row not in settled] or _without_grain(rows)
    sources = [table.source for table in unknown if table.source]
    if is_total and (products := dict.fromkeys(it.product for it in sources if not _is_vouched_for(trace, it))):
        trace.doubts += [f"{product} has no grain, so the join to it may repeat rows" for product in products]
    return Suspicion("unknown_grain", tuple(dict.fromkeys(source.product for source in sources)))


def _is_vouched_for(trace: Trace, source: Source) -> bool:
    """Whether the table is joined as a reference leads to it, or holds nothing but the keys that it links."""
    pairs = [(a, b) for join in trace.joins for pair in join.pairs for a, b in (pair, pair[::-1]) if b.source is source]
    if any(str(own) in other.source.definition.targets(other.name) for other, own in pairs):
        return True
    keys = {own.name for _, own in pairs}
    return len(keys) > 1 and keys.issuperset(source.definition.variables)


def judge_count(rows: Rows, term: Term, inputs: Sequence[int], output: str) -> Verdict:
    """For a count, or a sum or a mean of constants. `inputs` are its argument and filter, and `output` its name."""
    if term.rows and not rows.loose(term, term.rows):
        return Verdict()
    if finest := rows.finest(term):
        return _judge_one_to_many(rows, term, finest, inputs, output)
    if not (independent := rows.independent(term)):
        is_open = term.rows and not rows.settled(term).covers(term.rows)
        return Verdict(suspicion=Suspicion("pairs", rows.culprits(term, term.rows)) if is_open else None)
    likely, unknown = rows.with_likely_keys(), rows.with_any_grain()
    for view in (likely, unknown):
        if view.independent(term):
            continue
        # The count may be open even if the assumption holds, which matters more.
        finest = view.finest(term) if not term.rows or view.loose(term, term.rows) else []
        verdict = _judge_one_to_many(view, term, finest, inputs, output) if finest else Verdict()
        if verdict.suspicion and (view is likely or term.rows or verdict.repetition):
            return verdict
        is_likely = view is likely
        return Verdict(suspicion=Suspicion("likely_key", independent) if is_likely else _unknown_grain(rows, term))
    return Verdict("chasm", (term.rows and unknown.culprits(term, term.rows)) or unknown.independent(term))


def _judge_one_to_many(rows: Rows, term: Term, finest: list[Relation], inputs: Sequence[int], output: str) -> Verdict:
    trace, always = rows.trace, rows.settled(term)
    many = next((table for table in finest if always.covers(table.guards)), finest[0])
    parents = [table for table in joined(rows.tables) if all(table.row != other.row for other in finest)]
    # A group that holds one parent can only be counting what belongs to it.
    pinned = rows.assuming(trace.assumptions.likely).settled(term)
    free = [table for table in parents if table.row not in pinned]
    argued = [column.source for column in term.columns] if not pinned.covers(term.rows) else []

    def is_repeated(table: Relation, *more: int) -> bool:
        return many.row not in rows.with_any_grain().settled(term, [table.row], table.guards, more)

    def suspicion(kind: Literal["count", "unmatched"], tables: Sequence[Relation] = ()) -> Suspicion:
        labels = [source.product for source in argued] or [table.label for table in tables]
        sources = argued or [table.source for table in tables if table.source and always.covers(table.guards)]
        return Suspicion(kind, (many.label,), tuple(dict.fromkeys(labels)), tuple(dict.fromkeys(sources)), many.source)

    kept = [table for table in free if always.covers(table.guards)]
    if kept and _counts_unmatched_rows(rows, term, many, parents, inputs) and any(map(is_repeated, kept)):
        return Verdict("join", (many.label,), suspicion("unmatched", kept))
    if any(names.counts_rows_of(output, table.label) for table in finest):
        return Verdict()
    for table in free:
        if _is_named(table, output) and is_repeated(table, trace.assumptions.links_differ):
            argued = []
            return Verdict("join", (many.label,), suspicion("count", [table]))
    likely = rows.assuming(trace.assumptions.likely)
    free = [table for table in kept if many.row not in likely.settled(term, [table.row])]
    if argued or free or not pinned.covers(term.rows):
        return Verdict(suspicion=suspicion("count", free))
    return Verdict()


def _is_named(table: Relation, output: str) -> bool:
    """`genre_count` is as often a count for each genre, so a mere list of kinds is not taken to be what is counted."""
    if not (table.source and names.counts_rows_of(output, table.label)):
        return False
    product = table.source.definition
    return bool(product.links) or any(variable.role != Role.DIMENSION for variable in product.variables.values())


def _counts_unmatched_rows(
    rows: Rows, term: Term, many: Relation, parents: Sequence[Relation], inputs: Sequence[int]
) -> bool:
    """Whether a parent for which an outer join finds nothing counts as one."""
    if not many.source or rows.settled(term).covers(many.guards):
        return False
    if any(use.clause == "where" and use.column.source is many.source for use in rows.trace.uses):
        return False
    kept = [table.row for table in parents if rows.settled(term).covers(table.guards)]
    return bool(kept) and rows.trace.facts.closure(kept).covers(inputs)
