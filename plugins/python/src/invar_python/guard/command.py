"""The `guard` operation: scan the project, run every layer, and join the results."""

from collections.abc import Iterator
from contextlib import ExitStack
from functools import partial

from attrs import evolve

from invar_core import (
    Check,
    Context,
    InvarError,
    Outcome,
    Report,
    Severity,
    UsageError,
    Verifier,
    describe_exception,
    resolve,
)
from invar_python.guard.audits import COVERAGE, MUTATION, WEAKENING, run_audit
from invar_python.guard.contracts import plan_contracts, skip_contracts
from invar_python.guard.request import GuardRequest
from invar_python.guard.runner import TaskRunner
from invar_python.guard.summary import CONTRACTS, RULES, summarised
from invar_python.static import check_rules, scan_project
from invar_python.static.baseline import Baseline
from invar_python.static.baseline_file import read_baseline
from invar_python.static.scan import Scan
from invar_python.tasks import AuditRun, GuardRun, Task


def guard(request: GuardRequest, context: Context) -> Report:
    report = _fixed(request, context) if request.fix or request.preview else _guarded(request, context)[0]
    return _warnings_as_errors(report) if request.strict else report


def _fixed(request: GuardRequest, context: Context) -> Report:
    """The verdict is that of the files as they are afterwards."""
    from invar_python.fixing.fixer import fix

    if request.update_baseline:
        advice = "Run --fix first, and then accept what is left with --update-baseline."
        raise UsageError("--update-baseline cannot be combined with --fix or --preview.", advice)
    report, scan, run = _guarded(request, context)
    runs_code = not (request.static or request.contracts_only)
    account, is_outdated = fix(scan, run, report, runs_code=runs_code, preview=request.preview, workers=request.jobs)
    return Report.combine([_guarded(request, context)[0] if is_outdated else report, account])


def _guarded(request: GuardRequest, context: Context) -> tuple[Report, Scan, GuardRun]:
    paths = [context.path(given) for given in request.path]
    for given, path in zip(request.path, paths, strict=True):
        if not path.exists():
            raise UsageError(f"{given} does not exist.", "Give a Python file or a folder.", code="bad_path")
    use_cache = not request.no_cache
    accepted = read_baseline(context.root)
    category = "contracts" if request.contracts_only else None
    scan = scan_project(
        context, paths, changed=request.changed, suggest=request.suggest, use_cache=use_cache, workers=request.jobs
    )
    run = GuardRun(project=scan.project, seed=request.seed, deep=request.deep, use_cache=use_cache)
    if not scan.project.selected and request.base is None:
        nothing = _nothing_selected(request, has_files=bool(scan.project.files))
        return Report.combine([nothing, check_rules(scan, category=None)]), scan, run
    skipped_by = "--contracts-only" if request.contracts_only else "--static" if request.static else ""
    verifiers = [each for each in context.collect("invar_verifiers").values() if each.domain == "python"]
    wanted = {
        WEAKENING: request.base is not None,
        MUTATION: request.mutation or scan.project.settings.mutation_enabled,
        COVERAGE: request.coverage,
    }
    with ExitStack() as cleanup:
        runner = TaskRunner(run, request.jobs, cleanup)
        if skipped_by:
            runner.add(CONTRACTS, skip_contracts(run, f"{skipped_by} runs no code"))
        else:
            plans = {verifier.name: list(_plan(verifier, run)) for verifier in verifiers}
            # Lone jobs, such as mypy, are the longest. Contracts come next, since their workers need the engines.
            for name, plan in plans.items():
                runner.add(name, (each for each in plan if _is_lone(each)))
            wants_inputs = wanted[MUTATION] or wanted[COVERAGE]
            runner.add(CONTRACTS, plan_contracts(run, wants_inputs=wants_inputs), wants_data=wants_inputs)
            for name, plan in plans.items():
                runner.add(name, (each for each in plan if not _is_lone(each)))
        rules = check_rules(scan, category=category)
        runner.finish()
        layers = {RULES: rules, **{name: Report.combine(reports) for name, reports in runner.reports.items()}}
        for name in filter(wanted.get, wanted):
            audit = AuditRun(
                run=run,
                paths=tuple(map(context.relative, paths)),
                base=request.base,
                runs_code=not skipped_by,
                verdicts=Report.combine(layers.values()),
                inputs={name: each for name, each in runner.data.get(CONTRACTS, {}).items() if each},
                execute=partial(runner.execute, name),
            )
            layers[name] = run_audit(name, audit)
    extras = [] if scan.project.selected else [_nothing_selected(request, has_files=bool(scan.project.files))]
    if accepted is not None or request.update_baseline:
        is_whole = not request.changed and (not paths or context.root in paths)
        baseline = Baseline(accepted or [], scan, layers, category=category, is_whole=is_whole)
        if request.update_baseline:
            extras.append(Report(notes=(baseline.update(),)))
        layers, account = baseline.applied(verbose=request.verbose)
        extras.append(account)
    return summarised(run, layers, extras, skipped_by), scan, run


def as_check_part(context: Context) -> Report | None:
    """A project without Python files has not set this part up."""
    report = guard(GuardRequest(), context)
    return report if report.files_checked or context.has_settings("guard") else None


def _plan(verifier: Verifier, run: GuardRun) -> Iterator[Task | Report]:
    try:
        yield from resolve(verifier.plan)(run)
    except InvarError:
        raise
    except Exception as error:
        detail = f"the verifier crashed: {describe_exception(error)}"
        yield Report(checks=(Check(verifier.name, "verifier", Outcome.UNCHECKED, detail=detail),))


def _is_lone(planned: Task | Report) -> bool:
    return isinstance(planned, Task) and not planned.job.group


def _nothing_selected(request: GuardRequest, *, has_files: bool) -> Report:
    if request.changed and has_files:
        check = Check("project", "files", Outcome.SKIPPED, detail="nothing has changed")
        return Report(checks=(check,), notes=("Nothing has changed since the last commit, so nothing was checked.",))
    detail = "no Python files were found. Check the path, and the exclude_paths setting"
    return Report(checks=(Check(", ".join(request.path) or "project", "files", Outcome.UNCHECKED, detail=detail),))


def _warnings_as_errors(report: Report) -> Report:
    issues = (
        evolve(each, severity=Severity.BLOCK) if each.severity == Severity.WARN else each for each in report.issues
    )
    return evolve(report, issues=tuple(issues))
