"""`invar agent test`, `compare` and `report`."""

from pathlib import Path
from typing import Any

from attrs import evolve, frozen

from invar_agents.artifacts import load_last, load_runs, page_target, withdraw_reports, write_page
from invar_agents.baselines import edited_cases, find_baseline, load_baseline, own_file
from invar_agents.config import CONFIG_FILE
from invar_agents.discovery import python_files, uses_agent_test, with_tags
from invar_agents.hookspecs import Mode
from invar_agents.judging import Results
from invar_agents.options import Options, resolve_options, usual_report_dir
from invar_agents.planning import plan_for
from invar_agents.protection import watchers_for
from invar_agents.replays import recorded
from invar_agents.settings import (
    AgentSettings,
    valid_budget,
    valid_jobs,
    valid_margin,
    valid_max_runs,
    valid_runs,
    valid_timeout,
)
from invar_agents.suite import Suite
from invar_agents.suite_run import SuiteRun, judged_against, mismatch
from invar_agents.transcripts import with_transcripts
from invar_core import Context, InvarError, Report, UsageError, parameter

_BASELINE = "The baseline file."
_MARGIN = "The fall, in points, that each test must rule out."
_HTML = "Also write the HTML page here."


@frozen
class RunRequest:
    path: str | None = parameter("A folder, file or FILE::TEST.", default=None, positional=True, locates_project=True)
    filter: str | None = parameter("Select tests, as in pytest.", default=None, flags=("-k", "--filter"))
    # Not in the tool, where `filter` does the same in fewer tokens.
    tag: tuple[str, ...] = parameter("Select the cases with any of these tags.", default=(), command_only=True)
    runs: int | None = parameter("Runs of each test.", default=None, validator=valid_runs)
    jobs: int | None = parameter("Runs at a time.", default=None, validator=valid_jobs)
    timeout: float | None = parameter("Seconds for a run.", default=None, validator=valid_timeout)
    # Not in the tool, whose callers stay within the project's budget.
    budget: float | None = parameter(
        "Most US dollars to spend.", default=None, validator=valid_budget, people_only=True
    )
    token_budget: int | None = parameter(
        "Most tokens to spend.", default=None, validator=valid_budget, people_only=True
    )
    html: str | None = parameter(_HTML, default=None)

    def options(self, context: Context, **flags: Any) -> Options:
        limits = {"jobs": self.jobs, "timeout": self.timeout, "budget": self.budget, "token_budget": self.token_budget}
        options = resolve_options(context, self.path, self.filter, **limits, **flags)
        return evolve(options, filter=with_tags(options.filter, self.tag))

    def begin(self, context: Context, **flags: Any) -> tuple[Options, Path | None]:
        """The options, and the file for --html. If either is wrong, no earlier pass stays behind."""
        try:
            html = page_target(context, self.html)
            return self.options(context, **flags), html
        except InvarError:
            withdraw_reports(context, usual_report_dir(context))
            raise


@frozen
class CheckRequest(RunRequest):
    fail_on_regression: bool | None = parameter("Fail only on a regression.", default=None)
    baseline: str | None = parameter(_BASELINE, default=None)
    max_runs: int | None = parameter("Most runs of an undecided test.", default=None, validator=valid_max_runs)
    margin: float | None = parameter(_MARGIN, default=None, validator=valid_margin)
    record: bool = parameter("Save each passing test's model traffic.", default=False, people_only=True)
    replay: bool = parameter("Use recorded answers, at no cost.", default=False)


def run_tests(request: CheckRequest, context: Context) -> Report:
    options, html = request.begin(
        context, fail_on_regression=request.fail_on_regression, max_runs=request.max_runs, margin=request.margin
    )
    options = evolve(options, mode=_mode(request, context))
    if options.mode == "replay":
        return _replay(context, options, html)
    suite_run = SuiteRun(
        suite=Suite(context, options),
        baseline_file=context.path(request.baseline) if request.baseline else find_baseline(context, options.path),
        is_gated=bool(options.settings.fail_on_regression),
        runs=request.runs,
    )
    suite_run.carry_out()
    return suite_run.stored(
        lambda found: Report.combine([found.report(), suite_run.remarks_on_baseline(found), recorded(found, options)]),
        html=html,
    )


def _mode(request: CheckRequest, context: Context) -> Mode:
    mode: Mode = "replay" if request.replay else "record" if request.record else "live"
    try:
        for name in ("record", "fail_on_regression", "baseline", "max_runs", "margin") if request.replay else ():
            if getattr(request, name):
                flag = f"--{name.replace('_', '-')}"
                raise UsageError(f"{flag} needs live runs, and --replay makes none.", "Give only one of the two.")
        watchers_for(context, mode)
    except UsageError:
        withdraw_reports(context, usual_report_dir(context))
        raise
    return mode


def _replay(context: Context, options: Options, html: Path | None) -> Report:
    """One run of each test, since another would get the same answers. It spends nothing, so no budget applies."""
    suite = Suite(context, evolve(options, settings=evolve(options.settings, budget=None, token_budget=None)))
    suite_run = SuiteRun(suite=suite, baseline_file=None, is_gated=False, runs=1)
    suite_run.carry_out()
    return suite_run.stored(Results.report, html=html)


def is_set_up(context: Context) -> bool:
    """Every Python file counts: a test may get its decorator from a helper, or stand in a file with the wrong name."""
    is_declared = context.has_settings("agents") or (context.root / CONFIG_FILE).exists() or own_file(context).exists()
    return is_declared or any(map(uses_agent_test, python_files(context.root)))


def as_check_part(context: Context) -> Report | None:
    if not is_set_up(context):
        return None
    request = CheckRequest(replay=context.settings("agents", AgentSettings).replay_in_check)
    return run_tests(request, evolve(context, base=context.root))


@frozen
class CompareRequest:
    baseline: str | None = parameter(_BASELINE, default=None)
    margin: float | None = parameter(_MARGIN, default=None, validator=valid_margin)


def compare(request: CompareRequest, context: Context) -> Report:
    options = resolve_options(context, margin=request.margin)
    last, settings = load_last(context, options), options.settings
    if last.is_replay:
        raise UsageError(
            "The last run was a replay.", "Only live runs are judged. Run `invar agent test`.", code="replay"
        )
    file = context.path(request.baseline) if request.baseline else find_baseline(context, context.root / last.suite_id)
    if file is None:
        raise InvarError("There is no baseline.", "A person records one with `invar agent bless`.", code="no_baseline")
    before = load_baseline(file).matched([report.key for report in last.reports], context.root)
    runs = load_runs(context, last)
    results = judged_against(last.reports, before, plan_for(settings, len(before)), settings, is_gated=True)
    results = evolve(results, runs={report.key: runs.get(report.test_name, []) for report in last.reports})
    gaps = last.gaps if before or not last.reports else (*last.gaps, mismatch(context.relative(file)))
    note = f"Run {last.run_id} against {context.relative(file)}. No run was added."
    remarks = Report(checks=gaps, notes=(note, *edited_cases(last.reports, before)))
    return with_transcripts(Report.combine([results.report(), remarks]), results.runs)


@frozen
class ReportRequest:
    html: str | None = parameter(_HTML, default=None)


def report(request: ReportRequest, context: Context) -> Report:
    last = load_last(context, resolve_options(context))
    runs = load_runs(context, last)
    by_id = {summary.key: runs.get(summary.test_name, []) for summary in last.reports}
    stored = with_transcripts(Report.from_dict(last.report), by_id)
    if html := page_target(context, request.html):
        write_page(context, "html", html, stored)
    return evolve(stored, notes=(f"This is the stored run {last.run_id}. Nothing was run now.", *stored.notes))
