"""Subqueries whose columns belong to another table than their author meant. Every engine runs these without a word."""

from collections.abc import Iterator, Mapping, Sequence

from attrs import frozen
from sqlglot import exp
from sqlglot.errors import SqlglotError
from sqlglot.optimizer.scope import Scope, traverse_scope

Schema = Mapping[str, Sequence[str]]
"""The columns of each table, by "table" or "schema.table", all in lower case."""

_COMPARISONS = (exp.EQ, exp.NEQ, exp.LT, exp.LTE, exp.GT, exp.GTE, exp.NullSafeEQ, exp.NullSafeNEQ)


@frozen
class _Origin:
    """`depth` is 0 for a source of the column's own SELECT, 1 for one of the SELECT around it, and so on."""

    depth: int
    source: str
    column: str


def misplaced_column(query: exp.Expr, schema: Schema) -> str:
    """What is wrong, or "". A column whose table cannot be told is taken to be right."""
    try:
        return next((mistake for scope in traverse_scope(query) for mistake in _mistakes(scope, schema)), "")
    except (SqlglotError, RecursionError):
        return ""


def _mistakes(scope: Scope, schema: Schema) -> Iterator[str]:
    """Each column is traced to the SELECT whose table has it. Three patterns then show a name that went astray:

    - Both sides of a comparison are the same column: `WHERE id = id`.
    - A subquery's output reads only the outer row, by a bare name: `IN (SELECT id FROM t)` where `t` has no `id`. So
      does a condition, if no other ties the subquery to the outer row.
    - Nothing ties an EXISTS to the outer row, because its own table has the bare name that was meant for that.
    """
    select = scope.expression
    if not isinstance(select, exp.Select):
        return
    nodes = list(select.walk(prune=lambda node: node is not select and isinstance(node, exp.Query)))
    origins = {id(node): _origin(node, scope, schema) for node in nodes if isinstance(node, exp.Column)}
    comparisons = [
        node for node in nodes if isinstance(node, _COMPARISONS) and node.find_ancestor(exp.Where, exp.Having, exp.Join)
    ]
    for comparison in comparisons:
        left, right = origins.get(id(comparison.left)), origins.get(id(comparison.right))
        if left and left == right:
            yield (
                f"{comparison.sql(comments=False)} compares {left.source}.{left.column} with itself; "
                "name the table of each side"
            )
    if not (scope.can_be_correlated and scope.sources):
        return

    def only_outer(expression: exp.Expr) -> str:
        """The complaint, if all that it reads is from outside, and it does not say so."""
        columns = [(column, origins.get(id(column))) for column in expression.find_all(exp.Column)]
        if expression.find(exp.Star, exp.Query) or not all(origin and origin.depth for _, origin in columns):
            return ""
        for column, origin in columns:
            if origin and not column.table:
                return (
                    f"{' and '.join(scope.sources)} has no column {column.name}, so the subquery reads the outer "
                    f"{origin.source}.{column.name}; correct the name, or write that if it is meant"
                )
        return ""

    is_exists = isinstance(select.parent, exp.Exists)
    if not is_exists and not scope.is_udtf and not isinstance(select.parent and select.parent.parent, exp.Lateral):
        yield from filter(None, map(only_outer, select.expressions))
    conditions = [node for node in nodes if isinstance(node, exp.Predicate)]
    if any(_may_link(condition, origins) for condition in conditions):
        return
    yield from filter(None, map(only_outer, conditions))
    for comparison in comparisons if is_exists and scope.parent else ():
        sides = [(side, origins.get(id(side))) for side in (comparison.left, comparison.right)]
        if isinstance(comparison, exp.EQ) and len({origin and origin.source for _, origin in sides}) == 1:
            for side, own in sides:
                if (
                    own
                    and not side.args.get("table")
                    and scope.parent
                    and (outer := _origin(side, scope.parent, schema))
                ):
                    yield (
                        f"in the subquery, {side.name} is {own.source}.{side.name}, so nothing ties it to the outer "
                        f"row; write {outer.source}.{side.name}, or {own.source}.{side.name} if that is meant"
                    )


def _may_link(condition: exp.Expr, origins: Mapping[int, _Origin | None]) -> bool:
    """Whether it may compare the subquery's rows with the outer row."""
    found = [origins.get(id(column)) for column in condition.find_all(exp.Column)]
    return None in found or len({bool(origin and origin.depth) for origin in found}) == 2


def _origin(column: exp.Expr, scope: Scope, schema: Schema) -> _Origin | None:
    """As an engine looks a name up: in the nearest SELECT that has it."""
    name, qualifier = column.name.lower(), column.text("table").lower()
    current: Scope | None = scope
    depth = 0
    while current:
        sources = {alias: source for alias, (_, source) in current.selected_sources.items()}
        if qualifier:
            owners = [alias for alias in sources if alias.lower() == qualifier]
        else:
            listed = {alias: _columns(source, schema) for alias, source in sources.items()}
            owners = [alias for alias, columns in listed.items() if name in (columns or ())]
            outputs = current.expression.expressions if isinstance(current.expression, exp.Select) else []
            if not owners and (None in listed.values() or name in (output.alias.lower() for output in outputs)):
                return None
        if owners:
            return _Origin(depth, owners[0], name)
        current, depth = current.parent if current.can_be_correlated else None, depth + 1
    return None


def _columns(source: exp.Table | Scope, schema: Schema) -> Sequence[str] | None:
    """None if they are not all known."""
    if isinstance(source, exp.Table):
        if source.alias_column_names or source.args.get("pivots"):
            return None
        name = source.name.lower()
        # The default schema's name is not known, so "public.orders" is looked up as "orders".
        return schema.get(f"{source.db.lower()}.{name}") or schema.get(name) or None
    if source.set_operation_scopes:
        source = source.set_operation_scopes[0] if not source.outer_columns else source
    names = [name.lower() for name in source.outer_columns]
    if not isinstance(source.expression, exp.Select):
        return names or (_columns(source, schema) if source.set_operation_scopes else None)
    for output in source.expression.expressions[len(names) :]:
        if not output.is_star:
            names.append(output.output_name.lower())
            continue
        for alias, (_, inner) in source.selected_sources.items():
            if output.text("table").lower() in ("", alias.lower()):
                if (found := _columns(inner, schema)) is None:
                    return None
                names += found
    return None if "" in names else names
