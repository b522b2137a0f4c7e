"""Follows calls of aggregate and window functions."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Literal

from attrs import evolve
from sqlglot import exp

from invar_semantic.plan import arithmetic, dates
from invar_semantic.plan.grain import Grouping, Reading
from invar_semantic.plan.lineage import Call, Term, Trace, Traced, unique
from invar_semantic.plan.model import Aggregate, Column, Division, Operand

if TYPE_CHECKING:
    from invar_semantic.plan.expressions import Evaluator

_WRAPPERS = (exp.Window, exp.Filter, exp.WithinGroup, exp.IgnoreNulls, exp.RespectNulls)
_SYNONYMS = {"total": "SUM", "fsum": "SUM", "mean": "AVG", "favg": "AVG", "sumkahan": "SUM"}
_SYNONYMS |= dict.fromkeys(("arbitrary", "any", "anylast"), "ANY_VALUE") | {"every": "LOGICAL_AND"}
_SYNONYMS |= dict.fromkeys(("json_agg", "jsonb_agg", "json_group_array", "listagg", "string_agg", "list"), "ARRAY_AGG")
_SYNONYMS |= dict.fromkeys(("json_object_agg", "json_group_object", "map_agg", "collect", "xmlagg"), "ARRAY_AGG")
_SYNONYMS |= dict.fromkeys(("stdevp", "stddevpop", "stddevsamp", "std", "var", "varp", "mad"), "STDDEV")
_RANKS = {"ROW_NUMBER", "RANK", "DENSE_RANK", "NTILE", "PERCENT_RANK", "CUME_DIST", "GROUPING", "GROUPING_ID"}
_OFFSETS = {"LAG", "LEAD", "NTH_VALUE"}
_PICKS = {"MIN", "MAX", "ANY_VALUE", "FIRST", "LAST", "FIRST_VALUE", "LAST_VALUE", "ARG_MAX", "ARG_MIN"}
_LISTS = {"GROUP_CONCAT", "ARRAY_AGG", "LOGICAL_AND", "LOGICAL_OR", "APPROX_DISTINCT"}
_LISTS |= {"ARRAY_UNIQUE_AGG", "J_S_O_N_ARRAY_AGG", "J_S_O_N_OBJECT_AGG"}  # as sqlglot spells them
_MIDDLES = {"MEDIAN", "MODE", "PERCENTILE_CONT", "PERCENTILE_DISC", "QUANTILE", "APPROX_QUANTILE"}
_SPREADS = {"STDDEV", "STDDEV_POP", "STDDEV_SAMP", "VARIANCE", "VARIANCE_POP", "CORR", "COVAR_POP", "COVAR_SAMP"}
_LISTS |= {"J_S_O_N_B_OBJECT_AGG", "OBJECT_AGG", "ARRAY_CONCAT_AGG", "ARRAY_UNION_AGG", "BOOLXOR_AGG"}
_LISTS |= {"BITWISE_AND_AGG", "BITWISE_OR_AGG"}
_MIDDLES |= {"APPROX_QUANTILES"}
_SPREADS |= {"SKEWNESS", "KURTOSIS", "REGR_SLOPE", "REGR_INTERCEPT", "REGR_R2", "REGR_SXX", "REGR_SXY", "REGR_SYY"}
_COUNTS = {"COUNT", "COUNT_IF"}
_MOVED_BY_REPEATS = {"SUM", "AVG", *_COUNTS, *_MIDDLES, *_SPREADS}
_AVERAGE_AS_INTEGERS = ("tsql", "fabric", "redshift")
_ZERO = exp.Literal.number(0)
# The number that a count is compared with, where the count comes first and where it comes second.
_TESTS_FOR_ZERO: dict[type, tuple[int, int]] = {
    **dict.fromkeys((exp.EQ, exp.NEQ), (0, 0)),
    **dict.fromkeys((exp.GT, exp.LTE), (0, 1)),
    **dict.fromkeys((exp.GTE, exp.LT), (1, 0)),
}
_UNDERSTOOD = _MOVED_BY_REPEATS | _RANKS | _OFFSETS | _PICKS | _LISTS


def is_call(node: exp.Expr) -> bool:
    if isinstance(node, exp.Anonymous):
        return node.name.lower() in _SYNONYMS
    return isinstance(node, (exp.AggFunc, *_WRAPPERS))


def is_plain_call(node: exp.Expr) -> bool:
    """Whether it aggregates its SELECT's rows, and is no window's function."""
    if not is_call(node):
        return False
    while isinstance(node.parent, _WRAPPERS) and node.arg_key == "this":
        node = node.parent
    return not isinstance(node, exp.Window)


def is_inside_call(node: exp.Expr) -> bool:
    parent = node.parent
    while parent and not isinstance(parent, exp.Select):
        if is_call(parent):
            return True
        parent = parent.parent
    return False


def groups_rows(node: exp.Expr) -> bool:
    """Whether an expression holds an aggregate of its own SELECT, outside any window."""
    return any(map(is_plain_call, node.walk(prune=lambda inner: isinstance(inner, exp.Query))))


def follow_call(evaluate: "Evaluator", node: exp.Expr) -> Traced:
    trace, scope, facts = evaluate.trace, evaluate.scope, evaluate.trace.facts
    call, wrappers = node, dict[type, exp.Expr]()
    while isinstance(call, _WRAPPERS):
        wrappers[type(call)] = call
        call = call.this
    function = call.sql_name() if isinstance(call, exp.Func) else call.key.upper()
    if isinstance(call, exp.Anonymous):
        function = _SYNONYMS.get(call.name.lower(), call.name.upper())
    if function not in _UNDERSTOOD:
        trace.doubts.append(f"the aggregate {function} is not understood")
    arguments, is_distinct = _arguments(call, wrappers.get(exp.WithinGroup), function)
    first_use = len(trace.uses)
    values = [evaluate(argument) for argument in arguments]
    inputs = [value.attribute for value in values]
    value = values[0] if values else Traced(facts.computed("*", ()))
    if function in _SPREADS or (is_distinct and len(values) > 1):
        value = arithmetic.blend(facts.computed("tuple", inputs), values) if len(values) > 1 else value
    if where := wrappers.get(exp.Filter):
        condition, guard = evaluate.when(where.expression.this)
        value = value.given(guard)
        inputs.append(condition)
    read = [use.column for use in trace.uses[first_use:]]

    window = wrappers.get(exp.Window)
    keys, order, is_running = _window(evaluate, window, function, wrappers) if window else (scope.keys, [], False)
    tables = [scope.group] if window and scope.group else scope.tables
    grouping = Grouping(trace, keys, tables)
    if scope.group and not window:
        row = scope.group.row
    else:
        row = facts.computed(("rows", id(scope), is_running), grouping.rows if is_running else grouping.attributes)
        facts.add([row], *(grouping.rows if is_running else grouping.attributes))
    attribute = facts.computed(
        (function, is_distinct, *inputs, *order, (is_running or bool(order)) and id(node)), [row]
    )

    if function in _RANKS or function in _OFFSETS or (function == "LAST_VALUE" and is_running):
        return _positional(trace, function, value, grouping, order)
    if function in ("MIN", "MAX") and not is_running:
        dates.learn_extreme(trace, attribute, value, grouping.attributes)
    if function == "AVG" and value.number and trace.speaks(*_AVERAGE_AS_INTEGERS):
        trace.divisions.append(Division(trace.text(node), False, call))
    is_count = function in _COUNTS or (function == "SUM" and _adds_no_negative(value))
    reading = Reading(
        function="COUNT" if function in _COUNTS else function,
        inputs=inputs,
        output=_output_name(node),
        counts_repeats=function in _MOVED_BY_REPEATS
        and not (is_distinct and function in _COUNTS)
        and not (is_count and _is_tested_for_zero(node)),
        is_distinct=is_distinct,
        scale_free=None if window else read if function == "AVG" else _read_by_ratio(evaluate, node, read),
    )
    operands = grouping.operands(value, reading)
    trace.aggregates.append(
        Aggregate(
            function="COUNT" if function in _COUNTS else function,
            sql=trace.text(node),
            operands=tuple(operands),
            group_keys=unique(column for key in keys for column in key.origins or key.columns),
            is_distinct=is_distinct,
            is_window=window is not None,
            node=Call(node, call, arguments, tables, value.terms, len(value.origins) == 1),
        )
    )
    terms = [
        _result(term, operand, function, row, len(trace.aggregates) - 1)
        for term, operand in zip(value.terms, operands, strict=True)
    ]
    if function in _COUNTS and not (is_distinct or is_running):
        terms = [evolve(term, counted=frozenset(grouping.rows)) for term in terms]
    if is_running and (function == "SUM" or function in _COUNTS):
        terms = [_running(trace, term, grouping) for term in _with_atoms(terms, grouping)]
    if function in _COUNTS or function == "APPROX_DISTINCT":
        is_once_each = is_distinct or function == "APPROX_DISTINCT"
        terms = [evolve(term, atoms=frozenset([value.attribute])) if is_once_each else term for term in terms]
        return Traced(attribute, _with_atoms(terms, grouping), number="bigint")
    unit = value.unit if function in ("SUM", "AVG") or function in _PICKS or function in _MIDDLES else None
    return Traced(attribute, _with_atoms(terms, grouping), number=_number(trace, call, function, value), unit=unit)


def _adds_no_negative(value: Traced) -> bool:
    return value.is_constant and not any(term.is_negated for term in value.terms)


def _outermost(node: exp.Expr) -> exp.Expr:
    """The node with the casts, brackets and constant factors around it."""
    while (parent := node.parent) and _kept_by(parent) is node:
        node = parent
    return node


def _kept_by(node: exp.Expr) -> exp.Expr | None:
    if isinstance(node, exp.Mul) and (node.this.is_number or node.expression.is_number):
        kept: exp.Expr = node.expression if node.this.is_number else node.this
        return kept
    is_zero_for_null = isinstance(node, exp.Coalesce) and node.expressions == [_ZERO]
    is_null_for_zero = isinstance(node, exp.Nullif) and node.expression == _ZERO
    return node.this if is_zero_for_null or is_null_for_zero or isinstance(node, exp.Paren | exp.Cast) else None


def _output_name(node: exp.Expr) -> str:
    parent = _outermost(node).parent
    return parent.alias if isinstance(parent, exp.Alias) else ""


def _is_tested_for_zero(node: exp.Expr) -> bool:
    """Repeats cannot change whether there is a row."""
    test = node.parent
    if not isinstance(test, exp.Binary) or type(test) not in _TESTS_FOR_ZERO:
        return False
    is_first = test.this is node
    bound: exp.Expr = test.expression if is_first else test.this
    return bound == exp.Literal.number(_TESTS_FOR_ZERO[type(test)][not is_first])


def _read_by_ratio(evaluate: "Evaluator", node: exp.Expr, read: list[Column]) -> list[Column] | None:
    """If this is one of two plain totals that are divided, the columns of both."""
    side = _outermost(node)
    if not isinstance(side.parent, exp.Div | exp.SafeDivide):
        return None
    other = side.parent.expression if side.arg_key == "this" else side.parent.this
    while inner := _kept_by(other):
        other = inner
    if not all(isinstance(it, exp.Sum | exp.Count) and not it.find(exp.Distinct, exp.Query) for it in (node, other)):
        return None
    first_use = len(evaluate.trace.uses)
    for column in other.find_all(exp.Column):
        if not column.is_star:
            evaluate(column)
    return [*read, *(use.column for use in evaluate.trace.uses[first_use:])]


def _arguments(call: exp.Expr, within: exp.Expr | None, function: str) -> tuple[list[exp.Expr], bool]:
    waiting = list(call.iter_expressions())
    if within:
        waiting.insert(0 if function in _MIDDLES else len(waiting), within.expression)
    arguments, is_distinct = [], False
    while waiting:
        argument = waiting.pop(0)
        if isinstance(argument, exp.Distinct | exp.Order):
            is_distinct |= isinstance(argument, exp.Distinct)
            waiting[:0] = argument.iter_expressions()
        elif not isinstance(argument, exp.Identifier) and (isinstance(argument, exp.Query) or not argument.is_star):
            arguments.append(argument)
    return arguments, is_distinct


def _window(
    evaluate: "Evaluator", window: exp.Expr, function: str, wrappers: dict[type, exp.Expr]
) -> tuple[list[Traced], list[int], bool]:
    """The partition, the order, and whether each row has a result of its own."""
    parts, named = [window], dict(evaluate.scope.windows)
    while base := named.pop(parts[-1].text("alias").casefold(), None):
        parts.append(base)
    keys = [evaluate(key) for part in parts for key in part.args.get("partition_by") or ()]
    order = [evaluate(key).attribute for part in parts if part.args.get("order") for key in part.args["order"]]
    spec = next((part.args["spec"] for part in parts if part.args.get("spec")), None)
    if spec and (spec.args.get("exclude") or spec.text("start").upper() != "UNBOUNDED" or _ends_early(spec)):
        return keys, order, True
    is_whole = spec.text("end").upper() == "UNBOUNDED" if spec else not order
    return keys, order, not (is_whole or (function == "FIRST_VALUE" and exp.IgnoreNulls not in wrappers))


def _ends_early(spec: exp.Expr) -> bool:
    return spec.text("end_side").upper() == "PRECEDING"


def _running(trace: Trace, term: Term, grouping: Grouping) -> Term:
    """A row is in many running totals, so it tells only which partition they are of."""
    settled, atom = trace.facts.closure(term.atoms, term.guards), trace.facts.new()
    trace.facts.add([atom], *[key for key in grouping.attributes if key in settled])
    return evolve(term, atoms=frozenset([atom]), counted=frozenset())


def _positional(trace: Trace, function: str, value: Traced, grouping: Grouping, order: list[int]) -> Traced:
    facts = trace.facts
    attribute = facts.function_of(tuple(grouping.rows))
    if function in ("LAG", "LEAD"):
        trace.shifted[attribute] = value.essence
    if function not in _RANKS:
        return Traced(attribute, value.terms, number=value.number, unit=value.unit)
    if function in ("ROW_NUMBER", "RANK", "DENSE_RANK"):
        # This is why `WHERE n = 1` leaves one row, or one period, for each partition.
        facts.add([attribute, *grouping.attributes], *(grouping.rows if function == "ROW_NUMBER" else order))
        trace.ranks.add(attribute)
    rows = frozenset(grouping.rows)
    is_share = function in ("PERCENT_RANK", "CUME_DIST")
    return Traced(attribute, (Term(rows=rows, atoms=rows),), number=None if is_share else "bigint")


def _result(term: Term, operand: Operand, function: str, row: int, index: int) -> Term:
    is_total = function == "SUM" or function in _COUNTS
    is_count = function in _COUNTS or function == "APPROX_DISTINCT"
    is_copy = operand.is_single_row and (function == "AVG" or function in _PICKS)
    derived = None if is_count or (function == "SUM" and not operand.derived) else term.derived
    if (function == "AVG" or function in _MIDDLES) and not operand.is_single_row:
        derived = "average"
    return Term(
        columns=() if is_count else term.columns,
        rows=frozenset([row]),
        atoms=term.atoms if is_total or is_copy else frozenset([row]),
        counted=term.counted if function == "SUM" or is_copy else frozenset(),
        guards=term.guards,
        axes=() if is_count else tuple(axis for axis in term.axes if axis not in operand.collapsed),
        made_by=(index,),
        derived=derived,
        is_weighted=term.is_weighted,
        is_aggregated=True,
    )


def _with_atoms(terms: Sequence[Term], grouping: Grouping) -> tuple[Term, ...]:
    """A count of rows is made of the joined rows themselves."""
    return tuple(dict.fromkeys(term if term.atoms else evolve(term, atoms=frozenset(grouping.rows)) for term in terms))


def _number(trace: Trace, call: exp.Expr, function: str, value: Traced) -> Literal["integer", "bigint"] | None:
    if function in _PICKS or (function == "AVG" and trace.speaks(*_AVERAGE_AS_INTEGERS)):
        return value.number
    if not isinstance(call, exp.Sum) or not value.number:
        return None
    # PostgreSQL's sum of bigints is a numeric.
    return None if value.number == "bigint" and trace.speaks("postgres") else "bigint"
