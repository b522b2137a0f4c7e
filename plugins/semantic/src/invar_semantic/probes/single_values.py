"""A subquery that is compared as one value, and has several rows."""

from collections.abc import Iterator

from sqlglot import exp

from invar_core import Severity
from invar_semantic.plan.model import Plan
from invar_semantic.probes.parts import alone, asked, corrected
from invar_semantic.rules.declaring import Finding
from invar_semantic.rules.remedies import remedy


def several_values(plan: Plan) -> Iterator[Finding]:
    if not (inquiry := asked(plan)) or plan.request:
        return
    # SQLite takes the first row, where other engines fail. So there only different values, in no order, are a fault.
    takes_first = inquiry.dialect == "sqlite"
    for select, test in plan.tests:
        for side in test.sides if test.is_comparison else ():
            query = side.node
            if not (side.queries and isinstance(query, exp.Query)) or any(arm.outer for arm in side.queries):
                continue
            is_one = isinstance(query, exp.Select) and side.queries[0].has_one_answer
            if is_one or query.args.get("limit") or (takes_first and query.args.get("order")):
                continue
            text = select.text(test)
            with inquiry.probing(f"the subquery of {text}"):
                rows = exp.select("*").from_(query.subquery("invar_rows"))
                if not inquiry.finds(alone((rows.distinct() if takes_first else rows).offset(1), query)):
                    continue
                is_member = isinstance(test.node, exp.EQ) and side is test.right
                member = {id(test.node): test.left.node.isin(query=query.copy())} if is_member else {}
                advice = "Use IN to match any of them, or make the subquery give one row."
                outcome = "SQLite takes any one of them" if takes_first else "the query fails"
                yield Finding(
                    f"The subquery in {text} has several rows, so {outcome}.",
                    {"condition": text},
                    (remedy("REWRITE_QUERY", advice, sql=corrected(plan, member)),),
                    Severity.WARN if takes_first else None,
                )
