"""Describes a SELECT that has just been followed, from what the tracer found each of its names to mean."""

from collections.abc import Hashable, Iterator
from functools import partial

from attrs import evolve
from sqlglot import exp

from invar_semantic.plan.clauses import Condition, Group, Joined, Select, Side, Table, Test
from invar_semantic.plan.lineage import Joining, Relation, Scope, Trace, Traced, outwards, unique

_SIGNS: dict[type, str] = {exp.EQ: "=", exp.NEQ: "<>", exp.LT: "<", exp.LTE: "<=", exp.GT: ">", exp.GTE: ">="}
_SIGNS |= {exp.Like: "like", exp.ILike: "like"}
_OPPOSITES = {"=": "<>", "<": ">=", ">": "<=", "like": "not like", "is null": "is not null", "in query": "not in query"}
_OPPOSITES |= {opposite: operator for operator, opposite in _OPPOSITES.items()}
_MIRRORED = {"=": "=", "<>": "<>", "<": ">", "<=": ">=", ">": "<", ">=": "<="}
# Each gives NULL for a NULL as its first argument, and those of arithmetic for one as their second too.
_ARITHMETIC = (exp.Add, exp.Sub, exp.Mul, exp.Div, exp.Mod)
_STRICT = (exp.Paren, exp.Neg, exp.Cast, exp.Lower, exp.Upper, exp.Trim, exp.Length, exp.Substring, exp.Abs, exp.Round)
_STRICT_ON_DATES = (exp.Date, exp.Year, exp.Month, exp.Day, exp.Quarter, exp.TimeToStr, exp.DateTrunc, exp.DateAdd)
_CONVERSIONS = (exp.TsOrDsToDate, exp.TsOrDsToTimestamp, exp.TimestampTrunc, exp.Collate)
_CONDITIONS = (exp.Predicate, exp.Connector, exp.Not)
_CLOSED = (exp.Query, exp.Column, exp.TableAlias)
_MAX_SHOWN = 120


def record_select(trace: Trace, node: exp.Select, scope: Scope, result: Relation) -> None:
    """Call it before the SELECT's LIMIT is learnt from."""
    trace.selects[result.row] = trace.last_readings[id(node)] = _Reader(trace, node, scope).select(result)


class _Reader:
    def __init__(self, trace: Trace, node: exp.Select, scope: Scope) -> None:
        self._trace, self._node, self._scope = trace, node, scope
        self._parsed: set[int] = set()
        self._tables_read: set[int] = set()

    def select(self, result: Relation) -> Select:
        trace, node, scope = self._trace, self._node, self._scope
        settled = trace.facts.closure()
        tables = {relation.row: self._table(relation, relation.row in settled) for relation in scope.tables}
        joins = tuple(self._join(joining, tables) for joining in scope.joins if joining.right[0].row in tables)
        where = self._parts(node.args.get("where"))
        having = self._parts(node.args.get("having")) + self._parts(node.args.get("qualify"))
        # A CTE's names get new meanings when it is read again. The outermost outputs can wait, and are seldom needed.
        outputs = self._outputs(result) if node.parent else None
        values = tuple(self._other_conditions())
        return Select(
            node=node,
            tables=tuple(tables.values()),
            joins=joins,
            where=where,
            having=having,
            values=values,
            read_outputs=lambda: outputs or self._outputs(result),
            keys=tuple(self._plain(node, key, None) for key in scope.keys) if scope.group else None,
            outer=frozenset(row for row in self._tables_read if self._is_outer(row)),
            has_one_answer=result.row in settled or settled.covers(value.attribute for _, value in result.outputs),
            write=partial(_written, trace, {}),
        )

    def _outputs(self, result: Relation) -> tuple[Side, ...]:
        if self._node.is_star:
            return tuple(self._plain(self._node, value, None) for _, value in result.outputs)
        return tuple(self._side(expression.unalias()) for expression in self._node.expressions)

    def _is_outer(self, row: int) -> bool:
        return any(table.row == row for scope in outwards(self._scope.outer) for table in scope.tables)

    def _table(self, relation: Relation, is_single: bool) -> Table:
        inner = self._trace.selects.get(relation.row)
        if inner:
            self._tables_read |= inner.outer
        sources = {relation.source} if relation.source else set()
        if inner or not relation.source:
            sources.update(column.source for _, value in relation.outputs for column in value.columns)
            sources.update(*(table.sources for table in (inner.tables if inner else ())))
        return Table(
            row=relation.row,
            label=relation.label,
            name=relation.name,
            source=relation.source,
            inner=inner,
            sources=frozenset(sources),
            guards=relation.guards & self._trace.outer_joins,
            is_single=is_single,
            relation=relation,
        )

    def _join(self, joining: Joining, tables: dict[int, Table]) -> Joined:
        node, on = joining.node, self._parts(joining.node.args.get("on"))
        for pair in joining.shared:
            ours, theirs = (self._plain(node, value, _owner(self._scope, value)) for value in pair)
            on += (Test("=", ours, theirs, node),)
        left, right = (tuple(tables[it.row] for it in side if it.row in tables) for side in joining.sides)
        guards = {guard: side for guard, side in zip(joining.guards, (left, right), strict=True) if guard is not None}
        kept, matched = (
            [table.row for table in it] for it in ((right, left) if node.side == "RIGHT" else (left, right))
        )
        repeats_rows = len(guards) == 1 and not self._trace.facts.closure(kept, guards).covers(matched)
        return Joined(node=node, side=node.side, right=right, on=on, guards=guards, repeats_rows=repeats_rows)

    def _parts(self, clause: exp.Expr | None) -> tuple[Condition, ...]:
        if clause is None:
            return ()
        condition = self._condition(clause.this if isinstance(clause, exp.Where | exp.Having | exp.Qualify) else clause)
        return condition.parts if isinstance(condition, Group) and condition.connector == "and" else (condition,)

    def _other_conditions(self) -> Iterator[Condition]:
        top = self._node
        for node in top.walk(prune=lambda inner: inner is not top and isinstance(inner, _CLOSED)):
            if isinstance(node, exp.Case) and node.this:
                value = self._side(node.this)
                yield from (Test("=", value, self._side(arm.this), arm) for arm in node.args["ifs"])
            elif isinstance(node, _CONDITIONS) and id(node) not in self._parsed:
                yield self._condition(node)

    def _condition(self, node: exp.Expr, is_negated: bool = False) -> Condition:
        while isinstance(node, exp.Paren | exp.Not | exp.Escape):
            self._parsed.add(id(node))
            node, is_negated = node.this, is_negated != isinstance(node, exp.Not)
        self._parsed.add(id(node))
        if not isinstance(node, exp.And | exp.Or):
            return self._test(node, is_negated)
        parts, waiting = [], [node]
        while waiting:
            if type(part := waiting.pop()) is type(node):
                self._parsed.add(id(part))
                waiting += [part.expression, part.this]
            else:
                parts.append(self._condition(part, is_negated))
        return _group(parts, node, is_and=isinstance(node, exp.And) != is_negated)

    def _test(self, node: exp.Expr, is_negated: bool) -> Condition:
        is_opposite = is_negated != bool(node.args.get("negate"))

        def test(operator: str, left: Side, right: Side | None = None) -> Test:
            operator = _OPPOSITES.get(operator, "other") if is_opposite else operator
            if right and operator in _MIRRORED and left.key is None and right.key is not None:
                operator, left, right = _MIRRORED[operator], right, left
            return Test(operator, left, right, node, is_negated)

        if isinstance(node, exp.Between) and not node.args.get("symmetric"):
            value, low, high = (self._side(node.args[key]) for key in ("this", "low", "high"))
            return _group([test(">=", value, low), test("<=", value, high)], node, is_and=not is_opposite)
        if isinstance(node, exp.In) and node.expressions:
            value = self._side(node.this)
            return _group([test("=", value, self._side(it)) for it in node.expressions], node, is_and=is_opposite)
        if isinstance(node, exp.In) and node.args.get("query"):
            return test("in query", self._side(node.this), self._side(node.args["query"]))
        if isinstance(node, exp.Is) and isinstance(node.expression, exp.Null):
            return test("is null", self._side(node.this))
        if isinstance(node, exp.Binary) and isinstance(node.expression, exp.Any | exp.All):
            spellings = {(exp.EQ, exp.Any): "in query", (exp.NEQ, exp.All): "not in query"}
            self._parsed.add(id(node.expression))
            right = self._side(node.expression.this)
            operator = spellings.get((type(node), type(node.expression)), "other") if right.queries else "other"
            return test(operator, self._side(node.this), right)
        if isinstance(node, exp.Binary) and isinstance(node, exp.Predicate):
            return test(_SIGNS.get(type(node), "other"), self._side(node.this), self._side(node.expression))
        return test("truth", self._side(node))

    def _side(self, node: exp.Expr) -> Side:
        node = node.unnest()
        if isinstance(node, exp.Null):
            return Side(node=node, is_null=True)
        if node.is_string:
            return Side(node=node, literal=node.name)
        if node.is_number and isinstance(node if isinstance(node, exp.Literal) else node.this, exp.Literal):
            number = node.to_py()
            return Side(node=node, literal=number if isinstance(number, int) else float(number))
        if isinstance(node, exp.Column) and (meaning := self._meaning(node)):
            return self._plain(node, *meaning)
        return self._computed(node)

    def _meaning(self, node: exp.Column) -> tuple[Traced, int | None] | None:
        """The value, and its table. The tracer follows a simple CASE in a copy, so there the name has to tell."""
        found = self._trace.meanings.get(id(node)) or self._trace.meanings.get((id(self._scope), node.table, node.name))
        return (found[0], _owner(found[1], found[0])) if found else None

    def _plain(self, node: exp.Expr, value: Traced, table: int | None) -> Side:
        if table is None and value.literal is not None and value.is_constant:
            return Side(node=node, literal=value.literal)
        key, guards = ("value", value.attribute), value.guards & self._trace.outer_joins
        if table is not None:
            self._tables_read.add(table)
        is_stored_null = any(
            it.variable.nullable or (it.variable.nullable is None and it.name not in it.source.definition.grain)
            for it in value.origins
        )
        return Side(
            node=node,
            key=key,
            column=next((it for it in value.origins if self._trace.attributes.get(it) == value.attribute), None),
            columns=value.origins or value.columns,
            tables=frozenset(() if table is None else (table,)),
            needs=frozenset([key]),
            guards=guards,
            nullable_keys=frozenset([key, *guards] if is_stored_null else guards),
        )

    def _computed(self, node: exp.Expr) -> Side:
        parts = list(node.walk(prune=lambda part: isinstance(part, exp.Column)))
        named = {
            id(part): self._plain(part, *meaning)
            for part in parts
            if isinstance(part, exp.Column) and (meaning := self._meaning(part))
        }
        strict = [named[id(column)] for column in _strict_inputs(node) if id(column) in named]
        key: Hashable = None
        reads_rows = named or any(isinstance(part, exp.AggFunc) for part in parts)
        if reads_rows and not any(isinstance(part, (exp.Rand, exp.Query)) for part in parts):
            key = (id(self._scope), node)
        arms = [self._trace.last_readings.get(id(arm)) for arm in _arms(node)]
        return Side(
            node=node,
            key=key,
            columns=unique(column for side in named.values() for column in side.columns),
            tables=frozenset().union(*(side.tables for side in named.values())),
            needs=frozenset([key] if key else []).union(*(side.needs for side in strict)),
            guards=frozenset().union(*(side.guards for side in strict)),
            nullable_keys=frozenset().union(*(side.nullable_keys for side in strict)),
            queries=tuple(arm for arm in arms if arm),
        )


def _group(parts: list[Condition], node: exp.Expr, *, is_and: bool) -> Condition:
    group = Group("and" if is_and else "or", (), node)
    flat = [
        member
        for part in parts
        for member in (part.parts if isinstance(part, Group) and part.connector == group.connector else (part,))
    ]
    return evolve(group, parts=tuple(flat)) if len(flat) > 1 else flat[0]


def _owner(scope: Scope, value: Traced) -> int | None:
    """The table that has the value as a column. An output's name, or a text in double quotes, has none."""
    for around in outwards(scope):
        for table in around.tables:
            if value.attribute in table.attributes:
                return table.row
    return None


def _strict_inputs(node: exp.Expr) -> Iterator[exp.Column]:
    """The columns of which a NULL makes the expression NULL."""
    waiting = [node]
    while waiting:
        part = waiting.pop()
        if isinstance(part, exp.Column):
            yield part
        elif isinstance(part, _ARITHMETIC):
            waiting += [part.this, part.expression]
        elif isinstance(part, exp.Extract):
            waiting.append(part.expression)
        elif isinstance(part, _STRICT + _STRICT_ON_DATES + _CONVERSIONS):
            waiting.append(part.this)


def _arms(node: exp.Expr) -> Iterator[exp.Select]:
    """The SELECTs that give a subquery's values."""
    waiting = [node]
    while waiting:
        part = waiting.pop()
        if isinstance(part, exp.Select):
            yield part
        elif isinstance(part, exp.Union):
            waiting += [part.expression, part.this]
        elif isinstance(part, exp.Subquery | exp.Except):
            waiting.append(part.this)


def _written(trace: Trace, texts: dict[int, str], node: exp.Expr) -> str:
    """Each value of a long list is a test with the whole list's text, so that is written once."""
    if id(node) not in texts:
        texts[id(node)] = _brief(trace, node)
    return texts[id(node)]


def _brief(trace: Trace, node: exp.Expr) -> str:
    while node.parent and isinstance(node.parent, exp.Not):
        node = node.parent
    if isinstance(node, exp.If) and isinstance(node.parent, exp.Case):
        text = f"CASE {trace.text(node.parent.this)} WHEN {trace.text(node.this)}"
    else:
        text = trace.text(node)
    return text if len(text) <= _MAX_SHOWN else f"{text[:_MAX_SHOWN]}..."
