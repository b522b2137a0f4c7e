"""The files and definitions that differ between the base and today."""

import ast
import re
from collections.abc import Iterator, Sequence
from functools import cached_property

from invar_core import digest
from invar_python.versions import History, Version
from invar_verify_strength.weakening.texts.fingerprints import READS_DATA, Fingerprint, module_word
from invar_verify_strength.weakening.texts.matching import matched
from invar_verify_strength.weakening.texts.reach import files_reached
from invar_verify_strength.weakening.texts.sources import Sources, Unit, may_have_terms

_DECORATOR = re.compile(r"^[ \t]*@([\w.]+)", re.MULTILINE)
_READS_BYTES = re.compile(READS_DATA.pattern.encode())
_FILE_NAME = re.compile(rb"""["'/]([\w.-]+)(?=["'])""")
_DATA = (".json", ".toml", ".yaml", ".yml", ".csv", ".tsv", ".txt", ".ini", ".cfg")


class Comparison:
    """`earlier_paths` and `later_paths` are the edited files, and `pairs` matches their definitions.

    `unreadable` files cannot be parsed in one version. `dropped` ones are still there, but no longer checked.
    """

    def __init__(self, history: History, asked: Sequence[str]) -> None:
        self.history, self._asked = history, () if "." in asked else asked
        then, now = history.then, history.now
        self.then, self.now = Sources(then, history.edited), Sources(now, history.edited)
        self.dropped = sorted(path for path in then.paths - now.paths if now.read(path) is not None)
        edited = sorted(history.edited.difference(self.dropped))
        self.unreadable = {
            path: f"{when} {version.file(path).problem}".strip()
            for when, version in (("at the base,", then), ("", now))
            for path in edited
            if path in version.paths and version.file(path).problem
        }
        readable = [path for path in edited if path not in self.unreadable]
        self.earlier_paths = dict.fromkeys(filter(then.paths.__contains__, readable))
        self.later_paths = dict.fromkeys(filter(now.paths.__contains__, readable))
        # A file that was only left out before holds nothing new.
        self.changed_paths = dict.fromkeys(sorted(history.differing(self.later_paths)))
        self.earlier = [unit for path in self.earlier_paths for unit in self.then[path].units]
        self.later = [unit for path in self.later_paths for unit in self.now[path].units]
        self.pairs = matched(self.earlier, self.later)

    def is_asked(self, path: str, later: Unit | None = None) -> bool:
        """Whether the user's paths hold it, where it was or where it is."""
        paths = (path, later.file.path) if later else (path,)
        return not self._asked or any(f"{path}/".startswith(f"{asked}/") for path in paths for asked in self._asked)

    def contracts(self) -> Iterator[tuple[Unit, Unit | None]]:
        """Each contract at the base that some edit may bear on, and what became of it."""
        yield from ((unit, self.pairs.get(unit)) for unit in self.earlier if unit.may_have_terms)
        then, now = self.history.then, self.history.now
        reached = files_reached(self.then, self.now, self.history.edited, self._users_of_outside_files())
        for path in sorted(reached.keys() & then.paths):
            # A decorator whose meaning has changed may have been a contract.
            decorators = re.findall(r"\w+", " ".join(_DECORATOR.findall(now.text(path))))
            if any(map(may_have_terms, now.file(path).functions)) or not reached[path].isdisjoint(decorators):
                later = {unit.name: unit for unit in self.now[path].units}
                yield from ((unit, later.get(unit.name)) for unit in self.then[path].units if unit.may_have_terms)

    def methods_under_invariants(self) -> Iterator[tuple[Unit, Unit]]:
        """Those with no contract of their own, whose decorators or parameters differ: they may now refuse more."""
        classes = {unit.node for unit in self.earlier if unit.function.is_class and unit.function.has_contract}
        for old, new in self.pairs.items():
            is_public = not old.word.startswith("_") or old.word.endswith("__")
            is_bare = not (old.function.has_contract or old.function.may_have_contract or old.function.is_class)
            if is_public and is_bare and not classes.isdisjoint(old.holders[-1:]) and _head(old) != _head(new):
                yield old, new

    def fingerprints(self, old: Unit, new: Unit | None) -> tuple[Fingerprint, Fingerprint | None]:
        before = Fingerprint(old, self.then, self._outside[0])
        return before, Fingerprint(new, self.now, self._outside[1]) if new else None

    @cached_property
    def _outside(self) -> tuple[dict[str, str], dict[str, str]]:
        """Changed files that the guard does not parse, and that a predicate may yet import or read."""
        history = self.history
        data = [path for path in history.committed_paths if path.endswith(_DATA)]
        paths = history.unchecked_files() | history.differing([*data, *self._named_files()]) | set(self.dropped)

        def digests(version: Version) -> dict[str, str]:
            return {path: digest(*(version.read(path) or b"").splitlines()) for path in sorted(paths)}

        return digests(history.then), digests(history.now)

    def _named_files(self) -> list[str]:
        """Files of any other kind, if code that reads files has their name in a string."""
        now = self.history.now
        texts = (text for path in now.paths if _READS_BYTES.search(text := now.read(path) or b""))
        names = {name.decode(errors="replace") for text in texts for name in _FILE_NAME.findall(text)}
        return [
            path for path in self.history.committed_paths if path.rpartition("/")[2] in names and path[-3:] != ".py"
        ]

    def _users_of_outside_files(self) -> set[str]:
        now, paths = self.history.now, self._outside[0]
        signs = {re.escape(module_word(path)) if path.endswith(".py") else READS_DATA.pattern for path in paths}
        pattern = re.compile("|".join(signs).encode())
        return {path for path in now.paths if pattern.search(now.read(path) or b"")} if signs else set()


def _head(unit: Unit) -> list[str]:
    parts = (*getattr(unit.node, "decorator_list", ()), getattr(unit.node, "args", unit.node))
    return list(map(ast.dump, parts))
