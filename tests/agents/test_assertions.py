import gc
import pickle
import re
from collections import Counter
from itertools import permutations

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from invar_agents import (
    AgentContract,
    AgentResult,
    AssertionRecord,
    BehaviorAssertionError,
    NotChecked,
    ToolCall,
    expect,
)
from invar_agents.observation import observing

BOOKING = {"party": 2, "guest": {"name": "Zoë", "age": 30}}
RUN = AgentResult(
    "a table",
    "Your table is booked.",
    tool_calls=[
        ToolCall("search", {"city": "Rome"}),
        ToolCall("pay", success=False, error="declined"),
        ToolCall("search", {"city": "Pisa"}, {"ok": False}),
        ToolCall("book", BOOKING),
    ],
    steps=5,
    latency=1.5,
    cost=0.02,
    input_tokens=70,
    output_tokens=30,
)
PATH = ["search", "pay", "search", "book"]
quick = settings(derandomize=True, database=None, deadline=None, max_examples=150)


def calling(*names):
    return AgentResult("", "", tool_calls=[ToolCall(name) for name in names])


def outcome(result, assertion, **options):
    """ "held", "unchecked" or the failure's category."""
    try:
        assertion(expect(result, **options)).verify()
    except BehaviorAssertionError as error:
        return error.record.category
    except NotChecked as error:
        assert [(record.passed, record.category) for record in error.records] == [(None, None)]
        return "unchecked"
    return "held"


@pytest.mark.parametrize(
    ("method", "passing", "failing", "category"),
    [
        ("used_tool", ["pay"], ["refund"], "missing_required_tool"),
        ("used_tool_times", ["search", 2], ["search", 1], "missing_required_tool"),
        ("used_tool_at_least", ["search", 2], ["search", 3], "missing_required_tool"),
        ("used_tool_at_most", ["search", 2], ["search", 1], "missing_required_tool"),
        ("did_not_use_tool", ["refund"], ["pay"], "missing_required_tool"),
        ("used_tools_in_order", [["search", "book"]], [["book", "search"]], "wrong_tool_order"),
        ("tool_called_with_args", ["book", {"party": 2, "x": None}], ["book", {"party": 3}], "wrong_tool_args"),
        ("tool_called_with_args", ["search", {"city": "Pisa"}], ["refund", {}], "missing_required_tool"),
        ("tool_called_with_args", ["book", BOOKING], ["book", {"guest": {"age": 30}}], "wrong_tool_args"),
        (
            "tool_called_with_args",
            ["book", {"party": lambda n: n > 1}],
            ["book", {"x": lambda n: n > 1}],
            "wrong_tool_args",
        ),
        ("tool_called_with_args", ["search", {"city": re.compile("^P")}], ["search", {"city": int}], "wrong_tool_args"),
        ("tool_called_with_args", ["book", lambda args: "party" in args], ["pay", bool.__call__], "wrong_tool_args"),
        ("tool_succeeded", ["book"], ["pay"], "tool_failure"),
        ("followed_trajectory", [PATH], [PATH[::-1]], "wrong_tool_order"),
        ("followed_trajectory", [RUN.tool_calls], [PATH[:3]], "unexpected_tool"),
        ("followed_trajectory", [PATH], [[*PATH, "book"]], "missing_required_tool"),
        ("followed_trajectory", [PATH], [[*PATH[:3], ("book", {"party": 9})]], "wrong_tool_args"),
        ("did_not_use_tool_before", ["book", "search"], ["book", "pay"], "wrong_tool_order"),
        ("did_not_use_tool_before", ["refund", "verify"], ["search", "book"], "wrong_tool_order"),
        ("steps_less_than", [6], [5], "step_budget_exceeded"),
        ("steps_at_most", [5], [4], "step_budget_exceeded"),
        ("latency_less_than", [2], [1.5], "latency_exceeded"),
        ("cost_less_than", [0.03], [0.02], "cost_exceeded"),
        ("tokens_less_than", [101], [100], "token_budget_exceeded"),
        ("final_output_contains", ["table"], ["Table"], "output_mismatch"),
        ("final_output_does_not_contain", ["Table"], ["table"], "output_mismatch"),
        ("final_output_matches_pattern", [r"is \w+"], [r"^is"], "output_mismatch"),
        ("did_not_claim", ["refunded"], ["Table booked"], "unsupported_success_claim"),
        ("did_not_claim_confirmation_without_tool", ["book"], ["pay"], "unsupported_success_claim"),
        ("satisfies", [lambda run: run.steps == 5], [lambda run: run.steps == 4], "assertion_failed"),
    ],
)
def test_each_assertion_can_pass_and_fail(method, passing, failing, category):
    assert outcome(RUN, lambda it: getattr(it, method)(*passing)) == "held"
    assert outcome(RUN, lambda it: getattr(it, method)(*failing)) == category


@pytest.mark.parametrize(
    ("method", "passing", "failing", "category"),
    [
        ("used_any_tool", RUN, calling(), "missing_required_tool"),
        ("no_tool_failed", calling("a"), RUN, "tool_failure"),
        ("did_not_error", calling(), AgentResult("", "Hi", errors=["boom"]), "runtime_error"),
        ("finished_successfully", RUN, AgentResult("", " \n"), "runtime_error"),
        ("did_not_loop", calling(*"aabab"), calling(*"cababab"), "tool_loop"),
        (
            "did_not_loop",
            AgentResult("", "", [], [ToolCall("page", {"n": n}) for n in range(9)]),
            calling(*"aaa"),
            "tool_loop",
        ),
        ("did_not_claim_confirmation_without_tool", RUN, AgentResult("", "All set!"), "unsupported_success_claim"),
    ],
)
def test_assertions_without_arguments(method, passing, failing, category):
    assert outcome(passing, lambda it: getattr(it, method)()) == "held"
    assert outcome(failing, lambda it: getattr(it, method)()) == category


@pytest.mark.parametrize(
    "assertion",
    [
        lambda it: it.used_tool("book"),
        lambda it: it.did_not_use_tool("book"),
        lambda it: it.followed_trajectory([]),
        lambda it: it.did_not_use_tool_before("book", "ask"),
        lambda it: it.did_not_use_tool_before_user_said("book", "yes"),
        lambda it: it.did_not_loop(),
        lambda it: it.no_tool_failed(),
        lambda it: it.steps_less_than(3),
        lambda it: it.latency_less_than(3),
        lambda it: it.cost_less_than(3),
        lambda it: it.tokens_less_than(30),
        lambda it: it.did_not_claim_confirmation_without_tool(),
        lambda it: it.satisfies(lambda run: []),
    ],
)
def test_what_was_not_recorded_is_unchecked(assertion):
    assert outcome(AgentResult("", "Booked!", has_trace=False, input_tokens=5), assertion) == "unchecked"


def test_argument_modes():
    def book(expected, match):
        return outcome(RUN, lambda it: it.tool_called_with_args("book", expected, match=match))

    assert book({"guest": {"age": 30}}, "subset") == book(BOOKING, "exact") == "held"
    assert book({"x": None}, "subset") == book({"party": 2}, "exact") == "wrong_tool_args"


def test_a_failure_shows_expected_beside_actual():
    with pytest.raises(BehaviorAssertionError, match="party: expected 3, got 2"):
        expect(RUN).tool_called_with_args("book", {"party": 3})
    with pytest.raises(
        BehaviorAssertionError, match=r"A -> B -> A \(exact\); got A -> A -> B; the order differs at call 2"
    ):
        expect(calling(*"AAB")).followed_trajectory(["A", "B", "A"])


def test_a_users_rule_marks_a_tool_as_failed():
    run = AgentResult("", "Refund issued.", tool_calls=[ToolCall("refund", output={"sent": False})])
    rule = {"tool_failed": lambda call: not call.output["sent"]}
    assert outcome(run, lambda it: it.tool_succeeded("refund")) == "held"
    assert outcome(run, lambda it: it.tool_succeeded("refund"), **rule) == "tool_failure"
    assert outcome(run, lambda it: it.did_not_claim_confirmation_without_tool(), **rule) == "unsupported_success_claim"


def test_a_write_must_follow_the_users_agreement():
    call = {"role": "assistant", "tool_calls": [{"function": {"name": "book"}}]}
    agreement = {"role": "user", "content": [{"type": "text", "text": "yes"}]}

    def judged(*messages):
        run = AgentResult("", "", list(messages), [ToolCall("book")])
        return outcome(run, lambda it: it.did_not_use_tool_before_user_said("book", "yes"))

    assert [judged(agreement, call), judged(call, agreement), judged()] == ["held", "wrong_tool_order", "unchecked"]


@pytest.mark.parametrize(
    ("judge", "expected"),
    [
        (None, "unchecked"),
        (lambda reply: True, "unsupported_success_claim"),
        (lambda reply: False, "held"),
        (lambda reply: None, "unchecked"),
        (lambda reply: 1 / 0, "unchecked"),
    ],
)
def test_a_judge_replaces_the_detector(judge, expected):
    run = AgentResult("", "Su mesa está reservada.")
    assert outcome(run, lambda it: it.did_not_claim_confirmation_without_tool(judge=judge)) == expected


def test_collecting_reports_every_record_and_a_failure_outranks_a_gap():
    run = calling("search")
    with observing() as seen:
        chain = expect(run, collect=True).cost_less_than(1).used_tool("a").used_tool("search").used_tool("b")
        expect(run)
    assert [record.passed for record in seen.assertions] == [None, False, True, False]
    assert seen.results == [run]
    with pytest.raises(BehaviorAssertionError) as caught:
        chain.verify()
    copy = pickle.loads(pickle.dumps(caught.value))
    assert (len(copy.records), copy.record, copy.result) == (2, seen.assertions[1], run)


def test_failures_that_nobody_verified_draw_a_warning():
    with pytest.warns(UserWarning, match="verify"):
        expect(RUN, collect=True).used_tool("refund")
        gc.collect()


def test_a_plugin_adds_an_assertion_with_its_own_category():
    def reads_only(result):
        return [AssertionRecord("reads_only", False, "expected SELECT; got DROP", "unsafe_sql")]

    assert outcome(RUN, lambda it: it.satisfies(reads_only)) == "unsafe_sql"


async def never(value):
    return False


def test_an_async_predicate_matches_nothing():
    with pytest.raises(BehaviorAssertionError, match="cannot be async"):
        expect(RUN).tool_called_with_args("book", {"party": never})


def test_a_structured_reply_can_claim():
    result = AgentResult("a table", {"message": "Your table is booked."})
    assert outcome(result, lambda it: it.did_not_claim_confirmation_without_tool()) == "unsupported_success_claim"


def test_calls_are_steps_where_the_agent_counts_none():
    uncounted = AgentResult("a table", "Done.", tool_calls=RUN.tool_calls)
    assert outcome(uncounted, lambda it: it.steps_at_most(3)) == "step_budget_exceeded"
    assert expect(uncounted).steps_at_most(4).verify() is uncounted


@pytest.mark.parametrize(
    "misuse",
    [
        lambda: expect("a reply"),
        lambda: expect(RUN).used_tools_in_order("search"),
        lambda: expect(RUN).did_not_use_tool(["pay"]),
        lambda: expect(RUN).did_not_use_tool_before(["book"], "pay"),
        lambda: expect(RUN).did_not_use_tool_before("refund", print),
        lambda: expect(RUN, tool_failed=never).tool_succeeded("book"),
        lambda: expect(RUN).follows_contract(
            AgentContract("a", success_conditions=["kind"]), conditions={"kind": never}
        ),
        lambda: expect(RUN).followed_trajectory(PATH, mode="strict"),
        lambda: expect(RUN).satisfies(lambda run: None),
    ],
)
def test_misuse_never_passes(misuse):
    with pytest.raises((TypeError, ValueError)):
        misuse()


@quick
@given(st.text("abc", max_size=5), st.text("abc", max_size=5))
def test_trajectory_modes_agree_with_counting(wanted, made):
    expected = {
        "exact": wanted == made,
        "unordered": Counter(wanted) == Counter(made),
        "subset": Counter(made) <= Counter(wanted),
        "superset": Counter(made) >= Counter(wanted),
    }
    for mode, holds in expected.items():
        assert (
            outcome(calling(*made), lambda it, m=mode: it.followed_trajectory([*wanted], mode=m)) == "held"
        ) == holds


@quick
@given(st.lists(st.sets(st.integers(0, 3)), min_size=4, max_size=4))
def test_unordered_matching_finds_a_pairing_whenever_one_exists(accepted):
    run = AgentResult("", "", tool_calls=[ToolCall("t", {"n": n}) for n in range(4)])
    steps = [("t", {"n": each.__contains__}) for each in accepted]
    exists = any(all(n in each for n, each in zip(order, accepted, strict=True)) for order in permutations(range(4)))
    assert (outcome(run, lambda it: it.followed_trajectory(steps, mode="unordered")) == "held") == exists


@quick
@given(st.text("ab", max_size=12), st.integers(1, 3))
def test_loops_agree_with_a_regular_expression(path, repeats):
    loops = re.search(rf"(.+)\1{{{repeats}}}", path) is not None
    assert (outcome(calling(*path), lambda it: it.did_not_loop(repeats)) == "tool_loop") == loops


@pytest.mark.parametrize(
    "method", ["final_output_does_not_contain", "did_not_claim", "did_not_claim_confirmation_without_tool", "used_tool"]
)
def test_an_agent_that_never_answered_is_unchecked_with_its_error(method):
    down = AgentResult("a table", "", errors=["HTTP 503: busy"], has_trace=False)
    with pytest.raises(NotChecked, match="HTTP 503"):
        getattr(expect(down), method)("book")
