"""`--base` for recordings. Other answers can turn a failing replay into a pass, so they wait for a person."""

import json
from collections.abc import Iterator
from pathlib import PurePosixPath

from invar_agents_replay.settings import Settings
from invar_core import Location
from invar_core.weakening import NOT_COMPARED, Base, Weakening, change_id


def compare(base: Base) -> Iterator[Weakening]:
    context, commit = base.context, base.commit
    old, new = (context.relative(context.root / side.folder) for side in base.settings("agents-replay", Settings))
    paths = [path for path in commit.paths_under(old) if path.endswith(".json")]
    edited = commit.differing(paths)
    if not (paths if old != new else edited):
        return
    before = {PurePosixPath(path).relative_to(old): _traffic(commit.read(path)) for path in paths}
    files = sorted((context.root / new).rglob("*.json"))
    now = {
        PurePosixPath(file.relative_to(context.root / new).as_posix()): _traffic(
            commit.read_today(context.relative(file))
        )
        for file in files
    }
    # A recording that is only gone leaves its test unchecked. With a new one beside it, the test may have been renamed.
    lost = sorted({traffic for name, traffic in before.items() if name not in now} - set(now.values()))
    known = set(before.values())
    for name, traffic in now.items():
        if name in before and traffic != before[name]:
            what, identity = "the recording holds other traffic", change_id(name, before[name], traffic)
        elif name not in before and lost and traffic not in known:
            what, identity = "the recording is new, and may replace one that is gone", change_id(name, lost, traffic)
        else:
            continue
        path = (PurePosixPath(new) / name).as_posix()
        yield Weakening(NOT_COMPARED, path, f"{what}, so its replay may ask for less", identity, Location(path))


def _traffic(content: bytes | None) -> str:
    """A digest that formatting and the test's name do not change."""
    try:
        return change_id(json.dumps(json.loads(content or b"")["exchanges"], sort_keys=True))
    except (ValueError, LookupError, TypeError, RecursionError):
        return change_id(content)
