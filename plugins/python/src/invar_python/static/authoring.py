"""Writing a rule. Every guard imports this, so it stays light."""

from __future__ import annotations

import ast
from collections.abc import Callable, Iterable, Mapping
from textwrap import dedent
from types import MappingProxyType
from typing import TYPE_CHECKING, Any, NamedTuple

from invar_core import Rule, Severity

if TYPE_CHECKING:
    from invar_python.static.module import Module

DOMAIN = "python"
PATTERNS = "patterns"
"""The category of suggestions, which run only with --suggest and never fail a run."""
AUDITS = "audits"
"""The trait of a rule that reads the `Ledger`, after the escapes have been applied."""


class Finding(NamedTuple):
    """`at` is a node, a line number, or None for the whole file. `next_step` replaces the rule's own.

    `evidence` is JSON data for the issue. Its key "size" is a measure that may shrink but not grow under a baseline.
    """

    at: ast.AST | int | None
    message: str
    next_step: str = ""
    evidence: Mapping[str, Any] = MappingProxyType({})


def rule(
    *,
    severity: Severity,
    category: str,
    reason: str,
    bad: str,
    good: str,
    next_step: str,
    zones: Iterable[str] = (),
    cannot_detect: Iterable[str] = (),
) -> Callable[[Callable[[Module], Iterable[Finding]]], Rule]:
    """Turn a function into a `Rule` with its name, and its docstring as the summary. No `zones` means every zone."""

    def describe(check: Callable[[Module], Iterable[Finding]]) -> Rule:
        return Rule(
            name=check.__name__,
            domain=DOMAIN,
            check=check,
            summary=" ".join((check.__doc__ or "").split()),
            severity=severity,
            category=category,
            reason=reason,
            cannot_detect=tuple(cannot_detect),
            bad=dedent(bad).strip() + "\n",
            good=dedent(good).strip() + "\n",
            next_step=next_step,
            traits={"zones": tuple(zones)},
        )

    return describe
