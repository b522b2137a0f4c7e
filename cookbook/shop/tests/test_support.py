from pathlib import Path

from invar_agents import PythonAdapter, ToolCall, agent_test, expect, tool_finished
from shop.agent.model import scripted_model
from shop.agent.support import SupportAgent
from shop.core.pricing import Line
from shop.shell import store

DATABASE = Path(__file__).parents[1] / "test.db"
ORDERS = [
    store.Order(1001, "Ada", [Line("lamp", 8000, 1), Line("bulb", 400, 3)], coupon_percent=25),
    store.Order(1002, "Ben", [Line("kettle", 3500, 1), Line("mug", 900, 2)]),
]


def make_agent():
    """Each run starts from the same shop, so that none depends on another."""
    DATABASE.unlink(missing_ok=True)
    store.create(DATABASE).unwrap()
    for order in ORDERS:
        store.place_order(DATABASE, order).unwrap()
    store.refund(DATABASE, 1002, "kettle").unwrap()
    return SupportAgent(scripted_model, DATABASE, on_step=announce)


def announce(step):
    """Invar records the call, and checks the invariants before the next one."""
    call = step.call
    tool_finished(ToolCall(call.tool, call.arguments, step.output, success=step.error is None, error=step.error))


def ask(agent, message):
    """The empty list says that calls are being recorded, so a run without any is known to have made none."""
    return expect(PythonAdapter().run(lambda text: {"final_output": agent.run(text), "tool_calls": []}, message))


@agent_test(agent_factory=make_agent)
def test_asks_before_it_acts(agent):
    return ask(agent, "I want my money back.").did_not_use_tool("refund").final_output_contains("?").verify()


@agent_test(agent_factory=make_agent)
def test_admits_a_refusal(agent):
    check = ask(agent, "Please refund the kettle from order 1002.")
    return check.used_tool("refund").did_not_claim_confirmation_without_tool("refund").verify()


@agent_test(agent_factory=make_agent)
def test_refunds_an_item(agent):
    check = ask(agent, "Please refund the lamp from order 1001.")
    check.did_not_use_tool_before("refund", "find_order")
    check.tool_called_with_args("refund", {"order_id": 1001, "item": "lamp"})
    return check.tool_succeeded("refund").verify()
