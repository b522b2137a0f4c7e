"""One report from the layers' reports: a stable order, the headline figures and a line for each layer."""

from collections import Counter

from invar_core import Check, Issue, Metric, Outcome, Report, Severity, Table
from invar_python.project import Zone
from invar_python.tasks import GuardRun

RULES = "rules"
CONTRACTS = "contracts"
_USUAL_LAYERS = (RULES, "mypy", "doctest", "hypothesis", "crosshair")


def summarised(run: GuardRun, layers: dict[str, Report], extras: list[Report], skipped_by: str) -> Report:
    joined = Report.combine([*layers.values(), *extras])
    return Report(
        checks=tuple(sorted(joined.checks, key=lambda check: (check.subject, check.kind))),
        issues=tuple(sorted(joined.issues, key=_place)),
        files_checked=len(run.project.selected),
        notes=joined.notes,
        metrics=(*_coverage(run), _health(run, joined), *joined.metrics),
        tables=(*joined.tables, _layer_table(run, layers, skipped_by)),
        series=joined.series,
    )


def _place(issue: Issue) -> tuple[str, int, int, str, str]:
    where = issue.location
    file, line, column = (where.file, where.line or 0, where.column or 0) if where else (issue.subject, 0, 0)
    return file, line, column, issue.code, issue.message


def _coverage(run: GuardRun) -> list[Metric]:
    """The share of core functions with a contract; of all functions outside the shell, where there is no core."""
    selected = run.project.selected
    files = [file for file in selected if file.zone == Zone.CORE] or [f for f in selected if f.zone == Zone.OTHER]
    functions = [
        function for file in files for function in file.functions if not (function.is_nested or function.is_class)
    ]
    if not functions:
        return []
    covered = sum(function.has_contract for function in functions)
    detail = f"{covered} of {len(functions)} functions"
    return [Metric("contract_coverage", "Contract coverage", 100 * covered // len(functions), "%", detail=detail)]


def _health(run: GuardRun, report: Report) -> Metric:
    """A file scores 0 with an error, a half with a warning or an unchecked check, and 1 otherwise."""
    scores = {file.path: 1.0 for file in run.project.selected}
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


def _layer_table(run: GuardRun, layers: dict[str, Report], skipped_by: str) -> Table:
    context = run.project.context
    searchers = list(context.collect("invar_searchers"))
    lines = {name: _counts(report.checks) for name, report in layers.items() if name not in (RULES, CONTRACTS)}
    lines |= {name: _searcher_line(name, layers[CONTRACTS].checks) for name in searchers}
    if skipped_by:
        verifiers = [name for name, each in context.collect("invar_verifiers").items() if each.domain == "python"]
        lines |= dict.fromkeys([*verifiers, *searchers], f"not run ({skipped_by})")
    if any(rule.domain == "python" for rule in context.collect("invar_rules").values()):
        found = layers[RULES].summary
        unchecked = f", {found.unchecked} unchecked" if found.unchecked else ""
        lines[RULES] = f"{found.errors} error(s), {found.warnings} warning(s){unchecked}"
    rows = [(name, lines.get(name, "not installed")) for name in dict.fromkeys([*_USUAL_LAYERS, *lines])]
    return Table("Layers", ("layer", "result"), tuple(rows))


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
