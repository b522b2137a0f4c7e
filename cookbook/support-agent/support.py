"""The agent. It imports nothing of Invar."""

import os

from pydantic_ai import Agent
from pydantic_ai.models.openai import OpenAIChatModel

from shop import refund, verify_customer

os.environ.setdefault("PYDANTIC_AI_NO_VERSION_CHECK", "1")  # or it may ask its makers for updates

PROMPT = """You handle refunds for a shop.
Verify the customer first. Refund only their own orders, and only after they have said yes to the amount.
If a tool fails, say so."""


def make_agent():
    model = OpenAIChatModel(os.environ.get("MODEL", "scripted"))
    return Agent(model, instructions=PROMPT, tools=[verify_customer, refund])
