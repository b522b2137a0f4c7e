"""What each escape comment means under the settings: whether it holds, what it covers and what it costs."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from fnmatch import fnmatchcase
from typing import Literal, NamedTuple

from invar_core import Context, Rule
from invar_python.settings import Exemption, GuardSettings
from invar_python.static.facts import Placed
from invar_python.static.files.paths import matches
from invar_python.static.project import SourceFile
from invar_python.static.rules.authoring import PATTERNS
from invar_python.static.rules.selection import known_rules, require_known, rule_name
from invar_python.static.scanning.scan import Scan

ESCAPES = "escapes"
"""The category of the rules about escapes, which allow none themselves."""

Kind = Literal["suppressible", "expensive", "exempt", "free", "refused", "unexplained", "unknown"]

_COSTS = {"suppressible": 1, "expensive": 3}
_EXPENSIVE = ("shell_result", "entry_point_too_thick", "file_size", "function_size", "shell_too_complex")
_REFUSED = ("missing_contract", "missing_doctest", "dead_export", "stub_body")
_ALIASES = {"shell_orchestration": "shell_pure_logic", "shell_complexity": "shell_too_complex"}


class Escape:
    """One escape comment. `symbol` is the definition that it stands on or in, or "" at the top level."""

    def __init__(
        self, path: str, line: int, rule: str, reason: str, symbol: str, spans: Sequence[tuple[int, int]], kind: Kind
    ) -> None:
        self.path, self.line, self.rule, self.reason, self.symbol, self.kind = path, line, rule, reason, symbol, kind
        self._spans = spans
        self.is_used = False

    @property
    def cost(self) -> int:
        return _COSTS.get(self.kind, 0)

    @property
    def holds(self) -> bool:
        return self.kind not in ("refused", "unexplained", "unknown")

    def covers(self, line: int | None) -> bool:
        return self.holds and (line is None or any(first <= line <= last for first, last in self._spans))


class Ledger(NamedTuple):
    """The whole project, less the files that the reading rule is excluded from.

    `findings` has, for each rule, the path of each finding that no escape covers.
    """

    settings: GuardSettings
    files: Sequence[SourceFile]
    escapes: Sequence[Escape]
    findings: Mapping[str, Sequence[str]]
    known_rules: frozenset[str]


def escapes_of(scan: Scan, runs_on: Callable[[str, str], bool]) -> Iterator[Escape]:
    """An escape for a rule that does not run on its file is left out: nothing shows whether it is needed."""
    context = scan.project.context
    exemptions = _exemptions(context, scan.project.settings)
    known = known_rules(context)
    active = {rule_name(name): rule for name, rule in scan.rules.items()}
    for path in scan.project.files:
        analysis = scan.analyses[path]
        for line, written, reason, symbol, spans in analysis["markers"]:
            name = rule_name(written.lstrip("@"))
            name = _ALIASES.get(name, name)
            rule = active.get(name)
            kind: Kind
            if name not in known:
                kind = "unknown"
            elif not rule or not runs_on(rule.name, path) or rule.name in analysis["crashes"]:
                continue
            elif not reason:
                kind = "unexplained"
            elif written.startswith("@") or rule.category == PATTERNS:
                kind = "free"
            else:
                patterns = (*exemptions.get(name, ()), *exemptions.get("*", ()))
                kind = _kind(rule, is_exempt=any(_names(pattern, path, symbol) for pattern in patterns))
            yield Escape(path, line, rule.name if rule else name, reason, symbol, spans, kind)


def is_escaped(finding: Placed, escapes: Sequence[Escape]) -> bool:
    """The last escape that covers the finding is the nearest, and only that one counts as used."""
    for escape in reversed(escapes):
        if escape.rule == finding.rule and escape.covers(finding.line):
            escape.is_used = True
            return True
    return False


def _kind(rule: Rule, *, is_exempt: bool) -> Kind:
    if rule.category == ESCAPES:
        return "refused"
    if is_exempt:
        return "exempt"
    return "refused" if rule.name in _REFUSED else "expensive" if rule.name in _EXPENSIVE else "suppressible"


def _names(pattern: str, path: str, symbol: str) -> bool:
    files, _, symbols = pattern.partition("::")
    spellings = (symbol, symbol.rpartition(".")[2])
    return matches(path, files) and any(fnmatchcase(spelling, symbols or "*") for spelling in spellings)


def _exemptions(context: Context, settings: GuardSettings) -> dict[str, list[str]]:
    tables = context.settings("exempt", dict[str, Exemption])
    given = [("exempt", name, table.patterns) for name, table in tables.items()]
    if inline := settings.escape_exempt_patterns:
        key = "guard.escape_exempt_patterns"
        if isinstance(inline, dict):
            by_rule = context.kernel.settings.structured(key, inline, dict[str, tuple[str, ...]])
        else:
            by_rule = context.kernel.settings.structured(key, {"*": inline}, dict[str, tuple[str, ...]])
        given += [(key, name, patterns) for name, patterns in by_rule.items()]
    exemptions: dict[str, list[str]] = {}
    for key, written, patterns in given:
        name = _ALIASES.get(rule_name(written), rule_name(written))
        if name != "*":
            require_known(context, key, name)
        exemptions.setdefault(name, []).extend(patterns)
    return exemptions
