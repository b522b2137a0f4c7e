"""Corrections of conditions and joins. Each gives the whole query anew, or None where it cannot be done in place."""

import re
from collections.abc import Callable, Iterable, Sequence
from functools import wraps
from typing import Concatenate, ParamSpec

from sqlglot import exp

from invar_semantic.catalog.model import Value
from invar_semantic.plan.clauses import Condition, Joined, Select, Side, Table, Test
from invar_semantic.plan.lowering import dialect_named
from invar_semantic.plan.model import Plan

# Each takes a copy of the query, so a query with a thousand faults gets only its first ones corrected.
MAX_CORRECTIONS = 10
MAX_CHARACTERS_COPIED = 200_000

_REWRITTEN = re.compile(r",|\bcast\b", re.IGNORECASE)
_Arguments = ParamSpec("_Arguments")
# A column to write: its table and its name.
Named = tuple[Table, str]


def copy_with_twins(root: exp.Expr) -> tuple[exp.Expr, dict[int, exp.Expr]]:
    """A copy of a query, and by the id of each of its nodes, that node's copy."""
    copy = root.copy()
    pairs = [(root, copy)]
    for ours, theirs in pairs:
        if not isinstance(ours, exp.Identifier | exp.Literal):
            pairs += zip(ours.iter_expressions(), theirs.iter_expressions(), strict=True)
    return copy, {id(ours): theirs for ours, theirs in pairs}


def as_sql(plan: Plan, tree: exp.Expr) -> str:
    """Write an edited copy of the query, which this may change.

    For SQLite, sqlglot would write NUMERIC as REAL, which divides otherwise, and a comma as CROSS JOIN, which fixes the
    order of the tables.
    """
    if plan.engine == "sqlite" and _REWRITTEN.search(plan.sql):
        says_cross_join = bool(re.search(r"\bcross\b", plan.sql, re.IGNORECASE))
        for node in list(tree.find_all(exp.DataType, exp.Join)):
            if isinstance(node, exp.DataType) and node.is_type("decimal"):
                node.replace(exp.DataType(this=exp.DataType.Type.USERDEFINED, kind="NUMERIC"))
            elif isinstance(node, exp.Join) and node.kind == "CROSS" and not (says_cross_join or node.args.get("on")):
                node.set("kind", None)
    return tree.sql(dialect_named(plan.dialect), copy=False)


def _correction(
    edit: "Callable[Concatenate[Corrector, _Arguments], object]",
) -> "Callable[Concatenate[Corrector, _Arguments], str | None]":
    """`edit` changes a fresh copy of the query, and returns a false value to give up."""

    @wraps(edit)
    def correct(self: "Corrector", /, *arguments: _Arguments.args, **named: _Arguments.kwargs) -> str | None:
        self.made += 1
        if self.made > MAX_CORRECTIONS or self.made * len(self.plan.sql) > MAX_CHARACTERS_COPIED:
            return None
        copy, self.twins = copy_with_twins(self.plan.selects[0].node.root())
        return as_sql(self.plan, copy) if edit(self, *arguments, **named) else None

    return correct


class Corrector:
    def __init__(self, plan: Plan) -> None:
        self.plan, self.made = plan, 0
        self.twins: dict[int, exp.Expr] = {}

    @_correction
    def with_literals(self, replacements: Iterable[tuple[Side, Value]]) -> object:
        """A literal that is given a type, as in `DATE '1/2/2024'`, keeps it."""
        texts = (
            (next((it for it in side.node.walk() if it.is_string), side.node), value) for side, value in replacements
        )
        return all(self._replace(node, exp.convert(value)) for node, value in texts)

    @_correction
    def with_null_test(self, test: Test) -> object:
        """`= NULL` becomes `IS NULL`, and a NULL in a list gets a test of its own."""
        node, value = self.twins[id(test.node)], _operand(test.left.node)
        is_null = exp.Is(this=value, expression=exp.Null())
        if isinstance(node, exp.In):
            if rest := [member for member in node.expressions if not isinstance(member.unnest(), exp.Null)]:
                listed = exp.In(this=value.copy(), expressions=rest)
                return node.replace(exp.paren(exp.or_(listed, is_null)))
            return node.replace(is_null)
        return isinstance(node, exp.EQ | exp.NEQ) and node.replace(
            is_null if isinstance(node, exp.EQ) else exp.Not(this=is_null)
        )

    @_correction
    def without_nulls(self, outputs: Iterable[tuple[Select, Side]]) -> object:
        for select, output in outputs:
            node = self.twins[id(select.node)]
            is_key = select.keys is None or output.key in [key.key for key in select.keys]
            if not is_key or node.is_star or _picks_rows(node):
                return False
            present = exp.Not(this=exp.Is(this=_operand(output.node), expression=exp.Null()))
            _add_to_where(node, present)
        return True

    @_correction
    def with_inner_join(self, join: Joined) -> object:
        return join.side != "FULL" and self._set_side(join, None)

    @_correction
    def with_left_joins(self, joins: Iterable[Joined]) -> object:
        return all(self._set_side(join, "LEFT") for join in joins)

    @_correction
    def with_conditions_in_join(self, join: Joined, conditions: Iterable[Condition]) -> object:
        node = self.twins[id(join.node)]
        moved = {id(it.node): _conjunct(self.twins[id(it.node)]) for it in conditions}
        for condition in moved.values():
            if condition is None or not node.args.get("on"):
                return False
            node.set("on", exp.and_(node.args["on"], condition.copy()))
            _remove(condition)
        return True

    @_correction
    def with_count_of(self, count: exp.Expr, side: Side) -> object:
        return isinstance(side.node, exp.Column) and self._replace(count, exp.Count(this=side.node.copy()))

    @_correction
    def with_link(self, select: Select, pairs: Sequence[tuple[Named, Named]], instead_of: Test | None = None) -> object:
        """Set the columns equal, in place of a test, or else where the later of their tables is joined."""
        link = exp.and_(*(exp.EQ(this=self._column(*ours), expression=self._column(*theirs)) for ours, theirs in pairs))
        if instead_of:
            is_plain = isinstance(instead_of.node, exp.EQ) and not instead_of.is_negated
            return is_plain and self._replace(instead_of.node, exp.paren(link) if len(pairs) > 1 else link)
        later = max((table for table, _ in pairs[0]), key=select.tables.index)
        join = next((self.twins[id(join.node)] for join in select.joins if later in join.right), None)
        if join and (on := join.args.get("on")):
            is_idle = on == exp.true() or (isinstance(on, exp.EQ) and on.this == on.expression)
            join.set("on", link if is_idle else exp.and_(on, link))
        elif any(table.guards for table, _ in pairs[0]):
            return False
        else:
            _add_to_where(self.twins[id(select.node)], link)
        return True

    @_correction
    def with_using(self, join: Joined, names: Sequence[str]) -> object:
        """A name that NATURAL JOIN had merged becomes ambiguous, so a query that reads one bare is not corrected."""
        merged = {test.left.column.name.casefold() for it in join.on for test in it.tests if test.left.column}
        merged -= {name.casefold() for name in names}
        if any(not it.table and it.name.casefold() in merged for it in join.node.root().find_all(exp.Column)):
            return False
        node = self.twins[id(join.node)]
        node.set("method", None)
        node.set("using", [self._column(join.right[0], name).this for name in names])
        return True

    @_correction
    def with_correlation(self, select: Select, pairs: Sequence[tuple[Named, Named]]) -> object:
        """Set columns of a subquery equal to those of the query around it."""
        for ours, theirs in pairs:
            _add_to_where(self.twins[id(select.node)], self._column(*ours).eq(self._column(*theirs)))
        return True

    @_correction
    def with_columns(self, *replacements: tuple[Side, Named]) -> object:
        return all(self._replace(side.node, self._column(*named)) for side, named in replacements)

    @_correction
    def with_days(self, test: Test) -> object:
        """Compare the timestamp's day."""
        return self._replace(test.left.node, exp.Cast(this=test.left.node.copy(), to=exp.DataType.build("date")))

    @_correction
    def with_end_before(self, test: Test, day: str | None = None) -> object:
        """An upper limit, or an equality, becomes a range that ends before `day`, or else before the limit itself."""
        assert test.right
        node, value, end = self.twins[id(test.node)], test.left.node, test.right.node.copy()
        if day and (literal := end.find(exp.Literal)):
            literal.set("this", day)
        before: exp.Expr = exp.LT(this=value.copy(), expression=end)
        if isinstance(node, exp.Between | exp.EQ):
            start = node.args.get("low") or test.right.node
            before = exp.paren(exp.and_(exp.GTE(this=value.copy(), expression=start.copy()), before))
        elif not isinstance(node, exp.LTE | exp.GTE) or test.is_negated:
            return False
        return node.replace(before)

    @_correction
    def with_limits_swapped(self, test: Test) -> object:
        if not isinstance(node := self.twins[id(test.node)], exp.Between):
            return False
        low, high = node.args["low"], node.args["high"]
        node.set("low", high)
        node.set("high", low)
        return True

    @_correction
    def with_other_connector(self, conditions: Sequence[Condition]) -> object:
        """Conditions that AND joins are joined by OR instead, or the other way round."""
        written = dict.fromkeys(id(condition.node) for condition in conditions)
        first, *others = nodes = [_with_wrappers(self.twins[node]) for node in written]
        kind = type(first.parent)
        if not others or kind not in (exp.And, exp.Or) or any(_chain(node) is not _chain(first) for node in others):
            return False
        first.replace(exp.paren((exp.or_ if kind is exp.And else exp.and_)(*nodes)))
        for node in others:
            _remove(node)
        return True

    @_correction
    def with_test_repeated(self, test: Test, values: Sequence[Test]) -> object:
        """`x = 'a' OR 'b'` becomes `x = 'a' OR x = 'b'`. A negative test is repeated with AND."""
        node = self.twins[id(test.node)]
        if not isinstance(node, exp.Binary) or test.is_negated or not test.right:
            return False
        if test.node.expression.unnest() is not test.right.node:
            return False
        repeats = [node.copy() for _ in values]
        for repeat, value in zip(repeats, values, strict=True):
            repeat.set("expression", value.node.copy())
        node.replace(exp.paren((exp.or_ if test.operator in ("=", "like") else exp.and_)(node, *repeats)))
        for value in values:
            _remove(_with_wrappers(self.twins[id(value.node)]))
        return True

    @_correction
    def with_chain_split(self, test: Test) -> object:
        """`1 < x < 5` becomes `1 < x AND x < 5`."""
        first, second = test.node.this.copy(), test.node.copy()
        second.set("this", first.expression.copy())
        return self._replace(test.node, exp.paren(exp.and_(first, second)))

    def _column(self, table: Table, name: str) -> exp.Column:
        """A name is written as the query writes it elsewhere. A new one is quoted if others are, or if it must be."""
        written = list(self.plan.selects[0].node.root().find_all(exp.Identifier))
        is_plain = name.isidentifier() and (name.islower() or not any(it.quoted for it in written))
        same = next((it.copy() for it in written if it.name == name), exp.to_identifier(name, not is_plain))
        return exp.Column(this=same, table=table.name.copy() if table.name else None)

    def _replace(self, node: exp.Expr, new: exp.Expr) -> bool:
        """A star, and the USING of a join, stand for columns that are not written."""
        if isinstance(node, exp.Select | exp.Join):
            return False
        self.twins[id(node)].replace(new)
        return True

    def _set_side(self, join: Joined, side: str | None) -> bool:
        node = self.twins[id(join.node)]
        node.set("side", side)
        node.set("kind", None)
        return bool(join.on)


def _operand(node: exp.Expr) -> exp.Expr:
    return exp.paren(node) if isinstance(node, exp.Binary | exp.Predicate | exp.Query) else node.copy()


def _add_to_where(select: exp.Expr, condition: exp.Expr) -> None:
    where = select.args.get("where")
    select.set("where", exp.Where(this=exp.and_(where.this, condition) if where else condition))


def _picks_rows(select: exp.Expr) -> bool:
    """Whether leaving out some rows can change which others it gives."""
    distinct = select.args.get("distinct")
    is_cut = any(select.args.get(key) for key in ("limit", "offset", "qualify"))
    return is_cut or bool(distinct and distinct.args.get("on")) or bool(select.find(exp.Window))


def _with_wrappers(node: exp.Expr) -> exp.Expr:
    while node.parent and isinstance(node.parent, exp.Paren | exp.Not | exp.Escape):
        node = node.parent
    return node


def _chain(node: exp.Expr) -> exp.Expr:
    """The whole run of ANDs, or of ORs, that a condition stands in."""
    kind = type(node.parent)
    while node.parent and isinstance(node.parent, (kind, exp.Paren)):
        node = node.parent
    return node


def _conjunct(node: exp.Expr) -> exp.Expr | None:
    """The condition as written, if nothing but AND stands between it and its WHERE."""
    node = _with_wrappers(node)
    top = _chain(node) if isinstance(node.parent, exp.And) else node
    return node if isinstance(top.parent, exp.Where) else None


def _remove(condition: exp.Expr) -> None:
    while condition.parent and isinstance(condition.parent, exp.Paren):
        condition = condition.parent
    parent = condition.parent
    assert parent
    if isinstance(parent, exp.Connector):
        parent.replace(parent.expression if parent.this is condition else parent.this)
    else:
        parent.pop()
