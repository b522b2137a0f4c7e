"""Tests that a NULL leaves neither true nor false."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

from invar_core import Severity
from invar_semantic.rules.declaring import Finding, query_rule
from invar_semantic.rules.remedies import corrector, remedy

if TYPE_CHECKING:
    from invar_semantic.plan.clauses import Condition, Test
    from invar_semantic.plan.model import Plan


@query_rule(
    "NULL_COMPARISON",
    summary="A value is compared with NULL by `=`, `<>`, IN or the like.",
    reason="Such a comparison is never true, not even for a NULL.",
    bad="SELECT COUNT(*) FROM customers WHERE referrer_id = NULL",
    good="SELECT COUNT(*) FROM customers WHERE referrer_id IS NULL",
    next_step="Write IS NULL or IS NOT NULL.",
)
def null_comparison(plan: Plan) -> Iterator[Finding]:
    fix = corrector(plan)
    for select in plan.selects:
        for condition in select.conditions:
            tests = [test for test in condition.tests if _compares_with_null(test)]
            severity = None if tests and _is_never_true(condition) else Severity.WARN
            for test in tests:
                text = select.text(test)
                is_listed = test.node.key == "in" and test.operator == "="
                outcome = "does not match a NULL" if is_listed else "is never true"
                yield Finding(
                    f"{text} {outcome}: nothing is equal or unequal to NULL.",
                    {"condition": text},
                    (remedy("USE_IS_NULL", "Write IS NULL or IS NOT NULL.", sql=fix.with_null_test(test)),),
                    severity,
                )


def _compares_with_null(test: Test) -> bool:
    is_strict = test.is_comparison or test.operator in ("like", "not like")
    return is_strict and bool(test.right and test.right.is_null and (test.left.key or test.left.queries))


def _is_never_true(condition: Condition) -> bool:
    if condition.connector is None:
        return _compares_with_null(condition)
    return (any if condition.connector == "and" else all)(map(_is_never_true, condition.parts))


@query_rule(
    "NOT_IN_NULLABLE",
    severity="warn",
    summary="NOT IN reads a subquery that can give a NULL.",
    reason="One NULL among its values makes NOT IN true for no row at all.",
    bad="SELECT COUNT(*) FROM customers WHERE id NOT IN (SELECT referrer_id FROM customers)",
    good="SELECT COUNT(*) FROM customers c WHERE NOT EXISTS (SELECT 1 FROM customers r WHERE r.referrer_id = c.id)",
    next_step="Leave NULL out of the subquery, or use NOT EXISTS.",
    cannot_detect=("A NULL that a CASE, an aggregate or an unknown function gives.",),
)
def not_in_nullable(plan: Plan) -> Iterator[Finding]:
    fix = corrector(plan)
    for _, test in plan.tests:
        outputs = [
            (arm, output)
            for arm in (test.right.queries if test.right and test.operator == "not in query" else ())
            for output in arm.outputs
            if arm.may_give_null(output)
        ]
        if names := list(dict.fromkeys(str(column) for _, output in outputs for column in output.columns)):
            advice = "Leave NULL out of the subquery, or use NOT EXISTS."
            declare = "If it never is NULL, give the variable `nullable: false` in the catalog."
            yield Finding(
                f"{' or '.join(names)} may be NULL in the subquery of NOT IN. One NULL there, and no row passes.",
                {"variables": names},
                (remedy("EXCLUDE_NULL", advice, sql=fix.without_nulls(outputs)), remedy("UPDATE_CATALOG", declare)),
            )
