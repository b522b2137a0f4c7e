"""What a grouping does to the rows of each thing that is aggregated: which keys it collapses, and what it repeats."""

from collections.abc import Sequence
from itertools import combinations
from typing import Literal

from attrs import evolve

from invar_semantic.plan.lineage import Relation, Term, Trace, Traced, unique
from invar_semantic.plan.model import Column, Filter, Operand, Source


class Grouping:
    def __init__(self, trace: Trace, keys: Sequence[Traced], tables: Sequence[Relation]) -> None:
        self._trace, self._keys, self._tables = trace, keys, tables
        self.attributes = [key.attribute for key in keys]
        self.rows = [table.row for table in tables]

    def operands(self, value: Traced, function: str, *, counts_repeats: bool, is_distinct: bool) -> list[Operand]:
        operands = []
        for term in value.terms:
            fixed = self._settled(term)
            operand = Operand(
                columns=term.columns,
                collapsed=tuple(axis for axis in term.axes if self._is_collapsed(axis, term, fixed)),
                # Shares of one total do add up.
                derived=None if term.divisor in fixed else term.derived,
                is_weighted=term.is_weighted,
                is_single_row=term.rows <= fixed and not term.branches,
            )
            if counts_repeats:
                merges = is_distinct and not term.rows <= self._settled(term, [value.attribute])
                operand = evolve(operand, drops_equal_values=merges or (term.is_deduplicated and function == "SUM"))
                # The mean of copies of one value is that value.
                is_copied = function == "AVG" and operand.is_single_row and len(value.terms) == 1
                if not is_distinct and not is_copied:
                    repetition, tables = self._repeats(term, is_sum=function == "SUM")
                    operand = evolve(operand, repetition=repetition, repeated_by=tables)
            operands.append(operand)
        if counts_repeats and function != "COUNT":
            self._compare_cases(value.terms, operands)
            self._compare_arms(value.terms, operands)
        return operands

    def _settled(self, term: Term, *given: Sequence[int] | frozenset[int]) -> set[int]:
        return self._trace.facts.closure(self.attributes, term.guards, *given)

    def _is_collapsed(self, axis: Column, term: Term, fixed: set[int]) -> bool:
        attributes, product = self._trace.attributes, axis.source.definition
        if attributes[axis] in fixed:
            return False
        if axis.name != product.time or axis.name not in product.grain:
            return True
        # The latest figure of each entity is one period each, even if the periods differ.
        entity = [attributes[Column(axis.source, key)] for key in product.grain if key != axis.name]
        return attributes[axis] not in self._settled(term, entity)

    def _loose(self, term: Term, rows: frozenset[int]) -> list[Relation]:
        """The tables that can have several rows in a group for one of `rows`."""
        settled = self._settled(term, rows)
        return [table for table in self._tables if table.row not in settled]

    def _repeats(
        self, term: Term, *, is_sum: bool
    ) -> tuple[Literal["join", "chasm", "overlap"] | None, tuple[str, ...]]:
        if not term.rows:
            return ("chasm", facts) if (facts := self._independent_facts(term)) else (None, ())
        if loose := self._loose(term, term.rows):
            labels = tuple(table.label for table in loose)
            return "chasm" if self._independent_facts(term) else "join", labels
        if term.total_of and (loose := self._loose(term, term.total_of)):
            return "join", tuple(table.label for table in loose)
        if is_sum and term.atoms != term.rows and (loose := self._loose(term, term.atoms)):
            return "overlap", tuple(table.label for table in loose)
        return None, ()

    def _independent_facts(self, term: Term) -> tuple[str, ...]:
        """Where no table's rows are those of the join, the different tables that multiply each other."""
        if len(self._tables) < 2:
            return ()
        reach = {table.row: self._settled(term, [table.row], table.guards) for table in self._tables}
        finest = [
            table
            for table in self._tables
            if not any(table.row in settled and row not in reach[table.row] for row, settled in reach.items())
        ]
        if any(settled.issuperset(self.rows) for settled in reach.values()):
            return ()
        # Pairs from one table are counted on purpose.
        labels = tuple(dict.fromkeys(table.label for table in finest))
        return labels if len(labels) > 1 else ()

    def _compare_cases(self, terms: Sequence[Term], operands: list[Operand]) -> None:
        """Arms of a CASE may each take one period or level, and together several. A difference of two is sound."""
        if len(terms) < 2:
            return
        fixed, cases = self._trace.facts.closure(self.attributes), self._trace.cases
        seen: dict[object, set[int]] = {}
        for index, term in enumerate(terms):
            for axis in term.axes:
                attribute = self._trace.attributes[axis]
                values = seen.setdefault((term.columns, term.is_negated, axis), set())
                values.update(cases[guard, attribute] for guard in term.guards if (guard, attribute) in cases)
                if len(values) > 1 and attribute not in fixed:
                    operands[index] = evolve(operands[index], collapsed=unique([*operands[index].collapsed, axis]))

    def _compare_arms(self, terms: Sequence[Term], operands: list[Operand]) -> None:
        """Arms of a UNION ALL may each be sound, and together span periods or levels, or hold the same rows."""
        if not any(term.branches for term in terms):
            return
        fixed = self._trace.facts.closure(self.attributes)
        for (index, a), (_, b) in combinations(enumerate(terms), 2):
            arms = dict(a.branches)
            unions = [union for union, arm in b.branches if arms.get(union, arm) != arm]
            if not unions or fixed.intersection(unions) or not a.columns or _names(a) != _names(b):
                continue
            first, second = a.columns[0].source, b.columns[0].source
            product = first.definition
            axes = [name for name in (product.time, product.levels and product.levels.column) if name]
            mixed = [Column(first, name) for name in axes if not self._agree(name, first, second)]
            operand = evolve(operands[index], collapsed=unique([*operands[index].collapsed, *mixed]))
            ours, theirs = self._filters(first), self._filters(second)
            if not any(_exclude(x, y) or _exclude(y, x) for x in ours for y in theirs):
                shapes = [{(each.column.name, each.operator, each.values) for each in side} for side in (ours, theirs)]
                is_plain = all(values for _, _, values in shapes[0] & shapes[1])
                if is_plain and (shapes[0] <= shapes[1] or shapes[1] <= shapes[0]):
                    operand = evolve(operand, repetition="overlap", repeated_by=("UNION ALL",))
                else:
                    self._trace.doubts.append(f"the arms of a UNION ALL may hold the same rows of {first.product}")
            operands[index] = operand

    def _filters(self, source: Source) -> list[Filter]:
        return [each for each in self._trace.filters if each.column.source is source]

    def _agree(self, name: str, first: Source, second: Source) -> bool:
        ours, theirs = Column(first, name), Column(second, name)
        if any(ours in key.origins and theirs in key.origins for key in self._keys):
            return True
        pins = [
            {each.values for each in self._trace.filters if each.column == column and each.operator == "in"}
            for column in (ours, theirs)
        ]
        return any(len(values) == 1 for values in pins[0] & pins[1])


def _names(term: Term) -> list[str]:
    return [str(column) for column in term.columns]


def _exclude(a: Filter, b: Filter) -> bool:
    """Whether no row meets both."""
    if a.column.name != b.column.name or not (a.values and b.values):
        return False
    if len({isinstance(value, str) for value in a.values + b.values}) > 1:
        return False
    if a.operator == "in" and b.operator in ("in", "not in"):
        return set(a.values).isdisjoint(b.values) if b.operator == "in" else set(a.values) <= set(b.values)
    if a.operator not in ("in", "<", "<=") or b.operator not in ("in", ">", ">="):
        return False
    high, low = max(a.values), min(b.values)
    return bool(high < low or (high == low and (a.operator == "<" or b.operator == ">")))  # type: ignore[operator]
