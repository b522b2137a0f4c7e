"""How a query rule is written."""

from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING, Any, Literal

from attrs import field, frozen

from invar_core import Rule, Severity

if TYPE_CHECKING:
    from invar_core import Remediation
    from invar_semantic.plan.model import Plan

DOMAIN = "query"
PACKS = ("core", "standard", "regulated")


@frozen
class Finding:
    """What a rule found. `severity` replaces the rule's own for this finding; the catalog's settings outrank both."""

    message: str
    evidence: dict[str, Any] = field(factory=dict)
    remediations: "tuple[Remediation, ...]" = ()
    severity: Severity | None = None


def query_rule(
    code: str,
    *,
    summary: str,
    reason: str,
    bad: str,
    good: str,
    next_step: str,
    severity: Severity | str = Severity.BLOCK,
    pack: Literal["core", "standard", "regulated"] = "core",
    regulated_severity: Severity | str | None = None,
    category: str = "query",
    cannot_detect: tuple[str, ...] = (),
    needs_acceptance: str = "",
) -> "Callable[[Callable[[Plan], Iterable[Finding]]], Rule]":
    """Make a rule of a function from a plan to findings. It runs in `pack` and in the packs above it."""

    def declare(check: "Callable[[Plan], Iterable[Finding]]") -> Rule:
        return Rule(
            name=code,
            domain=DOMAIN,
            check=check,
            summary=summary,
            severity=Severity(severity),
            category=category,
            reason=reason,
            cannot_detect=cannot_detect,
            bad=bad,
            good=good,
            next_step=next_step,
            needs_acceptance=needs_acceptance,
            traits={"pack": pack, "regulated_severity": regulated_severity},
        )

    return declare
