"""Whether a query returns a row whatever the data. In doubt the answer is no, and the engine decides."""

from collections.abc import Iterator, Mapping

from sqlglot import exp

# Aggregates that sqlglot takes for ordinary functions.
_AGGREGATES = {
    "sqlite": {"total", "json_group_array", "json_group_object", "jsonb_group_array", "jsonb_group_object"},
    "postgres": {"every", "json_agg", "jsonb_agg", "json_object_agg", "jsonb_object_agg", "xmlagg"},
    "duckdb": {"count_star", "fsum", "histogram", "mean", "product"},
    "mysql": {"json_arrayagg", "json_objectagg", "std"},
}
# Elsewhere any function in the select list may return a set, which may be empty, unless it is known not to.
_NO_SET_FUNCTIONS = ("sqlite", "mysql")
_SCALARS = (
    *(exp.Abs, exp.Case, exp.Cast, exp.Ceil, exp.Coalesce, exp.Concat, exp.Connector, exp.CurrentDate),
    *(exp.CurrentTimestamp, exp.Exists, exp.Extract, exp.Floor, exp.Greatest, exp.If, exp.Least, exp.Length),
    *(exp.Lower, exp.Nullif, exp.Round, exp.Upper, exp.Format, exp.TimeToStr, exp.ToChar),
)


def always_returns_a_row(query: exp.Expr, dialect: str, ctes: Mapping[str, bool] | None = None) -> bool:
    """`ctes` has the answer for each common table expression in scope."""
    ctes = dict(ctes or {})
    if any(query.args.get(key) for key in ("offset", "having", "qualify", "sample", "pivots", "laterals", "connect")):
        return False
    if (limit := query.args.get("limit")) and not _keeps_a_row(limit):
        return False
    for cte in query.ctes if isinstance(query, exp.Query) else ():
        ctes[cte.alias] = always_returns_a_row(cte.this, dialect, ctes | {cte.alias: False})
    match query:
        case exp.Select():
            return _select_does(query, dialect, ctes)
        case exp.Union():
            return any(always_returns_a_row(side, dialect, ctes) for side in (query.left, query.right))
        case exp.Subquery():
            return always_returns_a_row(query.this, dialect, ctes)
        case exp.Table():
            is_dual = dialect == "mysql" and query.name.lower() == "dual" and not query.this.args.get("quoted")
            return not query.db and not query.args.get("joins") and ctes.get(query.name, is_dual)
    return isinstance(query, exp.Values)


def _select_does(select: exp.Select, dialect: str, ctes: Mapping[str, bool]) -> bool:
    outputs = [list(_own_nodes(projection, dialect)) for projection in select.expressions]
    nodes = [node for output in outputs for node in output]
    calls = [node for node in nodes if isinstance(node, exp.Func | exp.UDTF) and not _is_aggregate(node, dialect)]
    if dialect not in _NO_SET_FUNCTIONS and not all(isinstance(call, _SCALARS) for call in calls):
        return False
    aggregates = any(_is_aggregate(node, dialect) for node in nodes)
    if group := select.args.get("group"):
        if group.args.get("all") and not group.expressions:
            return aggregates and not any(isinstance(node, exp.Column | exp.Star | exp.Columns) for node in nodes)
        return all(map(_has_grand_total, group.iter_expressions()))
    if aggregates:
        return True
    if select.args.get("where"):
        return False
    source = select.args.get("from_")
    return (source is None or always_returns_a_row(source.this, dialect, ctes)) and all(
        (join.side in ("LEFT", "FULL") and join.kind in ("", "OUTER"))
        or (_is_cross(join) and always_returns_a_row(join.this, dialect, ctes))
        for join in select.args.get("joins") or ()
    )


def _own_nodes(projection: exp.Expr, dialect: str) -> Iterator[exp.Expr]:
    """Without what is inside a subquery, a window or an aggregate."""
    closed = (exp.Query, exp.Window, exp.Filter, exp.WithinGroup)
    return projection.walk(prune=lambda node: isinstance(node, closed) or _is_aggregate(node, dialect))


def _is_aggregate(node: exp.Expr, dialect: str) -> bool:
    if isinstance(node, exp.Max | exp.Min) and dialect == "sqlite":
        return not node.expressions
    if isinstance(node, exp.Anonymous):
        return node.name.lower() in _AGGREGATES.get(dialect, ())
    return isinstance(node, exp.AggFunc | exp.Filter | exp.WithinGroup)


def _has_grand_total(grouping: exp.Expr) -> bool:
    if isinstance(grouping, exp.GroupingSets):
        return any(map(_has_grand_total, grouping.expressions))
    if isinstance(grouping, exp.Rollup | exp.Cube):
        return bool(grouping.expressions)  # MySQL's WITH ROLLUP has none, and gives no row for no input
    return isinstance(grouping, exp.Tuple) and not grouping.expressions


def _is_cross(join: exp.Join) -> bool:
    return join.kind in ("", "CROSS") and not any(join.args.get(key) for key in ("on", "using", "method"))


def _keeps_a_row(limit: exp.Expr) -> bool:
    if (options := limit.args.get("limit_options")) and options.args.get("percent"):
        return False
    count = limit.expression or limit.args.get("count")
    if count is None:
        return isinstance(limit, exp.Fetch)  # FETCH FIRST ROW ONLY
    return isinstance(count, exp.Literal) and count.name.isdecimal() and bool(count.name.strip("0"))
