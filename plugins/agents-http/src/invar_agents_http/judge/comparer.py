"""`--base` for kept verdicts, since a judge believes what it finds in them."""

import json
import re
from collections.abc import Iterator

from invar_core import Location
from invar_core.weakening import NOT_COMPARED, Base, Weakening, change_id

# Only a test's code names the folder, so the files are told by their names and their content.
_NAME = re.compile(r"(?:^|/)[0-9a-f]{32}\.json$")


def compare(base: Base) -> Iterator[Weakening]:
    commit = base.commit
    for path in sorted(commit.differing(filter(_NAME.search, commit.blobs))):
        before, now = _verdict(commit.read(path)), _verdict(commit.read_today(path))
        if before in ("fail", "unclear") and now == "pass":
            message = f"the judge's verdict on the same question went from {before} to pass"
            yield Weakening(NOT_COMPARED, path, message, change_id(path, before, now), Location(path))


def _verdict(content: bytes | None) -> object:
    try:
        data = json.loads(content or b"")
    except (ValueError, RecursionError):
        return None
    return data.get("verdict") if isinstance(data, dict) and "rubric" in data else None
