"""What a grouping does to the rows of each thing that is aggregated: which keys it collapses, and what it repeats."""

from collections.abc import Iterable, Sequence

from attrs import evolve, frozen
from sqlglot import exp

from invar_semantic.plan.dependencies import Closure
from invar_semantic.plan.lineage import Relation, Term, Trace, Traced, unique
from invar_semantic.plan.model import Column, Operand, Suspicion
from invar_semantic.plan.repeats import Rows, Verdict, joined, judge_count, judge_value, within
from invar_semantic.plan.unions import compare_arms

_ONE_ROW_FROM_EACH_FUNCTION = ("sqlite", "mysql", "tsql", "fabric", "bigquery", "snowflake", "oracle", "trino")
_SCALAR_FUNCTIONS = {"age", "printf", "format", "to_char", "trunc", "width_bucket"}


@frozen(kw_only=True)
class Reading:
    """How an aggregate reads its rows. `inputs` are its arguments and its filter, and `output` is its name, if any.

    `counts_repeats` if a repeated row changes the result. If repeating all rows alike does not, as in a mean,
    `scale_free` has the columns that the result is computed from.
    """

    function: str
    inputs: Sequence[int]
    output: str
    counts_repeats: bool
    is_distinct: bool
    scale_free: Sequence[Column] | None


class Grouping:
    def __init__(self, trace: Trace, keys: Sequence[Traced], tables: Sequence[Relation]) -> None:
        self._trace, self._keys, self._tables = trace, keys, tables
        self.attributes = [key.attribute for key in keys]
        self.rows = [table.row for table in tables]

    def operands(self, value: Traced, reading: Reading) -> list[Operand]:
        operands, rows = [], Rows(self._trace, self._tables, tuple(self.attributes))
        if reading.counts_repeats and reading.scale_free is not None:
            rows = rows.assuming(*self._repeating_alike(reading.scale_free))
        for term in value.terms:
            fixed = self._settled(term)
            operand = Operand(
                columns=term.columns,
                collapsed=tuple(axis for axis in term.axes if self._is_collapsed(axis, term, fixed)),
                # Shares of one total do add up.
                derived=None if term.divisor in fixed else "quotient" if term.is_quotient else term.derived,
                is_weighted=term.is_weighted,
                is_single_row=fixed.covers(term.rows) and not term.branches,
            )
            if reading.counts_repeats:
                operand = self._with_repeats(operand, rows, value, term, reading)
            operands.append(operand)
        if reading.counts_repeats and reading.function != "COUNT":
            self._compare_cases(value.terms, operands)
            compare_arms(self._trace, self._keys, value.terms, operands)
        return operands

    def _with_repeats(self, operand: Operand, rows: Rows, value: Traced, term: Term, reading: Reading) -> Operand:
        function = reading.function
        is_merged = term.is_deduplicated and function == "SUM" and not self._settled(term).covers(self.rows)
        if reading.is_distinct:
            is_merged |= not self._settled(term, [value.attribute]).covers(term.rows)
            return evolve(operand, drops_equal_values=is_merged)
        if term.is_zero and function in ("SUM", "COUNT"):
            verdict = Verdict()
        elif function == "COUNT" or not term.rows:
            verdict = judge_count(rows, term, reading.inputs, reading.output)
        else:
            verdict = judge_value(rows, term, function, is_alone=len(value.terms) == 1)
        suspicion = verdict.suspicion or self._unknown_function()
        if is_merged and rows.with_likely_keys().settled(term, self.rows).covers(term.rows):
            products = tuple(dict.fromkeys(column.product for column in term.columns))
            is_merged, suspicion = False, suspicion or Suspicion("likely_key", products)
        return evolve(
            operand,
            drops_equal_values=is_merged,
            repetition=verdict.repetition,
            repeated_by=verdict.repeated_by,
            suspicion=suspicion,
        )

    def _repeating_alike(self, read: Iterable[Column]) -> list[int]:
        """The tables of which the group fixes every column that matters. Each multiplies all its rows by one number."""
        trace, tables = self._trace, joined(self._tables)
        if len(tables) < 2 or any(table.guards for table in tables):
            return []
        # A subquery's outputs may stand in the conditions around it.
        is_nested = any(table.is_join for table in self._tables)
        deciding = [use.column for use in trace.uses if is_nested or use.clause in ("join", "where", "group")]
        fixed = trace.facts.closure(self.attributes)
        varying = {column.source for column in (*deciding, *read) if trace.attributes[column] not in fixed}
        return [table.row for table in tables if table.source and table.source not in varying]

    def _unknown_function(self) -> Suspicion | None:
        """In PostgreSQL and its like, a function in a SELECT list may give several rows for one."""
        if self._trace.speaks(*_ONE_ROW_FROM_EACH_FUNCTION):
            return None
        outputs = (output for table in within(self._tables) if table.select for output in table.select.expressions)
        calls = {call.name.lower() for output in outputs for call in output.find_all(exp.Anonymous)}
        return Suspicion("function", tuple(sorted(calls - _SCALAR_FUNCTIONS))) if calls - _SCALAR_FUNCTIONS else None

    def _settled(self, term: Term, *given: Sequence[int] | frozenset[int]) -> Closure:
        return self._trace.facts.closure(self.attributes, term.guards, *given)

    def _is_collapsed(self, axis: Column, term: Term, fixed: Closure) -> bool:
        attributes, product = self._trace.attributes, axis.source.definition
        if attributes[axis] in fixed:
            return False
        if axis.name != product.time:
            return True
        if axis.name not in product.grain:
            columns = product.variables.keys() & product.entities.values()
            named = [key for key in columns if key != axis.name and (key,) not in product.unique_keys]
            settled = self._settled(term, [attributes[Column(axis.source, key)] for key in named])
            # Entities that identify the row fix its date too, which shows nothing.
            return attributes[axis] not in settled or settled.covers(term.rows)
        # The latest figure of each entity is one period each, even if the periods differ.
        entity = [attributes[Column(axis.source, key)] for key in product.grain if key != axis.name]
        return attributes[axis] not in self._settled(term, entity)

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
