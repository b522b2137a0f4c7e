"""Comparing two versions of a record field by field. A change that no rule recognises waits for a person."""

import math
from collections.abc import Callable, Iterator, Mapping
from typing import Any

import attrs

from invar_core.descriptors import Stricter
from invar_core.report import Location
from invar_core.weakening.findings import NOT_COMPARED, SETTINGS, Weakening, change_id

_MAX_SHOWN = 200
# Whether `after` asks for at least as much. None stands for no limit, and so is the loosest.
_NAMED: dict[str, Callable[[Any, Any], bool | None]] = {
    "any": lambda before, after: True,
    "higher": lambda before, after: _or(after, -math.inf) >= _or(before, -math.inf),
    "lower": lambda before, after: _or(after, math.inf) <= _or(before, math.inf),
    "superset": lambda before, after: all(item in (after or ()) for item in before or ()),
    "subset": lambda before, after: all(item in (before or ()) for item in after or ()),
}


def compare_fields(
    old: Any,
    new: Any,
    stricter: Mapping[str, Stricter],
    *,
    code: str = SETTINGS,
    subject: str = "settings",
    prefix: str = "",
    location: Location | None = None,
) -> Iterator[Weakening]:
    """`old` and `new` are instances of one attrs class. `prefix` stands before a field's name in messages.

    `stricter` is as in `SettingsTable`. The value of a field with `repr=False` is never shown.
    """
    for key, before, after, is_secret in _differences(old, new, stricter, ""):
        rule = stricter.get(key, stricter.get("*"))
        is_no_weaker = (_NAMED[rule] if isinstance(rule, str) else rule)(before, after) if rule else None
        if is_no_weaker:
            continue
        name = prefix + key
        message = f"{name} was changed" if is_secret else f"{name} went from {_shown(before)} to {_shown(after)}"
        identity = change_id(code, subject, name, _written(before), _written(after))
        if is_no_weaker is None:
            yield Weakening(NOT_COMPARED, subject, f"{message}, which may ask for less", identity, location)
        else:
            yield Weakening(code, subject, message, identity, location, {"setting": name})


def _differences(old: Any, new: Any, stricter: Mapping[str, Any], above: str) -> Iterator[tuple[str, Any, Any, bool]]:
    for field in attrs.fields(type(old)):
        key, before, after = above + field.name, getattr(old, field.name), getattr(new, field.name)
        if before == after:
            continue
        if attrs.has(type(before)) and type(after) is type(before) and key not in stricter:
            yield from _differences(before, after, stricter, f"{key}.")
        else:
            yield key, before, after, not field.repr


def _or(value: object, default: float) -> Any:
    return default if value is None else value


def _written(value: object) -> str:
    if isinstance(value, tuple | list | set | frozenset):
        items = list(map(_written, value))
        return f"[{', '.join(sorted(items) if isinstance(value, set | frozenset) else items)}]"
    return "unset" if value is None else str(value).lower() if isinstance(value, bool) else str(value)


def _shown(value: object) -> str:
    text = _written(value)
    return text if len(text) <= _MAX_SHOWN else f"{text[: _MAX_SHOWN - 1]}…"
