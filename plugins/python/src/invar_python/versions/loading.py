"""Two versions of a project in one process: the working tree's, and a commit's."""

import importlib
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from types import ModuleType

from invar_core.git import blobs_at, read_blobs
from invar_python.confinement.loading import ImportFailure, try_import
from invar_python.confinement.ownership import is_installed, is_project_file
from invar_python.confinement.preparing import PREPARED, Prepared, folder_kept
from invar_python.confinement.sandbox import SANDBOX
from invar_python.jobs import ModuleAddress
from invar_python.static.files.git import ignored_paths

_MAX_DATA_FILES = 500
_MAX_FILE_BYTES = 4 * 2**20


class Versions:
    """Both use the same module names, so `use` one before running its code, which may import."""

    def __init__(self, root: Path, folder: Path) -> None:
        # Spelt from the project root, so that its classes and constants count as the project's own.
        self._folder = f"{root}{os.sep}{os.path.relpath(folder, root)}"
        self._modules: dict[bool, dict[str, ModuleType]] = {True: {}, False: {}}
        self._paths = {False: list(sys.path), True: list(sys.path)}
        self._loaded: dict[str, ModuleType | ImportFailure] = {}
        self._is_earlier: bool | None = False
        self._count = 0
        self._prepared = Prepared()

    @classmethod
    @contextmanager
    def prepared(cls, commit: str, near: str) -> Iterator["Versions"]:
        """Copy the commit's code, and the data files nearest to the file `near`, to a temporary folder."""
        root = Path.cwd()
        with SANDBOX.lifted():
            committed = blobs_at(root, commit)
        blobs = {path: blob for path, blob in committed.items() if blob.size <= _MAX_FILE_BYTES}
        paths = [path for path in blobs if path.endswith(".py") and not blobs[path].is_link]
        others = [path for path in blobs if not path.endswith(".py") and not blobs[path].is_link]
        others.sort(key=lambda path: (-len(os.path.commonpath([path, near])), path.count("/")))
        paths += others[:_MAX_DATA_FILES]
        with SANDBOX.lifted():
            contents = read_blobs(root, map(blobs.__getitem__, paths))
            ignored = ignored_paths(root)
        with TemporaryDirectory(prefix="invar-base-") as temporary:
            # The root may itself be a package, which is imported by its name.
            folder = Path(temporary, root.name).resolve()
            for path, data in zip(paths, contents, strict=True):
                (folder / path).parent.mkdir(parents=True, exist_ok=True)
                (folder / path).write_bytes(data)
            for path in ignored:
                # A package looks only in its own folder for what is generated, such as `_version.py`.
                link = folder / path
                if link.name != "__pycache__" and link.with_name("__init__.py").exists():
                    with suppress(OSError):
                        link.symlink_to(root / path)
            yield cls(root, folder)
        SANDBOX.forget_attempt()  # the copies that compare the versions report what they were stopped at

    def again(self) -> "Versions":
        """One that imports the commit's code anew. Leave either with `use(earlier=False)` before you use the other."""
        self.use(earlier=False)
        return Versions(Path.cwd(), Path(self._folder).resolve())

    @property
    def folder(self) -> str:
        """Where the commit's files are, as their `__file__` spells it."""
        return self._folder

    def load_earlier(self, address: ModuleAddress) -> ModuleType:
        """Call it after `load_module`, in a copy of the worker. Raises `ImportFailure`."""
        if address.path not in self._loaded:
            self._loaded[address.path] = self._import(address)
        if isinstance(outcome := self._loaded[address.path], ImportFailure):
            raise outcome
        return outcome

    def _import(self, address: ModuleAddress) -> ModuleType | ImportFailure:
        roots = [f"{self._folder}{os.sep}{root}".removesuffix(f"{os.sep}.") for root in address.roots]
        # Today's folders come last, for modules that git does not hold, such as generated ones.
        self._paths[True] = [*roots, *self._paths[False]]
        self.use(earlier=False)
        self.use(earlier=True)
        importlib.invalidate_caches()
        home = Path.cwd()
        redirection = _Redirection(home, self._folder, self._paths[False])
        sys.meta_path.insert(0, redirection)
        variables = dict(os.environ)
        try:
            with folder_kept():
                self._prepared.start(address)  # today's set-up, on the earlier modules
            os.chdir(self._folder)  # for data files that are opened by a relative path
            outcome = try_import(address, self._prepared)
        finally:
            os.chdir(home)
            os.environ.update(variables)
            sys.meta_path.remove(redirection)
            self._paths[True] = redirection.redirected(sys.path)
            self.use(earlier=False)
        if not isinstance(outcome, ImportFailure) and len(self._prepared.problems) > len(PREPARED.problems):
            # A difference might then come from the set-up, and not from the code.
            outcome = ImportFailure(f"{self._prepared.problems[-1]}. Make it work on both versions")
        if isinstance(outcome, ImportFailure):
            return ImportFailure(str(outcome).replace(self._folder.removeprefix(f"{home}{os.sep}") + os.sep, ""))
        return outcome

    def use(self, *, earlier: bool) -> None:
        if earlier is self._is_earlier:
            return
        if self._is_earlier is not None and len(sys.modules) != self._count:
            self._modules[self._is_earlier] = _project_modules()
        self._is_earlier = None  # a time limit may strike halfway
        for name in self._modules[not earlier]:
            sys.modules.pop(name, None)
        sys.modules.update(self._modules[earlier])
        sys.path[:] = self._paths[earlier]
        self._count, self._is_earlier = len(sys.modules), earlier

    def modules(self, *, earlier: bool) -> dict[str, ModuleType]:
        self.use(earlier=earlier)
        return _project_modules()


class _Redirection:
    """The first finder while the earlier version loads. A folder that its set-up adds to the path leads to the copy."""

    def __init__(self, root: Path, copy: str, todays: list[str]) -> None:
        self._origins, self._copy, self._todays = (Path(copy).resolve(), root), copy, list(todays)
        self._counterparts: dict[str, str] = {}

    def find_spec(self, *_: object) -> None:
        sys.path[:] = self.redirected(sys.path)

    def redirected(self, path: list[str]) -> list[str]:
        return list(dict.fromkeys([*map(self._counterpart, path), *self._todays]))

    def _counterpart(self, entry: str) -> str:
        if entry not in self._counterparts:
            place = Path(os.path.abspath(entry))  # noqa: PTH100
            origin = next(filter(place.is_relative_to, self._origins), None)
            is_ours = origin and not is_installed(f"{place}{os.sep}")
            moved = f"{self._copy}{os.sep}{place.relative_to(origin)}" if origin and is_ours else entry
            self._counterparts[entry] = moved.removesuffix(f"{os.sep}.")
        return self._counterparts[entry]


def _project_modules() -> dict[str, ModuleType]:
    found = {}
    for name, module in list(sys.modules.items()):
        with suppress(Exception):
            names = object.__getattribute__(module, "__dict__")  # a lazy module would load
            place = names.get("__file__") or next(iter(names.get("__path__", ())), "")
            if is_project_file(place) and not name.startswith(("invar_", "__main__")):
                found[name] = module
    return found
