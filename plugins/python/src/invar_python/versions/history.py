"""A project as it is and as it was at a commit. Only files that differ, or are asked about, are parsed."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import cached_property
from pathlib import Path
from tempfile import TemporaryDirectory
from types import SimpleNamespace
from typing import Any, NamedTuple

from invar_core import Context, Rule, UsageError
from invar_core.git import Blob, Commit
from invar_python.doctests.pytest_settings import doctest_flags
from invar_python.settings import Exemptions, GuardSettings, guard_settings
from invar_python.static.facts import MAX_FILE_BYTES, Analysis, Marker, Surroundings
from invar_python.static.files import git
from invar_python.static.files.discovery import Discovery
from invar_python.static.files.parsing import text_of, undisturbed
from invar_python.static.files.paths import ancestors, join
from invar_python.static.files.zones import Zone, zone_by_path
from invar_python.static.findings import baseline_file
from invar_python.static.linking.graph import ImportGraph
from invar_python.static.linking.layout import Layout
from invar_python.static.linking.linker import Linker
from invar_python.static.project import Project, SourceFile
from invar_python.static.rules.selection import style_rules_off
from invar_python.static.scanning.analysis import analyse

_PYTEST = ("pytest.toml", ".pytest.toml", "pytest.ini", ".pytest.ini", "tox.ini", "setup.cfg")
_CONFIGURATION = ("pyproject.toml", "invar.toml", *_PYTEST)


class Rulebook(NamedTuple):
    """What a version is judged by. `host` holds the keys of `[tool.invar]` itself."""

    guard: GuardSettings
    exempt: Exemptions
    host: Any
    baseline: Sequence[baseline_file.Entry]
    doctest_flags: Sequence[str]


class Version:
    """`paths` are the files that the guard checks. `read` gives any file's bytes, or None.

    `escapes` gives a checked file's escape comments.
    """

    def __init__(
        self,
        rulebook: Rulebook,
        paths: Iterable[str],
        graph: ImportGraph,
        read: Callable[[str], bytes | None],
        file: Callable[[str], SourceFile],
    ) -> None:
        self.rulebook, self.paths, self.read, self.file = rulebook, frozenset(paths), read, file
        self.locate, self.imported_by = graph.locate, graph.imported_by
        self.import_roots = [root or "." for root in graph._layout.shared_roots]

    def text(self, path: str) -> str:
        return text_of(self.read(path) or b"")

    def escapes(self, path: str) -> list[Marker]:
        data = self.read(path) or b""
        return _analysed(path, data)["markers"] if b"@" in data else []

    def zone_by_path(self, path: str) -> Zone:
        return zone_by_path(path, self.rulebook.guard)

    def style_rules_off(self, rules: Iterable[Rule]) -> Callable[[str], frozenset[str]]:
        """For a path, those of the rules of style that the settings do not ask for there."""
        return style_rules_off(rules, self.rulebook.guard)


class History:
    """`edited` are the Python files that are not the same, or not checked, in both. Raises `UsageError` for a bad ref.

    If the settings at the commit cannot be read, `problem` says why, and today's stand in for them.
    """

    def __init__(self, project: Project, ref: str | Commit) -> None:
        self._project, self._root = project, project.context.root
        commit = Commit(self._root, ref) if isinstance(ref, str) else ref
        self.commit, self._commit, self._blobs, self._read_then = commit.name, commit, commit.blobs, commit.read
        self._analyses: dict[str, Analysis] = {}
        self._files: dict[str, SourceFile] = {}
        self.problem = ""
        rulebook = _rulebook(project.context)
        self.now = Version(rulebook, project.files, project._graph, commit.read_today, project.files.__getitem__)

        rulebook = self._earlier_rulebook(rulebook)
        found = _EarlierDiscovery(project.context, rulebook.guard, self._blobs)
        paths = found.files | {path for path in project.files if path in self._blobs or commit.is_linked(path)}
        self.edited = self.differing(paths) | (paths ^ project.files.keys())
        known = project._graph._imports
        self._imports = {
            path: self._analysis(path)["facts"]["imports"] if path in self.edited else known[path]
            for path in sorted(paths)
        }
        self._layout = Layout(self._root, self._imports, found.project_folders)
        self._graph = ImportGraph(self._layout, self._imports, {})
        self.then = Version(rulebook, paths, self._graph, self._read_then, self._earlier_file)

    @property
    def committed_paths(self) -> Iterable[str]:
        """Less those that are too large to read."""
        return [path for path, blob in self._blobs.items() if blob.size <= MAX_FILE_BYTES]

    def differing(self, paths: Iterable[str]) -> set[str]:
        """By content, line endings apart."""
        return self._commit.differing(paths)

    def unchecked_files(self) -> set[str]:
        """New, edited or deleted Python files that the guard leaves out in both versions."""
        known = {path for path in (*git.unignored_paths(self._root), *self._blobs) if path.endswith(".py")}
        return self.differing(known - self.now.paths - self.then.paths)

    def _earlier_rulebook(self, today: Rulebook) -> Rulebook:
        names = (*_CONFIGURATION, baseline_file.NAME)
        if not self.differing(names):
            return today
        with TemporaryDirectory(prefix="invar-base-") as folder:
            for name in names:
                if (data := self._read_then(name)) is not None:
                    Path(folder, name).write_bytes(data)
            kernel = self._project.context.kernel.for_copy(folder)
            try:
                return _rulebook(Context(kernel=kernel, base=kernel.root))
            except UsageError as error:
                self.problem = error.message.replace(f"{kernel.root}/", "").rstrip(".")
        return today

    def _analysis(self, path: str) -> Analysis:
        if path not in self._analyses:
            self._analyses[path] = _analysed(path, self._read_then(path) or b"")
        return self._analyses[path]

    @cached_property
    def _linker(self) -> Linker:
        facts: Any = {path: _LazyFacts(imports, path, self._analysis) for path, imports in self._imports.items()}
        return Linker(self._graph, facts, self._project.context.collect("invar_contract_libraries").values())

    def _earlier_file(self, path: str) -> SourceFile:
        if path not in self._files:
            analysis, module = self._analysis(path), self._layout.module_of(path)
            functions = tuple(self._linker.functions(path, module, self._linker.links(path)))
            self._files[path] = SourceFile(
                path=path,
                module=module,
                import_root=self._layout.root_of(path) or ".",
                zone=self.then.zone_by_path(path),
                digest=analysis["digest"],
                problem=analysis["problem"],
                functions=functions,
            )
        return self._files[path]


class _LazyFacts(dict[str, Any]):
    def __init__(self, imports: Sequence[str], path: str, analysis_of: Callable[[str], Analysis]) -> None:
        super().__init__(imports=imports)
        self._path, self._analysis_of = path, analysis_of

    def __missing__(self, key: str) -> Any:
        self.update(self._analysis_of(self._path)["facts"])
        return self.get(key)


class _Entry(NamedTuple):
    is_folder: bool

    def is_dir(self) -> bool:
        return self.is_folder

    def is_symlink(self) -> bool:
        return False


class _EarlierDiscovery(Discovery):
    """Walks a commit's listing in place of the disk."""

    def __init__(self, context: Context, settings: GuardSettings, blobs: Mapping[str, Blob]) -> None:
        listings: dict[str, dict[str, _Entry]] = {"": {}}
        for path in blobs:
            inner = path
            for folder in ancestors(path):
                name = inner.rpartition("/")[2]
                if name in listings.setdefault(folder, {}):
                    break
                listings[folder][name] = _Entry(is_folder=join(folder, name) != path)
                inner = folder
        earlier: Any = SimpleNamespace(_ignored=(), _listings=listings)
        super().__init__(context, settings, (), earlier)


def _analysed(path: str, data: bytes) -> Analysis:
    with undisturbed():
        return analyse(path, data[: MAX_FILE_BYTES + 1], Surroundings(module="", links={}), GuardSettings(), ())


def _rulebook(context: Context) -> Rulebook:
    return Rulebook(
        guard_settings(context),
        context.settings("exempt", Exemptions),
        context.kernel.settings.host,
        baseline_file.read_baseline(context.root) or (),
        doctest_flags(context.root),
    )
