"""Reading and writing the JSON files that agent tests keep."""

import json
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TypeVar

from invar_core import Context, InvarError, UsageError, read_text, structure, unwrap, write_atomically

T = TypeVar("T")

VERSION = 1
OUR_FOLDER = ".invar"
INVARIUM_FOLDER = ".invarium"
_MAX_BYTES = 2**30
_LOCK_SECONDS = 120


def read_json(file: Path) -> Any:
    text = unwrap(read_text(file, max_bytes=_MAX_BYTES))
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
    unwrap(write_atomically(file, json.dumps({"version": VERSION, **content}, indent=indent) + "\n"))


@contextmanager
def exclusively(context: Context) -> Iterator[None]:
    """Keep other commands from changing the project's stored files."""
    from filelock import FileLock

    cache = context.cache("agents")
    lock = FileLock((cache.folder or context.root) / "lock", timeout=_LOCK_SECONDS)
    try:
        cache.prepare()
        lock.acquire()
    except OSError as error:
        advice = "Check the folder's permissions, and that no other `invar agent` command is stuck."
        raise InvarError(f"Could not lock the stored files: {error}", advice, code="write_failed") from None
    try:
        yield
    finally:
        lock.release()
