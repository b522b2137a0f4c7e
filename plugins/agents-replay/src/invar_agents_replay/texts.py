"""The texts in JSON data."""

import re
from collections.abc import Callable, Iterator, Mapping
from typing import Any

Place = tuple[str | int, ...]


def leaves(value: Any, place: Place = ()) -> Iterator[tuple[Place, Any]]:
    """Each value that holds no other, with the keys and indexes that lead to it."""
    if isinstance(value, dict | list | tuple) and value:
        for key, item in value.items() if isinstance(value, dict) else enumerate(value):
            yield from leaves(item, (*place, key))
    else:
        yield place, value


def map_texts(value: Any, change: Callable[[str], str]) -> Any:
    if isinstance(value, dict):
        return {change(key): map_texts(item, change) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [map_texts(item, change) for item in value]
    return change(value) if isinstance(value, str) else value


def replacing(replacements: Mapping[str, str]) -> Callable[[str], str]:
    """All in one pass, the longest first. A number is not found inside a longer one."""
    if not replacements:
        return str
    pattern = re.compile(
        "|".join(
            rf"(?<!\d){old}(?!\d)" if old.isdigit() else re.escape(old)
            for old in sorted(replacements, key=len, reverse=True)
        )
    )
    return lambda text: pattern.sub(lambda found: replacements[found[0]], text)
