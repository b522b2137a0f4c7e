"""Follows an expression to the variables behind it."""

import re
from collections.abc import Callable
from typing import Literal

from attrs import evolve
from sqlglot import exp

from invar_semantic.catalog.model import Role, Value
from invar_semantic.plan import aggregation, arithmetic, dates, resolution, syntax, table_functions
from invar_semantic.plan.conditions import assume
from invar_semantic.plan.lineage import Scope, Term, Trace, Traced, Unfollowed
from invar_semantic.plan.model import Truncation, Use

_INTEGER_TYPES = exp.DataType.INTEGER_TYPES
_KEEP_THE_FIGURE = (exp.Round, exp.Abs, exp.Floor, exp.Ceil, exp.Nullif, exp.Neg)
_COMPARISONS = (exp.EQ, exp.NEQ, exp.LT, exp.LTE, exp.GT, exp.GTE, exp.NullSafeEQ, exp.NullSafeNEQ)
_SCALAR_FUNCTIONS = re.compile(
    r"printf|format\w*|(try_)?(to|from)(_|(?-i:[A-Z][a-z]))\w+|trunc|width_bucket|typeof|julianday|datetime|date|time|unixepoch|age"
    r"|make_\w+|(jsonb?|array|regexp|date|str|st|list|safe)_(?!\w*(agg|union|extent|collect))\w+|row_to_json"
    r"|cardinality|div|gcd|lcm|quote\w*|zeroifnull|nullifzero|convert_\w+|pg_\w+",
    re.IGNORECASE,
)


class Evaluator:
    def __init__(self, trace: Trace, scope: Scope) -> None:
        self.trace, self.scope = trace, scope

    def __call__(self, node: exp.Expr) -> Traced:
        if isinstance(node, exp.Column):
            return self.trace.learn_meaning(node, self._column(node), self.scope)
        if isinstance(node, exp.Paren | exp.Alias | exp.Ordered):
            return self(node.this)
        if isinstance(node, exp.Literal | exp.Boolean | exp.Null):
            return self._literal(node)
        if aggregation.is_call(node) or isinstance(node, exp.RowNumber):
            syntax.check_placement(self.trace, self.scope, node)
            return aggregation.follow_call(self, node)
        if isinstance(node, exp.Query):
            return self._subquery(node)
        if isinstance(node, exp.Case | exp.If):
            return self._choice(node)
        if self._hides_a_column(node):
            raise Unfollowed(f"{self.trace.text(node)} does not name its column: write the name")
        if isinstance(node, exp.Placeholder | exp.Parameter):
            return Traced(self.trace.facts.computed(id(node), ()))
        if isinstance(node, exp.Connector):
            parts = [self(part).attribute for part in node.flatten()]
            return Traced(self.trace.facts.computed(type(node), parts))
        if table_functions.makes_rows(node, self.trace.engine):
            return table_functions.in_select(self, node)
        value = self._function(node)
        if self.scope.group:
            self.scope.computed[id(node)] = value.attribute
        return value

    def when(self, condition: exp.Expr) -> tuple[int, int]:
        """The attribute of a condition, and a guard under which it is true."""
        guard = self.trace.facts.new()
        with self.trace.facts.guarded(range(guard), guard):
            return assume(self, condition), guard

    def use(self, value: Traced) -> Traced:
        self.trace.uses.extend(Use(column, self.scope.clause) for column in value.origins)
        return value

    def _hides_a_column(self, node: exp.Expr) -> bool:
        if self.trace.speaks("snowflake") and isinstance(node, exp.Parameter):
            return node.name.isdigit()
        return isinstance(node, exp.Columns | exp.PositionalColumn | exp.DynamicIdentifier)

    def _column(self, node: exp.Column) -> Traced:
        if not node.is_star:
            return resolution.resolve(self, node)
        if table := next((it for it in self.scope.tables if it.alias == node.table.casefold()), None):
            return resolution.whole_row(self, table)
        raise Unfollowed(f"{self.trace.text(node)} names no table of the query")

    def _literal(self, node: exp.Expr) -> Traced:
        value: Value | None = None if isinstance(node, exp.Null) else node.this
        if node.is_number:
            value = int(node.this) if node.this.isdigit() else float(node.this)
        number: Literal["integer"] | None = "integer" if value is None or isinstance(value, int) else None
        return Traced(self.trace.facts.computed(repr(value), ()), number=number, literal=value)

    def _subquery(self, node: exp.Query) -> Traced:
        relation, taken = self.trace.correlated(node, self.scope)
        facts = self.trace.facts
        row, attribute = facts.new(), facts.new()
        facts.equate(taken, [row])
        facts.add([row], attribute)
        value = relation.outputs[0][1] if relation.outputs else Traced(attribute)
        if value.attribute in self.trace.series:
            self.trace.series.add(attribute)
        rows = frozenset([row])
        terms = tuple(evolve(term, rows=rows, atoms=term.atoms if taken else rows) for term in value.terms)
        return Traced(attribute, terms, number=value.number, unit=value.unit)

    def _choice(self, node: exp.Case | exp.If) -> Traced:
        is_case = isinstance(node, exp.Case)
        inputs, results = [], []
        for arm in node.args["ifs"] if is_case else [node]:
            test = exp.EQ(this=node.this.copy(), expression=arm.this.copy()) if is_case and node.this else arm.this
            test.parent = arm
            condition, guard = self.when(test)
            inputs.append(condition)
            results.append(self(arm.args["true"]).given(guard))
        # The arms tested copies of a simple CASE's value. Probes look up the names that the query itself has.
        if is_case and node.this and not node.this.find(exp.Query):
            for column in node.this.find_all(exp.Column):
                self(column)
        if otherwise := node.args.get("default" if is_case else "false"):
            results.append(self(otherwise))
        attribute = self.trace.facts.computed("case", [*inputs, *(result.attribute for result in results)])
        return arithmetic.either(self.trace, "choice", node, attribute, results)

    def _function(self, node: exp.Expr) -> Traced:
        trace = self.trace
        values: list[Traced] = []
        settings: list[object] = [type(node)]
        for argument in node.args.values():
            for child in argument if isinstance(argument, list) else [argument]:
                if isinstance(child, exp.Expr) and not isinstance(child, exp.DataType | exp.Var | exp.Identifier):
                    values.append(self(child))
                elif _is_lambda_parameter(child):
                    values.append(Traced(trace.facts.computed(child.name, ())))
                elif child:
                    settings.append(child)
        attribute = trace.facts.computed(tuple(settings), (value.attribute for value in values))
        trace.functions[attribute] = (node, [value.attribute for value in values])
        if isinstance(node, exp.Rand | exp.Uuid):
            trace.functions[attribute := trace.facts.new()] = (node, [])
            return Traced(attribute)
        if isinstance(node, table_functions.SERIES):
            trace.series.add(attribute)
        table_functions.learn_step(trace, node, attribute, values)
        if dates.leaves_a_date_as_it_is(node, values):
            return values[0]
        if operation := _ARITHMETIC.get(type(node)):
            return operation(trace, node, attribute, *values)
        if isinstance(node, exp.Pow) and isinstance(values[1].literal, int | float) and values[1].literal < 0:
            return arithmetic.inverse_power(trace, node, attribute, *values)
        if isinstance(node, exp.Ln | exp.Log):
            return arithmetic.logarithm(attribute, values)
        if isinstance(node, exp.Exp) or (isinstance(node, exp.Pow) and values[0].is_constant):
            return arithmetic.exponential(trace, node, attribute, values[-1])
        if isinstance(node, exp.Add):
            return arithmetic.either(trace, "+", node, attribute, values)
        if _keeps_values_apart(node, values):
            trace.facts.add([attribute], values[0].attribute)
        if isinstance(node, exp.Coalesce | exp.Greatest | exp.Least):
            return arithmetic.either(trace, "choice", node, attribute, values)
        if isinstance(node, exp.Cast):
            return self._cast(node, attribute, values[0])
        if isinstance(node, _KEEP_THE_FIGURE):
            value = values[0].negated() if isinstance(node, exp.Neg) else values[0]
            number = value.number if isinstance(node, exp.Abs | exp.Nullif | exp.Neg) else None
            literal = -value.literal if isinstance(node, exp.Neg) and isinstance(value.literal, int | float) else None
            return Traced(attribute, value.terms, number=number, unit=value.unit, literal=literal, core=value.essence)
        if isinstance(node, exp.Predicate | exp.Not):
            if isinstance(node, _COMPARISONS):
                trace.combine("compare", values[0], values[1], node)
            return Traced(attribute, (Term(),), number="integer")
        return self._other_function(node, attribute, values)

    def _other_function(self, node: exp.Expr, attribute: int, values: list[Traced]) -> Traced:
        trace, result = self.trace, arithmetic.blend(attribute, values)
        if isinstance(node, exp.DateDiff | exp.Length) or (isinstance(node, exp.Mod) and all(v.number for v in values)):
            result = evolve(result, number="integer")
        dates.learn_period(trace, node, attribute, values)
        if grain := dates.time_grain(node):
            trace.truncations.extend(Truncation(column, grain) for column in result.columns)
        if isinstance(node, exp.Anonymous) and self._may_aggregate(node, result):
            trace.unknown_calls.add(id(node))
            trace.doubts.append(f"{node.name.upper()} is an unknown function, and may be an aggregate")
        return result

    def _cast(self, node: exp.Cast, attribute: int, value: Traced) -> Traced:
        number: Literal["integer", "bigint"] | None = None
        if node.to.is_type(*_INTEGER_TYPES):
            number = "bigint" if node.to.is_type("bigint") else "integer"
        elif node.to.is_type("decimal") and self.trace.speaks("sqlite"):
            # SQLite's NUMERIC leaves an integer as it is.
            number = value.number
        return Traced(attribute, value.terms, number=number, unit=value.unit, literal=value.literal, core=value.essence)

    def _may_aggregate(self, node: exp.Anonymous, result: Traced) -> bool:
        if is_known_scalar(node) or self.scope.clause in ("join", "where", "group"):
            return False
        # Beside a plain column, and with no GROUP BY, most engines would reject an aggregate.
        shown = node.parent_select.expressions if node.parent_select and not self.scope.group else ()
        if any(isinstance(it.unalias(), exp.Column | exp.Star) for it in shown):
            return False
        if any(aggregation.is_call(child) for child in node.walk()) or aggregation.is_inside_call(node):
            return False
        if any(column.variable.role != Role.DIMENSION for column in result.columns):
            return True
        keys = {key.attribute for key in self.scope.keys}
        is_grouped = self.scope.group is not None
        return not result.is_constant and result.attribute not in self.trace.facts.closure(keys) and is_grouped


_ARITHMETIC: dict[type, Callable[..., Traced]] = {
    exp.Sub: arithmetic.subtract,
    exp.Mul: arithmetic.multiply,
    exp.Div: arithmetic.divide,
    exp.IntDiv: arithmetic.divide,
    exp.SafeDivide: arithmetic.divide,
}


def is_known_scalar(call: exp.Anonymous) -> bool:
    """A function that the dialect's parser does not know, but that gives one value for each row in every engine."""
    known = exp.FUNCTION_BY_NAME.get(call.name.upper())
    return not issubclass(known, exp.AggFunc) if known else bool(_SCALAR_FUNCTIONS.fullmatch(call.name))


def _is_lambda_parameter(node: object) -> bool:
    """Where its body reads it. The parser leaves it a bare name there."""
    if not isinstance(node, exp.Identifier) or isinstance(node.parent, exp.Lambda):
        return False
    return node.find_ancestor(exp.Lambda) is not None


def _keeps_values_apart(node: exp.Expr, values: list[Traced]) -> bool:
    if isinstance(node, exp.Cast):
        is_text = node.to.is_type(*exp.DataType.TEXT_TYPES) and not node.to.expressions
        return is_text or bool(values[0].number and node.to.is_type(*_INTEGER_TYPES))
    if isinstance(node, exp.Lower | exp.Upper) and len(values[0].origins) == 1:
        levels = values[0].origins[0].source.definition.levels
        return levels is not None and levels.column == values[0].origins[0].name
    return False
