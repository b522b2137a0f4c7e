"""A NULL that is really among the rows of a NOT IN."""

from collections.abc import Iterator

from sqlglot import exp

from invar_semantic.plan.model import Plan
from invar_semantic.probes.parts import alone, asked, corrected, not_null
from invar_semantic.rules.declaring import Finding
from invar_semantic.rules.remedies import remedy


def nulls_under_not_in(plan: Plan) -> Iterator[Finding]:
    if not (inquiry := asked(plan)):
        return
    found = []
    for listed in _lists(plan):
        name = listed.selects[0].unalias().sql(plan.dialect)
        with inquiry.probing(f"NULL in {name}, under NOT IN"):
            inquiry.require_alone(alone(listed.copy(), listed))
            rows = exp.select("1").from_("invar_list").where(exp.column("member_value").is_(exp.null()))
            alias = exp.TableAlias(this=exp.to_identifier("invar_list"), columns=[exp.to_identifier("member_value")])
            if inquiry.finds(alone(rows.with_(alias, as_=listed.copy()), listed)):
                found.append((listed, name))
    repairs = {id(listed): _without_nulls(listed) for listed, _ in found if _can_filter(listed)}
    for listed, name in found:
        sql = corrected(plan, repairs) if id(listed) in repairs else None
        step = remedy("REWRITE_QUERY", "Leave the NULLs out of the subquery, or use NOT EXISTS.", sql=sql)
        columns = (plan.origin(node) for arm in listed.find_all(exp.Select) for it in arm.selects for node in it.walk())
        evidence = {"list": name, "variables": sorted({str(column) for column in columns if column})}
        yield Finding(f"{name} is NULL in a row of the subquery, so NOT IN is true of no row.", evidence, (step,))


def _lists(plan: Plan) -> list[exp.Query]:
    """A CTE that is read twice is probed once."""
    tests = (test for _, test in plan.tests if test.operator == "not in query")
    lists = (test.right.node for test in tests if test.right and not isinstance(test.left.node, exp.Tuple))
    return list({id(node): node for node in lists if isinstance(node, exp.Query)}.values())


def _can_filter(listed: exp.Query) -> bool:
    if not isinstance(listed, exp.Select) or listed.is_star or listed.args.get("limit") or listed.args.get("offset"):
        return False
    return isinstance(listed.selects[0].unalias(), exp.Column)


def _without_nulls(listed: exp.Query) -> exp.Expr:
    assert isinstance(listed, exp.Select)
    return listed.where(not_null(listed.selects[0].unalias()))
