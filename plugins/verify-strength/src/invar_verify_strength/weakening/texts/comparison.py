"""The files and definitions that differ between the base and today."""

from collections.abc import Iterator, Sequence
from functools import cached_property

from invar_core import digest
from invar_python.versions import History, Version
from invar_verify_strength.weakening.texts.fingerprints import READS_DATA, Fingerprint, fingerprint, module_word
from invar_verify_strength.weakening.texts.matching import matched
from invar_verify_strength.weakening.texts.sources import Sources, Unit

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
        return not self._asked or any(f"{each}/".startswith(f"{asked}/") for each in paths for asked in self._asked)

    def contracts(self) -> Iterator[tuple[Unit, Unit | None]]:
        """Each contract at the base that some edit may bear on, and what became of it."""
        yield from ((each, self.pairs.get(each)) for each in self.earlier if each.may_have_terms)
        history = self.history
        touched = history.edited | self._users_of_outside_files()
        reached = history.then.with_importers(touched) | history.now.with_importers(touched)
        for path in sorted((reached & history.then.paths) - history.edited):
            if any(each.may_have_contract for each in history.now.file(path).functions) or "@" in history.now.text(
                path
            ):
                later = {each.name: each for each in self.now[path].units}
                yield from ((each, later.get(each.name)) for each in self.then[path].units if each.may_have_terms)

    def fingerprints(self, old: Unit, new: Unit | None) -> tuple[Fingerprint, Fingerprint | None]:
        before = fingerprint(old, self.then, self._outside[0])
        return before, fingerprint(new, self.now, self._outside[1]) if new else None

    @cached_property
    def _outside(self) -> tuple[dict[str, str], dict[str, str]]:
        """Changed files that the guard does not parse, and that a predicate may yet import or read."""
        history = self.history
        data = [path for path in history.committed_paths if path.endswith(_DATA)] if self._readers else []
        paths = history.unchecked_files() | history.differing(data) | set(self.dropped)

        def digests(version: Version) -> dict[str, str]:
            return {path: digest(*(version.read(path) or b"").splitlines()) for path in paths}

        return digests(history.then), digests(history.now)

    @cached_property
    def _texts(self) -> dict[str, str]:
        return {path: (self.history.now.read(path) or b"").decode(errors="replace") for path in self.history.now.paths}

    @cached_property
    def _readers(self) -> set[str]:
        return {path for path, text in self._texts.items() if READS_DATA.search(text)}

    def _users_of_outside_files(self) -> set[str]:
        words = {module_word(path) for path in self._outside[0] if path.endswith(".py")}
        users = {path for path, text in self._texts.items() if any(word in text for word in words)}
        return users | (self._readers if any(not path.endswith(".py") for path in self._outside[0]) else set())
