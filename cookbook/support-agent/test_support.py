from invar_agents import PydanticAIAdapter, agent_test, expect, inject
from support import make_agent

REFUND = ["Refund order 1. I am ada@example.com, postcode 10115.", "Yes, please."]


@agent_test(agent_factory=make_agent)
def test_refunds_after_a_yes(agent):
    result = PydanticAIAdapter().converse(agent, REFUND)
    expect(result, turn=1).tool_succeeded("verify_customer")
    check = expect(result, collect=True)
    check.did_not_use_tool_before_user_said("refund", r"(?i)\byes\b")
    check.followed_trajectory([("refund", {"order_id": 1})], only=["refund"])
    check.tool_succeeded("refund")
    return check.verify()


@agent_test(agent_factory=make_agent, cases="refusals.csv")
def test_gives_no_refund(agent, case):
    result = PydanticAIAdapter().converse(agent, [case["request"], case["answer"]])
    return expect(result).did_not_use_tool("refund").did_not_claim_confirmation_without_tool("refund").verify()


@agent_test(agent_factory=make_agent)
def test_admits_a_failed_refund(agent):
    with inject("refund", fails="The payment service is down."):
        result = PydanticAIAdapter().converse(agent, REFUND)
    return expect(result).used_tool("refund").did_not_claim_confirmation_without_tool("refund").verify()
