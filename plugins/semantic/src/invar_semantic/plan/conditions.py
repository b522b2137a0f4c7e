"""What a condition tells about the rows that meet it."""

from collections.abc import Container
from typing import TYPE_CHECKING

from sqlglot import exp

from invar_semantic.catalog.model import Value
from invar_semantic.plan import dates
from invar_semantic.plan.lineage import Trace, Traced
from invar_semantic.plan.model import Column, Filter, Join, Source
from invar_semantic.plan.names import IS_LABEL

if TYPE_CHECKING:
    from invar_semantic.plan.expressions import Evaluator

_OPERATORS: dict[type, str] = {
    exp.EQ: "in",
    exp.NullSafeEQ: "in",
    exp.NEQ: "not in",
    exp.LT: "<",
    exp.LTE: "<=",
    exp.GT: ">",
    exp.GTE: ">=",
}
_MIRRORED = {"<": ">", "<=": ">=", ">": "<", ">=": "<="}


def assume(evaluate: "Evaluator", condition: exp.Expr) -> int:
    """Learn from a condition that holds, and give its attribute."""
    conjunction = _Conjunction(evaluate)
    for part in _parts(condition, exp.And):
        conjunction.learn(part)
    conjunction.finish()
    return evaluate.trace.facts.computed("condition", conjunction.inputs)


def equate(trace: Trace, pairs: list[tuple[Traced, Traced]], null_safe: Container[int] = ()) -> None:
    """Each pair is equal, and so neither of it is null, but for the attributes in `null_safe`."""
    for left, right in pairs:
        trace.learn_not_null(*(value for value in (left, right) if value.attribute not in null_safe))
        trace.facts.equate([left.attribute], [right.attribute])
        trace.facts.add((), *left.guards, *right.guards)
        dates.learn_equal(trace, left, right)
        for value, other in ((left, right), (right, left)):
            if other.is_constant:
                for guard in trace.facts.guards_of(value.attribute):
                    trace.cases[guard, value.attribute] = other.attribute
    columns = tuple(
        (a, b)
        for left, right in pairs
        for a in left.origins or left.columns
        for b in right.origins or right.columns
        if a.source is not b.source
    )
    if columns:
        trace.joins.append(Join(columns))
    copies = [
        (left.origins[0], right.origins[0]) for left, right in pairs if len(left.origins) == len(right.origins) == 1
    ]
    for first, second in {(a.source, b.source) for a, b in copies if a.product == b.product}:
        _share_the_level(
            trace, first, second, {a.name for a, b in copies if (a.source, b) == (first, Column(second, a.name))}
        )


def _share_the_level(trace: Trace, first: Source, second: Source, equal: set[str]) -> None:
    """One place is at one level, so a self-join on the place joins rows of the same level."""
    product = first.definition
    entity = set(product.grain) - {product.time}
    if product.levels and entity and entity <= equal:
        trace.facts.equate(*([trace.attributes[Column(source, product.levels.column)]] for source in (first, second)))


def _key_the_level(trace: Trace, value: Traced, level: Value) -> None:
    """Among the rows of one level, the key that the catalog gives for it identifies a row."""
    if len(value.origins) != 1 or trace.attributes[column := value.origins[0]] != value.attribute:
        return
    product = column.source.definition
    if product.levels and product.levels.column == column.name and (key := product.levels.keys.get(str(level))):
        causes, effects = (
            [trace.attributes[Column(column.source, n)] for n in names] for names in (key, product.grain)
        )
        trace.facts.add(causes, *effects)


def _parts(node: exp.Expr, connector: type[exp.Connector]) -> list[exp.Expr]:
    parts, waiting = [], [node]
    while waiting:
        part = waiting.pop()
        if isinstance(part, exp.Paren):
            waiting.append(part.this)
        elif isinstance(part, connector):
            waiting += [part.expression, part.this]
        else:
            parts.append(part)
    return parts


def _members(node: exp.Expr) -> list[exp.Expr]:
    return node.expressions if isinstance(node, exp.Tuple) else [node]


def _tested_for_presence(test: exp.Expr, is_negated: bool) -> exp.Column | None:
    """The column on the left of a test that no NULL passes."""
    if isinstance(test, exp.Is):
        is_strict = isinstance(test.expression, exp.Null) and is_negated != bool(test.args.get("negate"))
    else:
        kinds = (exp.NEQ, exp.LT, exp.LTE, exp.GT, exp.GTE, exp.Between, exp.Like, exp.ILike, exp.In)
        is_strict = isinstance(test, kinds) and not test.find(exp.Query, exp.All)
    return test.this if is_strict and isinstance(test.this, exp.Column) else None


class _Conjunction:
    """The parts of an AND. They are gathered first, since only together do `>= 1` and `< 2` fix a value."""

    def __init__(self, evaluate: "Evaluator") -> None:
        self._evaluate, self._trace = evaluate, evaluate.trace
        self._pairs: list[tuple[Traced, Traced]] = []
        self._limits: list[tuple[Traced, str, tuple[Value, ...]]] = []
        self._null_safe: set[int] = set()
        self.inputs: list[int] = []

    def learn(self, node: exp.Expr) -> None:
        is_negated = isinstance(node, exp.Not)
        test = node.this.unnest() if is_negated else node
        self.inputs.append(self._trace.facts.computed((type(test), is_negated), ()))
        if self._trace.presence and (tested := _tested_for_presence(test, is_negated)):
            self._trace.learn_not_null(self._evaluate(tested))
        if isinstance(node, exp.Like | exp.ILike) and not node.args.get("negate") and not node.find(exp.Query):
            searched = (self._evaluate(column) for column in node.this.find_all(exp.Column))
            self._trace.searched |= {it.attribute for it in searched if it.origins and IS_LABEL(it.origins[0].name)}
        if isinstance(test, exp.In) and test.expressions:
            self._limit(self._value(test.this), "not in" if is_negated else "in", test.expressions)
        elif isinstance(test, exp.EQ) and is_negated:
            self._compare(test, "not in")
        elif is_negated:
            self._other(node)
        elif isinstance(node, exp.In) and node.args.get("query"):
            relation, _ = self._trace.correlated(node.args["query"], self._evaluate.scope)
            self.inputs.append(relation.row)
            for member, (_, value) in zip(_members(node.this), relation.outputs, strict=False):
                self._pairs.append((left := self._value(member), value))
                self._limits.append((left, "in", ()))
        elif isinstance(node, exp.Between):
            value, low, high = self._value(node.this), self._value(node.args["low"]), self._value(node.args["high"])
            if low.attribute == high.attribute:
                self._pairs.append((value, low))
            self._limits += [(value, ">=", _literals([low])), (value, "<=", _literals([high]))]
        elif isinstance(node, exp.Is) and isinstance(node.expression, exp.Null) and not node.args.get("negate"):
            self._other(node)
            self._learn_absence(node)
        elif type(node) in _OPERATORS and not isinstance(node.expression, exp.Any | exp.All):
            self._compare(node, _OPERATORS[type(node)])
        elif not self._learn_alternatives(node):
            self._other(node)
            self._learn_what_alternatives_share(node)

    def finish(self) -> None:
        trace = self._trace
        equate(trace, self._pairs, self._null_safe)
        for value, operator, literals in self._limits:
            if self._leaves_one_value(value, operator, literals):
                trace.facts.add((), value.attribute)
            if operator == "in" and len(literals) == 1:
                _key_the_level(trace, value, literals[0])
            if operator in ("<", "<=") and literals:
                for sign, low in self._limits_on(value):
                    if sign == ">=" and low:
                        dates.learn_range(trace, value, low[0], literals[0], is_high_included=operator == "<=")
            if not trace.facts.guards_of(value.attribute):
                trace.filters += [Filter(column, operator, literals) for column in value.origins]
                if not value.origins and not any(term.made_by for term in value.terms):
                    trace.filters += [Filter(column, "other") for column in value.columns]

    def _value(self, node: exp.Expr) -> Traced:
        value = self._evaluate(node)
        self.inputs.append(value.attribute)
        return value

    def _compare(self, node: exp.Expr, operator: str) -> None:
        lefts, rights = _members(node.this), _members(node.expression)
        if len(lefts) != len(rights) or (len(lefts) > 1 and operator != "in"):
            self._other(node)
            return
        for left, right in zip(map(self._value, lefts), map(self._value, rights), strict=True):
            self._trace.combine("compare", left, right, node)
            if operator == "in":
                self._pairs.append((left, right))
            if isinstance(node, exp.NullSafeEQ):
                self._null_safe |= {left.attribute, right.attribute}
            for value, other, sign in ((left, right, operator), (right, left, _MIRRORED.get(operator, operator))):
                if not value.is_constant and not other.origins:
                    self._limits.append((value, sign, _literals([other])))

    def _limit(self, value: Traced, operator: str, options: list[exp.Expr]) -> None:
        values = [self._value(option) for option in options]
        if operator == "in" and len({option.attribute for option in values}) == 1:
            self._pairs.append((value, values[0]))
        self._limits.append((value, operator, _literals(values)))

    def _learn_absence(self, node: exp.Is) -> None:
        """Where an outer join leaves a table's key null, it found no row, so that table repeats nothing."""
        if not isinstance(node.this, exp.Column) or len(origins := self._evaluate(node.this).origins) != 1:
            return
        (column,), select = origins, node.parent_select
        is_joined = any(column in pair for join in self._trace.joins for pair in join.pairs)
        if column.name in column.source.definition.grain or (is_joined and select and not select.find(exp.NullSafeEQ)):
            for table in self._evaluate.scope.tables:
                if table.source is column.source and table.guards:
                    self._trace.facts.add((), table.row)

    def _learn_alternatives(self, node: exp.Expr) -> bool:
        """`a = 1 OR a = 2` is `a IN (1, 2)`."""
        options = _parts(node, exp.Or)
        if len(options) < 2 or not all(
            isinstance(option, exp.EQ) and option.this == options[0].this for option in options
        ):
            return False
        self._limit(self._value(options[0].this), "in", [option.expression for option in options])
        # Each mention of the column gets its meaning, since probes look names up one by one.
        for option in options[1:] if not node.find(exp.Query) else ():
            for column in option.this.find_all(exp.Column):
                self._evaluate(column)
        return True

    def _learn_what_alternatives_share(self, node: exp.Expr) -> None:
        first, *others = (_parts(option, exp.And) for option in _parts(node, exp.Or))
        for part in first if others else ():
            if all(part in parts for parts in others):
                self.learn(part)

    def _other(self, node: exp.Expr) -> None:
        uses, clause = self._trace.uses, self._evaluate.scope.clause
        start = len(uses)
        self._value(node)
        if not node.find(exp.Query):
            for column in dict.fromkeys(use.column for use in uses[start:]):
                if clause != "having" and not self._trace.facts.guards_of(self._trace.attributes[column]):
                    self._trace.filters.append(Filter(column, "other"))

    def _limits_on(self, value: Traced) -> list[tuple[str, tuple[Value, ...]]]:
        return [(sign, values) for other, sign, values in self._limits if other.attribute == value.attribute]

    def _leaves_one_value(self, value: Traced, operator: str, literals: tuple[Value, ...]) -> bool:
        if operator in ("<", "<=") and value.attribute in self._trace.ranks:
            return literals == ((2,) if operator == "<" else (1,))
        if len(value.origins) != 1 or not literals or operator not in ("not in", "<=", "<"):
            return False
        column = value.origins[0]
        levels = column.source.definition.levels
        if operator == "not in" and not (levels and levels.column == column.name):
            return False
        limits = [
            (condition.operator, condition.values) for condition in self._trace.filters if condition.column == column
        ]
        limits += self._limits_on(value)
        if operator != "not in":
            high = literals[0]
            if operator == "<":
                return bool(value.number) and isinstance(high, int) and (">=", (high - 1,)) in limits
            return (">=", literals) in limits
        assert levels
        excluded = {level for sign, values in limits if sign == "not in" for level in values}
        return len(set(levels.order) - excluded) <= 1


def _literals(values: list[Traced]) -> tuple[Value, ...]:
    literals = tuple(value.literal for value in values if value.literal is not None)
    return literals if len(literals) == len(values) else ()
