"""Reading and replacing users' files."""

import json
import os
import stat
from pathlib import Path
from typing import Any

from invar_core.errors import InvarError, UsageError

MAX_TEXT_BYTES = 64 * 2**20


def read_text(path: Path, *, max_bytes: int = MAX_TEXT_BYTES) -> str:
    """A UTF-8 file's text, without a BOM and with its line endings as they are. Raises `UsageError`."""
    try:
        with path.open("rb") as file:
            data = file.read(max_bytes + 1)
        if len(data) > max_bytes:
            raise UsageError(f"{path} is larger than the limit of {max_bytes / 2**20:g} MiB.", "Split it.")
        return data.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise UsageError(f"{path} is not UTF-8 (line {line}).", "Save it as UTF-8.", code="unreadable") from None
    except (OSError, ValueError) as error:  # a name that holds a NUL is a ValueError
        cause = getattr(error, "strerror", error)
        raise UsageError(f"Could not read {path}: {cause}.", "Check the path.", code="unreadable") from None


def read_versioned_json(path: Path, version: int, advice: str, *, max_bytes: int = MAX_TEXT_BYTES) -> Any:
    """A stored file's data, less its key `version`. Raises `UsageError`, with `advice` if the file is damaged."""
    try:
        data = json.loads(read_text(path, max_bytes=max_bytes))
    except (ValueError, RecursionError) as error:
        raise UsageError(f"{path} is not valid JSON: {error}.", advice, code="unreadable") from None
    if not isinstance(data, dict) or (found := data.pop("version", None)) is None:
        raise UsageError(f"{path} has no format version.", advice, code="unreadable")
    if found != version:
        message = f"{path} has format version {found!r}, and this Invar reads {version}."
        raise UsageError(message, "Upgrade Invar.", code="unknown_version")
    return data


def write_atomically(path: Path, content: str | bytes, *, mode_of: Path | None = None) -> Path:
    """Replace a file in one step, so that a crash or a full disk leaves the old content whole. Raises `InvarError`.

    The file keeps its permissions, or takes those of `mode_of`.
    """
    data = content.encode(errors="backslashreplace") if isinstance(content, str) else content
    try:
        replace_file(path, data, mode_of=mode_of)
    except OSError as error:
        advice = "No part of it was written. Check the folder's permissions and free space."
        raise InvarError(f"Could not write {path}: {error.strerror}.", advice, code="write_failed") from None
    return path


def replace_file(path: Path, data: bytes, *, durable: bool = True, mode_of: Path | None = None) -> None:
    if path.exists() and not path.is_file():
        path.write_bytes(data)  # a device or a pipe, such as /dev/null
        return
    # A symlink stays a symlink: its target is what gets replaced.
    target = Path(os.path.realpath(path))
    target.parent.mkdir(parents=True, exist_ok=True)
    draft = target.with_name(f".invar-{os.urandom(6).hex()}.tmp")
    try:
        with draft.open("xb") as file:
            if durable and (model := mode_of or target).exists():
                draft.chmod(stat.S_IMODE(model.stat().st_mode))  # first, since the content may be private
            file.write(data)
            if durable:
                file.flush()
                os.fsync(file.fileno())
        draft.replace(target)
    finally:
        draft.unlink(missing_ok=True)
