"""Following written names through the project's re-exports, to learn which functions have contracts."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import cache, cached_property
from typing import NamedTuple

from invar_python import uninstalled
from invar_python.hookspecs import ContractLibrary
from invar_python.static.facts import (
    CLASS_DECORATORS,
    CONTRACT_DECORATORS,
    DERIVED,
    Facts,
    absolute,
    is_derived,
    is_result_type,
    role_of,
)
from invar_python.static.linking.function import Function
from invar_python.static.linking.graph import ImportGraph
from invar_python.static.linking.installed import uses_any
from invar_python.uninstalled import CONTRACT_LIBRARIES

_MAX_HOPS = 100
_BARE: tuple[list[str], list[str]] = ([], [])
_LIBRARIES = CONTRACT_LIBRARIES | {"returns"}


class Origin(NamedTuple):
    """Where a name is defined. `file` is "" outside the project, and `name` is then the full dotted name."""

    file: str
    name: str


class Linker:
    def __init__(self, graph: ImportGraph, facts: Mapping[str, Facts], installed: Iterable[ContractLibrary]) -> None:
        plugged = list(installed)
        self._plugged = {name for library in plugged for name in library.decorators} - CONTRACT_DECORATORS
        self._invariants = CLASS_DECORATORS.union(*(library.class_decorators for library in plugged))
        self._rows: dict[str, dict[str, tuple[list[str], list[str]]]] = {}
        self._graph = graph
        self._facts = facts
        self._origins: dict[tuple[str, str], Origin | None] = {}
        libraries = {
            path: {name.partition(".")[0] for name in file_facts["imports"]} for path, file_facts in facts.items()
        }
        known = CONTRACT_LIBRARIES.union(library.name for library in plugged)
        unplugged = uninstalled.CONTRACT_DECORATORS.keys() - {library.name for library in plugged}
        self._unplugged = tuple(f"{name}." for name in unplugged)
        self._contract_users = [path for path, names in libraries.items() if names & known]
        used = set().union(*(libraries[path] for path in self._contract_users))
        inheriting = [library for library in plugged if library.are_inherited and library.name in used]
        self._inherited = {name for library in inheriting for name in library.decorators}
        self._inheritable = [library.name for library in plugged if library.are_inherited]
        self._has_links = bool(self._contract_users) or any("returns" in names for names in libraries.values())

    def origin(self, path: str, written: str, hops: int = 0) -> Origin | None:
        if (path, written) not in self._origins and hops < _MAX_HOPS:
            self._origins[path, written] = None  # ends a cycle of re-exports
            found = self._follow(path, written, hops + 1)
            if found is None and hops:
                return None
            self._origins[path, written] = found
        return self._origins.get((path, written))

    def _follow(self, path: str, written: str, hops: int) -> Origin | None:
        if written.startswith((":", "?")):
            return self._member(path, written[1:], hops)
        files, left = ([], []) if written.partition(".")[0] in _LIBRARIES else self._graph.locate(path, written)
        if not files or files[-1] not in self._facts:
            return Origin("", absolute(written, "", is_package=False)) if written else None
        return self._member(files[-1], ".".join(left), hops) if left else Origin(files[-1], "")

    def _member(self, path: str, dotted: str, hops: int) -> Origin | None:
        facts = self._facts[path]
        name = dotted.partition(".")[0].removesuffix("()")
        if name in facts["aliases"]:
            return self.origin(path, facts["aliases"][name] + dotted[len(name) :], hops)
        if name in facts["definitions"]:
            return Origin(path, dotted)
        for star in reversed(facts["stars"]):
            found = self.origin(path, star + dotted if star.endswith(".") else f"{star}.{dotted}", hops)
            if found and (found.file or _is_notable(found.name) or found.name in self._invariants):
                return found
        return None

    def links(self, path: str) -> dict[str, str]:
        """See `Surroundings`."""
        if not self._has_links:
            return {}
        facts = self._facts[path]
        names = {name for row in (*facts["functions"], *facts["wrappings"]) for name in row[3]}
        links = {}
        for name in sorted(names.union(facts["returned"])):
            found = self.origin(path, name) if name.partition(".")[0] not in _LIBRARIES else None
            if found and not found.file and _is_notable(found.name):
                links[name] = found.name
            elif found and name in names and self._is_made_from_contract(found):
                links[name] = DERIVED
        return links

    def roles(self, path: str, described: Mapping[str, str]) -> dict[str, str]:
        """See `Surroundings`."""
        names = sorted({name for row in self._facts[path]["functions"] for name in row[3]}) if described else ()
        return {name: role for name in names if (role := role_of(self._dotted(path, name), described))}

    def _dotted(self, path: str, written: str) -> str:
        """A method of an object is named by its class: `app.task`, after `app = Celery()`, is "celery.Celery.task"."""
        if not (found := self.origin(path, written)):
            return ""
        variable, _, method = found.name.partition(".")
        made_from = self._facts[found.file]["definitions"].get(variable) if found.file and method else None
        if made_from and (cls := self.origin(found.file, made_from[-1])):
            found = Origin(cls.file, f"{cls.name}.{method}")
        return f"{self._graph.module_of(found.file)}.{found.name}" if found.file else found.name

    def _is_made_from_contract(self, definition: Origin) -> bool:
        pending, seen = [definition], {definition}
        while pending:
            file, name = pending.pop()
            if not file and (name in CONTRACT_DECORATORS or name in self._plugged or is_derived(name)):
                return True
            for part in self._facts[file]["definitions"].get(name.removesuffix("()"), ()) if file else ():
                if (found := self.origin(file, part)) and found not in seen:
                    seen.add(found)
                    pending.append(found)
        return False

    @cached_property
    def _reaching_contracts(self) -> set[str]:
        return self._graph.with_importers(self._contract_users)

    def _may_be_contract(self, path: str, written: str) -> bool:
        if not self._contract_users:
            return False
        found = self.origin(path, written)
        return bool(
            found and (found.name in uninstalled.DECORATORS_OF_ANY_KIND or found.file in self._reaching_contracts)
        )

    def functions(self, path: str, module: str, links: Mapping[str, str]) -> Iterator[Function]:
        facts = self._facts[path]
        is_package = path.rpartition("/")[2] == "__init__.py"

        def resolved(written: str) -> str:
            return links.get(written) or absolute(written, module, is_package=is_package)

        wrapped: set[str] = set()
        defined = {row[0] for row in facts["functions"]} if facts["wrappings"] else set()
        for name, line, end_line, wrappers, function in facts["wrappings"]:
            is_evident = any(
                wrapper in CONTRACT_DECORATORS or is_derived(wrapper) for wrapper in map(resolved, wrappers)
            )
            if is_evident or (name == function and any(self._may_be_contract(path, wrapper) for wrapper in wrappers)):
                wrapped.update((name, function))
                if name not in defined:
                    defined.add(name)
                    yield Function(name=name, line=line, end_line=end_line, may_have_contract=True)
        inheriting, heirs = self._inheriting(path), self._heirs_of(path, self._direct_heirs)
        for name, line, end_line, written, is_nested in facts["functions"]:
            is_possible = name in wrapped or name in inheriting or (bool(heirs) and _class_of(name) in heirs)
            if not written:
                yield Function(
                    name=name, line=line, end_line=end_line, may_have_contract=is_possible, is_nested=is_nested
                )
                continue
            decorators = tuple(map(resolved, written))
            has_contract = not CONTRACT_DECORATORS.isdisjoint(decorators)
            is_likely = any(
                is_derived(decorator) or decorator in self._plugged or decorator.startswith(self._unplugged)
                for decorator in decorators
            )
            is_possible = is_possible or is_likely
            has_contract |= is_nested and is_likely  # no import can reach it to find out
            yield Function(
                name=name,
                line=line,
                end_line=end_line,
                decorators=tuple(
                    absolute(decorator, module, is_package=is_package) if link == DERIVED else link
                    for decorator, link in zip(written, decorators, strict=True)
                ),
                has_contract=has_contract,
                may_have_contract=not has_contract
                and (is_possible or any(self._may_be_contract(path, spelling) for spelling in written)),
                is_nested=is_nested,
            )
        yield from self._classes(path, heirs | self._heirs_of(path, self._direct_heirs_of_invariants))

    def _classes(self, path: str, heirs: set[str]) -> Iterator[Function]:
        """Those with an invariant, their own or a base's."""
        classes = self._facts[path]["classes"] if self._contract_users or heirs else ()
        for name, line, end_line, written, _, is_nested in classes:
            lineage = [Origin(path, name), *self._ancestors(Origin(path, name))]
            used = {
                decorator
                for file, cls in lineage
                for decorator in self._named(file, self._class_rows(file).get(cls, _BARE)[0])
            }
            has_contract = not self._invariants.isdisjoint(used)
            if has_contract or name in heirs or any(self._may_be_contract(path, base) for base in written):
                yield Function(
                    name=name,
                    line=line,
                    end_line=end_line,
                    decorators=tuple(self._named(path, written)),
                    has_contract=has_contract,
                    may_have_contract=not has_contract,
                    is_nested=is_nested,
                    is_class=True,
                )

    def _inheriting(self, path: str) -> set[str]:
        """The methods that would take over a base's contract."""
        names: set[str] = set()
        for cls in self._class_rows(path) if self._inherited else ():
            for file, base in self._ancestors(Origin(path, cls)):
                names.update(
                    cls + name.removeprefix(base)
                    for name, _, _, written, _ in self._facts[file]["functions"]
                    if name.startswith(f"{base}.") and self._may_pass_on(file, written)
                )
        return names

    def _heirs_of(self, path: str, direct: set[Origin]) -> set[str]:
        """The file's classes that are among the `direct` heirs, or descend from one."""
        return {
            cls
            for cls, (_, bases) in self._class_rows(path).items()
            if bases and direct
            if not direct.isdisjoint((Origin(path, cls), *self._ancestors(Origin(path, cls))))
        }

    @cached_property
    def _direct_heirs(self) -> set[Origin]:
        """The classes with a base in another package that uses contracts. Only an import can tell what they inherit."""
        return self._heirs_of_packages(lambda package: bool(self._inheritable) and uses_any(package, self._inheritable))

    @cached_property
    def _direct_heirs_of_invariants(self) -> set[Origin]:
        """Of Invar's own contracts, only a class's invariant is inherited."""
        return self._heirs_of_packages(lambda package: uses_any(package, ["invar_runtime"], b"invariant("))

    def _heirs_of_packages(self, is_wanted: Callable[[str], bool]) -> set[Origin]:
        is_wanted = cache(is_wanted)
        classes = (Origin(path, cls) for path in self._facts for cls in self._class_rows(path))
        return {
            cls for cls in classes for base in self._bases(cls) if not base.file and is_wanted(base.name.split(".")[0])
        }

    def _may_pass_on(self, path: str, written: list[str]) -> bool:
        is_evident = not self._inherited.isdisjoint(self._named(path, written))
        return is_evident or any(self._may_be_contract(path, base) for base in written)

    def _ancestors(self, cls: Origin) -> list[Origin]:
        found = [cls]
        for ancestor in found:
            found += [base for base in self._bases(ancestor) if base.file and base not in found]
        return found[1:]

    def _bases(self, cls: Origin) -> Iterator[Origin]:
        written = self._class_rows(cls.file).get(cls.name, _BARE)[1]
        return filter(None, (self.origin(cls.file, base.partition("[")[0]) for base in written))

    def _class_rows(self, path: str) -> dict[str, tuple[list[str], list[str]]]:
        """Each class's decorators and bases."""
        if path not in self._rows:
            self._rows[path] = {
                name: (written, bases) for name, _, _, written, bases, _ in self._facts[path]["classes"]
            }
        return self._rows[path]

    def _named(self, path: str, written: list[str]) -> list[str]:
        return [found.name for base in written if (found := self.origin(path, base)) and not found.file]


def _class_of(method: str) -> str:
    return method.removesuffix(".setter").removesuffix(".deleter").rpartition(".")[0]


def _is_notable(name: str) -> bool:
    return (
        name in CONTRACT_DECORATORS
        or name in ("invar_runtime.skip_property_test", "invar_runtime.raises", *uninstalled.DECORATORS_OF_ANY_KIND)
        or is_derived(name)
        or is_result_type(name)
    )
