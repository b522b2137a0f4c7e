"""Import roots and module names, from where files lie and from how they import each other."""

import sys
from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from importlib.machinery import PathFinder
from keyword import iskeyword
from pathlib import Path

from invar_python.static.files.paths import ancestors, join, parent


class Layout:
    """`shared_roots` serve every file. A file's own root may be a further one, as for a folder of loose scripts."""

    def __init__(self, root: Path, imports: Mapping[str, Sequence[str]], project_folders: Collection[str]) -> None:
        self._root = root
        self._files = imports.keys()
        self._folders = {folder for path in map(parent, imports) for folder in (path, *ancestors(path))}
        self._imported: set[str] = set()  # the files and folders that some import names first
        self._depths: dict[str, int] = defaultdict(int)  # how far relative imports climb from a folder
        self._sources = {
            folder
            for folder in self._folders
            if folder.rpartition("/")[2] == "src" and (folder == "src" or not self._is_package(parent(folder)))
        }
        self._bases = {*project_folders, *self._sources}
        self._roots: dict[str, str] = {}
        wanted = self._read_imports(imports)
        self._sibling_roots = set(map(parent, self._imported))
        lent = {
            found
            for folder, found, name in wanted
            if self.root_of(folder + "/") != found
            # Inside a namespace package, `import redis` means the installed library, even beside a redis.py.
            and not (found not in self._bases and self._is_addressed(found) and PathFinder.find_spec(name))
        }
        self.shared_roots = tuple(dict.fromkeys([*self._sources & {"src"}, "", *sorted(lent)]))

    def root_of(self, path: str) -> str:
        folder = parent(path)
        if folder not in self._roots:
            self._roots[folder] = self._choose_root(folder)
        return self._roots[folder]

    def module_of(self, path: str) -> str:
        root = self.root_of(path)
        below = join(self._root.name, path) if root == ".." and not path.startswith("../") else path[len(root) :]
        return below.strip("/").removesuffix(".py").removesuffix("/__init__").replace("/", ".")

    def _is_package(self, folder: str) -> bool:
        return join(folder, "__init__.py") in self._files

    def _read_imports(self, imports: Mapping[str, Sequence[str]]) -> set[tuple[str, str, str]]:
        """Each folder that imports from the project, with the root that the import needs and its first name."""
        packages = {
            folder.rpartition("/")[2]: parent(folder)
            for folder in sorted(self._folders, reverse=True)
            if folder and self._is_package(folder) and not self._is_package(parent(folder))
        }
        wanted = set()
        bases = sorted(self._bases)
        for path, names in imports.items():
            folder = parent(path)
            places = [folder for folder in ancestors(path) if folder in self._bases or not self._is_package(folder)]
            for start in {tuple(name.split(".", 2)[:2]) for name in names if name[0] != "."}:
                if start[0] in sys.stdlib_module_names:
                    continue
                lenders = [*places, *bases, *([packages[start[0]]] if start[0] in packages else [])]
                found = next((lender for lender in lenders if self._offers(lender, start, path)), None)
                if found is not None:
                    self._imported.add(join(found, start[0]))
                    wanted.add((folder, found, start[0]))
                elif start[0] == self._root.name:
                    self._imported.add("")
            climb = max((len(name) - len(name.lstrip(".")) for name in names), default=0)
            for above in list(ancestors(path))[:climb]:
                self._depths[above] = max(self._depths[above], climb)
                climb -= 1
        return wanted

    def _offers(self, root: str, parts: tuple[str, ...], importer: str) -> bool:
        top = join(root, parts[0])
        if self._is_package(top) or (f"{top}.py" in self._files and f"{top}.py" != importer):
            return True
        below = "/".join([top, *parts[1:]])
        return below in self._folders or f"{below}.py" in self._files

    def _is_addressed(self, folder: str) -> bool:
        """Whether imports treat the folder as a package, or as part of one."""
        return any(parent in self._imported for parent in (folder, *ancestors(folder)) if parent)

    def _choose_root(self, folder: str) -> str:
        chain = [*reversed(list(ancestors(folder))), folder]
        base = max(index for index, folder in enumerate(chain) if folder in self._bases or folder.endswith(".."))
        if chain[base] in self._sources and (chain[base] in self._imported or self._depths[chain[base]]):
            base -= 1
        if base == 0 and self._is_root_a_package():
            return ".."
        # The root lies above every package, and above every folder that a relative import treats as one.
        last = next(
            (i - 1 for i in range(base + 1, len(chain)) if self._is_package(chain[i]) or self._depths[chain[i]]),
            len(chain) - 1,
        )
        first = next((i for i in range(last, base, -1) if not _is_name(chain[i].rpartition("/")[2])), base)
        for index in range(first, min(last + 1, len(chain) - 1)):
            if chain[index + 1] in self._imported:
                return chain[index]
        for index in range(last, first, -1):
            if chain[index] in self._sibling_roots:
                return chain[index]
        if last < len(chain) - 1 and self._is_package(chain[last + 1]) and chain[base] not in self._sources:
            return chain[last]
        return next((chain[i] for i in range(first, last) if not self._is_shadowed(chain[i + 1])), chain[last])

    def _is_root_a_package(self) -> bool:
        if "." in self._root.name:
            return False
        return bool(self._depths[""]) or (self._is_package("") and ("" in self._imported or not self._imported))

    def _is_shadowed(self, folder: str) -> bool:
        """A folder without `__init__.py` loses to any module of its name."""
        name = folder.rpartition("/")[2]
        if name in sys.stdlib_module_names or f"{folder}.py" in self._files:
            return True
        spec = PathFinder.find_spec(name)
        return spec is not None and spec.has_location


def _is_name(word: str) -> bool:
    return word.isidentifier() and not iskeyword(word)
