"""The default list's form of a tool. A model pays for the list in every conversation, whether or not it calls one."""

from mcp.types import Tool

from invar_mcp.runners import Json


def abridged(tool: Tool) -> Tool:
    """All that is needed to call it. Every call that fits the full schema is still accepted."""
    schema, required = tool.input_schema, tool.input_schema["required"]
    properties = {name: _parameter(one, name in required) for name, one in schema["properties"].items()}
    short: Json = {"type": "object", "properties": properties} | ({"required": required} if required else {})
    if "$ref" in str(properties):
        short["$defs"] = schema.get("$defs", {})
    hints = tool.annotations
    if hints:  # the protocol's defaults go without saying
        said = {"open_world_hint": False} if not hints.open_world_hint else {}
        hints = type(hints).model_validate(said | {"read_only_hint": hints.read_only_hint})
    return Tool(name=tool.name, description=tool.description, input_schema=short, annotations=hints)


def _parameter(schema: Json, is_required: bool) -> Json:
    short = {key: value for key, value in schema.items() if key != "default" or not (value is False or value == [])}
    if is_required:
        return short
    choices = [choice for choice in short.pop("anyOf", []) if choice != {"type": "null"}]  # leaving it out says null
    short |= choices[0] if len(choices) == 1 else {"anyOf": choices} if choices else {}
    if short.pop("$ref", None):
        short["type"] = "object"
        short["description"] = f"{short.get('description', '')} `invar tools --json` has its schema.".strip()
    return short
