"""How a replay is reported. It checks the code around the model, and says nothing of how often the model is right."""

from attrs import evolve

from invar_agents.judging import Results
from invar_agents.options import Options
from invar_core import Outcome, Report

NOTE = "This is a replay: the model's answers came from recordings, so it shows nothing new about the model."


def recorded(results: Results, options: Options) -> Report:
    if options.mode != "record":
        return Report()
    count = sum(bool(summary.passed_runs) for summary in results.summaries)
    rest = " A test with no passing run keeps the recording that it had." * (count < len(results.summaries))
    return Report(notes=(f"Recorded the model traffic of {count} of {len(results.summaries)} test(s).{rest}",))


def as_replay(report: Report) -> Report:
    """Without rates, intervals and costs."""
    details = {Outcome.HELD: "passed in a replay", Outcome.VIOLATED: "failed in a replay"}
    checks = (evolve(check, detail=details.get(check.outcome, check.detail)) for check in report.checks)
    return evolve(report, checks=tuple(checks), metrics=(), tables=(), notes=(NOTE,))
