"""The verdicts on any number of recordings, in bounded memory, and their report."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from heapq import nsmallest

from invar_agents.bulk.judging import Verdict
from invar_agents.importers.logs import Recorded
from invar_agents.records import Run
from invar_agents.transcripts import transcript
from invar_core import Basis, Check, Issue, Metric, Outcome, Remediation, Report, Severity, Table, Transcript

MAX_NAMED = 10_000
_MAX_TRANSCRIPTS = 100
_MAX_OTHERS = 3
_MAX_REASON = 500


class Tally:
    def __init__(self, worst: int) -> None:
        self.outcomes: Counter[str] = Counter()
        self.worst: list[Verdict] = []
        self.passed: Verdict | None = None
        self._kept = worst
        self._marks: defaultdict[str, Counter[bool | None]] = defaultdict(Counter)
        self._unchecked: list[tuple[int, str, str]] = []
        self._others: dict[str, tuple[int, list[str]]] = {}

    @property
    def failures_to_beat(self) -> int:
        """A later run is among the worst only if it fails more assertions than this."""
        return len(self.worst[-1].failed) if len(self.worst) == self._kept else -1

    def add(self, verdict: Verdict) -> None:
        self.outcomes[verdict.outcome] += 1
        for label, mark in verdict.marks.items():
            self._marks[label][mark] += 1
        if verdict.outcome == "failed":
            self.worst = nsmallest(self._kept, [*self.worst, verdict], key=lambda one: one.rank)
        elif verdict.outcome == "passed":
            self.passed = self.passed or (verdict if verdict.run else None)
        elif len(self._unchecked) < MAX_NAMED:
            reason = " ".join(verdict.reasons).removeprefix("not checked: ")
            self._unchecked.append((verdict.number, verdict.name, reason[:_MAX_REASON]))

    def leave_out(self, recorded: Recorded) -> None:
        count, names = self._others.get(recorded.text, (0, []))
        self._others[recorded.text] = count + 1, [*names, recorded.name][:_MAX_OTHERS]

    def report(self, subject: str) -> Report:
        total, passed, failed = self.outcomes.total(), self.outcomes["passed"], self.outcomes["failed"]
        checks = [*self._assertion_checks(), *self._left_out()]
        checks += [Check(name, "recording", Outcome.UNCHECKED, detail=why) for _, name, why in sorted(self._unchecked)]
        if unnamed := total - passed - failed - len(self._unchecked):
            checks.append(Check(subject, "recording", Outcome.UNCHECKED, detail=f"{unnamed} more runs were unchecked"))
        if not total:
            return Report(checks=(*checks, Check(subject, "recording", Outcome.UNCHECKED, detail="it holds no run")))
        columns = ("Assertion", "Rate", "Passed", "Failed", "Unchecked", "Not reached")
        worst = tuple((one.name, ", ".join(one.failed)[:_MAX_REASON]) for one in self.worst)
        tables = Table("Assertions", columns, tuple(self._rows())), Table("Worst runs", ("Run", "Failed"), worst)
        return Report(
            checks=tuple(checks),
            issues=tuple(map(_issue, self.worst)),
            metrics=(
                Metric("runs", "Runs", total),
                Metric("passed_runs", "Passed", passed, maximum=total),
                Metric("failed_runs", "Failed", failed),
                Metric("unchecked_runs", "Unchecked", total - passed - failed),
            ),
            transcripts=tuple(self._transcripts()),
            tables=tuple(table for table in tables if table.rows),
            notes=(f"These are the {len(self.worst)} worst of {failed} failed runs. --worst shows more.",)
            * (failed > len(self.worst)),
        )

    def _transcripts(self) -> Iterator[Transcript]:
        """Each of the worst runs, beside one that passed."""
        for verdict in self.worst[:_MAX_TRANSCRIPTS]:
            for shown in (verdict, self.passed):
                if shown and shown.run:
                    yield transcript(Run.from_dict(shown.run), verdict.name, shown.name)

    def _rows(self) -> Iterator[tuple[object, ...]]:
        for label, marks in self._marks.items():
            judged, unchecked = marks[True] + marks[False], marks[None] + self.outcomes["unreadable"]
            rate = _percent(marks[True], judged)
            yield label, rate, marks[True], marks[False], unchecked, self.outcomes.total() - judged - unchecked

    def _assertion_checks(self) -> Iterator[Check]:
        for label, marks in self._marks.items():
            unchecked = marks[None] + self.outcomes["unreadable"]
            detail = f"{marks[True]} passed, {marks[False]} failed, {unchecked} unchecked"
            outcome = Outcome.VIOLATED if marks[False] else Outcome.UNCHECKED if unchecked else Outcome.HELD
            yield Check(label, "agent", outcome, Basis.OBSERVED if outcome == Outcome.HELD else None, detail)

    def _left_out(self) -> Iterator[Check]:
        for cause, (count, names) in self._others.items():
            more = f" and {count - len(names)} more" * (count > len(names))
            yield Check(", ".join(names) + more, "recording", Outcome.SKIPPED, detail=cause)


def _percent(passed: int, judged: int) -> str:
    """Rounded down, so that only a clean record shows 100%.

    >>> _percent(9999, 10000), _percent(0, 0)
    ('99.9%', '-')
    """
    return f"{passed * 1000 // judged / 10:g}%" if judged else "-"


def _issue(verdict: Verdict) -> Issue:
    step = "Fix the agent. `invar agent generate test` turns this run into a regression test."
    return Issue(
        "recorded_run_failed",
        Severity.BLOCK,
        verdict.name,
        "\n".join(verdict.reasons),
        None,  # a report would quote the line, which may hold a whole run and its secrets
        {"failed": verdict.failed},
        (Remediation("FIX_AGENT", step),),
    )
