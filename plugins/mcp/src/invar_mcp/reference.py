"""What clients written for invar-tools expect beyond the tools' own contracts."""

from typing import Any

_BARE_LISTS = {"invar_doc_read_many"}


def text_form(name: str, output: dict[str, Any]) -> object:
    """What the result's text item holds."""
    lists = [value for value in output.values() if isinstance(value, list)]
    return lists[0] if name in _BARE_LISTS and lists and "capped" not in output else output
