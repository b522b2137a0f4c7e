"""Replacing tools, beneath the hooks and the toolsets that rename them or ask for approval."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from pydantic_ai import ModelRetry, ToolFailed
from pydantic_ai.toolsets import WrapperToolset

from invar_agents.adapters.base import Injection


@dataclass
class InjectingToolset(WrapperToolset[Any]):
    injection_for: Callable[[Any], Injection | None]

    async def call_tool(self, name: str, tool_args: dict[str, Any], ctx: Any, tool: Any) -> Any:
        if (injection := self.injection_for(ctx)) is None:
            return await self.wrapped.call_tool(name, tool_args, ctx, tool)
        limit = tool.tool_def.timeout or getattr(self.wrapped, "timeout", None)
        if injection.kind == "times_out" and limit:
            raise ModelRetry(f"Timed out after {limit} seconds.")
        if injection.is_reported:
            raise ToolFailed(injection.value)
        return injection.outcome()
