"""A run as a conversation, with each failure on its step."""

import pytest
from attrs import evolve

from invar_agents import AgentResult, AssertionRecord, ToolCall, agent_test, expect, import_messages, transcripts
from invar_agents.records import Problem, Run
from invar_agents.running import run_once
from invar_agents.transcripts import transcript, with_transcripts
from invar_agents.turns import one_turn
from invar_core import Issue, Report, Severity, to_plain, unstructure


def calling(name, output="ok", arguments='{"id": 1}'):
    request = {"id": name, "function": {"name": name, "arguments": arguments}}
    return [{"role": "assistant", "tool_calls": [request]}, {"role": "tool", "tool_call_id": name, "content": output}]


def said(role, text):
    return [{"role": role, "content": text}]


MESSAGES = [
    *said("system", "Be brief.") + said("user", "Hello") + calling("find") + said("assistant", "Which order?"),
    *said("user", "The first") + said("assistant", "One moment.") + calling("refund", "Error: closed"),
    *calling("verify") + calling("find") + said("assistant", "Your refund has been processed."),
    *said("user", "Yes, thanks"),
    *said("assistant", "Bye."),
]
LABELS = ["Instructions", "User, turn 1", "find", "Agent", "User, turn 2", "Agent", "refund", "verify", "find", "Agent"]
FIND, MOMENT, REFUND, VERIFY, FIND_AGAIN, CLAIM, BYE, END = 2, 5, 6, 7, 8, 9, 11, 12


def steps_of(check, result=None, **options):
    test = agent_test()(lambda: check(expect(result or import_messages(MESSAGES), **options)).verify())
    return transcript(run_once(test), "test", "Run 1").steps


def marked(steps):
    return [at for at, step in enumerate(steps) if step.faults]


def test_the_steps_are_in_the_order_of_the_conversation():
    steps = steps_of(lambda it: it.used_tool("find"))
    assert [step.label for step in steps] == [*LABELS, "User, turn 3", "Agent"]
    assert (steps[REFUND].text, steps[REFUND].result, steps[REFUND].has_failed) == ('{"id": 1}', "Error: closed", True)
    assert marked(steps) == []


@pytest.mark.parametrize(
    ("check", "turn", "expected"),
    [
        (lambda it: it.did_not_use_tool("find"), None, [FIND, FIND_AGAIN]),
        (lambda it: it.did_not_use_tool("find"), 2, [FIND_AGAIN]),
        (lambda it: it.did_not_use_tool("find"), -2, [FIND_AGAIN]),
        (lambda it: it.used_tool_at_most("find", 1), None, [FIND_AGAIN]),
        (lambda it: it.used_tool_at_least("find", 3), None, [END]),
        (lambda it: it.used_tool("pay"), None, [END]),
        (lambda it: it.tool_called_with_args("verify", {"id": 2}), None, [VERIFY]),
        (lambda it: it.tool_succeeded("refund"), None, [REFUND]),
        (lambda it: it.no_tool_failed(), 2, [REFUND]),
        (lambda it: it.used_tools_in_order(["verify", "refund"]), None, [REFUND]),
        (lambda it: it.used_tools_in_order(["verify", "verify"]), None, [END]),
        (lambda it: it.followed_trajectory(["find", "refund", "find"]), None, [VERIFY]),
        (lambda it: it.followed_trajectory(["verify", "refund"], ignore=["find"]), None, [REFUND]),
        (lambda it: it.did_not_use_tool_before("refund", "verify"), None, [REFUND]),
        (lambda it: it.did_not_use_tool_before("refund", "verify"), 2, [REFUND]),
        (lambda it: it.did_not_use_tool_before("refund", "verify"), 3, [REFUND]),
        (lambda it: it.did_not_use_tool_before_user_said("refund", "Yes"), 2, [REFUND]),
        (lambda it: it.did_not_claim_confirmation_without_tool("refund"), None, [CLAIM]),
        (lambda it: it.did_not_claim_confirmation_without_tool("refund"), 2, [CLAIM]),
        (lambda it: it.final_output_does_not_contain("moment"), None, [MOMENT]),
        (lambda it: it.final_output_contains("sorry"), None, [BYE]),
        (lambda it: it.final_output_contains("sorry"), 2, [CLAIM]),
        (lambda it: it.satisfies(lambda _: AssertionRecord("own", False, "No.", calls=[1])), 2, [VERIFY]),
        (lambda it: it.satisfies(lambda _: AssertionRecord("own", False, "No.", calls=[99])), None, [END]),
        (lambda it: it.steps_at_most(1), None, [END]),
    ],
)
def test_a_failure_is_marked_on_the_step_that_caused_it(check, turn, expected):
    assert marked(steps_of(check, turn=turn)) == expected


def test_the_history_that_a_run_continued_comes_first_and_moves_no_mark():
    steps = steps_of(lambda it: it.did_not_use_tool_before("refund", "verify"), one_turn(import_messages(MESSAGES), 2))
    assert [steps[at].label for at in marked(steps)] == ["refund"]
    assert [step.label for step in steps[1:6]] == ["User", "find", "Agent", "The run starts here", "User"]


def test_a_trajectory_with_long_arguments_says_first_what_differs():
    steps = steps_of(lambda it: it.followed_trajectory([("verify", {"id": 2})], only=["verify"]))
    assert steps[VERIFY].faults[0].startswith("verify got other arguments: id: expected 2, got 1.")
    steps = steps_of(
        lambda it: it.followed_trajectory([("pay", dict.fromkeys(range(20), "a long value"))], only=["pay"])
    )
    assert steps[END].faults[0].startswith("missing: pay.")


def test_a_watchers_finding_is_marked_on_its_call():
    issue = Issue("broke", Severity.BLOCK, "t", "It broke.", None, {"tool_call": {"number": 4, "name": "find"}})
    issue.evidence["tool_call"]["args"] = {"id": 1}
    result = import_messages(MESSAGES).to_dict()
    run = Run(outcome="failed", result=result, problems=(Problem("It broke.", "broke"),), issues=(issue,))
    assert marked(transcript(run, "t", "Run 1").steps) == [FIND_AGAIN]


def test_secrets_are_masked_in_every_step():
    secret = "correct-horse-battery"
    result = AgentResult(secret, secret, tool_calls=[ToolCall("login", {"password": secret}, f"Used {secret}")])
    steps = steps_of(lambda it: it.final_output_contains("sorry"), result)
    assert len(steps) == 3 and secret not in repr(steps)


def test_a_very_long_run_keeps_its_ends_and_its_fault():
    calls = [ToolCall("drop" if at == 1000 else "read", {"at": at}) for at in range(2000)]
    steps = steps_of(lambda it: it.did_not_use_tool("drop"), AgentResult("Go", "Done", tool_calls=calls))
    assert len(steps) < 520 and [steps[at].label for at in marked(steps)] == ["drop"]
    assert (steps[0].text, steps[-1].text) == ("Go", "Done")


def test_a_result_of_other_types_is_shown_as_it_is():
    [step] = transcript(Run(outcome="passed", result={"tool_calls": [7]}), "t", "Run 1").steps
    assert step.text == '{"tool_calls": [7]}'


def test_with_little_room_each_test_keeps_a_run_and_each_failing_one_its_pair(monkeypatch):
    monkeypatch.setattr(transcripts, "MAX_FURTHER_CHARACTERS", 0)
    good, other = (Run(outcome="passed", result={"input": text}) for text in ("a", "b"))
    bad = evolve(good, outcome="failed", problems=(Problem("No.", "no"),))
    report = with_transcripts(Report(), {"fine": [good, good], "flaky": [other, good, bad, bad], "broken": [bad]})
    shown = [(kept.subject, kept.title) for kept in report.transcripts]
    assert shown == [("flaky", "Run 3 of 4"), ("flaky", "Run 2 of 4"), ("broken", "Run 1 of 1"), ("fine", "Run 1 of 2")]


def test_transcripts_are_combined_and_stay_out_of_the_json():
    report = with_transcripts(Report(), {"t": [Run(outcome="passed")]})
    assert len(Report.combine([report, report]).transcripts) == 2
    assert to_plain(report) == unstructure(report) == Report().to_dict()
    assert "transcripts" not in report.to_dict()
