"""Hiding the findings that a person has accepted, and recording them."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from unicodedata import normalize

from attrs import evolve

from invar_core import Check, Issue, Metric, Outcome, Report, Severity, Table, locked
from invar_python.static.findings.baseline_file import NAME, Entry, read_baseline, write_baseline
from invar_python.static.findings.reporting import RULES
from invar_python.static.rules.authoring import PATTERNS
from invar_python.static.scanning.scan import Scan

_TYPE_ERROR, _TYPES = "type_error", "types"
_NUMBER = re.compile(r"\b\d+\b")
_SIZE = re.compile(r"\b(\d+) (?:code )?(?:lines|branches)\b")
# What a refutation breaks. Its message will not do to know it by, since the next search may find another call.
_BROKEN = ("predicate", "example", "exception")
_REFUTED = (Outcome.VIOLATED, Outcome.WARNED)
_MILDER = {"file_size_warning": "file_size"}  # a file that shrinks to just under its limit is no new finding

_composed = partial(normalize, "NFC")  # systems differ in how they spell an accent in a file's name

_Key = tuple[str, str, str, str]


class Baseline:
    """The accepted findings, as they bear on one run. `is_whole` says that the run selected the whole project.

    An entry for a finding of the rules or of mypy is told by its rule. Any other has its layer before its message.
    """

    def __init__(
        self, entries: Sequence[Entry], scan: Scan, layers: dict[str, Report], *, category: str | None, is_whole: bool
    ) -> None:
        self._scan = scan
        self._layers = layers
        self._is_whole = is_whole and not scan.gaps
        checks = [check for report in layers.values() for check in report.checks]
        unchecked = {check.subject for check in checks if check.kind == RULES and check.outcome == Outcome.UNCHECKED}
        self._rules = {
            name for name, rule in scan.rules.items() if rule.category != PATTERNS and category in (None, rule.category)
        }
        self._finished_rules = self._rules - unchecked if RULES in layers else set()
        self._present = set(map(_composed, scan.project.files))
        self._read = {"", *(_composed(file.path) for file in scan.project.selected if file.path not in unchecked)}
        done = (Outcome.HELD, *_REFUTED, Outcome.SKIPPED)  # a verifier may have read part of a skipped file
        self._typed = {_composed(check.subject) for check in checks if check.kind == _TYPES and check.outcome in done}
        self._entries = list(map(_canonical, entries))
        self._outcomes = {
            (layer, _composed(check.subject).partition("@")[0].removesuffix("::")): check.outcome
            for layer, report in layers.items()
            for check in report.checks
        }
        self._found = [
            (self._entry(issue, layer), issue)
            for layer, report in layers.items()
            for issue in report.issues
            if issue.code in self._rules or issue.code not in scan.rules
        ]

    def update(self) -> str:
        """Replace the entries that this run has checked, and say what was done."""
        root = self._scan.project.context.root
        with locked(root / NAME):
            # Read again: another run may have recorded other files meanwhile.
            kept = [entry for entry in map(_canonical, read_baseline(root) or ()) if not self._was_checked(entry)]
            found = [entry for entry, _ in self._found if self._was_checked(entry)]
            write_baseline(root, kept + found)
        others = f", and kept {len(kept)} that this run did not check" if kept else ""
        return f"Recorded {len(found)} finding(s) in {NAME}{others}. Commit that file."

    def applied(self, *, verbose: bool) -> tuple[dict[str, Report], Report]:
        """The layers without the accepted findings, and a report on what was hidden."""
        unmatched: dict[_Key, list[Entry]] = defaultdict(list)
        for entry in sorted(self._entries, key=lambda entry: entry.size):
            unmatched[entry[:4]].append(entry)
        larger = {(entry.file, entry.rule) for entry in self._entries if entry.size}
        hidden: dict[int, Issue] = {}
        remarks: dict[int, str] = {}
        for entry, issue in sorted(self._found, key=lambda pair: -pair[0].size):
            alike = unmatched.get(entry[:4])
            if alike and entry.size <= alike[-1].size:
                alike.pop()
                hidden[id(issue)] = issue
            elif alike:
                remarks[id(issue)] = f"It has grown: the baseline accepts {alike.pop().size}."
            elif alike is not None:
                remarks[id(issue)] = "The baseline accepts fewer like this one; the new one may be on another line."
            elif (entry.file, _MILDER.get(entry.rule)) in larger:
                hidden[id(issue)] = issue
        stale = sum(self._was_checked(entry) for alike in unmatched.values() for entry in alike)
        layers = {name: _without(report, hidden, remarks) for name, report in self._layers.items()}
        return layers, _account(list(hidden.values()), stale, verbose=verbose)

    def _was_checked(self, entry: Entry) -> bool:
        if entry.file and entry.file not in self._present:
            return self._is_whole and RULES in self._layers
        if entry.rule == _TYPE_ERROR:
            return entry.file in self._typed
        layer = entry.message.partition(":")[0]
        if entry.rule in self._scan.rules or layer not in self._layers:
            return entry.file in self._read and entry.rule in self._finished_rules
        outcome = self._outcomes.get((layer, f"{entry.file}::{entry.symbol}"), self._outcomes.get((layer, entry.file)))
        # With no check on it, what it was about is gone, unless the layer did not run or did only a share.
        is_partial = self._scan.project.context.shard or {(layer, layer), (layer, "project")} & self._outcomes.keys()
        is_gone = outcome is None and entry.file in self._read and not is_partial
        return is_gone or outcome in (Outcome.HELD, *_REFUTED)

    def _entry(self, issue: Issue, layer: str) -> Entry:
        """Numbers are left out, since lines move and lengths change."""
        path, line = (issue.location.file, issue.location.line or 0) if issue.location else ("", 0)
        is_plain = issue.code in self._rules or issue.code == _TYPE_ERROR
        if not is_plain and "::" in issue.subject:  # it may have gone wrong in another file
            path = issue.subject.partition("::")[0]
        symbol = issue.subject.removeprefix(path).partition("::")[2]
        if not symbol and (file := self._scan.project.files.get(path)):
            symbol = next(
                (
                    function.name
                    for function in file.functions
                    if not function.is_class and function.line <= line <= function.end_line
                ),
                "",
            )
        size = issue.evidence.get("size")
        if not isinstance(size, int):
            size = int(stated[1]) if (stated := _SIZE.search(issue.message)) else 0
        message = _NUMBER.sub("N", issue.message)
        if not is_plain:
            message, size = f"{layer}: {self._scan.project.context.masker.text(_what_broke(issue) or message)}", 0
        return _canonical(Entry(path, symbol.partition("@")[0], issue.code, message, int(size)))


def _what_broke(issue: Issue) -> str:
    key = next((key for key in _BROKEN if key in issue.evidence), None)
    if key is None:
        return "a call" if "call" in issue.evidence else ""
    return re.split("[:(]", str(issue.evidence[key]))[0] if key == "exception" else str(issue.evidence[key])


def _canonical(entry: Entry) -> Entry:
    file, symbol, rule, message, size = entry
    return Entry(_composed(file), _composed(symbol), rule, _composed(" ".join(message.split())), size)


def _without(report: Report, hidden: dict[int, Issue], remarks: dict[int, str]) -> Report:
    issues = tuple(
        evolve(issue, message=f"{issue.message}\n{remarks[id(issue)]}") if id(issue) in remarks else issue
        for issue in report.issues
        if id(issue) not in hidden
    )
    accepted = _subjects(issue for issue in report.issues if id(issue) in hidden)
    accepted -= _subjects(issue for issue in issues if issue.severity != Severity.INFO)
    return evolve(report, issues=issues, checks=tuple(_excused(report.checks, accepted)))


def _subjects(issues: Iterable[Issue]) -> set[str]:
    """With their files, since a check may be of a whole file."""
    return {subject for issue in issues for subject in (issue.subject, issue.subject.partition("::")[0])}


def _excused(checks: Sequence[Check], accepted: set[str]) -> Iterator[Check]:
    """A check whose findings are all accepted has not held, and does not fail."""
    for check in checks:
        is_accepted = check.outcome in _REFUTED and check.subject in accepted
        yield (
            evolve(check, outcome=Outcome.SKIPPED, detail="what it found is in the baseline") if is_accepted else check
        )


def _account(hidden: Sequence[Issue], stale: int, *, verbose: bool) -> Report:
    advice = "`invar guard --update-baseline` drops them" if stale else ""
    metrics = (
        Metric("baseline_hidden", "Findings hidden by the baseline", len(hidden)),
        Metric("baseline_stale", "Stale baseline entries", stale, detail=advice),
    )
    if not (verbose and hidden):
        return Report(metrics=metrics)
    rows = tuple(sorted((issue.subject, issue.code, issue.message) for issue in hidden))
    return Report(metrics=metrics, tables=(Table("Hidden by the baseline", ("subject", "rule", "message"), rows),))
