"""What `--changed` must check besides the importers of a change: a verdict also rests on stubs, data and settings."""

import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path, PurePosixPath

from invar_python.project import Project
from invar_python.static.git import changed_paths, unignored_paths

_VERIFIERS_SETTINGS = {
    *("mypy.ini", ".mypy.ini", "setup.cfg", "tox.ini"),
    *("pytest.ini", ".pytest.ini", "pytest.toml", ".pytest.toml"),
}
_PATH_PART = re.compile(r"""["'/]([\w. -]+)(?=["'/])""")
_IMPORTING_LINE = re.compile(r"^\s*(?:>>>|\.\.\.) .*\bimport\b.*|import_module\(.*", re.MULTILINE)


def also_affected(project: Project, paths: Sequence[Path]) -> set[str]:
    """The files under `paths` that are not selected yet. It errs towards checking more."""
    root = project.context.root
    edited = changed_paths(root, unignored_paths(root))
    affected = project.with_importers(_dependants(project, edited)) if edited else set()
    affected -= {file.path for file in project.selected}
    return {each for each in affected & project.files.keys() if any(map((root / each).is_relative_to, paths or [root]))}


def _dependants(project: Project, edited: set[str]) -> Iterator[str]:
    stubbed = {path.removesuffix("i") for path in edited if path.endswith(".pyi")}
    # The import graph does not know who imports a stub that has no module beside it.
    if edited & _VERIFIERS_SETTINGS or stubbed - project.files.keys():
        yield from project.files
        return
    yield from stubbed
    data = [PurePosixPath(path) for path in edited if not path.endswith((".py", ".pyi"))]
    data_names = {name for path in data for name in (path.name, path.parent.name) if name}
    modules = _module_names(project.with_importers(path for path in edited if path.endswith(".py")))
    for path in project.files:
        with suppress(OSError):
            source = (project.context.root / path).read_text(encoding="utf-8", errors="replace")
            imported = {word for line in _IMPORTING_LINE.findall(source) for word in re.findall(r"\w+", line)}
            if modules & imported or (data_names and data_names.intersection(_PATH_PART.findall(source))):
                yield path


def _module_names(paths: Iterable[str]) -> set[str]:
    return {PurePosixPath(path.removesuffix("/__init__.py")).stem for path in paths}
