"""The `guard` operation: scan the project, run every layer, and join the results."""

from functools import partial
from pathlib import Path

from attrs import evolve

from invar_core import Check, Context, Outcome, Report, Shard, UsageError
from invar_python.guard.changes import also_affected
from invar_python.guard.layers import Layers
from invar_python.guard.request import GuardRequest
from invar_python.guard.summary import BASE_LAYER, RULES, Results, outline_of, warnings_as_errors
from invar_python.static import check_rules, scan_project
from invar_python.static.findings.baseline import Baseline
from invar_python.static.findings.baseline_file import read_baseline
from invar_python.static.scanning.scan import Scan
from invar_python.tasks import GuardRun


def guard(request: GuardRequest, context: Context) -> Report:
    is_fixing = request.fix or request.preview
    if request.update_baseline and is_fixing:
        advice = "Run --fix first, and then accept what is left with --update-baseline."
        raise UsageError("--update-baseline cannot be combined with --fix or --preview.", advice)
    if request.update_baseline and context.watch:
        raise UsageError("--update-baseline with --watch would accept every new finding.", "Run it on its own.")
    if request.shard and (is_fixing or request.update_baseline):
        raise UsageError("--shard cannot be combined with --fix, --preview or --update-baseline.", "Run that whole.")
    if request.shard:
        context = evolve(context, shard=Shard.parse(request.shard))
    report = _fixed(request, context) if is_fixing else _guarded(request, context)[0]
    return warnings_as_errors(report) if request.strict else report


def _fixed(request: GuardRequest, context: Context) -> Report:
    """The verdict is that of the files as they are afterwards."""
    from invar_python.fixing.fixer import fix

    report, scan, run = _guarded(request, context)
    runs_code = not request.skipped_by
    account, is_outdated = fix(scan, run, report, runs_code=runs_code, preview=request.preview, workers=request.jobs)
    return Report.combine([_guarded(request, context)[0] if is_outdated else report, account])


def _guarded(request: GuardRequest, context: Context) -> tuple[Report, Scan, GuardRun]:
    paths = [context.path(given) for given in request.path]
    for given, path in zip(request.path, paths, strict=True):
        if not path.exists():
            raise UsageError(f"{given} does not exist.", "Give a Python file or a folder.", code="bad_path")
    accepted = read_baseline(context.root)
    scan = _scanned(request, context, paths)
    run = _run_of(request, scan)
    if not scan.project.selected and request.base is None:
        nothing = _nothing_selected(request, has_files=bool(scan.project.files))
        return Report.combine([nothing, check_rules(scan, category=None)]), scan, run
    layers = Layers(request, scan, run)
    reports = layers.run(tuple(map(context.relative, paths)))
    extras = [] if scan.project.selected else [_nothing_selected(request, has_files=bool(scan.project.files))]
    extras = extras if layers.has_rules else []
    if accepted is not None or request.update_baseline:
        is_whole = not request.changed and (not paths or context.root in paths)
        baseline = partial(Baseline, scan=scan, category=request.category, is_whole=is_whole)
        # What differs from a base is accepted once, with `invar accept`. The baseline would hide it for good.
        left_out = {BASE_LAYER} if layers.has_rules else {BASE_LAYER, RULES}
        if request.update_baseline:
            relative = left_out.union(layers.audits if request.base is not None else ())
            extras.append(Report(notes=(baseline([], layers=_less(reports, relative)).update(),)))
            accepted = read_baseline(context.root)
        hidden, account = baseline(accepted or [], layers=_less(reports, left_out)).applied(verbose=request.verbose)
        reports |= hidden
        extras.append(account)
    results = Results(outline_of(run, request), reports, Report.combine(extras))
    if not context.shard:
        return layers.division.conclude(results.summarised(), layers.seconds, None), scan, run
    # The figures are about the whole project, so they wait for the merge.
    own = evolve(results.summarised(), metrics=(), tables=())
    return layers.division.conclude(own, layers.seconds, results.to_dict()), scan, run


def _less(reports: dict[str, Report], names: set[str]) -> dict[str, Report]:
    return {name: report for name, report in reports.items() if name not in names}


def _run_of(request: GuardRequest, scan: Scan) -> GuardRun:
    return GuardRun(project=scan.project, seed=request.seed, deep=request.deep, use_cache=not request.no_cache)


def _scanned(request: GuardRequest, context: Context, paths: list[Path]) -> Scan:
    scanned = partial(
        scan_project, context, suggest=request.suggest, use_cache=not request.no_cache, workers=request.jobs
    )
    scan = scanned(paths, changed=request.changed)
    if not request.changed or request.skipped_by:
        return scan
    run = _run_of(request, scan)
    if not (more := also_affected(run, paths, lambda rest: Layers(request, scan, rest).tasks(), request.jobs)):
        return scan
    files = [context.root / path for path in (*more, *(file.path for file in scan.project.selected))]
    return evolve(scanned(files), gaps=scan.gaps, notes=scan.notes)


def as_check_part(context: Context) -> Report | None:
    """A project without Python files has not set this part up."""
    report = guard(GuardRequest(), context)
    return report if report.files_checked or context.has_settings("guard") else None


def _nothing_selected(request: GuardRequest, *, has_files: bool) -> Report:
    if request.changed and has_files:
        check = Check("project", "files", Outcome.SKIPPED, detail="nothing has changed")
        return Report(checks=(check,), notes=("Nothing has changed since the last commit, so nothing was checked.",))
    detail = "no Python files were found. Check the path, and the exclude_paths setting"
    return Report(checks=(Check(", ".join(request.path) or "project", "files", Outcome.UNCHECKED, detail=detail),))
