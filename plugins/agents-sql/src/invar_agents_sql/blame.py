"""Naming the tool call after which an invariant broke, and stayed broken."""

from collections.abc import Sequence
from typing import Any

from attrs import evolve, frozen

from invar_agents import ToolCall
from invar_core import Issue, Outcome, Remediation, Report, Severity

_VIOLATED, _TOLERATED = "invariant_violated", "invariant_tolerated"


@frozen
class Checkpoint:
    """The invariants after a call. The first and the last checkpoint of a run have no call."""

    call: ToolCall | None
    report: Report

    def violation(self, name: str) -> Issue | None:
        return next((issue for issue in self.report.issues if (issue.code, issue.subject) == (_VIOLATED, name)), None)

    def is_known(self, name: str) -> bool:
        return any(check.subject == name and check.outcome != Outcome.UNCHECKED for check in self.report.checks)

    def added_rows(self, name: str) -> bool:
        found = self.violation(name)
        return bool(found and found.evidence.get("change", {}).get("new_at_least"))


def with_blame(checkpoints: Sequence[Checkpoint], calls_made: int) -> Report:
    """The last checkpoint's report. A break that a later call repaired is no violation."""
    final = checkpoints[-1].report
    # Rows that fail nothing and were there from the start would be listed again for every test.
    at_start = {(issue.subject, issue.evidence.get("count")) for issue in checkpoints[0].report.issues}
    news = (
        issue
        for issue in final.issues
        if issue.severity == Severity.BLOCK
        or issue.code not in (_VIOLATED, _TOLERATED)
        or (issue.subject, issue.evidence.get("count")) not in at_start
    )
    issues = (_blamed(issue, checkpoints, calls_made) if issue.code == _VIOLATED else issue for issue in news)
    return Report(checks=final.checks, issues=tuple(issues))


def _blamed(issue: Issue, checkpoints: Sequence[Checkpoint], calls_made: int) -> Issue:
    when, blame = _when(issue.subject, checkpoints, calls_made)
    # `change` compares with the checkpoint before, which says nothing of the run as a whole.
    evidence = {key: value for key, value in issue.evidence.items() if key != "change"}
    title, count = issue.message.partition("\n")[0].rstrip("."), evidence["count"]
    fix = Remediation("FIX_TOOL", "Make the tool refuse this change, or stop the agent from asking for it.")
    return evolve(
        issue,
        message=f"{title}. {when}, with {count:,} bad row{'' if count == 1 else 's'} at the end.",
        evidence=evidence | blame,
        remediations=issue.remediations if blame["broke"] == "before" else (fix,),
    )


def _when(name: str, checkpoints: Sequence[Checkpoint], calls_made: int) -> tuple[str, dict[str, Any]]:
    known = [index for index, checkpoint in enumerate(checkpoints) if checkpoint.is_known(name)]
    last_whole = max((index for index in known if not checkpoints[index].violation(name)), default=None)
    if last_whole is not None:
        broke = next(index for index in known if index > last_whole)
    elif worsened := [index for index in known if checkpoints[index].added_rows(name)]:
        broke, last_whole = worsened[0], worsened[0] - 1
    elif known[0] == 0:
        return "It was already broken before the run", {"broke": "before"}
    else:
        return "It was broken when it could first be checked in this run", {"broke": "run"}
    call = checkpoints[broke].call
    saw_every_call = len(checkpoints) - 2 >= calls_made
    if call is None or broke - last_whole > 1 or not saw_every_call:
        return "It broke during this run, at no tool call that could be singled out", {"broke": "run"}
    verb = "got new bad rows" if checkpoints[last_whole].violation(name) else "broke"
    blame = {"broke": "call", "tool_call": {"number": broke, "name": call.name, "args": call.args}}
    # The arguments stay in the evidence, where secrets are masked by their keys.
    return f"It {verb} after tool call {broke} ({call.name}) and stayed broken", blame
