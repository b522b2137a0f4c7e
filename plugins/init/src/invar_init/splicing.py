"""Adding to and removing from a user's JSON file in its text, so that every other byte stays."""

import json
import re
from textwrap import indent
from typing import Any, NamedTuple

from invar_init.additions import in_line_endings_of
from invar_init.plan import Plan, refusal

Key = str | int
_BETWEEN_TOKENS = re.compile(r"[\s:,]*")
_WHITESPACE = re.compile(r"\s*")


class _Item(NamedTuple):
    """Positions in the text of one member of an object or a list."""

    key: Key
    start: int
    value: int
    end: int


def read_object(plan: Plan, name: str, section: str) -> tuple[str, dict[str, Any]]:
    """The file's text, and the object under its key `section`."""
    text = plan.read(name) if plan.read(name).strip() else "{}\n"
    try:
        config = json.loads(text)
    except (ValueError, RecursionError) as error:
        raise refusal(f"{name} is not valid JSON: {error}") from None
    if not isinstance(config, dict) or not isinstance(config.get(section, {}), dict):
        raise refusal(f'{name} is not an object with an object "{section}"')
    return text, config.get(section, {})


def with_item(text: str, path: tuple[Key, ...], key: str | None, value: object) -> str:
    """The item goes first in the object or list at `path`, where no other line needs a comma."""
    opening, depth = _opening(text, path), len(path) + 1
    first_indent = re.search(r'\n([ \t]+)"', text)
    step = first_indent[1] if first_indent else "  "
    item = "\n" + indent((f'"{key}": ' if key else "") + json.dumps(value, indent=step), step * depth)
    following = _after(_WHITESPACE, text, opening + 1)
    if text[following] not in "}]":
        item += ","
    elif "\n" not in text[opening:following]:
        item += "\n" + step * (depth - 1)
    return text[: opening + 1] + in_line_endings_of(text, item) + text[opening + 1 :]


def without_item(text: str, path: tuple[Key, ...]) -> str:
    """Undoes `with_item`."""
    opening = _opening(text, path[:-1])
    items = _items(text, opening)
    item = {item.key: item for item in items}[path[-1]]
    following = _after(_WHITESPACE, text, item.end)
    if len(items) == 1:
        return text[: opening + 1] + text[following:]
    if item is items[-1]:
        return text[: items[-2].end] + text[item.end :]
    return text[: item.start].rstrip() + text[following + 1 :]


def _opening(text: str, path: tuple[Key, ...]) -> int:
    index = text.index("{")
    for key in path:
        index = {item.key: item.value for item in _items(text, index)}[key]  # of a repeated key, the last counts
    return index


def _items(text: str, opening: int) -> list[_Item]:
    decode = json.JSONDecoder().raw_decode
    items: list[_Item] = []
    start = _after(_BETWEEN_TOKENS, text, opening + 1)
    while text[start] not in "}]":
        key, value = decode(text, start) if text[opening] == "{" else (len(items), start)
        value = _after(_BETWEEN_TOKENS, text, value)
        items.append(_Item(key, start, value, decode(text, value)[1]))
        start = _after(_BETWEEN_TOKENS, text, items[-1].end)
    return items


def _after(pattern: re.Pattern[str], text: str, index: int) -> int:
    found = pattern.match(text, index)
    return found.end() if found else index
