"""`--coverage`: trace each file's checks, join what they reached, and say what none did."""

from collections import defaultdict
from collections.abc import Iterator
from itertools import groupby

from attrs import evolve

from invar_core import (
    Basis,
    Check,
    Issue,
    Job,
    Location,
    Metric,
    Outcome,
    Remediation,
    Report,
    Severity,
    Table,
    from_plain,
    to_plain,
)
from invar_python import AuditRun, Function, SourceFile, Task, Zone
from invar_verify_strength.coverage.requests import KIND, AnalysisRequest, Reach, Trace, TraceRequest
from invar_verify_strength.verdicts import Verdicts, bodies_in, subject_name, without_checks, without_code

_TRACE = "invar_verify_strength.coverage.tracing:run"
_ANALYSE = "invar_verify_strength.coverage.analysis"


def run(audit: AuditRun) -> Report:
    if settled := without_code(audit, KIND):
        return settled
    verdicts, selected = Verdicts(audit), audit.run.project.selected
    tracing = [task for file in selected for task in _tracing(audit, verdicts, file)]
    if not tracing and not any(check.kind in ("contract", "doctest") for check in audit.verdicts.checks):
        return without_checks(audit, KIND)
    traced, data = audit.execute(tracing)
    traces = {path: from_plain(trace, Trace) for path, trace in data.items() if trace}
    lost = [check for check in traced.checks if check.outcome == Outcome.UNCHECKED]
    arcs: dict[str, set[tuple[int, ...]]] = defaultdict(set)
    for trace in traces.values():
        for path, taken in trace.arcs.items():
            arcs[path].update(taken)
    unmeasured = {check.subject for check in lost}
    files = [file for file in selected if file.zone != Zone.TESTS and bodies_in(file) and file.path not in unmeasured]
    analysed, analyses = audit.execute(_analysis(file, sorted(arcs[file.path])) for file in files)
    reports = [Report(checks=(*lost, *(check for check in analysed.checks if check.outcome == Outcome.UNCHECKED)))]
    is_cached = all(check.cached for check in (*traced.checks, *analysed.checks))
    reached: dict[str, list[Reach]] = {}
    for file in files:
        if analysis := analyses.get(f"{file.path} analysed"):
            problems = traces[file.path].problems if file.path in traces else {}
            report, reached[file.path] = _file_report(file, verdicts, from_plain(analysis, dict[str, Reach]), problems)
            reports.append(evolve(report, checks=tuple(evolve(check, cached=is_cached) for check in report.checks)))
    return Report.combine([*reports, _figures({path: reach for path, reach in reached.items() if reach})])


def _tracing(audit: AuditRun, verdicts: Verdicts, file: SourceFile) -> Iterator[Task]:
    contracts, doctests = verdicts.contracts(file, bodies_in(file)), verdicts.doctests(file)
    invariants = verdicts.contracts(file, [definition for definition in file.functions if definition.is_class])
    if contracts or invariants or doctests:
        request = TraceRequest(
            search=audit.run.search_request(file, Function(name="", line=0, end_line=0)),
            contracts=contracts,
            invariants=invariants,
            doctests=doctests,
            doctest_flags=verdicts.doctest_flags,
            doctest_seconds=audit.run.project.settings.timeout_doctest,
        )
        job = audit.run.search_job(_TRACE, request)
        yield Task(name=file.path, key=audit.run.search_key(file), kind=KIND, subjects=(file.path,), job=job)


def _analysis(file: SourceFile, arcs: list[tuple[int, ...]]) -> Task:
    request = AnalysisRequest(file.path, arcs, {function.name: function.line for function in bodies_in(file)})
    job = Job(run=f"{_ANALYSE}:run", payload=to_plain(request), group=KIND, preload=(_ANALYSE,))
    return Task(name=f"{file.path} analysed", key=file.digest, kind=KIND, subjects=(file.path,), job=job)


def _file_report(
    file: SourceFile, verdicts: Verdicts, analysis: dict[str, Reach], problems: dict[str, str]
) -> tuple[Report, list[Reach]]:
    obstacles = {docstring.owner: verdicts.obstacle(file, docstring.owner) for docstring in file.docstrings}
    obstacles |= {
        function.name: verdicts.obstacle(file, function.name) for function in file.functions if not function.is_nested
    }
    obstacles = {name: reason for name, reason in (obstacles | problems).items() if reason}
    checks = [Check(subject_name(file, name), KIND, Outcome.UNCHECKED, detail=why) for name, why in obstacles.items()]
    measured = {body: analysis[body.name] for body in bodies_in(file) if body.name not in obstacles}
    issues = [issue for function, reach in measured.items() if (issue := _unreached(file, function, reach))]
    if measured and "" not in obstacles:
        percent, lines, branches = _summary(list(measured.values()))
        detail = f"{percent}%: {lines} lines, {branches} branches"
        checks.append(Check(file.path, KIND, Outcome.HELD, Basis.OBSERVED, detail))
    return Report(checks=tuple(checks), issues=tuple(issues)), list(measured.values())


def _unreached(file: SourceFile, function: Function, reach: Reach) -> Issue | None:
    # A branch into a missed line says nothing new.
    partial = [branch for branch in reach.missing_branches if not set(branch) & set(reach.missing_lines)]
    if not (reach.missing_lines or partial):
        return None
    parts = [f"line{'s' * (len(reach.missing_lines) > 1)} {_ranges([reach])}"] if reach.missing_lines else []
    parts += [f"the branch from line {start} to {f'line {end}' if end > 0 else 'the exit'}" for start, end in partial]
    advice = "Add a doctest that gets there. If the precondition rules it out, remove the code."
    return Issue(
        "unreached_code",
        Severity.INFO,
        subject_name(file, function.name),
        f"No doctest or valid input reached {', nor '.join(parts)} of {function.name}",
        Location(file.path, min([*reach.missing_lines, *(start for start, _ in partial)])),
        {"lines": reach.missing_lines, "branches": partial},
        (Remediation("ADD_DOCTEST", advice),),
    )


def _ranges(reaches: list[Reach]) -> str:
    """Missed lines with no reached one between them, as in "4-7, 12"."""
    ranges = []
    for reach in reaches:
        missing = set(reach.missing_lines)
        for is_missing, run in groupby(sorted([*reach.executed_lines, *missing]), missing.__contains__):
            first, *others = run
            ranges += [f"{first}-{others[-1]}" if others else str(first)] if is_missing else []
    return ", ".join(ranges)


def _summary(reaches: list[Reach]) -> tuple[int, str, str]:
    """As in coverage.py's branch mode, the percentage counts lines and branches together."""
    lines = sum(len(reach.executed_lines) for reach in reaches)
    all_lines = lines + sum(len(reach.missing_lines) for reach in reaches)
    branches = sum(len(reach.executed_branches) for reach in reaches)
    all_branches = branches + sum(len(reach.missing_branches) for reach in reaches)
    percent = 100 * (lines + branches) // (all_lines + all_branches) if all_lines else 100
    return percent, f"{lines} of {all_lines}", f"{branches} of {all_branches}"


def _figures(by_file: dict[str, list[Reach]]) -> Report:
    if not by_file:
        return Report()
    percent, lines, branches = _summary([reach for reaches in by_file.values() for reach in reaches])
    detail = f"{lines} lines, {branches} branches"
    rows = tuple((path, *_summary(reaches), _ranges(reaches)) for path, reaches in by_file.items())
    return Report(
        metrics=(Metric("overall_branch_coverage", "Branch coverage", percent, "%", maximum=100, detail=detail),),
        tables=(Table("Coverage", ("file", "percent", "lines", "branches", "missed lines"), rows),),
    )
