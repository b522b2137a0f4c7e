"""The whole project's definitions and references, for project-wide rules and for navigation."""

from __future__ import annotations

import json
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import cached_property
from operator import attrgetter
from pathlib import Path
from typing import NamedTuple

from invar_core import digest
from invar_python.settings import GuardSettings
from invar_python.static.facts import UNKNOWN, Analysis, Use, absolute, last_word, role_of
from invar_python.static.files.parsing import undisturbed
from invar_python.static.linking.graph import ImportGraph
from invar_python.static.linking.resolver import Resolver, Target, is_property
from invar_python.static.syntax.symbols import Symbol, symbol_from


class Reference(NamedTuple):
    """A use of a name, inside the definition `holder` ("" at the top level). `column` counts from 0.

    It leads to a `symbol` of the project, to one of its files (`module`), or to a dotted `name` outside it, such as
    "pathlib.Path().read_text". Where it leads is unknown if all three are empty. `word` is its last part.
    An import has the name as it is `written`.
    """

    path: str
    line: int
    column: int
    holder: str
    word: str
    symbol: Symbol | None
    module: str
    name: str
    bits: int
    written: str

    @property
    def is_call(self) -> bool:
        return bool(self.bits & Use.CALL)

    @property
    def has_arguments(self) -> bool:
        return self.is_call and not self.bits & Use.BARE

    @property
    def is_discarded(self) -> bool:
        """A call that is a whole statement."""
        return bool(self.bits & Use.DISCARDED)

    @property
    def is_import(self) -> bool:
        return bool(self.bits & Use.IMPORT)

    @property
    def is_dormant(self) -> bool:
        """Under `if TYPE_CHECKING:` or `if __name__ == "__main__":`."""
        return bool(self.bits & Use.DORMANT)

    @property
    def is_text(self) -> bool:
        """A string that may name something, as "shop.cart.Cart" does."""
        return bool(self.bits & Use.TEXT)

    @property
    def is_unknown(self) -> bool:
        return not (self.symbol or self.module or self.name)


class Codebase:
    """`selected` are the paths that the run is about. Everything is worked out on demand, from cached facts."""

    def __init__(
        self,
        root: Path,
        settings: GuardSettings,
        analyses: Mapping[str, Analysis],
        selected: Sequence[str],
        graph: Callable[[], ImportGraph],
        widened: Callable[[], Codebase | None] = lambda: None,
        gaps: Mapping[str, str] | None = None,
        roles: Mapping[str, str] | None = None,
    ) -> None:
        self._roles = roles or {}
        self._gaps = {path: f"{path or '.'} was not read: {cause}" for path, cause in (gaps or {}).items()}
        self.root = root
        self.settings = settings
        self.selected = selected
        self._analyses = analyses
        self._graph = graph
        self._widened = widened
        self._symbols: dict[Target, Symbol] = {}
        self._uses: dict[str, tuple[list[str], dict[str, list[int]]]] = {}
        self._trails: dict[str, dict[str, list[str]]] = {}
        self._held: dict[str, dict[str, list[tuple[str, int]]]] = {}
        self._named: dict[str, list[Reference]] = {}
        self._leading_to: dict[str, dict[tuple[str, str], list[Reference]]] = {}

    @cached_property
    def with_tests(self) -> Codebase:
        """The same project with the tests, scripts and excluded files that the guard leaves out. It reads them."""
        return self._widened() or self

    @property
    def problems(self) -> dict[str, str]:
        """The files and folders that could not be read, each with the cause."""
        return self._gaps | {
            path: analysis["problem"] for path, analysis in self._analyses.items() if analysis["problem"]
        }

    @property
    def digest(self) -> str:
        """Changes with any file."""
        return digest(*(f"{path} {analysis['digest']}" for path, analysis in sorted(self._analyses.items())))

    def zone(self, path: str) -> str:
        return self._analyses[path]["zone"]

    def is_excused(self, reference: Reference, rule: str) -> bool:
        """Whether an escape comment for the rule covers the reference."""
        markers = [marker for marker in self._analyses[reference.path]["markers"] if marker[1] == rule and marker[2]]
        return any(first <= reference.line <= last for marker in markers for first, last in marker[4])

    def symbols(self, path: str) -> list[Symbol]:
        """Every definition and assignment of a file's names, in order. A name may come more than once."""
        return sorted((symbol_from(path, row) for row in self._resolver.table(path).rows), key=attrgetter("line"))

    def definitions(self, path: str) -> list[Symbol]:
        """A file's functions, classes and methods, each name once, as `defined` gives it."""
        rows = self._resolver.table(path).by_name.values()
        return [symbol_from(path, row) for row in rows if row.kind not in ("variable", "alias")]

    def defined(self, path: str, name: str) -> Symbol | None:
        """The definition that counts for a qualified name: the last one, or a property's getter."""
        return self._symbol(Target(path, name))

    def dotted(self, symbol: Symbol) -> str:
        """Its full name, such as "shop.cart.Cart.total"."""
        return f"{self._modules.module_of(symbol.path)}.{symbol.name}"

    def find(self, path: str, name: str) -> Symbol | None:
        """What a dotted name means in a file, be it defined, inherited or imported there."""
        target: Target | None = Target(path, "")
        for part in name.split("."):
            target = self._resolver.step(target, part) if target and part.isidentifier() else None
        return self._symbol(target) or self._symbol(Target(path, name))

    def decorators(self, symbol: Symbol) -> list[str]:
        """Their dotted names outside the project, or "" for any other."""
        return list(map(_outside_name, self._decorators(symbol)))

    def roles(self, symbol: Symbol) -> list[str]:
        """For each of its decorators, the role that a plugin gives it, or ""."""
        names = (
            f"{self._graph().module_of(target.file)}.{target.name}" if target and target.file else _outside_name(target)
            for target in self._decorators(symbol)
        )
        return [role_of(name, self._roles) for name in names]

    def _decorators(self, symbol: Symbol) -> list[Target | None]:
        row = self._resolver.row(Target(symbol.path, symbol.name))
        return [self._resolver.resolve(symbol.path, trail) for trail in (row.decorators if row else ())]

    def outside_bases(self, symbol: Symbol) -> list[str]:
        """The dotted names of the classes outside the project that a class derives from, however indirectly."""
        return list(filter(None, map(_outside_name, self._resolver.lineage(Target(symbol.path, symbol.name)))))

    def callees(self, reference: Reference) -> list[Symbol]:
        """The project's functions that a reference runs: the one called, a class's constructors, or a property."""
        if (symbol := reference.symbol) is None or reference.is_import:
            return []
        target = Target(symbol.path, symbol.name)
        if symbol.kind == "class":
            names = ("__new__", "__init__", "__post_init__", "__attrs_post_init__") if reference.is_call else ()
            return [found for name in names if (found := self._symbol(self._resolver.step(target, name)))]
        row = self._resolver.row(target)
        return [symbol] if row and symbol.kind != "variable" and (reference.is_call or is_property(row)) else []

    def uses(self, path: str, holder: str | None = None) -> list[Reference]:
        """The references in a file, or directly in one of its definitions, in order."""
        if path not in self._held:
            holders, places = self._places(path)
            held = self._held[path] = defaultdict[str, list[tuple[str, int]]](list)
            for trail, numbers in places.items():
                for at in range(0, len(numbers), 4):
                    held[holders[numbers[at + 2]]].append((trail, at))
        groups = self._held[path].values() if holder is None else [self._held[path].get(holder, [])]
        found = [self._reference(path, trail, at) for group in groups for trail, at in group]
        return sorted(found, key=attrgetter("line", "column"))

    def imports(self, path: str) -> list[Reference]:
        """Those of a file's references that are imports, in order."""
        found = [
            self._reference(path, trail, at)
            for trail, numbers in self._places(path)[1].items()
            if " " not in trail
            for at in range(0, len(numbers), 4)
            if numbers[at + 3] & Use.IMPORT
        ]
        return sorted(found, key=attrgetter("line", "column"))

    def named(self, word: str) -> list[Reference]:
        """Every reference whose last part is this word, wherever it leads."""
        if word not in self._named:
            self._named[word] = [use for path in self._files_by_word.get(word, ()) for use in self._in(path, word)]
        return self._named[word]

    def references(self, symbol: Symbol) -> Iterator[Reference]:
        """Every reference that leads to the symbol, under any alias. Those of its own file come first, and quickly."""
        words = [symbol.name.rpartition(".")[2]]
        key = (symbol.path, symbol.name)
        for word in words:
            words += [renamed for renamed in self._renames.get(word, ()) if renamed not in words]
            own = self._in(symbol.path, word)
            yield from (symbol for symbol in own if symbol.symbol and (symbol.symbol.path, symbol.symbol.name) == key)
        for word in words:
            if word not in self._leading_to:
                groups = self._leading_to[word] = defaultdict[tuple[str, str], list[Reference]](list)
                for candidate in self.named(word):
                    if candidate.symbol and candidate.symbol.path != candidate.path:
                        groups[candidate.symbol.path, candidate.symbol.name].append(candidate)
            yield from self._leading_to[word].get(key, ())

    @undisturbed()
    def reference_counts(self) -> Counter[tuple[str, str]]:
        """By path and qualified name. Imports and entries of `__all__` are not counted."""
        counts: Counter[tuple[str, str]] = Counter()
        resolve, uncounted = self._resolver.resolve, Use.IMPORT | Use.EXPORT
        for path in self._analyses:
            for trail, numbers in self._places(path)[1].items():
                if trail.startswith((UNKNOWN, "builtins.")):
                    continue
                if (target := resolve(path, trail)) and target.file and not target.state:
                    counts[target[:2]] += len([bits for bits in numbers[3::4] if not bits & uncounted])
        return counts

    @cached_property
    def _resolver(self) -> Resolver:
        return Resolver(self._modules, self._analyses)

    @cached_property
    def _modules(self) -> ImportGraph:
        return self._graph()

    @cached_property
    def _files_by_word(self) -> dict[str, list[str]]:
        files = defaultdict(list)
        for path, analysis in self._analyses.items():
            for word in analysis["outline"]["words"].split():
                files[word].append(path)
        return files

    @cached_property
    def _renames(self) -> dict[str, set[str]]:
        renames = defaultdict(set)
        for analysis in self._analyses.values():
            for old, new in analysis["outline"]["renames"]:
                renames[old].add(new)
        return renames

    def _places(self, path: str) -> tuple[list[str], dict[str, list[int]]]:
        if path not in self._uses:
            self._uses[path] = json.loads(self._analyses[path]["outline"]["uses"])
        return self._uses[path]

    def _in(self, path: str, word: str) -> Iterator[Reference]:
        places = self._places(path)[1]
        if path not in self._trails:
            trails = self._trails[path] = defaultdict[str, list[str]](list)
            for trail in places:
                trails[last_word(trail)].append(trail)
        for trail in self._trails[path].get(word, ()):
            yield from (self._reference(path, trail, at) for at in range(0, len(places[trail]), 4))

    def _reference(self, path: str, trail: str, at: int) -> Reference:
        holders, places = self._uses[path]
        line, column, holder, bits = places[trail][at : at + 4]
        target = self._resolver.resolve(path, trail)
        module = target.file if target and not target.name else ""
        leads_to = (self._symbol(target), module, _outside_name(target))
        return Reference(path, line, column, holders[holder], last_word(trail), *leads_to, bits, trail)

    def _symbol(self, target: Target | None) -> Symbol | None:
        if target is None or target.state or not target.file:
            return None
        if target not in self._symbols and (row := self._resolver.row(target)):
            self._symbols[target] = symbol_from(target.file, row)
        return self._symbols.get(target)


def _outside_name(target: Target | None) -> str:
    if target is None or target.file or target.name[0] == ".":
        return ""
    return absolute(target.name, "", is_package=False)
