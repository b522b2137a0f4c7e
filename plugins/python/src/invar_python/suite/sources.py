"""Which source a project's file is imported from while its tests run.

A commit's code is not copied anywhere. It is served in place of today's when a file is imported, under today's path.
So an editable install, a `src` folder or a `conftest.py` that edits `sys.path` all lead to the version that was meant.
"""

import ast
import os
import sys
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import suppress
from importlib.machinery import ModuleSpec, SourceFileLoader
from importlib.util import spec_from_file_location
from pathlib import Path
from types import CodeType

from invar_core.git import Commit
from invar_python.confinement.ownership import belongs_to_tests, project_path
from invar_python.confinement.usage import USAGE

# A test file that imports a name which is new would lose all its tests, and not only those that use the name.
_NEW_NAMES = """
def __getattr__(name, new={names!r}, earlier=globals().get("__getattr__")):
    if name in new:
        def refuse(*_, **__):
            raise NameError(name + " does not exist at the base")
        return type(name, (Exception,), dict(__new__=refuse))
    if earlier:
        return earlier(name)
    raise AttributeError("module %r has no attribute %r" % (__name__, name))
"""


class EarlierCode:
    """`paths` are a commit's Python files, less its tests. `sources` has those that are otherwise today."""

    def __init__(self, commit_name: str, watched: Collection[str]) -> None:
        commit = Commit(Path.cwd(), commit_name)
        python = (path for path in commit.blobs if path.endswith(".py"))
        self.paths = {path for path in python if path in watched or not belongs_to_tests(path)}
        self.sources = {
            path: _with_new_names(path, commit.read(path) or b"", commit.read_today(path) or b"")
            for path in commit.differing(self.paths)
        }


def import_from(sources: Mapping[str, bytes], rewrites: Mapping[str, Callable[[ast.Module], None]]) -> None:
    """From now on, import these files from these sources, and with their trees rewritten. Both are by path."""
    usual_code = SourceFileLoader.get_code

    def get_code(loader: SourceFileLoader, name: str) -> CodeType | None:
        path = _path_of(loader.path)
        if path not in sources and path not in rewrites:
            return usual_code(loader, name)
        tree = ast.parse(sources[path] if path in sources else loader.get_data(loader.path), loader.path)
        if path in rewrites:
            rewrites[path](tree)
        USAGE.watch(code := compile(tree, loader.path, "exec", dont_inherit=True, optimize=0))
        return code

    SourceFileLoader.get_code = get_code  # type: ignore[assignment,method-assign]
    if deleted := {path for path in sources if not Path(path).exists()}:
        sys.meta_path.insert(0, _DeletedModules(deleted))


class _DeletedModules:
    def __init__(self, paths: Collection[str]) -> None:
        self._paths = paths

    def find_spec(self, name: str, path: Sequence[str] | None, _target: object = None) -> ModuleSpec | None:
        for folder in path or sys.path:
            for ending in (f"{os.sep}__init__.py", ".py"):
                if _path_of(file := f"{folder or os.curdir}{os.sep}{name.rpartition('.')[2]}{ending}") in self._paths:
                    return spec_from_file_location(name, file)
        return None


def _path_of(file: str) -> str:
    return project_path(os.path.abspath(file))  # noqa: PTH100


def _with_new_names(path: str, earlier: bytes, today: bytes) -> bytes:
    with suppress(SyntaxError, ValueError):
        new = set(_bound_names(ast.parse(today).body)) - set(_bound_names(ast.parse(earlier).body))
        folder = Path(path).parent
        # `from . import name` asks the package first, and must go on to the module.
        names = [name for name in sorted(new) if not ((folder / name).is_dir() or (folder / f"{name}.py").exists())]
        if names := [name for name in names if name.isascii() and not name.startswith("__")]:
            return earlier + b"\n" + _NEW_NAMES.format(names=names).encode()
    return earlier


def _bound_names(statements: Sequence[ast.stmt]) -> Iterator[str]:
    for statement in statements:
        match statement:
            case ast.FunctionDef() | ast.AsyncFunctionDef() | ast.ClassDef():
                yield statement.name
            case ast.ImportFrom(names=aliases):
                yield from (alias.asname or alias.name for alias in aliases)
            case ast.Assign([ast.Name(name)]) | ast.AnnAssign(ast.Name(name)):
                yield name
