"""Following trails across files: through imports, re-exports, base classes and declared types."""

import json
from collections.abc import Mapping
from typing import NamedTuple

from invar_python.static.facts import CALLED, ITEM, MANY, SUPER, UNKNOWN, Analysis, SymbolRow, last_word
from invar_python.static.files.paths import parent
from invar_python.static.linking.graph import ImportGraph

_MAX_DEPTH = 120
_PROPERTIES = {"property", "cached_property", "classproperty"}


class Target(NamedTuple):
    """A module or symbol of the project, or with no `file` a dotted name outside it.

    `state` holds the signs that apply to it: `CALLED` for an instance, then `MANY` for a collection, or `SUPER`.
    """

    file: str
    name: str
    state: str = ""
    importer: str = ""  # of a folder without `__init__.py`, which looks like a name outside the project


class Table(NamedTuple):
    rows: list[SymbolRow]
    by_name: dict[str, SymbolRow]
    imports: dict[str, str]


def is_property(row: SymbolRow) -> bool:
    return any(last_word(trail) in _PROPERTIES for trail in row.decorators)


class Resolver:
    def __init__(self, graph: ImportGraph, analyses: Mapping[str, Analysis]) -> None:
        self._graph = graph
        self._analyses = analyses
        self._tables: dict[str, Table] = {}
        self._targets: dict[tuple[str, str], Target | None] = {}
        self._modules: dict[tuple[str, str], Target] = {}
        self._lineages: dict[Target, list[Target]] = {}
        self._depth = 0

    def table(self, path: str) -> Table:
        if path not in self._tables:
            stored, imports = json.loads(self._analyses[path]["outline"]["symbols"])
            rows = list(map(SymbolRow._make, stored))
            by_name: dict[str, SymbolRow] = {}
            for row in rows:  # definitions come first, and a property's getter before its setter
                known = by_name.get(row.name)
                if known is None or known.types == [UNKNOWN] or (row.signature and not is_property(known)):
                    by_name[row.name] = row
            self._tables[path] = Table(rows, by_name, imports)
        return self._tables[path]

    def row(self, target: Target) -> SymbolRow | None:
        return self.table(target.file).by_name.get(target.name) if target.file and target.name else None

    def resolve(self, path: str, trail: str) -> Target | None:
        key = (path, trail)
        if key not in self._targets:
            if trail[0] == UNKNOWN or self._depth > _MAX_DEPTH:
                return None
            self._targets[key] = None  # ends a cycle
            self._depth += 1
            before, _, step = trail.rpartition(" ")
            if not before:
                self._targets[key] = self._start(path, step)
            elif holder := self.resolve(path, before):
                self._targets[key] = self.step(holder, step)
            self._depth -= 1
        return self._targets[key]

    def _start(self, path: str, start: str) -> Target | None:
        if start[0] == "#":
            return self._symbol(path, start[1:])
        if start[0] == "?":
            return self._starred(path, start[1:])
        if start.startswith("builtins."):
            return Target("", start)
        word = start.rpartition(".")[2]
        source = start[: -len(word)] if word else ""
        if not source:
            return self.module(path, start)
        return self.step(self.module(path, source[:-1] if source.strip(".") else source), word)

    def module(self, importer: str, dotted: str) -> Target:
        key = (parent(importer), dotted)
        if key not in self._modules:
            files, left = self._graph.locate(importer, dotted)
            is_found = files and not any(left) and files[-1] in self._analyses
            self._modules[key] = Target(files[-1], "") if is_found else Target("", dotted, "", importer)
        return self._modules[key]

    def _symbol(self, path: str, name: str) -> Target | None:
        if (row := self.table(path).by_name.get(name)) is None:
            return None
        if row.kind == "alias" and (meant := self.resolve(path, row.types[0])) and not meant.state:
            other = self.row(meant)
            if other is None or other[1] not in ("alias", "variable"):
                return meant
        return Target(path, name)

    def _starred(self, path: str, name: str) -> Target | None:
        stars = reversed(self._analyses[path]["facts"]["stars"]) if name[0] != "_" else ()
        found = [self.step(self.module(path, star), name) for star in stars]
        return next((target for target in found if target and target.file), None) or next(filter(None, found), None)

    def step(self, holder: Target, step: str) -> Target | None:
        holder = self._value(holder) or Target("", "")
        if not (holder.file or holder.name):
            return None
        if step == MANY or (step == SUPER and holder.file):
            return holder._replace(state=holder.state + step)
        if holder.state.endswith(MANY):
            if step == ITEM:
                return holder._replace(state=holder.state.removesuffix(MANY))
            return Target("", f"builtins.list().{step}") if step.isidentifier() else None
        if not holder.file:
            return self._outside(holder, step)
        if (row := self.row(holder)) is None:
            return self._in_module(holder.file, step) if step.isidentifier() else None
        if row.kind != "class":
            return self.resolve(holder.file, row.types[0]) if step == CALLED and row.types else None
        if step in (CALLED, ITEM):
            return None if holder.state else holder._replace(state=CALLED if step == CALLED else "")
        return self._in_class(holder, step)

    def _value(self, target: Target) -> Target | None:
        """What a variable or a property holds. Anything else is itself."""
        for _ in range(_MAX_DEPTH):
            row = None if target.state else self.row(target)
            if row is None or not (row.kind in ("alias", "variable") or (row.decorators and is_property(row))):
                return target
            held = self.resolve(target.file, row.types[0]) if row.types else None
            if held is None:
                return None
            target = held
        return None

    def _outside(self, holder: Target, step: str) -> Target | None:
        if step == CALLED:
            return Target("", holder.name + CALLED)
        if not step.isidentifier():
            return None
        dotted = holder.name + step if holder.name.endswith(".") else f"{holder.name}.{step}"
        return self.module(holder.importer, dotted) if holder.importer else Target("", dotted)

    def _in_module(self, path: str, name: str) -> Target | None:
        imported = self.table(path).imports.get(name)
        found = self.resolve(path, imported or f"#{name}")
        if found is None and path.rpartition("/")[2] == "__init__.py":
            below = self.module(path, f".{name}")
            return below if below.file else self.resolve(path, f"?{name}") or below
        return found or self.resolve(path, f"?{name}")

    def _in_class(self, holder: Target, name: str) -> Target | None:
        lineage = self.lineage(Target(holder.file, holder.name))[holder.state.endswith(SUPER) :]
        found = [
            member
            for cls in lineage
            if cls.file and (member := self.resolve(cls.file, f"#{cls.name}.{name}")) is not None
        ]
        return found[0] if found else None

    def lineage(self, cls: Target) -> list[Target]:
        """The class and its bases. A shared base comes after all that derive from it, as in Python's order."""
        if cls not in self._lineages:
            self._lineages[cls] = [cls]
            row = self.row(cls)
            if row and row.kind == "class" and self._depth <= _MAX_DEPTH:
                self._depth += 1
                bases = [self.resolve(cls.file, trail) for trail in row.types]
                above = [ancestor for base in bases if base for ancestor in self.lineage(base)]
                self._lineages[cls] = [cls, *reversed(dict.fromkeys(reversed(above)))]
                self._depth -= 1
        return self._lineages[cls]
