"""Reading and writing the JSON files that agent tests keep."""

import json
from collections.abc import Mapping
from contextlib import AbstractContextManager
from pathlib import Path
from typing import Any, TypeVar

from invar_core import Context, UsageError, locked, read_text, structure, write_atomically

T = TypeVar("T")

VERSION = 1
OUR_FOLDER = ".invar"
INVARIUM_FOLDER = ".invarium"
_MAX_BYTES = 2**30


def read_json(file: Path) -> Any:
    text = read_text(file, max_bytes=_MAX_BYTES)
    try:
        return json.loads(text, parse_constant=lambda _: None)
    except (ValueError, RecursionError) as error:
        advice = "Correct it, restore it from version control, or delete it."
        raise UsageError(f"{file} is not valid JSON: {error}.", advice, code="unreadable") from None


def read_document(file: Path, model: type[T]) -> T:
    """A file of ours, or one of invarium's, which have no version."""
    data = read_json(file)
    if isinstance(data, dict) and data.get("version", VERSION) != VERSION:
        message = f"{file} has format version {data['version']!r}, and this Invar reads {VERSION}."
        raise UsageError(message, "Upgrade Invar.", code="unknown_version")
    return converted(data, model, str(file))


def converted(data: object, model: type[T], source: str) -> T:
    try:
        return structure(data, model, ignore_unknown=True)
    except UsageError as error:
        raise UsageError(f"{source} cannot be used: {error.message}", error.next_step, code=error.code) from None


def write_document(file: Path, content: Mapping[str, Any], *, indent: int | None = 2) -> None:
    write_atomically(file, json.dumps({"version": VERSION, **content}, indent=indent) + "\n")


def exclusively(context: Context) -> AbstractContextManager[None]:
    """Keep other commands from changing the project's stored files."""
    return locked(context.root / OUR_FOLDER)
