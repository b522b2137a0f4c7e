"""What both importers need: the file's data, and the readers of its format."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from functools import cache
from os import PathLike
from pathlib import Path
from typing import Any, Literal

from invar_agents.adapters.lookup import kernel_at
from invar_agents.adapters.recording import Recording
from invar_agents.importers.json_values import values_in
from invar_agents.result import Gap
from invar_agents.values import pick
from invar_core import UsageError, resolve

MALFORMED = (AttributeError, LookupError, TypeError, ValueError, OverflowError, RecursionError)


def documents(source: Any) -> list[Any]:
    """The JSON values in a file, which are several in JSON Lines. Data that is not a path is one value."""
    if not isinstance(source, str | PathLike):
        return [source]
    found = []
    for value in values_in(Path(source)):
        if value.problem:
            place = f"{source}, line {value.line}" if value.line else source
            raise UsageError(f"{place}: {value.problem}.", "Check the path, or export it again.", code="bad_trace")
        found.append(value.data)
    if not found:
        raise UsageError(f"{source} is empty.", "Export it again.", code="bad_trace")
    return found


def companions_of(file: Path, item: Any) -> list[Path]:
    """The other files of the run that this item of a log points to."""
    return [found for find in readers("companions") for found in find(file, item)]


def readers(role: Literal["messages", "spans", "convention", "companions"]) -> list[Callable[..., Any]]:
    return _readers(Path.cwd(), role)


@cache
def _readers(root: Path, role: str) -> list[Callable[..., Any]]:
    offered = sorted(kernel_at(root).registry.collect("invar_recording_readers").values(), key=lambda it: it.order)
    return [resolve(function) for reader in offered if (function := getattr(reader, role))]


def translated(messages: list[Any], recording: Recording) -> list[Any]:
    """The messages, after every reader. The gaps and the errors that the readers found go to the recording."""
    for translate in readers("messages"):
        messages = translate(messages)
    for item in messages:
        if isinstance(item, Gap):
            recording.missed(item.cause, *item.hides)  # type: ignore[arg-type]
        elif isinstance(item, Exception):
            recording.result.errors.append(str(item))
    return [item for item in messages if not isinstance(item, Gap | Exception)]


def keys_of(value: object) -> str:
    return f", only {', '.join(map(str, list(value)[:12]))}" if isinstance(value, Mapping) and value else ""


def name_of(source: Any) -> str:
    return str(source) if isinstance(source, str | PathLike) else "The data"


@contextmanager
def expecting(source: Any, shape: str) -> Iterator[None]:
    """Turn a value of the wrong type, anywhere in the data, into one clear error."""
    try:
        yield
    except MALFORMED as error:
        message = f"{name_of(source)} is not {shape} ({type(error).__name__}: {error})."
        raise UsageError(message, "See the formats in docs/agent-logs.md.", code="bad_trace") from None


def tool_names(definitions: Any) -> list[str] | None:
    """The names in a request's list of tools. None if it cannot be read, or names a server in place of its tools."""
    if not isinstance(definitions, list) or any(pick(tool, "type") == "mcp" for tool in definitions):
        return None
    names = [pick(pick(tool, "function", "custom", default=tool), "name", "type") for tool in definitions]
    return [name.removesuffix("_preview") for name in names] if all(isinstance(name, str) for name in names) else None
