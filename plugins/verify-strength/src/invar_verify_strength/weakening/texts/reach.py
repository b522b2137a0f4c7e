"""The unedited files that an edit may bear on. It goes by words alone, to spare most files a closer look."""

import ast
import re
from collections.abc import Iterator
from functools import cache

from invar_verify_strength.weakening.texts.fingerprints import module_word
from invar_verify_strength.weakening.texts.sources import Source, Sources

_WORD = re.compile(r"\w+")
_STAR = re.compile(rb"import\s*\*")
_BY_REFLECTION = re.compile(r"\b(?:vars|dir|getattr|getmembers|import_module)\(([^)\n]*)|(\w+)\.__dict__")


def files_reached(then: Sources, now: Sources, edited: set[str], suspects: set[str]) -> dict[str, set[str]]:
    """Each with the words in it whose meaning may have changed. In `suspects`, that is any word."""
    patched = {name for version in (then, now) for name in version.patches}
    reached = {path: set(_WORD.findall(now.version.text(path))) for path in suspects}
    changed = {path: set(_changed_names(then[path], now[path])) | patched for path in edited}
    for path in edited:
        changed[path] |= _users(now[path], changed[path])
    for path in suspects:
        changed.setdefault(path, set()).update(now[path].bindings)
    importers: dict[str, set[str]] = {}
    for version in (then.version, now.version) if changed else ():
        for path in version.paths:
            for imported in version.imported_by(path):
                importers.setdefault(imported, set()).add(path)

    @cache
    def words_in(path: str) -> tuple[set[str], set[str]]:
        text = (now.version.read(path) or b"").decode(errors="replace")
        return set(_WORD.findall(text)), set(_WORD.findall(str(_BY_REFLECTION.findall(text))))

    pending = {path: set(names) for path, names in changed.items()}
    while pending:
        source, names = pending.popitem()
        for path in importers.get(source, ()):
            words, reflected = words_in(path)
            used = words if names and module_word(source) in reflected else words & names
            reached.setdefault(path, set()).update(used)
            # Its own importers may reach those names through it, as attributes or by a star import.
            passed = names if path.endswith("__init__.py") or _STAR.search(now.version.read(path) or b"") else set()
            if fresh := ((_users(now[path], used) if used else set()) | passed) - changed.setdefault(path, set()):
                changed[path] |= fresh
                pending.setdefault(path, set()).update(fresh)
    return {path: words | changed.get(path, set()) for path, words in reached.items() if words and path not in edited}


def _changed_names(old: Source, new: Source) -> Iterator[str]:
    def written(source: Source, name: str) -> list[str]:
        return [
            statement if isinstance(statement, str) else ast.dump(statement)
            for statement in source.bindings.get(name, ())
        ]

    names = old.bindings.keys() | new.bindings.keys()
    differing = {name for name in names if written(old, name) != written(new, name)}
    yield from names if differing & {"", "*"} else differing
    if "*" in differing:  # any name that its importers take from it may now come from elsewhere
        yield module_word(new.path)


def _users(source: Source, words: set[str]) -> set[str]:
    """The file's top-level names that use the words, however indirectly."""
    users: set[str] = set()
    while words := {name for name, used in source.words.items() if name not in users and not words.isdisjoint(used)}:
        users |= words
    return set(source.bindings) if users & {"", "*"} else users
