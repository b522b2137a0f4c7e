"""The one result model of every checking command."""

from collections import Counter
from collections.abc import Iterable, Mapping
from typing import Any, Literal

from attrs import evolve, field, frozen

from invar_core.errors import UsageError
from invar_core.plain import TRANSIENT, from_plain, to_plain
from invar_core.vocabulary import Basis, Outcome, Severity, Status

SCHEMA = 1


@frozen
class Location:
    """`file` is relative to the project root, with forward slashes. Lines and columns count from 1."""

    file: str
    line: int | None = None
    column: int | None = None


@frozen
class Remediation:
    action: str
    description: str
    params: dict[str, Any] = field(factory=dict)

    def needing_acceptance(self, change: str) -> "Remediation":
        """Say that --base reports a `change` that this advice offers, such as "a new skip". "" says nothing."""
        if not change:
            return self
        description = f"{self.description.rstrip('.')}. Under --base, a person must accept {change}."
        return Remediation(self.action, description, {**self.params, "needs_acceptance": change})


@frozen
class Issue:
    """Something found. `evidence` is JSON data; its keys `columns` and `rows` are shown as a table.

    The text report puts an info first if its evidence has `is_declared`, and never folds one that has `is_edit`.
    """

    code: str
    severity: Severity
    subject: str
    message: str
    location: Location | None = None
    evidence: dict[str, Any] = field(factory=dict)
    remediations: tuple[Remediation, ...] = ()


@frozen
class Check:
    """One thing that was to be checked, and how that went. `detail` gives the reason when it was not."""

    subject: str
    kind: str
    outcome: Outcome
    basis: Basis | None = None
    detail: str = ""
    cached: bool = False
    seconds: float = 0.0

    def __attrs_post_init__(self) -> None:
        if (self.outcome == Outcome.HELD) != (self.basis is not None):
            raise ValueError("a check has a basis when it held, and only then")


@frozen
class Metric:
    """A headline figure. With a `maximum` it is drawn as a bar."""

    name: str
    label: str
    value: float
    unit: str = ""
    maximum: float | None = None
    detail: str = ""


@frozen
class Table:
    """The text report shows one that `is_detail` only with --verbose."""

    title: str
    columns: tuple[str, ...]
    rows: tuple[tuple[Any, ...], ...]
    is_detail: bool = False


@frozen
class Series:
    """Labelled values in order, drawn as a plot."""

    title: str
    points: tuple[tuple[str, float], ...]
    unit: str = ""


@frozen
class TranscriptStep:
    """What went in or came out, an action with its `result`, or a note. `faults` say what is wrong with this step.

    An action that `has_failed` gave an error, which need not be a fault.
    """

    kind: Literal["input", "output", "action", "note"]
    label: str
    text: str = ""
    result: str = ""
    has_failed: bool = False
    faults: tuple[str, ...] = ()


@frozen
class Transcript:
    """One attempt at a check, step by step. The page shows those of one `subject` side by side."""

    subject: str
    title: str
    outcome: Outcome
    steps: tuple[TranscriptStep, ...]
    detail: str = ""


@frozen(kw_only=True)
class Piece:
    """What one shard did of one part of `invar check`. `seconds` names its share of the `units` that there are.

    `plan` is the same in all shards that saw the same work, and `data` is for the part's `join`. With no plan, `data`
    is the part's whole report.
    """

    part: str
    plan: str = ""
    units: int = 0
    seconds: dict[str, Any] = field(factory=dict)
    data: Any = None


@frozen
class ShardRecord:
    index: int
    count: int
    pieces: tuple[Piece, ...]


@frozen
class Summary:
    files_checked: int
    errors: int
    warnings: int
    infos: int
    held: int
    violated: int
    unchecked: int
    skipped: int
    warned: int = 0


@frozen(kw_only=True)
class Report:
    """The verdict is derived from the checks and issues, so no plugin can declare a pass."""

    schema: int = field(init=False, default=SCHEMA)
    status: Status = field(init=False)
    is_blocked: bool = field(init=False)
    summary: Summary = field(init=False)
    checks: tuple[Check, ...] = ()
    issues: tuple[Issue, ...] = ()
    files_checked: int = 0
    notes: tuple[str, ...] = ()
    metrics: tuple[Metric, ...] = ()
    tables: tuple[Table, ...] = ()
    series: tuple[Series, ...] = ()
    shard: ShardRecord | None = None
    transcripts: tuple[Transcript, ...] = field(default=(), metadata=TRANSIENT, eq=False, repr=False)
    """For a person to read. They can be a hundred times the size of the rest, so the JSON leaves them out."""

    def __attrs_post_init__(self) -> None:
        outcomes = Counter(check.outcome for check in self.checks)
        severities = Counter(issue.severity for issue in self.issues)
        if outcomes[Outcome.VIOLATED] or severities[Severity.BLOCK]:
            status = Status.FAILED
        elif outcomes[Outcome.UNCHECKED] or severities[Severity.ACK] or not (self.checks or self.files_checked):
            status = Status.INCOMPLETE
        else:
            status = Status.PASSED
        summary = Summary(
            self.files_checked,
            severities[Severity.BLOCK],
            severities[Severity.WARN] + severities[Severity.ACK],
            severities[Severity.INFO],
            *(outcomes[outcome] for outcome in Outcome),
        )
        object.__setattr__(self, "status", status)
        object.__setattr__(self, "is_blocked", status != Status.PASSED)
        object.__setattr__(self, "summary", summary)

    @property
    def exit_code(self) -> int:
        return self.status.exit_code

    @classmethod
    def combine(cls, reports: Iterable["Report"]) -> "Report":
        """One report with everything in `reports`, in their order."""
        parts = list(reports)
        return cls(
            checks=tuple(check for part in parts for check in part.checks),
            issues=tuple(issue for part in parts for issue in part.issues),
            files_checked=sum(part.files_checked for part in parts),
            notes=tuple(dict.fromkeys(note for part in parts for note in part.notes)),
            metrics=tuple(metric for part in parts for metric in part.metrics),
            tables=tuple(table for part in parts for table in part.tables),
            series=tuple(series for part in parts for series in part.series),
            transcripts=tuple(transcript for part in parts for transcript in part.transcripts),
        )

    def with_host_problems(self, failed_plugins: Mapping[str, str], warnings: Iterable[str]) -> "Report":
        """A plugin that did not load might have found something, so the run is incomplete."""
        checks = [
            Check(name, "plugin", Outcome.UNCHECKED, detail=f"the plugin failed to load: {reason}")
            for name, reason in failed_plugins.items()
        ]
        issues = [Issue("settings_ignored", Severity.WARN, "settings", message) for message in warnings]
        if not checks and not issues:
            return self
        known = {(check.subject, check.kind) for check in self.checks}
        checks = [check for check in checks if (check.subject, check.kind) not in known]
        issues = [issue for issue in issues if issue not in self.issues]
        return evolve(self, checks=(*self.checks, *checks), issues=(*self.issues, *issues))

    def to_dict(self) -> dict[str, Any]:
        document: dict[str, Any] = to_plain(self)
        return document

    @classmethod
    def from_dict(cls, document: Any) -> "Report":
        """Read a stored report. Keys that a later release added are ignored."""
        if not isinstance(document, dict) or "checks" not in document or "schema" not in document:
            raise UsageError("This is not an Invar report.", "Give the output of a checking command run with --json.")
        if document["schema"] != SCHEMA:
            raise UsageError(f"This report has schema {document['schema']!r}, not {SCHEMA}.", "Upgrade Invar.")
        return from_plain(document, cls, where="report")
