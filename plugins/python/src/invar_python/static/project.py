"""What is known about a project's Python files without running them."""

from collections.abc import Iterable, Mapping

from attrs import frozen

from invar_core import Context
from invar_python.settings import GuardSettings
from invar_python.static.files.zones import Zone
from invar_python.static.linking.callers import Callers
from invar_python.static.linking.function import Function
from invar_python.static.linking.graph import ImportGraph


@frozen(kw_only=True)
class Docstring:
    """A docstring with examples. `owner` is a function's or class's qualified name, or "" for the module."""

    owner: str
    line: int


@frozen(kw_only=True)
class SourceFile:
    """`path` and `import_root` are relative to the project root. `problem` says why the file could not be parsed."""

    path: str
    module: str
    import_root: str
    zone: Zone
    digest: str
    problem: str = ""
    functions: tuple[Function, ...] = ()
    docstrings: tuple[Docstring, ...] = ()


@frozen(kw_only=True)
class Project:
    """`files` holds every file by path, and `selected` those that this run is to check, in order."""

    context: Context
    settings: GuardSettings
    files: Mapping[str, SourceFile]
    selected: tuple[SourceFile, ...]
    import_roots: tuple[str, ...]
    _graph: ImportGraph
    _callers: Callers

    def passed_to(self, file: SourceFile, function: Function) -> dict[str, list[dict[str, str]]]:
        """For the function and the methods beside it that lack annotations, the types that each call of them passes."""
        return self._callers.passed_to(file.path, function.name) if file.path in self.files else {}

    def closure_digest(self, file: SourceFile) -> str:
        """Changes with the file, and with every project file that it imports, however indirectly."""
        return self._graph.closure_digest(file.path)

    def imports_digest(self, file: SourceFile) -> str:
        """Changes with which project files it imports, however indirectly, and not with what is in them."""
        return self._graph.without_contents.closure_digest(file.path)

    def with_importers(self, paths: Iterable[str]) -> set[str]:
        """The paths, and every file that imports one of them, however indirectly."""
        return self._graph.with_importers(paths)
