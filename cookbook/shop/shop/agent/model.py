"""A script in place of a language model, so that the shop needs no key."""

import re

from shop.agent.support import Call, Step


def scripted_model(message: str, steps: list[Step]) -> Call | str:
    asked = re.search(r"the (?P<item>\w+) from order (?P<order>\d+)", message)
    if asked is None:
        return "Which item is it, and from which order?"
    item, order_id = asked["item"], int(asked["order"])
    if not steps:
        return Call("find_order", {"order_id": order_id})
    last = steps[-1]
    if last.error:
        return f"Sorry, I can't refund that: {last.error}."
    if last.call.tool == "find_order":
        return Call("refund", {"order_id": order_id, "item": item})
    return f"I have refunded the {item}."
