"""Replacing tools.

A callback cannot keep a tool from running. So `BaseTool.run` and `arun` get a wrapper, which runs a copy of the tool
with another function: the user's own is not touched, and validation, callbacks and middleware still apply.
"""

from collections.abc import Callable
from functools import wraps
from typing import Any
from uuid import UUID, uuid4

from langchain_core.tools import BaseTool, ToolException

from invar_agents.adapters.base import Injection, injections


def wrap_tools(injection_for: Callable[[UUID], Injection | None]) -> None:
    """`injection_for(run_id)` speaks to the run's listener. Call this once."""
    run, arun = BaseTool.run, BaseTool.arun

    def chosen(tool: Any, options: dict[str, Any]) -> Any:
        if not injections(tool.name):
            return tool
        run_id = options["run_id"] = options.get("run_id") or uuid4()
        return _stand_in(tool, lambda: injection_for(run_id))

    @wraps(run)
    def running(tool: Any, *arguments: Any, **options: Any) -> Any:
        return run(chosen(tool, options), *arguments, **options)

    @wraps(arun)
    async def awaiting(tool: Any, *arguments: Any, **options: Any) -> Any:
        return await arun(chosen(tool, options), *arguments, **options)

    BaseTool.run, BaseTool.arun = running, awaiting  # type: ignore[method-assign, assignment]


def _stand_in(tool: Any, injection_for: Callable[[], Injection | None]) -> Any:
    stand_in = tool.model_copy()

    def outcome(injection: Injection) -> Any:
        if injection.is_reported:
            stand_in.handle_tool_error = True  # its own handler may raise what it does not know
            raise ToolException(injection.value)
        value = injection.outcome()
        lacks_artifact = tool.response_format == "content_and_artifact" and not isinstance(value, tuple)
        return (value, None) if lacks_artifact else value

    # LangChain reads from these signatures what else to pass.
    @wraps(tool._run)
    def run(*arguments: Any, **keywords: Any) -> Any:
        return outcome(injection) if (injection := injection_for()) else tool._run(*arguments, **keywords)

    @wraps(tool._arun)
    async def arun(*arguments: Any, **keywords: Any) -> Any:
        return outcome(injection) if (injection := injection_for()) else await tool._arun(*arguments, **keywords)

    vars(stand_in).update(_run=run, _arun=arun)
    return stand_in
