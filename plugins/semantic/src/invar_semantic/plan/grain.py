"""What a grouping does to the rows of each thing that is aggregated: which keys it collapses, and what it repeats."""

from collections.abc import Iterator, Sequence
from typing import Literal

from attrs import evolve

from invar_semantic.plan.dependencies import Closure
from invar_semantic.plan.lineage import Relation, Term, Trace, Traced, unique
from invar_semantic.plan.model import Column, Operand
from invar_semantic.plan.unions import compare_arms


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
                is_single_row=fixed.covers(term.rows) and not term.branches,
            )
            if counts_repeats:
                merges = is_distinct and not self._settled(term, [value.attribute]).covers(term.rows)
                operand = evolve(operand, drops_equal_values=merges or (term.is_deduplicated and function == "SUM"))
                # The mean of copies of one value is that value.
                is_copied = function == "AVG" and operand.is_single_row and len(value.terms) == 1
                if not is_distinct and not is_copied:
                    repetition, tables = self._repeats(term, is_sum=function == "SUM")
                    operand = evolve(operand, repetition=repetition, repeated_by=tables)
            operands.append(operand)
        if counts_repeats and function != "COUNT":
            self._compare_cases(value.terms, operands)
            compare_arms(self._trace, self._keys, value.terms, operands)
        return operands

    def _settled(self, term: Term, *given: Sequence[int] | frozenset[int]) -> Closure:
        return self._trace.facts.closure(self.attributes, term.guards, *given)

    def _is_collapsed(self, axis: Column, term: Term, fixed: Closure) -> bool:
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
            labels = tuple(dict.fromkeys(_culprits(loose, self._settled(term, term.rows))))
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
        if any(settled.covers(self.rows) for settled in reach.values()):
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


def _culprits(tables: Sequence[Relation], settled: Closure) -> Iterator[str]:
    """The loose tables by name, looking into subqueries that only pass rows on."""
    for table in tables:
        if table.row not in settled:
            yield from [*_culprits(table.inner if table.select else (), settled)] or [table.label]
