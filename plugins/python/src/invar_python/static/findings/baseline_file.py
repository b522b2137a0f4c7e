"""`invar-baseline.jsonl`: a line with the version, then one accepted finding to a line, sorted."""

import json
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from invar_core import UsageError, write_atomically

NAME = "invar-baseline.jsonl"
_VERSION_KEY, _VERSION = "invar_baseline", 1
_MAX_BYTES = 256 * 2**20
_CONFLICT = ("<<<<<<<", "=======", ">>>>>>>", "|||||||")
_REPAIR = "Restore it from version control, or delete it and run `invar guard --update-baseline`."


class Entry(NamedTuple):
    """`file` is "" for a finding about the whole project. `size` is 0 where a finding has none."""

    file: str
    symbol: str
    rule: str
    message: str
    size: int = 0


def read_baseline(root: Path) -> list[Entry] | None:
    path = root / NAME
    try:
        if path.stat().st_size > _MAX_BYTES:
            raise _error(f"{NAME} is larger than the limit of {_MAX_BYTES >> 20} MiB.")
        text = path.read_text(encoding="utf-8-sig")
    except FileNotFoundError:
        return None
    except OSError as error:
        raise _error(f"Could not read {NAME}: {error.strerror}.", "Check the file and its permissions.") from None
    except UnicodeDecodeError:
        raise _error(f"{NAME} is not UTF-8.", "Save it as UTF-8.") from None
    entries, has_version = [], False
    for number, line in enumerate(text.split("\n"), 1):
        if line.startswith(_CONFLICT):
            advice = "Delete the marker lines and keep both sides, then run `invar guard --update-baseline`."
            raise _error(f"{NAME}:{number} has a merge conflict marker.", advice)
        if not line.strip():
            continue
        try:
            data = json.loads(line)
            if _VERSION_KEY in data:
                _require_version(data[_VERSION_KEY])
                has_version = True
            else:
                entries.append(_entry(data))
        except (ValueError, TypeError, RecursionError):
            raise _error(f"{NAME}:{number} is damaged: it is not a baseline entry.") from None
    if not has_version:
        raise _error(f"{NAME} is damaged: it has no line with its version.")
    return entries


def write_baseline(root: Path, entries: Iterable[Entry]) -> None:
    rows = [{key: value for key, value in entry._asdict().items() if value != 0} for entry in sorted(entries)]
    lines = (json.dumps(row, ensure_ascii=False) + "\n" for row in [{_VERSION_KEY: _VERSION}, *rows])
    write_atomically(root / NAME, "".join(lines))


def _require_version(version: int) -> None:
    if isinstance(version, int) and version > _VERSION:
        raise _error(f"{NAME} has version {version}, and this Invar reads version {_VERSION}.", "Upgrade Invar.")
    if version != _VERSION:
        raise ValueError(version)


def _entry(data: dict[str, str]) -> Entry:
    entry = Entry(**data)  # type: ignore[arg-type]
    if tuple(map(type, entry)) != (str, str, str, str, int):
        raise TypeError(entry)
    return entry


def _error(message: str, next_step: str = _REPAIR) -> UsageError:
    return UsageError(message, next_step, code="bad_baseline")
