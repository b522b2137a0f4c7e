"""What both importers need: the file's data, and a rule for a failed tool."""

import json
import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from os import PathLike
from pathlib import Path
from typing import Any

from invar_agents.values import as_text, parsed_json
from invar_core import UsageError, read_text, unwrap

_ERROR_TEXT = re.compile(r"\s*(error\b|\w*(error|exception):|traceback \(|an error occurred)", re.IGNORECASE)
_SPACE = re.compile(r"\s*")


def documents(source: Any) -> list[Any]:
    """The JSON values in a file, which are several in JSON Lines. Data that is not a path is one value."""
    if not isinstance(source, str | PathLike):
        return [source]
    text, decoder = unwrap(read_text(Path(source))), json.JSONDecoder()
    found: list[Any] = []
    position = len(text) - len(text.lstrip())
    if position == len(text):
        raise UsageError(f"{source} is empty.", "Export it again.", code="bad_trace")
    try:
        while position < len(text):
            value, position = decoder.raw_decode(text, position)
            found.append(value)
            position = space.end() if (space := _SPACE.match(text, position)) else position
    except (ValueError, RecursionError) as error:
        raise UsageError(f"{source} is not valid JSON: {error}.", "Export it again.", code="bad_trace") from None
    return found


def name_of(source: Any) -> str:
    return str(source) if isinstance(source, str | PathLike) else "The data"


@contextmanager
def expecting(source: Any, shape: str) -> Iterator[None]:
    """Turn a value of the wrong type, anywhere in the data, into one clear error."""
    try:
        yield
    except (AttributeError, LookupError, TypeError, ValueError, OverflowError, RecursionError) as error:
        message = f"{name_of(source)} is not {shape} ({type(error).__name__}: {error})."
        raise UsageError(message, "See the formats in docs/agent-adapters.md.", code="bad_trace") from None


def looks_failed(output: Any) -> bool:
    """Recordings seldom have a status, so the output has to say.

    >>> [looks_failed(each) for each in ("Error: no seat", '{"isError": true}', "Errors found: 0", {"error": None})]
    [True, True, False, False]
    """
    value = parsed_json(output)
    if isinstance(value, Mapping):
        flagged = any(value.get(key) for key in ("error", "isError", "is_error"))
        return flagged or value.get("success") is False or value.get("status") == "error"
    return bool(_ERROR_TEXT.match(as_text(value)))
