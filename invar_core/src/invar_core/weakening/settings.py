"""The host's own comparer: the plugins that a project asks for, and every table of its settings."""

import ast
from collections.abc import Iterator

from invar_core.descriptors import SettingsTable
from invar_core.lazy import resolve
from invar_core.report import Location
from invar_core.settings import Settings
from invar_core.weakening.base import Base
from invar_core.weakening.fields import compare_fields
from invar_core.weakening.findings import NOT_COMPARED, SETTINGS, Weakening, change_id

_SUBJECT = "settings"
_PLUGIN_LISTS = ("required_plugins", "local_plugins")
# The lists are compared below. The others say how checks run, and not what they ask.
_HOST = dict.fromkeys((*_PLUGIN_LISTS, "executor", "cache_dir", "start_method", "worker_memory_mb"), "any")


def compare(base: Base) -> Iterator[Weakening]:
    old, new = base.load(lambda earlier: earlier.kernel.settings), base.context.kernel.settings
    yield from compare_fields(old.host, new.host, _HOST)
    yield from _lost_plugins(base, old, new)
    claimed: list[SettingsTable] = list(base.context.collect("invar_settings").values())
    for name in sorted(old.tables.keys() | new.tables.keys()):
        before, after = old.tables.get(name), new.tables.get(name)
        if before == after:
            continue
        owners = [owner for owner in claimed if owner.table == name]
        for owner in owners:
            if owner.stricter != {"*": "any"}:
                yield from compare_fields(*base.settings(name, resolve(owner.model)), owner.stricter, prefix=f"{name}.")
        if before and all(owner.inside for owner in owners):
            message = f"[{old.path_of(name)}] was {'changed' if after else 'removed'}, and no installed plugin reads it"
            yield Weakening(NOT_COMPARED, _SUBJECT, message, change_id(name, before, after))


def _lost_plugins(base: Base, old: Settings, new: Settings) -> Iterator[Weakening]:
    today = {_code(base.commit.read_today(path)) for path in new.host.local_plugins}
    earlier = {path: _code(base.commit.read(path)) for path in old.host.local_plugins}
    moved = {path for path, code in earlier.items() if code and code in today}
    for key in _PLUGIN_LISTS:
        if lost := set(getattr(old.host, key)) - set(getattr(new.host, key)) - moved:
            what = f"lost {', '.join(sorted(lost))}"
            identity = change_id(SETTINGS, key, what)
            yield Weakening(SETTINGS, _SUBJECT, f"{key} {what}", identity, evidence={"setting": key})
    for path, code in earlier.items():
        if code and path not in moved and path in new.host.local_plugins:
            identity = change_id(path, code, _code(base.commit.read_today(path)))
            message = "the code of this local plugin was changed, so its checks may ask for less"
            yield Weakening(NOT_COMPARED, path, message, identity, Location(path))


def _code(source: bytes | None) -> str:
    """Without its comments and layout."""
    try:
        return ast.unparse(ast.parse(source or b""))
    except (SyntaxError, ValueError, RecursionError):
        return repr(source)
