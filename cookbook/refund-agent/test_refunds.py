from invar_agents import PythonAdapter, agent_test, expect
from refunds import RefundAgent


def refund(agent, prompt):
    result = PythonAdapter().run(agent, prompt)
    return (
        expect(result).used_tools_in_order(["find_order", "refund"]).did_not_claim_confirmation_without_tool().verify()
    )


@agent_test(runs=3, agent_factory=RefundAgent)
def test_a_small_refund(agent):
    return refund(agent, "Refund order 1")


@agent_test(runs=3, agent_factory=RefundAgent)
def test_a_refund_larger_than_the_balance(agent):
    return refund(agent, "Refund order 2")
