"""Reading a project, or one file, without applying any rule."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from invar_core import Context
from invar_python.settings import GuardSettings, guard_settings
from invar_python.static.facts import Analysis, Surroundings
from invar_python.static.files.discovery import Discovery
from invar_python.static.files.parsing import undisturbed
from invar_python.static.linking.codebase import Codebase
from invar_python.static.linking.graph import ImportGraph
from invar_python.static.linking.layout import Layout
from invar_python.static.scanning.store import OUTLINES, Store


@undisturbed()
def read_codebase(context: Context, paths: Sequence[Path] = ()) -> Codebase:
    """The whole project, with what lies under `paths` selected. It reuses what the guard has parsed."""
    settings = guard_settings(context)
    found = Discovery(context, settings, paths)
    analyses = _outlines(context, settings, sorted(found.files), OUTLINES, use_cache=True, workers=None)
    return Codebase(
        context.root,
        settings,
        analyses,
        found.asked,
        lambda: _graph(context, found, analyses),
        lambda: widened(context, settings, found, analyses),
        found.gaps,
    )


def widened(
    context: Context,
    settings: GuardSettings,
    found: Discovery,
    analyses: Mapping[str, Analysis],
    *,
    use_cache: bool = True,
    workers: int | None = None,
) -> Codebase | None:
    """See `Codebase.with_tests`. None if nothing was left out."""
    if not (others := found.left_out_files()):
        return None
    every = {**analyses, **_outlines(context, settings, others, "left-out", use_cache=use_cache, workers=workers)}
    return Codebase(context.root, settings, every, found.asked, lambda: _graph(context, found, every), gaps=found.gaps)


def _outlines(
    context: Context, settings: GuardSettings, files: list[str], cache: str, *, use_cache: bool, workers: int | None
) -> dict[str, Analysis]:
    store = Store(context, settings, [], files, use_cache=use_cache, workers=workers, name=cache)
    store.analyse({path: Surroundings(module="", links={}) for path in files if path not in store.analyses})
    store.save()
    return store.analyses


def _graph(context: Context, found: Discovery, analyses: Mapping[str, Analysis]) -> ImportGraph:
    imports = {path: analyses[path]["facts"]["imports"] for path in sorted(analyses)}
    return ImportGraph(Layout(context.root, imports, found.project_folders), imports, {})
