"""`invar tools`."""

from typing import Any

from attrs import frozen

from invar_core.context import Context


@frozen
class ToolsRequest:
    pass


@frozen
class Tool:
    name: str
    description: str
    input_schema: dict[str, Any]
    output_schema: dict[str, Any]
    effect: str


@frozen
class Tools:
    tools: tuple[Tool, ...]


def run(request: ToolsRequest, context: Context) -> Tools:
    return Tools(tuple(Tool(**tool) for tool in context.kernel.get_available_tools()))


def render(output: Tools) -> str:
    return "\n".join(f"{tool.name}({_parameters(tool)}) [{tool.effect}]\n  {tool.description}" for tool in output.tools)


def _parameters(tool: Tool) -> str:
    schema = tool.input_schema
    return ", ".join(name if name in schema["required"] else f"{name}?" for name in schema["properties"])
