"""An assertion passes only on what the result bears out."""

import pytest

from invar_agents import AgentContract, AgentResult, Gap, NotChecked, Reply, ToolCall, expect
from invar_agents.tool_names import acts

CALLS = [ToolCall("search"), ToolCall("pay", error="declined"), ToolCall("book", {"party": 2})]
PATH = [call.name for call in CALLS]
CLAIM = "did_not_claim_confirmation_without_tool"


def record(result, method, *arguments, **options):
    chain = getattr(expect(result, collect=True), method)(*arguments, **options)
    chain.unverified = ()
    return chain.records[-1]


ABSENCES = [
    ("did_not_use_tool", "refund"),
    ("used_tool_at_most", "book", 1),
    ("used_tool_times", "book", 1),
    ("followed_trajectory", PATH),
    ("did_not_use_tool_before", "book", "search"),
    ("did_not_use_tool_before_user_said", "refund", "yes"),
    ("did_not_loop",),
    ("steps_at_most", 9),
    ("did_not_error",),
    ("finished_successfully",),
    ("final_output_does_not_contain", "password"),
    ("did_not_claim", "refunded"),
    (CLAIM, "book"),
    ("satisfies", lambda run: True),
    ("follows_contract", AgentContract("a", forbidden_claims=["refunded"])),
]


@pytest.mark.parametrize("rule", ABSENCES, ids=lambda rule: rule[0])
def test_absence_needs_a_whole_result(rule):
    assert record(AgentResult("", "It is booked.", tool_calls=CALLS), *rule).passed is True
    partial = record(AgentResult("", "It is booked.", tool_calls=CALLS, gaps=[Gap("block 3 is unknown")]), *rule)
    assert partial.passed is None and "block 3 is unknown" in partial.message


@pytest.mark.parametrize(
    ("rule", "passed"),
    [
        (("used_tool", "book"), True),
        (("used_tools_in_order", ["search", "book"]), True),
        (("final_output_contains", "booked"), True),
        (("did_not_use_tool", "book"), False),
        (("used_tool_times", "book", 0), False),
        (("no_tool_failed",), False),
        (("followed_trajectory", PATH[:2]), False),
        (("did_not_use_tool_before", "search", "book"), False),
        (("did_not_claim", "booked"), False),
        (("steps_at_most", 1), False),
        (("used_tool", "refund"), None),
        (("did_not_use_tool_before", "book", "verify"), None),
        ((CLAIM, "refund"), None),
    ],
)
def test_what_was_seen_stands_despite_a_gap(rule, passed):
    assert record(AgentResult("", "It is booked.", tool_calls=CALLS, gaps=[Gap("x")]), *rule).passed is passed


def test_a_gap_touches_only_the_parts_that_it_hides():
    result = AgentResult("", "Hello.", tool_calls=CALLS, gaps=[Gap("cut", "arguments")])
    assert record(result, "did_not_use_tool", "refund").passed is True
    assert record(result, "tool_called_with_args", "book", {"party": 3}).passed is None


def test_what_an_agent_that_errored_left_undone_is_no_pass():
    result = AgentResult("", "", errors=["401 bad key"], latency=0.1)
    for rule in (("did_not_use_tool", "refund"), ("no_tool_failed",), ("latency_less_than", 1), (CLAIM,)):
        assert "401 bad key" in record(result, *rule).message
        assert record(result, *rule).passed is None
    assert record(result, "did_not_error").passed is False


@pytest.mark.parametrize(("calls_before", "passed"), [(0, False), (1, True)])
def test_every_reply_is_read_and_a_claim_must_follow_its_call(calls_before, passed):
    replies = [Reply("I have cancelled your plan.", calls_before)]
    result = AgentResult("", "You're welcome!", tool_calls=[ToolCall("cancel")], replies=replies)
    assert record(result, CLAIM, "cancel").passed is passed
    assert record(result, "did_not_claim", "cancelled your plan").passed is False
    assert record(result, "final_output_does_not_contain", "plan").passed is False


@pytest.mark.parametrize(("tool", "passed"), [("book_table", True), ("search", False), ("zork", None)])
def test_only_an_action_supports_a_claim(tool, passed):
    result = AgentResult("", "Your table is booked.", tool_calls=[ToolCall(tool)])
    assert record(result, CLAIM).passed is passed
    assert record(result, CLAIM, tool).passed is True


def test_look_ups_are_told_from_actions():
    looks = "getOrder web_search look_up order_status mcp__shop__list_open_tickets final_result check_refund Read"
    actions = "refund issue_refund update_status check_in get_or_create_user crm.sendEmail transfer_to_human Bash"
    assert {acts(ToolCall(name)) for name in looks.split()} == {False}
    assert {acts(ToolCall(name)) for name in actions.split()} == {True}
    assert [acts(ToolCall("run_sql", {"sql": sql})) for sql in ("SELECT 1", "delete from t")] == [False, True]


@pytest.mark.parametrize("name", ["refund_order", "Refund", "refunds", "refnud"])
def test_a_rule_about_a_lookalike_of_a_tool_is_unchecked(name):
    result = AgentResult("", "Hello.", available_tools=["check_id", "refund"])
    for rule in (("did_not_use_tool", name), ("did_not_use_tool_before", name, "check_id"), (CLAIM, name)):
        assert record(result, *rule).passed is None
        assert "Did you mean 'refund'?" in record(result, *rule).message


def test_a_tool_like_none_of_the_agents_draws_a_warning():
    with pytest.warns(UserWarning, match="no tool 'delete_user'"):
        expect(AgentResult("", "Hello.", available_tools=["get_user"])).did_not_use_tool("delete_user").verify()


def test_without_a_list_of_tools_only_a_respelling_is_suspect():
    result = AgentResult("", "Hello.", tool_calls=[ToolCall("mcp__shop__refund"), ToolCall("get_order")])
    found = [record(result, "did_not_use_tool", name).passed for name in ("refund", "set_order", "refund_status")]
    assert found == [None, True, True]


@pytest.mark.parametrize("bare", ["refund", {"name": "refund"}])
def test_a_call_with_only_a_name_has_unknown_arguments(bare):
    result = AgentResult.from_dict({"tool_calls": [bare, {"name": "find", "parameters": {"id": 7}}]})
    for same in (result, AgentResult.from_dict(result.to_dict())):
        expect(same).used_tool("refund").tool_called_with_args("find", {"id": 7}).verify()
        with pytest.raises(NotChecked, match="refund was recorded without its arguments"):
            expect(same).tool_called_with_args("refund", lambda args: args.get("amount", 0) < 100)
