"""Rules on escape comments, and on what has been left unexplained. They read the project's `Ledger`."""

from __future__ import annotations

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from typing import TYPE_CHECKING, Any

from attrs import evolve

from invar_core import Rule, Severity, nearest
from invar_python import Finding, rule
from invar_python_rules.fixes import without_escape

if TYPE_CHECKING:
    from invar_python import Ledger

Findings = Iterator[tuple[str, Finding]]
"""Each with its file, or with "" for the project."""

_MANY = 3
_SENSITIVE = (
    r"(?<![a-z])(auth[nz]?|oauth|authenticat[a-z]+|authori[sz][a-z]+|(?:en|de)?crypt(?:o|ion|ography)?|security"
    r"|(?:secret|password|credential|permission)s?|jwt|login|csrf"
    r"|(?:access|refresh|api|bearer|reset|session|user)[_/](?:token|key|session)s?|session[_/](?:cookie|id)s?)(?![a-z])"
)
# These are as often a lexer's token, a rate limiter's, or a database session. The file's functions tell which.
_AMBIGUOUS = r"(?<![a-z])(token|session)s?(?![a-z])"
_GUARDING = (
    r"(?<![a-z])(verify|sign|signature|issue|revoke|expire[sd]?|expiry|auth[a-z]*|log_?(in|out)|secret|password"
    r"|(check|validate|generate|make|create)_(token|session))(?![a-z])"
)
_FEWER = "Fix the findings that are escaped, starting with the costliest."
_ONE_ESCAPE = """
    def label(record: str, locale: str) -> str:  # @invar:allow dead_param: every formatter takes it
        return record
"""
_NO_ESCAPE = """
    def label(record: str, _locale: str) -> str:
        return record
"""
_BRANCHES = """\
    def show(code: int) -> None:
        if code == 1:
            print("one")
        if code == 2:
            print("two")
        if code == 3:
            print("three")
        if code == 4:
            print("four")
"""


def _audit(
    severity: Severity, *, category: str = "escapes", zone: str = "", **description: Any
) -> Callable[[Callable[[Ledger], Findings]], Rule]:
    def describe(check: Any) -> Rule:
        described = rule(severity=severity, category=category, zones=[zone] if zone else [], **description)(check)
        return evolve(described, traits={**described.traits, "audits": True})

    return describe


@_audit(
    Severity.WARN,
    reason="An escape that outlives its finding will hide the next one.",
    bad=_ONE_ESCAPE.replace("return record", "return record + locale"),
    good=_ONE_ESCAPE,
    next_step="Remove the comment, or move it to the definition or statement that it is meant for.",
    fix="removes the comment.",
)
def unused_escape(ledger: Ledger) -> Findings:
    """An escape covers no finding."""
    for escape in ledger.escapes:
        if escape.holds and not escape.is_used:
            fix = partial(without_escape, escape.line, escape.reason)
            yield escape.path, Finding(escape.line, f"the escape for {escape.rule} covers no finding", fix=fix)


@_audit(
    Severity.WARN,
    reason="Without a reason, a reviewer cannot tell a decision from a shortcut.",
    bad=_ONE_ESCAPE.replace(": every formatter takes it", ""),
    good=_ONE_ESCAPE,
    next_step="Write `# @invar:allow RULE: reason`, with one rule to a marker.",
)
def escape_without_reason(ledger: Ledger) -> Findings:
    """An escape gives no reason, and so has no effect."""
    for escape in ledger.escapes:
        if escape.kind == "unexplained":
            yield escape.path, Finding(escape.line, f"the escape for {escape.rule} has no reason, so it has no effect")


@_audit(
    Severity.WARN,
    reason="A misspelt escape looks like a decision, and does nothing.",
    bad=_ONE_ESCAPE.replace("dead_param", "dead_parameter"),
    good=_ONE_ESCAPE,
    next_step="Name a rule that `invar rules` lists, or remove the comment.",
)
def escape_unknown_rule(ledger: Ledger) -> Findings:
    """An escape names no known rule."""
    for escape in ledger.escapes:
        if escape.kind == "unknown":
            message = f"there is no rule named {escape.rule!r}. {nearest(escape.rule, sorted(ledger.known_rules))}"
            yield escape.path, Finding(escape.line, message.strip() if escape.rule else "the escape names no rule")


@_audit(
    Severity.BLOCK,
    reason="Contracts, examples and real bodies are what gets verified. A comment must not be able to waive them.",
    bad="""
        # @invar:allow missing_contract: too simple to need one
        def double(n: int) -> int:
            return 2 * n
    """,
    good="""
        from invar_runtime import post

        @post(lambda result: result % 2 == 0)
        def double(n: int) -> int:
            return 2 * n
    """,
    next_step="Remove the comment and fix the finding. A maintainer can make an exception in rule_exclusions.",
)
def escape_hatch_non_suppressible(ledger: Ledger) -> Findings:
    """An escape names a rule that allows none."""
    for escape in ledger.escapes:
        if escape.kind == "refused":
            yield escape.path, Finding(escape.line, f"{escape.rule} cannot be escaped with a comment")


@_audit(
    Severity.BLOCK,
    reason="A file that needs many exceptions is in the wrong zone, or does too much.",
    bad="\n    # With escape_suppressible_per_file = 0" + _ONE_ESCAPE,
    good="\n    # With escape_suppressible_per_file = 0" + _NO_ESCAPE,
    next_step=_FEWER,
)
def escape_hatch_file_limit(ledger: Ledger) -> Findings:
    """A file's escapes near their limit (a warning) or pass it."""
    settings = ledger.settings
    limits = {"suppressible": settings.escape_suppressible_per_file, "expensive": settings.escape_expensive_per_file}
    for (path, kind), count in Counter((escape.path, escape.kind) for escape in ledger.escapes if escape.cost).items():
        yield from _limited(ledger, path, f"the file has {count} {kind} escape(s)", count, limits[kind])


@_audit(
    Severity.BLOCK,
    reason="Escapes that are spread thinly over many files add up all the same.",
    bad="\n    # With escape_suppressible_per_project = 0" + _ONE_ESCAPE,
    good="\n    # With escape_suppressible_per_project = 0" + _NO_ESCAPE,
    next_step=_FEWER,
)
def escape_hatch_project_limit(ledger: Ledger) -> Findings:
    """The project's escapes near their limit (a warning) or pass it."""
    given = ledger.settings
    limits = {"suppressible": given.escape_suppressible_per_project, "expensive": given.escape_expensive_per_project}
    for kind, count in Counter(escape.kind for escape in ledger.escapes if escape.cost).items():
        yield from _limited(ledger, "", f"the project has {count} {kind} escape(s)", count, limits[kind])


@_audit(
    Severity.BLOCK,
    reason="An escape is always quicker than a fix. A fixed budget keeps escapes for where they are needed.",
    bad="\n    # With escape_budget_limit = 0" + _ONE_ESCAPE,
    good="\n    # With escape_budget_limit = 0" + _NO_ESCAPE,
    next_step=_FEWER,
)
def escape_hatch_budget(ledger: Ledger) -> Findings:
    """The cost of the project's escapes, or the number of exempt ones, nears its limit (a warning) or passes it."""
    settings = ledger.settings
    cost = sum(escape.cost for escape in ledger.escapes)
    yield from _limited(ledger, "", f"the project's escapes cost {cost}", cost, settings.escape_budget_limit)
    exempt, limit = sum(escape.kind == "exempt" for escape in ledger.escapes), settings.escape_exempt_limit
    if exempt and exempt >= min(settings.escape_exempt_warning, limit + 1):
        yield "", _measured(f"the project has {exempt} exempt escape(s)", exempt, limit)


@_audit(
    Severity.BLOCK,
    reason="A function that needs three exceptions needs another design.",
    bad="""
        # @invar:allow dead_param: every formatter takes it
        # @invar:allow dead_assign: kept for the debugger
        # @invar:allow internal_import: slow to load
        def label(record: str, locale: str) -> str:
            import json
            before = record
            return json.dumps(record)
    """,
    good=_ONE_ESCAPE,
    next_step="Split or rewrite the function, so that it needs at most two.",
)
def escape_hatch_combination(ledger: Ledger) -> Findings:
    """One definition has three or more escapes."""
    lines = defaultdict(list)
    for escape in ledger.escapes:
        if escape.cost and escape.symbol:
            lines[escape.path, escape.symbol].append(escape.line)
    for (path, symbol), found in lines.items():
        if len(found) >= _MANY:
            yield path, _measured(f"{symbol} has {len(found)} escapes", len(found), _MANY - 1, found[0])


@_audit(
    Severity.WARN,
    reason="A reason that fits everywhere explains nothing, or points to one cause that deserves one fix.",
    bad="\n    # In each of 3 files" + _ONE_ESCAPE.replace("every formatter takes it", "legacy"),
    good=_ONE_ESCAPE,
    next_step="Say what is particular to this place, or fix the shared cause.",
)
def duplicate_escape_reason(ledger: Ledger) -> Findings:
    """The same reason is given in three or more files."""
    places: dict[str, dict[str, int]] = defaultdict(dict)
    for escape in ledger.escapes:
        if escape.cost:
            places[" ".join(escape.reason.casefold().split()).rstrip(".")].setdefault(escape.path, escape.line)
    for reason, lines in places.items():
        for path, line in lines.items() if len(lines) >= _MANY else ():
            yield path, Finding(line, f"the reason {reason!r} is given in {len(lines)} files")


@_audit(
    Severity.WARN,
    category="docs",
    zone="core",
    reason="Where a mistake costs most, or the guard sees least, a second reader finds what the guard cannot.",
    bad="""
        def double(n: int) -> int:
            return 2 * n
    """,
    good=escape_hatch_non_suppressible.good,
    next_step="Have the file reviewed. Then remove the cause, or add `# @invar:allow review_suggested: reason`.",
    needs_acceptance="a new escape",
)
def review_suggested(ledger: Ledger) -> Findings:
    """A core file has a path that suggests security, three or more escapes, or contracts on under half its
    public functions.
    """
    escapes = Counter(escape.path for escape in ledger.escapes if escape.cost and escape.rule != "review_suggested")
    # The rule knows which functions need no contract, and whether the settings ask for any.
    lacking = Counter(ledger.findings.get("missing_contract", ()))
    for file in ledger.files:
        if file.zone != "core" or file.problem:
            continue
        if file.functions and (word := _sensitive_word(file.path, [function.name for function in file.functions])):
            yield file.path, Finding(None, f"the path suggests code that guards something ({word!r})")
        if escapes[file.path] >= _MANY:
            yield file.path, Finding(None, f"the file has {escapes[file.path]} escapes")
        public = [f for f in file.functions if not f.is_nested and not f.name.rpartition(".")[2].startswith("_")]
        covered = sum(function.has_contract for function in public)
        if min(len(public) - covered, lacking[file.path]) > covered:
            yield file.path, Finding(None, f"only {covered} of {len(public)} public functions have a contract")


def _sensitive_word(path: str, functions: list[str]) -> str:
    if found := re.search(_SENSITIVE, path.lower()):
        return found[0]
    found = re.search(_AMBIGUOUS, path.lower())
    return found[0] if found and re.search(_GUARDING, " ".join(functions).lower()) else ""


@_audit(
    Severity.BLOCK,
    category="shell",
    zone="shell",
    reason="One shell function with many branches is a hint. Many of them are logic that no contract covers.",
    bad="    # With shell_complexity_debt_limit = 0\n" + _BRANCHES,
    good="    # With shell_complexity_debt_limit = 0\n    # @shell_complexity: one branch for each code\n" + _BRANCHES,
    next_step="Move the decisions into the core, or explain a function with `# @shell_complexity: reason`.",
)
def shell_complexity_debt(ledger: Ledger) -> Findings:
    """The project has too many shell_too_complex findings that nothing explains."""
    count, limit = len(ledger.findings.get("shell_too_complex", ())), ledger.settings.shell_complexity_debt_limit
    if count > limit:
        yield "", _measured(f"the project has {count} unexplained complex shell function(s)", count, limit)


def _limited(ledger: Ledger, path: str, fact: str, size: int, limit: int) -> Iterable[tuple[str, Finding]]:
    if size and (size > limit or size / limit >= ledger.settings.escape_warning_threshold):
        yield path, _measured(fact, size, limit)


def _measured(fact: str, size: int, limit: int, line: int | None = None) -> Finding:
    return Finding(line, f"{fact}, and the limit is {limit}", evidence={"size": size, "limit": limit})
