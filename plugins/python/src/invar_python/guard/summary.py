"""One report from the layers' reports: a stable order, the headline figures and a line for each layer."""

from collections import Counter
from collections.abc import Iterable, Sequence
from typing import Any

from attrs import asdict, evolve, frozen

from invar_core import Check, Issue, Metric, Outcome, Report, Severity, Table, from_plain
from invar_python import uninstalled
from invar_python.guard.introduction import Introduction, introduction_of
from invar_python.guard.request import GuardRequest
from invar_python.static.files.zones import Zone
from invar_python.tasks import GuardRun

RULES = "rules"
CONTRACTS = "contracts"
BASE_LAYER = "weakening"
_UNCHECKED_UNDER_BASE = (
    "Under --base, a person must accept a new skip, a looser setting, or a narrower @pre or @strategy."
)


@frozen(kw_only=True)
class Outline:
    """All that the summary needs of the project, so that shards can be joined without it."""

    files: list[str]
    functions: int
    contracted: int
    verifiers: list[str]
    searchers: list[str]
    has_rules: bool
    skipped_by: str
    is_strict: bool
    introduction: Introduction | None = None


@frozen
class Results:
    outline: Outline
    layers: dict[str, Report]
    extras: Report

    def summarised(self) -> Report:
        joined = Report.combine([*self.layers.values(), self.extras])
        # These layers' advice on what is unchecked offers such steps.
        is_advised = any(self.layers[name].summary.unchecked for name in (RULES, CONTRACTS))
        notes = [*joined.notes, *[_UNCHECKED_UNDER_BASE] * is_advised]
        table = _layer_table(self.outline, self.layers)
        notes += _not_run(table)
        if introduction := self.outline.introduction:
            notes += introduction.notes(joined, len(self.outline.files))
        return Report(
            checks=tuple(sorted(joined.checks, key=lambda check: (check.subject, check.kind))),
            issues=tuple(sorted(joined.issues, key=_place)),
            files_checked=len(self.outline.files),
            notes=tuple(notes),
            metrics=(*_coverage(self.outline), _health(self.outline, joined), *joined.metrics),
            tables=(*joined.tables, table),
            series=joined.series,
        )

    def to_dict(self) -> dict[str, Any]:
        layers = [[name, report.to_dict()] for name, report in self.layers.items()]
        return {"outline": asdict(self.outline), "layers": layers, "extras": self.extras.to_dict()}


def join_shards(pieces: Sequence[dict[str, Any]]) -> Report:
    by_layer: dict[str, list[Report]] = {}
    for name, report in (layer for piece in pieces for layer in piece["layers"]):
        by_layer.setdefault(name, []).append(Report.from_dict(report))
    outline = from_plain(pieces[0]["outline"], Outline)
    layers = {name: Report.combine(reports) for name, reports in by_layer.items()}
    extras = Report.combine(Report.from_dict(piece["extras"]) for piece in pieces)
    joined = Results(outline, layers, evolve(extras, metrics=_added_up(extras.metrics))).summarised()
    return warnings_as_errors(joined) if outline.is_strict else joined


def _added_up(metrics: Iterable[Metric]) -> tuple[Metric, ...]:
    """Each shard counts what the baseline hides of its own findings."""
    totals: dict[str, Metric] = {}
    for metric in metrics:
        known = totals.get(metric.name, evolve(metric, value=0))
        totals[metric.name] = evolve(known, value=known.value + metric.value, detail=known.detail or metric.detail)
    return tuple(totals.values())


def outline_of(run: GuardRun, request: GuardRequest) -> Outline:
    """Coverage counts the core's functions; all outside the shell, where there is no core."""
    selected, context = run.project.selected, run.project.context
    files = [file for file in selected if file.zone == Zone.CORE] or [f for f in selected if f.zone == Zone.OTHER]
    functions = [unit for file in files for unit in file.functions if not (unit.is_nested or unit.is_class)]
    verifiers = [verifier for verifier in context.collect("invar_verifiers").values() if verifier.domain == "python"]
    return Outline(
        files=[file.path for file in selected],
        functions=len(functions),
        contracted=sum(function.has_contract for function in functions),
        verifiers=_names_in_order(verifiers),
        searchers=_names_in_order(context.collect("invar_searchers").values()),
        has_rules=bool(context.rules("python")),
        skipped_by=request.skipped_by,
        is_strict=request.strict,
        introduction=introduction_of(run.project, request),
    )


def _names_in_order(descriptors: Iterable[Any]) -> list[str]:
    return [descriptor.name for descriptor in sorted(descriptors, key=lambda descriptor: descriptor.order)]


def warnings_as_errors(report: Report) -> Report:
    issues = (
        evolve(issue, severity=Severity.BLOCK) if issue.severity == Severity.WARN else issue for issue in report.issues
    )
    return evolve(report, issues=tuple(issues))


def _place(issue: Issue) -> tuple[str, int, int, str, str]:
    where = issue.location
    file, line, column = (where.file, where.line or 0, where.column or 0) if where else (issue.subject, 0, 0)
    return file, line, column, issue.code, issue.message


def _coverage(outline: Outline) -> list[Metric]:
    if not outline.functions:
        return []
    share, detail = (
        100 * outline.contracted // outline.functions,
        f"{outline.contracted} of {outline.functions} functions",
    )
    return [Metric("contract_coverage", "Contract coverage", share, "%", detail=detail)]


def _health(outline: Outline, report: Report) -> Metric:
    """A file scores 0 with an error, a half with a warning or an unchecked check, and 1 otherwise."""
    scores = dict.fromkeys(outline.files, 1.0)
    marks = [
        (_place(issue)[0], {Severity.BLOCK: 0, Severity.INFO: 1}.get(issue.severity, 0.5)) for issue in report.issues
    ]
    marks += [
        (check.subject.partition("::")[0], {Outcome.VIOLATED: 0, Outcome.UNCHECKED: 0.5}.get(check.outcome, 1))
        for check in report.checks
    ]
    for path, score in marks:
        if path in scores:
            scores[path] = min(scores[path], score)
    return Metric("code_health", "Code health", int(100 * sum(scores.values()) / (len(scores) or 1)), "%", maximum=100)


def _layer_table(outline: Outline, layers: dict[str, Report]) -> Table:
    lines = {name: _counts(report.checks) for name, report in layers.items() if name not in (RULES, CONTRACTS)}
    lines |= {name: _searcher_line(name, layers[CONTRACTS].checks) for name in outline.searchers}
    if outline.skipped_by:
        lines |= dict.fromkeys([*outline.verifiers, *outline.searchers], f"not run ({outline.skipped_by})")
    if outline.has_rules:
        found = layers[RULES].summary
        unchecked = f", {found.unchecked} unchecked" if found.unchecked else ""
        lines[RULES] = f"{found.errors} error(s), {found.warnings} warning(s){unchecked}"
    names = dict.fromkeys([RULES, *outline.verifiers, *outline.searchers, *lines, *uninstalled.LAYERS])
    rows = [(name, lines.get(name, "not installed")) for name in names]
    return Table("Layers", ("layer", "result"), tuple(rows), is_detail=True)


def _not_run(layers: Table) -> list[str]:
    """The table is a detail, but a pass must say which layers it leaves out."""
    by_reason: dict[str, list[str]] = {}
    for name, result in layers.rows:
        if result.startswith(("not run", "not installed")):
            by_reason.setdefault(result, []).append(name)
    return [f"{reason.capitalize()}: {', '.join(names)}." for reason, names in by_reason.items()]


def _counts(checks: tuple[Check, ...]) -> str:
    counts = Counter(check.outcome for check in checks)
    return ", ".join(f"{counts[outcome]} {outcome}" for outcome in Outcome if counts[outcome]) or "nothing to check"


def _searcher_line(name: str, checks: tuple[Check, ...]) -> str:
    """A contract check's detail names each searcher that took part."""
    refuted = sum(check.detail.startswith(f"refuted by {name}") for check in checks)
    gave_up = sum(f"{name}: gave up" in check.detail for check in checks if check.basis)
    held = sum(f"{name}: " in check.detail for check in checks if check.basis) - gave_up
    counts = {"without a counterexample": held, "refuted": refuted, "given up": gave_up}
    return ", ".join(f"{count} {words}" for words, count in counts.items() if count) or "not needed"
