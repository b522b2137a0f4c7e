"""`invar-accepted.jsonl`: one accepted change to a line. Each has its own version, so any merge of lines is valid."""

import json
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from invar_core.errors import UsageError
from invar_core.files import read_text, write_atomically

NAME = "invar-accepted.jsonl"
_VERSION_KEY, _VERSION = "invar_accepted", 1
_CONFLICT = ("<<<<<<<", "=======", ">>>>>>>", "|||||||")
_REPAIR = "Delete that line, and accept the change again with `invar accept`."


class Acceptance(NamedTuple):
    """Only `id` says which change it is for. The rest is for readers."""

    id: str
    subject: str
    change: str
    reason: str
    by: str = ""
    date: str = ""


def read_acceptances(root: Path) -> list[Acceptance]:
    return parse_acceptances(read_text(root / NAME)) if (root / NAME).exists() else []


def parse_acceptances(text: str) -> list[Acceptance]:
    return [_parsed(line, number) for number, line in enumerate(text.split("\n"), 1) if line.strip()]


def write_acceptances(root: Path, acceptances: Iterable[Acceptance]) -> None:
    """Sorted by id, which scatters new lines, so that two branches seldom add theirs at one place."""
    rows = ({_VERSION_KEY: _VERSION, **acceptance._asdict()} for acceptance in sorted(acceptances))
    write_atomically(root / NAME, "".join(json.dumps(row, ensure_ascii=False) + "\n" for row in rows))


def _parsed(line: str, number: int) -> Acceptance:
    def error(fault: str, next_step: str = _REPAIR) -> UsageError:
        return UsageError(f"{NAME}:{number} {fault}.", next_step, code="bad_acceptance")

    if line.startswith(_CONFLICT):
        raise error("has a merge conflict marker", "Delete the marker lines, and keep both sides.")
    try:
        data = json.loads(line)
        if (version := data.pop(_VERSION_KEY)) > _VERSION:
            raise error(f"has version {version}, and this Invar reads version {_VERSION}", "Upgrade Invar.")
        acceptance = Acceptance(**data)
        if not all(map(str.strip, (acceptance.id, acceptance.reason))):
            raise error("gives no id or no reason")
        return Acceptance(*(" ".join(field.split()) for field in acceptance))._replace(id=acceptance.id.strip().lower())
    except (ValueError, TypeError, KeyError, AttributeError, RecursionError):
        raise error("is damaged: it is not an accepted change") from None
