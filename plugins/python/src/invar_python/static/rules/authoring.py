"""Writing a rule. Every guard imports this, so it stays light."""

from __future__ import annotations

import ast
from collections.abc import Callable, Iterable, Mapping, Sequence
from textwrap import dedent
from types import MappingProxyType
from typing import TYPE_CHECKING, Any, NamedTuple

from attrs import evolve

from invar_core import Rule, Severity

if TYPE_CHECKING:
    from invar_python.static.linking.codebase import Codebase, Reference
    from invar_python.static.syntax.module import Module
    from invar_python.static.syntax.symbols import Symbol

DOMAIN = "python"
PATTERNS = "patterns"
"""The category of suggestions, which run only with --suggest and never fail a run."""
ACROSS = "across"
"""The trait that holds a rule's function over the whole `Codebase`."""
AUDITS = "audits"
"""The trait of a rule that reads the `Ledger`, after the escapes have been applied."""
STYLE = "style"
"""The trait of a rule that applies only where the settings ask for style."""
FIX = "fix"
"""The trait that holds the sentence on what `--fix` does about the rule's findings."""

Position = tuple[int, int]


class Edit(NamedTuple):
    """Replace a node, or what lies between two positions, with `text`, in which lines end with a plain newline.

    A position is a line, counted from 1, and an index into that line of `Module.lines`.
    """

    at: ast.AST | tuple[Position, Position]
    text: str = ""


class Finding(NamedTuple):
    """`at` is a node, a line number, or None for the whole file. `next_step` replaces the rule's own.

    In a project-wide rule, `at` is a `Symbol` or a `Reference`.

    `evidence` is JSON data for the issue. Its key "size" is a measure that may shrink but not grow under a baseline.

    `fix` is the edits that `--fix` makes, all or none, or a function that gives them from the file's lines.
    """

    at: ast.AST | int | Symbol | Reference | None
    message: str
    next_step: str = ""
    evidence: Mapping[str, Any] = MappingProxyType({})
    fix: Iterable[Edit] | Callable[[Sequence[str]], Iterable[Edit]] = ()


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
    fix: str = "",
    needs_acceptance: str = "",
    is_style: bool = False,
) -> Callable[[Callable[[Module], Iterable[Finding]]], Rule]:
    """Turn a function into a `Rule` with its name, and its docstring as the summary. No `zones` means every zone.

    A rule that `is_style` leaves out the files that are neither core nor shell, nor in `style_paths`.
    A rule whose findings carry a fix says what that does: `fix` completes the sentence "`invar guard --fix` ...".
    """
    offer = f"`invar guard --fix` {fix}" if fix else ""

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
            next_step=f"{next_step}{fixable_line(offer)}",
            needs_acceptance=needs_acceptance,
            traits={"zones": tuple(zones), STYLE: is_style, FIX: offer},
        )

    return describe


def fixable_line(offer: str) -> str:
    """How a rule's description ends. A finding has the offer only if it has a fix."""
    return f"\nFixable: {offer}" if offer else ""


def project_rule(**description: Any) -> Callable[[Callable[[Codebase], Iterable[Finding]]], Rule]:
    """As `rule`, with the same arguments but `fix`, for a function over the whole `Codebase`."""
    if description.get("fix"):
        raise TypeError("a project-wide rule cannot have a fix")

    def describe(check: Callable[[Codebase], Iterable[Finding]]) -> Rule:
        per_file: Any = check
        return across_files(check)(evolve(rule(**description)(per_file), check=_nothing_per_file))

    return describe


def across_files(check: Callable[[Codebase], Iterable[Finding]]) -> Callable[[Rule], Rule]:
    """Give a rule a second function, over the whole `Codebase`. It goes above `@rule`."""
    return lambda described: evolve(described, traits={**described.traits, ACROSS: check})


def _nothing_per_file(_: Module) -> Iterable[Finding]:
    return ()
