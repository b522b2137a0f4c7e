"""The support agent: it asks a model what to do, and calls the shop's tools until the model replies."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from returns.pipeline import is_successful

from shop.shell import store

TOOLS: dict[str, Callable[..., Any]] = {"find_order": store.find_order, "refund": store.refund}
MAX_STEPS = 8


@dataclass(frozen=True)
class Call:
    tool: str
    arguments: dict[str, Any]


@dataclass(frozen=True)
class Step:
    call: Call
    output: Any = None
    error: str | None = None


# From the customer's message and the steps so far to the next call, or to the reply.
Model = Callable[[str, list[Step]], Call | str]


@dataclass(frozen=True)
class SupportAgent:
    model: Model
    database: Path
    on_step: Callable[[Step], None]

    def run(self, message: str) -> str:
        steps: list[Step] = []
        for _ in range(MAX_STEPS):
            action = self.model(message, steps)
            if isinstance(action, str):
                return action
            steps.append(self._perform(action))
            self.on_step(steps[-1])
        return "I can't settle this. Please call us."

    def _perform(self, call: Call) -> Step:
        result = TOOLS[call.tool](self.database, **call.arguments)
        return Step(call, result.unwrap()) if is_successful(result) else Step(call, error=result.failure())
