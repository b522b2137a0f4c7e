"""What clients written for invar-tools expect beyond the tools' own contracts."""

from typing import Any

from invar_core import UsageError

Json = dict[str, Any]

_BARE_LISTS = {"invar_doc_read_many"}
# Such clients send these switches. Where the installed tool lacks one, it may be off and cannot be on.
_SWITCHES = {"invar_guard": ("coverage",)}


def input_schema(name: str, schema: Json) -> Json:
    absent = {"type": "boolean", "default": False, "description": "Not available; leave it false."}
    return schema | {"properties": schema["properties"] | dict.fromkeys(_lacking(name, schema), absent)}


def own_arguments(name: str, schema: Json, arguments: Json) -> Json:
    lacking = _lacking(name, schema)
    for switch in lacking:
        if arguments.get(switch):
            raise UsageError(f"No installed plugin gives {name} the option {switch!r}.", "Call it without that.")
    return {key: value for key, value in arguments.items() if key not in lacking}


def text_form(name: str, output: Json) -> object:
    """What the result's text item holds."""
    lists = [value for value in output.values() if isinstance(value, list)]
    return lists[0] if name in _BARE_LISTS and lists and "capped" not in output else output


def _lacking(name: str, schema: Json) -> list[str]:
    return [switch for switch in _SWITCHES.get(name, ()) if switch not in schema["properties"]]
