"""Users' values as text for a report: the same in every run, not too long, and safe from a `repr` that raises."""

import re
from typing import Any

from invar_core import describe_exception

_MAX_SHOWN = 300
_ADDRESS = re.compile(r" at 0x[0-9a-f]+>")


def without_addresses(text: str) -> str:
    return _ADDRESS.sub(">", text)


def abridged(text: str) -> str:
    text = without_addresses(text)
    return text if len(text) <= _MAX_SHOWN else f"{text[: _MAX_SHOWN - 1]}…"


def shown(value: Any) -> str:
    """Its whole `repr`. An object that has none of its own is shown by its attributes."""
    try:
        text = repr(value)
        if text == object.__repr__(value):
            attributes = (f"{name}={part!r}" for name, part in attributes_of(value).items())
            text = f"<{' '.join([type(value).__name__, *attributes])}>"
    except Exception:
        text = f"<{type(value).__name__}>"
    return without_addresses(text)


def shown_exception(error: BaseException) -> str:
    try:
        return abridged(describe_exception(error))
    except Exception:
        return type(error).__name__


def attributes_of(value: Any) -> dict[str, Any]:
    slots = (name for kind in type(value).__mro__ for name in vars(kind).get("__slots__", ()) if name[:2] != "__")
    return {**getattr(value, "__dict__", {}), **{name: getattr(value, name, None) for name in slots}}
