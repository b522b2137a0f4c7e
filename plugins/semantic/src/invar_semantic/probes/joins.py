"""The equalities that join a query's tables, and those among them that no two rows meet."""

from collections import Counter
from collections.abc import Iterator

from attrs import frozen
from sqlglot import exp

from invar_core import Severity
from invar_semantic.plan.model import Column, Plan
from invar_semantic.plan.names import words
from invar_semantic.probes.inquiry import Inquiry
from invar_semantic.probes.parts import Stored, asked, not_null, stored
from invar_semantic.rules.declaring import Finding

_KEY = "invar_key"
_GENERIC = {"id", "key", "code", "no", "number", "name"}


@frozen
class Equality:
    """Two columns of a SELECT's tables, each with the alias that its table has there."""

    left: Column
    right: Column
    names: tuple[exp.Column, exp.Column]

    def mirrored(self) -> "Equality":
        return Equality(self.right, self.left, self.names[::-1])


def tables_of(select: exp.Select) -> dict[str, exp.Expr]:
    clauses = [select.args.get("from_"), *(select.args.get("joins") or ())]
    return {clause.this.alias_or_name.casefold(): clause.this for clause in clauses if clause}


def alias_of(plan: Plan, name: exp.Column, select: exp.Select) -> str | None:
    """Which of the SELECT's own tables has this column."""
    tables, origin = tables_of(select), plan.origin(name)
    if alias := name.table.casefold():
        return alias if alias in tables else None
    return _alias_holding(plan, origin, select) if origin else None


def _alias_holding(plan: Plan, column: Column, select: exp.Select) -> str | None:
    tables = (table for reading in plan.selects if reading.node is select for table in reading.tables)
    aliases = (table.name.name.casefold() for table in tables if table.name and column.source in table.sources)
    return next((alias for alias in aliases if alias in tables_of(select)), None)


def equalities(plan: Plan, select: exp.Select) -> Iterator[Equality]:
    """Those that every joined row meets: in ON, USING and WHERE."""
    joins, where = select.args.get("joins") or (), select.args.get("where")
    waiting = [*(join.args.get("on") for join in joins), where and where.this]
    for node in waiting:
        if isinstance(node, exp.And | exp.Paren):
            waiting += node.iter_expressions()
        elif isinstance(node, exp.EQ) and (left := plan.origin(node.this)) and (right := plan.origin(node.expression)):
            aliases = [alias_of(plan, name, select) for name in (node.this, node.expression)]
            if left.source is not right.source and all(aliases):
                first, second = (
                    _qualified(name.this, tables_of(select)[str(alias)])
                    for name, alias in zip((node.this, node.expression), aliases, strict=True)
                )
                yield Equality(left, right, (first, second))
    yield from _shared(plan, select)


def _shared(plan: Plan, select: exp.Select) -> Iterator[Equality]:
    """USING names no table, so the pairs are those that the plan found."""
    tables = tables_of(select)
    for join in select.args.get("joins") or ():
        using = {name.name.casefold(): name for name in join.args.get("using") or ()}
        for left, right in (pair for found in plan.joins for pair in found.pairs) if using or join.method else ():
            ours = tables.get(_alias_holding(plan, left, select) or "")
            theirs = tables.get(_alias_holding(plan, right, select) or "")
            is_shared = left.name.casefold() == right.name.casefold() and (join.method or left.name.casefold() in using)
            if is_shared and ours and theirs and ours is not theirs and theirs is join.this:
                name = using.get(left.name.casefold()) or exp.to_identifier(left.name, quoted=True)
                yield Equality(left, right, (_qualified(name, ours), _qualified(name, theirs)))


def _qualified(name: exp.Expr, table: exp.Expr) -> exp.Column:
    return exp.Column(this=name.copy(), table=(table.args["alias"].this if table.alias else table.this).copy())


def joins_without_matches(plan: Plan) -> Iterator[Finding]:
    if not (inquiry := asked(plan)) or plan.request:
        return
    pairs = list(dict.fromkeys(_pairs(plan)))
    links = Counter(frozenset((left.source, right.source)) for left, right in pairs)
    for left, right in pairs:
        with inquiry.probing(f"the join of {left} and {right}"):
            if finding := _unmatched(plan, inquiry, left, right, links[frozenset((left.source, right.source))] == 1):
                yield finding


def _pairs(plan: Plan) -> Iterator[tuple[Column, Column]]:
    for node in plan.tree.find_all(exp.EQ, exp.In, exp.Select):
        if isinstance(node, exp.Select):
            yield from ((equality.left, equality.right) for equality in _shared(plan, node))
            continue
        other = node.args["query"].unnest() if node.args.get("query") else node.expression
        if isinstance(other, exp.Select):
            other = other.selects[0].unalias()
        left, right = plan.origin(node.this), plan.origin(other)
        if left and right and left.source is not right.source and str(left) != str(right):
            yield left, right


def _unmatched(plan: Plan, inquiry: Inquiry, left: Column, right: Column, is_sole: bool) -> Finding | None:
    """Beside another equality of the same two tables, one may be a mere filter."""
    ours, theirs = stored(plan, left.source), stored(plan, right.source)
    if _is_enforced(ours, left, theirs, right) or _is_enforced(theirs, right, ours, left):
        return None
    first, second = ours.column(left.name), theirs.column(right.name)

    def meet(first: exp.Expr, second: exp.Expr) -> bool:
        """The first rows of both sides mostly settle it, which spares the engine a hash of a large table."""
        samples = ours.sample(left.name).select("1"), theirs.sample(right.name).select(second.as_(_KEY))
        whole = ours.select("1"), theirs.select(second.as_(_KEY))
        return any(
            # DuckDB converts between text and numbers for an equality, but not for IN.
            inquiry.finds(rows.join(listed.subquery("listed"), on=first.eq(exp.column(_KEY))))
            if inquiry.dialect == "duckdb"
            else inquiry.finds(rows.where(first.isin(query=listed)))
            for rows, listed in (samples, whole)
        )

    if meet(first, second):
        return None
    if not all(inquiry.finds(it.select("1").where(not_null(name))) for it, name in ((ours, first), (theirs, second))):
        return None
    evidence = {"left": str(left), "right": str(right)}
    message = f"No value of {left} is in {right}, so the join matches no row"
    kinds = {ours.kind(left.name), theirs.kind(right.name)}
    if kinds == {"string"} and meet(*(exp.Lower(this=exp.Trim(this=name.copy())) for name in (first, second))):
        return Finding(f"{message}. They differ in letter case or in spaces.", evidence)
    if not is_sole or _may_belong_together(left, right) or kinds <= {"date", "timestamp"}:
        return Finding(f"{message} in today's data.", evidence, severity=Severity.WARN)
    return Finding(f"{message}.{_declared_hint(left, right) or _declared_hint(right, left)}", evidence)


def _is_enforced(child: Stored, column: Column, parent: Stored, key: Column) -> bool:
    return any(
        link.is_enforced
        and link.table.casefold() == parent.schema.name.casefold()
        and (link.columns, link.referenced) == ((column.name,), (key.name,))
        for link in child.schema.foreign_keys
    )


def _may_belong_together(left: Column, right: Column) -> bool:
    """Then no match may be the true answer, as when customers are joined to a list of banned addresses."""
    ours, theirs = ({str(column), *column.source.definition.targets(column.name)} for column in (left, right))
    if ours & theirs or left.product == right.product:
        return True
    first, second = _subject(left), _subject(right)
    is_same_name = left.name.casefold() == right.name.casefold() and left.name.casefold() != "id"
    return is_same_name or first <= second or second <= first


def _subject(column: Column) -> set[str]:
    """The words of its name. A name such as `id` says nothing without its table's."""
    own = set(words(column.name))
    return own.union(words(column.product)) if own <= _GENERIC else own


def _declared_hint(child: Column, parent: Column) -> str:
    for link in child.source.definition.links:
        if link.product == parent.product:
            return f" {child.product} refers to {link.product} by {', '.join(link.columns)} = {', '.join(link.to)}."
    return ""
