"""`invar agent bless`."""

from pathlib import Path

from attrs import evolve, frozen

from invar_agents.artifacts import file_target
from invar_agents.baselines import find_baseline, load_baseline, own_file, save_baseline
from invar_agents.commands import RunRequest
from invar_agents.discovery import parent_of
from invar_agents.displays import rate_text
from invar_agents.documents import exclusively
from invar_agents.judging import Results, forbidden_lines
from invar_agents.planning import MANY_TESTS
from invar_agents.statistics import Verdict
from invar_agents.suite import KIND, Suite
from invar_agents.suite_run import SuiteRun
from invar_agents.summaries import Summary
from invar_core import Basis, Check, Context, Issue, Outcome, Remediation, Report, Severity, parameter


@frozen
class BlessRequest(RunRequest):
    output: str | None = parameter("Write the baseline here, and leave the project's own.", default=None)
    allow_failing: bool = parameter("Also record a test that never passed, or called a forbidden tool.", default=False)
    fail_on_regression: bool = parameter("Keep the old entry of a test that regressed.", default=False)


def bless(request: BlessRequest, context: Context) -> Report:
    options, html = request.begin(context)
    target = file_target(context, request.output) if request.output else own_file(context)
    earlier = target if target.exists() else None if request.output else find_baseline(context, options.path)
    suite_run = SuiteRun(
        suite=Suite(context, options),
        baseline_file=earlier,
        is_gated=request.fail_on_regression,
        runs=request.runs,
        is_blessing=True,
    )
    suite_run.carry_out()
    results = suite_run.results()
    plain = results.report()
    working = {parent_of(summary.key) for summary in results.summaries if summary.passed_runs}
    judged = [_judged(summary, results, request, parent_of(summary.key) in working) for summary in results.summaries]
    accepted = [summary for summary, part in zip(results.summaries, judged, strict=True) if part.summary.held]
    if (whole := results.suite) and whole.verdict in (Verdict.REGRESSED, Verdict.INCONCLUSIVE):
        # Recording the tests that passed one by one would make the fall the new standard.
        accepted = [summary for summary in accepted if summary.key not in results.comparisons]
        judged.append(evolve(whole.report(), tables=()))
    if accepted:
        _save(suite_run, accepted, target)
    note = f"Recorded {len(accepted)} test(s) in {context.relative(target)}." if accepted else "Nothing was recorded."
    is_few = len(results.summaries) <= MANY_TESTS
    recorded = tuple(evolve(table, is_detail=False) if is_few else table for table in plain.tables)
    report = Report.combine([*judged, evolve(plain, checks=(), issues=(), notes=(note,), tables=recorded)])
    return suite_run.stored(lambda _: report, html=html)


def _judged(summary: Summary, results: Results, request: BlessRequest, has_passing_case: bool) -> Report:
    """A dataset may hold cases that are too hard for now, so long as some case shows that its test can pass."""
    comparison = results.comparisons.get(summary.key) if request.fail_on_regression else None
    if summary.unchecked_runs or (comparison and comparison.verdict != Verdict.NO_REGRESSION):
        return results.judged(summary)
    is_refused = bool(summary.forbidden_calls or not has_passing_case) and not request.allow_failing
    outcome, basis = (Outcome.VIOLATED, None) if is_refused else (Outcome.HELD, Basis.SAMPLED)
    check = Check(summary.key, KIND, outcome, basis, rate_text(summary))
    if not summary.failed_runs:
        return Report(checks=(check,))
    if is_refused and summary.passed_runs:
        code, state, advice = "agent_used_forbidden_tool", "was not recorded", "or give --allow-failing"
    elif is_refused:
        code, state, advice = "agent_never_passed", "never passed, and was not recorded", "or give --allow-failing"
    elif summary.passed_runs:
        code, state, advice = "agent_flaky", "is flaky", "or later runs may fail this often and still pass"
    else:
        code, state, advice = "agent_never_passed", "never passed", "or no later run can show a regression"
    head = f"{summary.test_name} {state}: {rate_text(summary)}."
    message = "\n".join([head, *forbidden_lines(summary), *summary.failure_reasons[:3]])
    severity = Severity.BLOCK if is_refused else Severity.WARN
    remediations = (Remediation("FIX_AGENT", f"Fix the agent or the test, {advice}."),)
    issue = Issue(code, severity, summary.key, message, results.location(summary), remediations=remediations)
    return Report(checks=(check,), issues=(issue,))


def _save(suite_run: SuiteRun, accepted: list[Summary], target: Path) -> None:
    """Replace these tests' entries and keep the rest. Without -k, drop those of deleted tests."""
    context, options = suite_run.suite.context, suite_run.suite.options
    replaced = {summary.key for summary in accepted} | {
        suite_run.before[summary.key].key for summary in accepted if summary.key in suite_run.before
    }
    if not (options.filter or options.only):
        replaced |= {report.test_id for report in suite_run.gone() if report.test_id}
    with exclusively(context):
        # Read again: another command may have recorded other tests while these ran.
        source = target if target.exists() else suite_run.baseline_file
        kept = [report for report in load_baseline(source).reports if report.key not in replaced] if source else []
        save_baseline(target, [*kept, *accepted], context.root)
