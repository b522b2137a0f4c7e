"""Which functions an edit changed, and which others it reaches. No code runs here."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from difflib import SequenceMatcher
from functools import cache
from itertools import filterfalse

from attrs import define, field

from invar_python.versions import History
from invar_verify_behaviour.items import TOP_LEVEL, Item, Items, changed_lines

CONSTRUCTORS = ("__init__", "__new__", "__post_init__", "__attrs_post_init__")
_RECEIVERS = ("self", "cls")
# Only what certainly is, since a file that is left out here goes unmentioned.
_OF_THE_TESTS = re.compile(r"(^|/)(tests?/|(conftest|tests|test_[^/]*|[^/]*_test)\.py$)")
_NO_DATA = re.compile(r"\.(pyi?|md|rst)$|(^|/)(\.|invar[-.]|pyproject\.toml$|setup\.cfg$)")
_ALIKE = 0.8


@define(eq=False)
class Change:
    """A function whose own text differs, or that reads a changed value: a constant, an import or a class's head.

    `values` are the texts of those, before and after, by name. The lines are those that a comparison should reach.
    """

    old: Item
    new: Item
    old_lines: list[int] = field(factory=list)
    new_lines: list[int] = field(factory=list)
    values: dict[str, tuple[str, str]] = field(factory=dict)

    @property
    def is_edited(self) -> bool:
        return self.old.text != self.new.text


class Changes:
    """`direct` are by today's subject. `reshaped` names the classes of which several members differ.

    `new_terms` names the functions and classes whose contracts differ. `left_out` says, by subject, why an edit that
    users may notice has no function to compare.
    """

    def __init__(self, history: History, with_importers: Callable[[Iterable[str]], set[str]]) -> None:
        self._history, self._with_importers = history, with_importers
        self.then = cache(lambda path: Items(history.then, path))
        self.now = cache(lambda path: Items(history.now, path))
        self._text_of = cache(history.now.text)
        self.callers_of = cache(self._callers_of)
        self.direct: dict[str, Change] = {}
        self.left_out: dict[str, str] = {}
        versions = (history.then, history.now)
        self.paths = sorted(
            path
            for path in history.differing(history.edited)
            if not _OF_THE_TESTS.search(path)
            and not any(path in version.paths and version.file(path).problem for version in versions)
        )
        earlier = _all(self.then, [path for path in self.paths if path in history.then.paths])
        later = _all(self.now, [path for path in self.paths if path in history.now.paths])
        self._earlier = _counterparts(earlier, later)
        gone = set(earlier) - set(self._earlier.values())
        differing = [new for new in later if new not in self._earlier or self._earlier[new].text != new.text]
        owners = [item.owner.rpartition(".")[2] for item in (*differing, *gone) if item.owner]
        self.reshaped = sorted({owner for owner in owners if owners.count(owner) > 1})
        self.new_terms = sorted({new.word for new, old in self._earlier.items() if new.terms != old.terms})
        self._edited = [*differing, *(item for item in earlier if item in gone)]
        for item in self._edited:
            self._add(item, is_gone=item in gone)

    def has_more_than(self, changes: Sequence[Change]) -> bool:
        return not set(self._edited) <= {change.new for change in changes}

    def earlier(self, item: Item) -> Item | None:
        """What a function of today was at the base. For a new override, that is the method that it hides."""
        if item.path not in self.paths:
            return item if item.path in self._history.then.paths else None
        return self._earlier.get(item) or self._inherited(item)

    def _inherited(self, item: Item) -> Item | None:
        items = self.then(item.path).by_name
        lineage = [items[item.owner]] if item.owner in items and item.function else []
        for owner in lineage:
            if (found := items.get(f"{owner.name}.{item.word}")) and found.function:
                return Item(found.path, item.name, found.nodes)
            lineage += [base for chain, _ in owner.mentions if (base := items.get(chain[0])) and base not in lineage]
        return None

    def _add(self, item: Item, *, is_gone: bool) -> None:
        old = item if is_gone else self.earlier(item)
        if old and old.function and item.function and not is_gone:
            change = self.direct.setdefault(item.subject, Change(old, item))
            lost, gained = changed_lines(old, item)
            change.old_lines += lost
            change.new_lines += gained
            if lost or gained or len(item.nodes) == 1:
                return
        texts = (old.text if old else "", "" if is_gone else item.text)
        readers = list(self._readers_of(item))
        if why := self._why_left_out(item, old, is_gone=is_gone, is_read=bool(readers)):
            self.left_out[item.subject] = why
        for reader, lines in readers:
            if (before := self.earlier(reader)) and before.function:
                change = self.direct.setdefault(reader.subject, Change(before, reader))
                change.values[item.name] = texts
                change.new_lines += lines

    def _why_left_out(self, item: Item, old: Item | None, *, is_gone: bool, is_read: bool) -> str:
        is_special = item.word.endswith("__")
        if item.name == TOP_LEVEL:
            return "a statement that runs on import changed" * (item.path in self._history.then.paths)
        if item.is_private or item.origins or item.is_class:
            return ""
        if item.function and is_gone:
            return "it was deleted"
        if item.function:
            is_new_operator = is_special and not old and item.owner in self.then(item.path).by_name
            return "it is new, and changes what its class's objects do" * is_new_operator
        return "its value changed, and no function reads it" * bool(old and not (is_gone or is_read or is_special))

    def _callers_of(self, item: Item) -> list[Item]:
        return [reader for reader, _ in self._readers_of(item) if reader is not item]

    def _readers_of(self, start: Item) -> Iterator[tuple[Item, list[int]]]:
        """The functions that use it, also through other values and new functions, with the statements that do."""
        reached = [start]
        for item in reached:
            for user, lines in self._users_of(item):
                if user.function and self.earlier(user):
                    starts = [line for _, line in user.steps]
                    yield (
                        user,
                        [
                            max(start for start in starts if start <= line)
                            for line in lines
                            if starts and line >= starts[0]
                        ],
                    )
                elif user not in reached:
                    reached.append(user)

    def _users_of(self, item: Item) -> Iterator[tuple[Item, list[int]]]:
        if item.is_class:
            members = self.now(item.path).by_name.values()
            yield from ((member, []) for member in members if member.owner == item.name and member.function)
        word = item.owner.rpartition(".")[2] if item.word.endswith("__") and item.owner else item.word
        paths = self._with_importers([item.path]) & self._history.now.paths
        for path in sorted(filterfalse(_OF_THE_TESTS.search, paths), key=lambda path: (path != item.path, path)):
            for user in self.now(path).by_name.values() if word in self._text_of(path) else ():
                if user.subject == item.subject:
                    continue
                lines = [line for chain, line in user.mentions if word in chain and self._means(user, chain, item)]
                if lines or any(self._leads_to(path, origin, item) for origin in user.origins if word in origin):
                    yield user, lines

    def _means(self, user: Item, chain: list[str], item: Item) -> bool:
        """Whether a dotted name stands for the item. An attribute's class is not known, so there names must do."""
        owner = item.owner.rpartition(".")[2]
        if owner and not item.word.endswith("__"):
            items = self.now(user.path)
            if user.path == item.path and user.owner == item.owner:
                return chain[0] in (*_RECEIVERS, "", owner) or (chain[0] == item.word and not user.function)
            if chain[0] in _RECEIVERS and user.owner in items.by_name and owner in items.by_name[user.owner].text:
                return True
            return item.word in chain[1:] and owner in user.text + items.annotated.get(user.name, "")
        if owner and item.word not in CONSTRUCTORS and user.path != item.path:
            return False
        word, (head, *rest) = owner or item.word, chain
        if head in user.variables:
            return False
        bound = self.now(user.path).by_name
        if head == word and user.path == item.path and head not in user.own_imports:
            return not (owner and rest)
        origins = [user.own_imports[head]] if head in user.own_imports else getattr(bound.get(head), "origins", [])
        if head not in bound and "*" in bound:
            origins = [*origins, *(module + head for module in bound["*"].origins)]
        return any(self._leads_to(user.path, ".".join([origin, *rest]), item) for origin in origins)

    def _leads_to(self, path: str, dotted: str, item: Item, hops: int = 5) -> bool:
        files, rest = self._history.now.locate(path, dotted)
        if not (files and (rest := [part for part in rest if part])):
            return False
        if files[-1] == item.path:
            return rest[0] == item.name.partition(".")[0] and (not item.owner or item.word in (*CONSTRUCTORS, *rest))
        bound = self.now(files[-1]).by_name
        origins = (
            bound[rest[0]].origins
            if rest[0] in bound
            else [module + rest[0] for module in getattr(bound.get("*"), "origins", ())]
        )
        return hops > 0 and any(
            self._leads_to(files[-1], ".".join([origin, *rest[1:]]), item, hops - 1) for origin in origins
        )


def edited_data(history: History) -> list[str]:
    """The edited files that the code may read: those in a package, and those whose name it mentions."""
    packages = tuple(path.removesuffix("__init__.py") for path in history.now.paths if path.endswith("/__init__.py"))
    data = (path for path in history.committed_paths if not (_NO_DATA.search(path) or _OF_THE_TESTS.search(path)))
    text_of = cache(history.now.text)

    def is_named(path: str) -> bool:
        mention = re.compile(rf"""["'/]{re.escape(path.rpartition("/")[2])}["']""")
        return any(mention.search(text_of(source)) for source in history.now.paths)

    return [path for path in sorted(history.differing(data)) if path.startswith(packages) or is_named(path)]


def _all(items_of: Callable[[str], Items], paths: list[str]) -> list[Item]:
    return [item for path in paths for item in items_of(path).by_name.values()]


def _counterparts(earlier: list[Item], later: list[Item]) -> dict[Item, Item]:
    """The old item for each new one: in the same place, or else moved, or else a public function under a new name."""

    def signature(item: Item) -> object:
        return (item.path, item.owner, *item.parameters) if item.function and not item.is_private else item

    def is_alike(old: Item, new: Item) -> bool:
        return old.name == new.name or SequenceMatcher(None, _words(old), _words(new)).ratio() >= _ALIKE

    pairs: dict[Item, Item] = {}
    keys: tuple[Callable[[Item], object], ...] = (
        lambda item: (item.subject, bool(item.function)),
        lambda item: item if item.origins else (item.name, bool(item.function)),
        signature,
    )
    for key in keys:
        taken = set(pairs.values())
        free: dict[object, list[Item]] = {}
        for old in (old for old in earlier if old not in taken):
            free.setdefault(key(old), []).append(old)
        for new in (new for new in later if new not in pairs):
            if len(found := free.get(key(new), [])) == 1 and is_alike(found[0], new):
                pairs[new] = found.pop()
    return pairs


def _words(item: Item) -> list[str]:
    return re.findall(r"\w+|\S", item.text.partition("\n")[2])
