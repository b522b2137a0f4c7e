"""A join that really multiplies rows, where the catalog could not tell or was wrong.

A join is an edge from a *partner* to a table that may have several rows for one of the partner's. Where the catalog
knows that it has, the rules on double counting have judged it. For any other edge there are two steps:

1. Does the table repeat the joined values at all? That is asked of the table alone, and is cached for every query.
2. Do two of those rows meet one row of the partner, past all of the query's conditions and within one of its groups?
   Both sides get row numbers, so this needs no key.
"""

from collections import defaultdict
from collections.abc import Iterator

from attrs import frozen
from sqlglot import exp

from invar_core import Severity
from invar_semantic.plan.model import Column, Plan
from invar_semantic.probes.inquiry import Inquiry
from invar_semantic.probes.joins import Equality, alias_of, equalities, tables_of
from invar_semantic.probes.parts import alone, asked, not_null, replaced, spelled_out, stored
from invar_semantic.rules.declaring import Finding

_FIRST_PARTNERS = 1_000
_ROW = "invar_row"


@frozen
class _Edge:
    """`pairs` have the partner on the left. `behind` are the aliases of the tables on the partner's side."""

    partner: str
    table: str
    pairs: list[Equality]
    behind: set[str]

    @property
    def columns(self) -> list[Column]:
        return [pair.right for pair in self.pairs]


def multiplying_joins(plan: Plan) -> Iterator[Finding]:
    if not (inquiry := asked(plan)) or (plan.request and not getattr(plan.request, "metrics", None)):
        return
    for select in plan.tree.find_all(exp.Select):
        for edge in _edges(plan, select):
            with inquiry.probing(f"repeats of {', '.join(map(str, edge.columns))}"):
                if finding := _judged(plan, inquiry, select, edge):
                    yield finding


def _edges(plan: Plan, select: exp.Select) -> Iterator[_Edge]:
    pairs: defaultdict[tuple[str, str], list[Equality]] = defaultdict(list)
    for equality in equalities(plan, select):
        for pair in (equality, equality.mirrored()):
            pairs[pair.names[0].table.casefold(), pair.names[1].table.casefold()].append(pair)
    for (partner, table), found in pairs.items():
        behind = [partner]
        for alias in behind:
            behind += [other for one, other in pairs if one == alias and other not in (table, *behind)]
        if len({pair.right.source for pair in found}) == 1:
            yield _Edge(partner, table, found, set(behind))


def _judged(plan: Plan, inquiry: Inquiry, select: exp.Select, edge: _Edge) -> Finding | None:
    source, names = edge.columns[0].source, {column.name for column in edge.columns}
    product = source.definition
    is_said_unique = any(names.issuperset(key) for key in product.unique_keys)
    if not is_said_unique and (plan.request or (product.unique_keys and not product.is_guess)):
        return None
    is_untrue_key = is_said_unique and not product.is_guess
    calls = [call for call in select.find_all(exp.AggFunc) if call.parent_select is select]
    counting = [
        call for call in calls if isinstance(call, exp.Sum | exp.Avg | exp.Count) and not call.find(exp.Distinct)
    ]
    inflated = [call for call in counting if _adds_up(plan, select, call, edge.behind)]
    # A mean stays as it is where all the rows of a group repeat alike.
    if any(isinstance(call, exp.Avg) for call in counting) and _is_grouped_by_join(plan, select, edge):
        counting = [call for call in counting if not isinstance(call, exp.Avg)]
        inflated = [call for call in inflated if not isinstance(call, exp.Avg)]
    lists_rows = select is plan.tree and not (calls or select.args.get("distinct") or select.args.get("group"))
    if not (counting or lists_rows):
        return None
    if not (inflated or is_untrue_key):
        # One row for each child is what a join is for. That is in doubt only where both sides repeat.
        partners = [pair.left for pair in edge.pairs]
        if len({column.source for column in partners}) > 1 or _is_enforced(plan, edge.columns):
            return None
        if edge.partner == edge.table or partners[0].product == source.product or not _repeats(plan, inquiry, partners):
            return None
    if not _repeats(plan, inquiry, edge.columns) or not _meets_two(plan, inquiry, select, edge):
        return None
    joined = ", ".join(sorted(names))
    cause = f"{source.product} has several rows with one {joined}"
    cause += ", which the catalog calls a key" if is_untrue_key else ""
    harmed = inflated or counting
    effect = f"{harmed[0].sql(plan.dialect)} takes" if harmed else "the answer has"
    message = f"{cause}, so {effect} a row of {edge.pairs[0].left.product} more than once."
    is_wrong = bool(inflated or (is_untrue_key and counting))
    evidence = {"data_product": source.product, "columns_joined": sorted(names)}
    return Finding(message, evidence, severity=None if is_wrong else Severity.WARN)


def _adds_up(plan: Plan, select: exp.Select, call: exp.Expr, aliases: set[str]) -> bool:
    """Whether it is a sum or a mean of values that come from these tables alone."""
    columns = list(call.this.find_all(exp.Column)) if isinstance(call, exp.Sum | exp.Avg) else []
    conditions = {id(name) for test in call.find_all(exp.If) for name in test.this.find_all(exp.Column)}
    is_count = all(id(name) in conditions for name in columns)
    return not is_count and all(alias_of(plan, name, select) in aliases for name in columns)


def _is_grouped_by_join(plan: Plan, select: exp.Select, edge: _Edge) -> bool:
    keys = {
        (key.table.casefold(), key.name.casefold()) for key in _group_keys(plan, select) if isinstance(key, exp.Column)
    }
    return all(
        any((table, name.name.casefold()) in keys for name in pair.names for table in ("", name.table.casefold()))
        for pair in edge.pairs
    )


def _group_keys(plan: Plan, select: exp.Select) -> list[exp.Expr]:
    """With subtotals, those of the coarsest grouping."""
    if not (group := select.args.get("group")):
        return []
    written = [key for key in group.expressions if not key.find(exp.Rollup, exp.Cube, exp.GroupingSets)]
    if group.args.get("all"):
        written = [output.unalias() for output in select.selects if not output.find(exp.AggFunc)]
    return [key for key in (spelled_out(plan, key, select).unnest() for key in written) if key.find(exp.Column)]


def _is_enforced(plan: Plan, columns: list[Column]) -> bool:
    return stored(plan, columns[0].source).is_unique({column.name for column in columns})


def _repeats(plan: Plan, inquiry: Inquiry, columns: list[Column]) -> bool:
    if _is_enforced(plan, columns):
        return False
    table, names = stored(plan, columns[0].source), sorted({column.name for column in columns})
    keys = [table.column(name) for name in names]
    looks = (table.sample(*names).select("1"), table.select("1").where(*map(not_null, keys)))
    return any(inquiry.finds(rows.group_by(*keys).having("COUNT(*) > 1")) for rows in looks)


def _meets_two(plan: Plan, inquiry: Inquiry, select: exp.Select, edge: _Edge) -> bool:
    if plan.request:
        return _meets_repeated_key(plan, inquiry, edge)
    tables, (ours, theirs) = tables_of(select), edge.pairs[0].names
    partner_row, table_row = (
        exp.Column(this=exp.to_identifier(_ROW), table=name.args["table"].copy()) for name in (ours, theirs)
    )
    keys = _group_keys(plan, select)
    repeated = _rows_of(tables[edge.table], theirs).group_by(theirs).having("COUNT(*) > 1")

    def probe(most: int | None) -> exp.Select:
        partners = _rows_of(tables[edge.partner], "*").where(ours.isin(query=repeated))
        numbered = {
            id(tables[edge.partner]): _numbered(partners.limit(most) if most else partners, ours),
            id(tables[edge.table]): _numbered(_rows_of(tables[edge.table], "*"), theirs),
        }
        joined = replaced(select, numbered)
        rows = exp.Select(**{clause: joined.args.get(clause) for clause in ("from_", "joins", "where")})
        several = exp.Count(this=exp.Distinct(expressions=[table_row.copy()])) > 1
        return alone(rows.select("1").where(not_null(partner_row)).group_by(partner_row, *keys).having(several), select)

    inquiry.require_alone(probe(None))
    return inquiry.finds(probe(_FIRST_PARTNERS)) or inquiry.finds(probe(None))


def _meets_repeated_key(plan: Plan, inquiry: Inquiry, edge: _Edge) -> bool:
    """Asked of the two tables alone, since a request's SQL is not written for this engine."""
    pair = edge.pairs[0]
    ours, theirs = stored(plan, pair.left.source), stored(plan, pair.right.source)
    keys = [theirs.column(column.name) for column in edge.columns]
    repeated = theirs.select(keys[0]).group_by(*keys).having("COUNT(*) > 1")
    return inquiry.finds(ours.select("1").where(ours.column(pair.left.name).isin(query=repeated)))


def _rows_of(table: exp.Expr, output: exp.Expr | str) -> exp.Select:
    return exp.select(output).from_(table.copy())


def _numbered(rows: exp.Select, name: exp.Column) -> exp.Subquery:
    """In place of the table that `name` is of."""
    outer = exp.select("unnumbered.*", f"ROW_NUMBER() OVER () AS {_ROW}").from_(rows.subquery("unnumbered"))
    return exp.Subquery(this=outer, alias=exp.TableAlias(this=name.args["table"].copy()))
