"""Whether a query that is declared to build a table gives one row for each value of that table's grain."""

import re
from collections.abc import Iterator, Sequence

from sqlglot import exp

from invar_semantic.plan.dependencies import Closure
from invar_semantic.plan.lineage import Relation, Trace
from invar_semantic.plan.model import DeclaredGrain

_COMMENT = re.compile(r"(?:--|/\*|#)\s*invar:\s*grain\b[ \t:=]*(.*?)(?=--|\*/|$)", re.IGNORECASE | re.MULTILINE)
# What a surrogate key is made with. Each is taken to give different results for different values.
_KEEP_APART = (exp.Concat, exp.ConcatWs, exp.DPipe, exp.MD5, exp.MD5Digest, exp.SHA, exp.SHA2, exp.Hex, exp.LowerHex)
_SUBTOTALS = (exp.Rollup, exp.Cube, exp.GroupingSets)
_GENERATORS = (exp.Uuid, exp.Rand, exp.NextValueFor, exp.Anonymous)
_MAX_ARMS = 200


def declared_columns(sql: str, given: Sequence[str]) -> tuple[str, ...] | None:
    """The grain that the caller gives, else that of a comment. None if neither declares one.

    >>> declared_columns('-- invar: grain order_id, "Line No"\\nSELECT 1', ())
    ('order_id', 'Line No')
    """
    lists = ([given] if isinstance(given, str) else given) or _COMMENT.findall(sql)
    names = (name.strip(' \t\r"`[]()') for listed in lists for name in listed.split(","))
    return tuple(dict.fromkeys(filter(None, names))) if lists else None


def judge_grain(trace: Trace, query: exp.Expr, result: Relation, columns: tuple[str, ...]) -> DeclaredGrain:
    """Adds a doubt to the trace where it cannot be told."""
    found = {name: result.named(name.casefold()) for name in columns}
    if missing := tuple(name for name, values in found.items() if not values):
        return DeclaredGrain(columns, missing=missing)
    if not columns or any(len(values) > 1 for values in found.values()):
        trace.doubts.append("a declared grain must name columns that the result has once each")
        return DeclaredGrain(columns)
    search = _Search(trace, result, [values[0].attribute for values in found.values()])
    repeated_by, unknowns = search.outcome(frozenset())
    if any(tree.find(*_SUBTOTALS) for tree in (query, *(view.tree for view in trace.views))):
        unknowns.append("it has subtotals beside the rows that they add up")
    if unknowns and not repeated_by:
        trace.doubts.append(f"whether it has one row for each {' and '.join(columns)} cannot be told: {unknowns[0]}")
    return DeclaredGrain(columns, repeated_by=tuple(dict.fromkeys(repeated_by)))


class _Search:
    """The grain holds if its columns settle the result's row.

    Otherwise every open question is answered in the query's favour: a table with no known key has one row for the
    values that are settled, no key is NULL, and no function gives one result for two values. The grain is broken only
    if a table with known keys can still have several rows for it. Each arm of a UNION is searched by itself.
    """

    def __init__(self, trace: Trace, result: Relation, grain: list[int]) -> None:
        self._trace, self._result, self._grain = trace, result, grain
        self._arms_left = _MAX_ARMS

    def outcome(self, arms: frozenset[int]) -> tuple[list[str], list[str]]:
        """The tables that break the grain, and what is not known. `arms` are the guards of the arms that are taken."""
        given, unknowns = {*self._grain, *arms}, list[str]()
        while self._result.row not in (settled := self._trace.facts.closure(given)):
            loose = list(self._loose(self._result, settled, arms))
            if inputs := self._inputs(settled, exactly=True):
                given |= inputs
            elif union := next((table for table in loose if table.row in self._trace.unions), None):
                repeated_by, open_questions = self._by_arm(union, settled, arms)
                return repeated_by, unknowns + open_questions
            elif assumption := next(self._assumptions(settled, loose), None):
                given |= assumption[0]
                unknowns.append(assumption[1])
            else:
                keyed = [table.label for table in loose if table.source and table.source.definition.unique_keys]
                return keyed, [*unknowns, f"the keys of {loose[0].label} are not known"]
        return [], unknowns

    def _by_arm(self, union: Relation, settled: Closure, taken: frozenset[int]) -> tuple[list[str], list[str]]:
        selector, arms = self._trace.unions[union.row]
        repeated_by, unknowns = list[str](), [] if selector in settled else ["the arms of a UNION may overlap"]
        self._arms_left -= len(arms)
        if self._arms_left < 0:
            return [], [f"its UNIONs have more than {_MAX_ARMS} arms"]
        for guard in arms:
            tables, open_questions = self.outcome(taken | {guard})
            repeated_by += tables
            unknowns += open_questions
        return repeated_by, unknowns

    def _loose(self, relation: Relation, settled: Closure, taken: frozenset[int]) -> Iterator[Relation]:
        """The innermost tables whose rows are not settled."""
        if relation.row in settled:
            return
        inner = relation.inner
        if relation.row in self._trace.unions:
            inner = tuple(arm for guard, arm in self._trace.unions[relation.row][1].items() if guard in taken)
        yield from [table for part in inner for table in self._loose(part, settled, taken)] or [relation]

    def _inputs(self, settled: Closure, *, exactly: bool) -> set[int]:
        """What settled functions were computed from. `exactly` keeps to the functions that lose nothing."""
        return {
            attribute
            for result, (node, inputs) in self._trace.functions.items()
            if result in settled and (not exactly or _keeps_apart(node))
            if exactly or result not in self._periods()
            for attribute in inputs
            if attribute not in settled
        }

    def _periods(self) -> set[int]:
        """A month is known to hold many days."""
        return {period for periods in self._trace.periods.values() for period in periods.values()}

    def _assumptions(self, settled: Closure, loose: list[Relation]) -> Iterator[tuple[set[int], str]]:
        trace = self._trace
        if guards := {guard for key, guard in trace.presence.items() if key in settled and guard not in settled}:
            yield guards, "a unique key allows NULL, which any number of rows may have"
        for table in loose:
            has_keys = table.source and table.source.definition.unique_keys
            if not has_keys and any(value.attribute in settled for _, value in table.outputs):
                yield {table.row}, f"the keys of {table.label} are not known"
        if inputs := self._inputs(settled, exactly=False):
            yield inputs, "an expression may give one value for several rows"
        constant = trace.facts.closure()
        for result, (node, arguments) in trace.functions.items():
            if result in self._grain and isinstance(node, _GENERATORS) and constant.covers(arguments):
                yield {self._result.row}, f"nothing says that {trace.text(node)} never repeats"


def _keeps_apart(node: exp.Expr) -> bool:
    if isinstance(node, exp.Coalesce):
        return not any(default.find(exp.Column) for default in node.expressions)
    return isinstance(node, _KEEP_APART)
