"""From a folder to a `Project`."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from attrs import frozen

from invar_core import Context, Rule
from invar_python.settings import GuardSettings, guard_settings
from invar_python.static.facts import Analysis, Surroundings
from invar_python.static.files.discovery import Discovery
from invar_python.static.files.git import changed_paths
from invar_python.static.files.parsing import undisturbed
from invar_python.static.files.paths import normalised
from invar_python.static.files.zones import zone_by_path
from invar_python.static.linking.callers import Callers
from invar_python.static.linking.codebase import Codebase
from invar_python.static.linking.graph import ImportGraph
from invar_python.static.linking.layout import Layout
from invar_python.static.linking.linker import Linker
from invar_python.static.project import Docstring, Project, SourceFile
from invar_python.static.rules.across import with_project_findings
from invar_python.static.rules.selection import active_rules
from invar_python.static.scanning.reading import widened
from invar_python.static.scanning.store import Store


@frozen(kw_only=True)
class Scan:
    """`gaps` are the folders that could not be looked into, each with the cause."""

    project: Project
    rules: Mapping[str, Rule]
    analyses: Mapping[str, Analysis]
    gaps: Mapping[str, str]
    notes: tuple[str, ...]


@undisturbed()
def scan_project(
    context: Context,
    paths: Sequence[Path],
    *,
    changed: bool = False,
    suggest: bool = False,
    use_cache: bool = True,
    workers: int | None = None,
) -> Scan:
    """Read the whole project, and select what lies under `paths`."""
    settings = guard_settings(context)
    rules = active_rules(context, settings, suggest=suggest)
    found = Discovery(context, settings, paths)
    files = sorted(found.files)
    configuration = _configuration_files(context)
    present = [*files, *(name for name in configuration if (context.root / name).exists())]
    edited = changed_paths(context.root, present) if changed else set()

    # Findings depend a little on other files. Guessing how, and correcting it after, parses nearly every file once.
    store = Store(context, settings, list(rules.values()), files, use_cache=use_cache, workers=workers)
    store.analyse(_guessed_surroundings(context, found, store))
    analyses = store.analyses
    imports = {path: analyses[path]["facts"]["imports"] for path in files}
    layout = Layout(context.root, imports, found.project_folders)
    digests = {path: analyses[path]["digest"] for path in files}
    graph = ImportGraph(layout, imports, digests, absent=edited - found.files)
    libraries = context.collect("invar_contract_libraries").values()
    facts = {path: analyses[path]["facts"] for path in files}
    linker = Linker(graph, facts, libraries)
    actual = {path: Surroundings(module=layout.module_of(path), links=linker.links(path)) for path in files}
    roles = {name: decorator.role for name, decorator in context.collect("invar_decorators").items()}
    for path in files:
        if described := linker.roles(path, roles):
            actual[path]["roles"] = described
    store.analyse(
        {path: surroundings for path, surroundings in actual.items() if surroundings != analyses[path]["surroundings"]}
    )
    store.save()

    sources = {path: _source_file(path, analyses[path], settings, layout, linker) for path in files}
    selected = found.asked
    if changed and edited.isdisjoint(configuration):
        affected = graph.with_importers(edited)
        selected = [path for path in selected if path in affected]
    project = Project(
        context=context,
        settings=settings,
        files=sources,
        selected=tuple(sources[path] for path in selected),
        import_roots=tuple(root or "." for root in layout.shared_roots),
        graph=graph,
        callers=Callers(linker, facts),
    )
    codebase = Codebase(
        context.root,
        settings,
        analyses,
        selected,
        lambda: graph,
        lambda: widened(context, settings, found, analyses, use_cache=use_cache, workers=workers),
        roles=roles,
    )
    joined = with_project_findings(analyses, codebase, rules.values())
    return Scan(project=project, rules=rules, analyses=joined, gaps=found.gaps, notes=tuple(found.notes))


def _configuration_files(context: Context) -> list[str]:
    return ["pyproject.toml", "invar.toml", *map(normalised, context.kernel.settings.host.local_plugins)]


def _guessed_surroundings(context: Context, found: Discovery, store: Store) -> dict[str, Surroundings]:
    missing = sorted(found.files - store.analyses.keys())
    guesses = {path: store.previous[path]["surroundings"] for path in missing if path in store.previous}
    if new := [path for path in missing if path not in guesses]:
        layout = Layout(context.root, dict.fromkeys(found.files, ()), found.project_folders)
        guesses |= {path: Surroundings(module=layout.module_of(path), links={}) for path in new}
    return guesses


def _source_file(path: str, analysis: Analysis, settings: GuardSettings, layout: Layout, linker: Linker) -> SourceFile:
    module, links = analysis["surroundings"]["module"], analysis["surroundings"]["links"]
    return SourceFile(
        path=path,
        module=module,
        import_root=layout.root_of(path) or ".",
        zone=zone_by_path(path, settings),
        digest=analysis["digest"],
        problem=analysis["problem"],
        functions=tuple(linker.functions(path, module, links)),
        docstrings=tuple(Docstring(owner=owner, line=line) for owner, line in analysis["facts"]["docstrings"]),
    )
