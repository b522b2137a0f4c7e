"""Which of the project's files import which."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cached_property

from invar_core import digest
from invar_python.static.files.paths import ancestors, join
from invar_python.static.linking.layout import Layout


class ImportGraph:
    """Edges are worked out on demand. `absent` files, such as deleted ones, can be imported but import nothing."""

    def __init__(
        self,
        layout: Layout,
        imports: Mapping[str, Sequence[str]],
        digests: Mapping[str, str],
        absent: Iterable[str] = (),
    ) -> None:
        self._layout = layout
        self._imports = imports
        self._digests = digests
        self._absent = frozenset(absent)
        self._edges: dict[str, list[str]] = {}
        self._closures: dict[str, str] = {}

    def module_of(self, path: str) -> str:
        return self._layout.module_of(path)

    def locate(self, importer: str, written: str) -> tuple[list[str], list[str]]:
        """The files that importing a written name runs, outermost first, and the parts left after the last one."""
        rest = written.lstrip(".")
        if rest != written:
            folders = list(ancestors(importer))[len(written) - len(rest) - 1 :]
            return self._descend(folders[0], ["", *rest.split(".")]) if folders else ([], [])
        parts = written.split(".")
        for root in dict.fromkeys((self._layout.root_of(importer), *self._layout.shared_roots)):
            is_own_name = root == ".." and parts[0] == self._layout.module_of("__init__.py")
            files, left = self._descend("", ["", *parts[1:]]) if is_own_name else self._descend(root, parts)
            if files:
                return files, left
        return [], []

    def _descend(self, place: str, parts: list[str]) -> tuple[list[str], list[str]]:
        files: list[str] = []
        used = 0
        for count, part in enumerate(parts, 1):
            place = join(place, part)
            package, module = join(place, "__init__.py"), f"{place}.py" if part else ""
            found = [candidate for candidate in (package, module) if candidate in self._absent]
            found += [candidate for candidate in (package, module) if candidate in self._imports][:1]
            if found:
                files += found
                used = count
        return files, parts[used:]

    def imported_by(self, path: str) -> list[str]:
        if path not in self._edges:
            targets = {file for name in self._imports.get(path, ()) for file in self.locate(path, name)[0]}
            packages = (join(folder, "__init__.py") for folder in ancestors(path))
            targets.update(package for package in packages if package in self._imports or package in self._absent)
            self._edges[path] = sorted(targets - {path})
        return self._edges[path]

    @cached_property
    def _importers(self) -> dict[str, list[str]]:
        importers = defaultdict(list)
        for path in self._imports:
            for target in self.imported_by(path):
                importers[target].append(path)
        return importers

    def with_importers(self, paths: Iterable[str]) -> set[str]:
        """The paths, and every file that imports one of them, however indirectly."""
        reached = set(paths)
        pending = list(reached)
        while pending:
            fresh = [importer for importer in self._importers.get(pending.pop(), ()) if importer not in reached]
            reached.update(fresh)
            pending += fresh
        return reached

    @cached_property
    def without_contents(self) -> "ImportGraph":
        return ImportGraph(self._layout, self._imports, {}, self._absent)

    def closure_digest(self, path: str) -> str:
        if path not in self._closures:
            for cycle in self._cycles_from(path):
                below = {self._closures.get(target, "") for member in cycle for target in self.imported_by(member)}
                own = (f"{member} {self._digests.get(member)}" for member in sorted(cycle))
                self._closures.update(dict.fromkeys(cycle, digest(*own, *sorted(below))))
        return self._closures[path]

    def _cycles_from(self, start: str) -> Iterator[list[str]]:
        """Tarjan's strongly connected components, imported ones first. Skips files that have a closure digest."""
        order, lowest, stack = {start: 0}, {start: 0}, [start]
        trail = [(start, iter(self.imported_by(start)), 0)]
        while trail:
            path, targets, height = trail[-1]
            target = next((target for target in targets if target not in self._closures), None)
            if target is None:
                trail.pop()
                if lowest[path] == order[path]:
                    yield stack[height:]
                    del stack[height:]
                else:
                    lowest[trail[-1][0]] = min(lowest[trail[-1][0]], lowest[path])
            elif target in order:
                lowest[path] = min(lowest[path], order[target])
            else:
                order[target] = lowest[target] = len(order)
                trail.append((target, iter(self.imported_by(target)), len(stack)))
                stack.append(target)
