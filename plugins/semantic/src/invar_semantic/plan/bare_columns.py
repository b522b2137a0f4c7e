"""Columns that a grouped SELECT reads outside any aggregate, though a group may have several values of them."""

from collections.abc import Hashable, Iterator
from functools import cached_property

from sqlglot import exp

from invar_semantic.plan import aggregation
from invar_semantic.plan.dependencies import Closure
from invar_semantic.plan.lineage import Rejected, Scope, Trace, Traced
from invar_semantic.plan.model import BareColumn

_AFTER_GROUPING = ("having", "qualify", "order")


def varying(trace: Trace, scope: Scope) -> dict[int, bool]:
    """The attributes of the columns that vary within a group, and whether an undeclared key may settle each.

    Ask before HAVING is learnt from.
    """
    if not scope.group:
        return {}
    settled = trace.facts.closure([scope.group.row])
    likely = trace.facts.closure([scope.group.row], trace.presence.values(), trace.assumptions)
    return {it: it in likely for table in scope.tables for it in table.attributes if it not in settled}


def record(trace: Trace, select: exp.Select, scope: Scope, loose: dict[int, bool]) -> None:
    if not loose or not scope.group:
        return
    found = list(_Search(trace, scope, loose).select(select))
    own = {(it.function, it.sql) for it in trace.aggregates if it.node.tables is scope.tables} if found else set()
    # SQLite takes such columns from the row that the only MIN or MAX picks.
    if not found or (trace.speaks("sqlite") and sum(function in ("MIN", "MAX") for function, _ in own) == 1):
        return
    keys = tuple(trace.text(key) for key in scope.key_nodes)
    # One function of a column may follow from another, as a year does from a month.
    cut = {column for key in scope.keys if not key.origins for column in key.columns}
    for name, value, clause, is_in_function in found:
        is_likely = loose[value.attribute] or (is_in_function and not cut.isdisjoint(value.columns))
        trace.bare_columns.append(BareColumn(name, clause, keys, value.columns, is_likely))


def check_sort_key(
    trace: Trace, select: exp.Select, key: exp.Expr, value: Traced, outputs: list[tuple[str, Traced]]
) -> None:
    """DISTINCT groups by the outputs, so a row of its result may have several values of another column."""
    distinct, shown = select.args.get("distinct"), [output.attribute for _, output in outputs]
    if not distinct or distinct.args.get("on") or not isinstance(key, exp.Column) or select.is_star:
        return
    if value.attribute in shown or any(name.casefold() == key.name.casefold() for name, _ in outputs):
        return
    if trace.speaks("postgres", "tsql", "bigquery", "oracle"):
        raise Rejected("misuse", f"SELECT DISTINCT is ordered by {trace.text(key)}, which it does not select")
    if trace.speaks("sqlite", "mysql") and value.attribute not in trace.facts.closure(shown):
        keys = tuple(name for name, _ in outputs)
        trace.bare_columns.append(BareColumn(trace.text(key), "ORDER BY", keys, value.columns, is_likely_one=True))


class _Search:
    def __init__(self, trace: Trace, scope: Scope, loose: dict[int, bool]) -> None:
        self._trace, self._scope, self._loose = trace, scope, loose
        self._shapes: dict[int, Hashable] = {}

    def select(self, select: exp.Select) -> Iterator[tuple[str, Traced, str, bool]]:
        for node in () if isinstance(select.parent, exp.Exists) else select.expressions:
            yield from self._expression(node, "SELECT")
        if select.is_star and not isinstance(select.parent, exp.Exists):
            outputs = self._scope.outputs
            yield from ((name, value, "SELECT", False) for name, value in outputs if value.attribute in self._loose)
        for key in _AFTER_GROUPING:
            if clause := select.args.get(key):
                yield from self._expression(clause, "ORDER BY" if key == "order" else key.upper())

    def _expression(self, top: exp.Expr, clause: str) -> Iterator[tuple[str, Traced, str, bool]]:
        for node in top.walk(prune=self._aggregates):
            value = self._meaning(node) if isinstance(node, exp.Column) else None
            if value and value.attribute in self._loose and not self._is_grouped(node, top):
                yield self._trace.text(node), value, clause, _is_argument(node)

    def _aggregates(self, node: exp.Expr) -> bool:
        return aggregation.is_plain_call(node) or id(node) in self._trace.unknown_calls

    def _meaning(self, node: exp.Column) -> Traced | None:
        meanings = self._trace.meanings
        found = meanings.get(id(node)) or meanings.get((id(self._scope), node.table, node.name))
        return found[0] if found else None

    def _is_grouped(self, node: exp.Expr, top: exp.Expr) -> bool:
        """Whether an expression around the column is a key of the groups, or follows from the keys."""
        while node is not top and node.parent:
            node = node.parent
            if self._scope.computed.get(id(node)) in self._settled or self._shape(node) in self._keys:
                return True
        return False

    @cached_property
    def _settled(self) -> Closure:
        assert self._scope.group
        return self._trace.facts.closure([self._scope.group.row])

    @cached_property
    def _keys(self) -> set[Hashable]:
        return {self._shape(key.unalias()) for key in self._scope.key_nodes}

    def _shape(self, node: object) -> Hashable:
        """Equal for two spellings of one expression, such as with and without its columns' tables."""
        if isinstance(node, list):
            return tuple(map(self._shape, node))
        if not isinstance(node, exp.Expr):
            return str(node)
        if id(node) not in self._shapes:
            self._shapes[id(node)] = self._new_shape(node)
        return self._shapes[id(node)]

    def _new_shape(self, node: exp.Expr) -> Hashable:
        if isinstance(node, exp.Paren):
            return self._shape(node.this)
        if isinstance(node, exp.Column):
            value = self._meaning(node)
            return value.attribute if value and value.attribute in self._loose else node.name.casefold()
        return node.key, frozenset((key, self._shape(value)) for key, value in node.args.items() if value)


def _is_argument(node: exp.Expr) -> bool:
    return isinstance(node.parent, exp.Func) and not isinstance(node.parent, exp.Connector)
