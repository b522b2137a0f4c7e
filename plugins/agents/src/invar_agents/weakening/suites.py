"""Each agent test at the base must still run, under any name and in any file, and ask for no less."""

import ast
from collections.abc import Iterable, Iterator
from functools import partial

from attrs import evolve, frozen

from invar_agents.baselines import find_baseline, load_baseline
from invar_agents.config import CONFIG_FILE, load_config
from invar_agents.discovery import FoundTest, candidate_files, selector
from invar_agents.documents import INVARIUM_FOLDER, OUR_FOLDER
from invar_agents.options import resolve_options
from invar_agents.planning import with_defaults
from invar_agents.settings import RUNS_TO_COMPARE, AgentSettings
from invar_agents.summaries import Summary
from invar_agents.weakening.baselines import lowered
from invar_agents.weakening.declared import DeclaredTest, tests_in
from invar_agents.weakening.differences import Difference, differences
from invar_core import Check, Context, Location, Outcome, Report
from invar_core.weakening import KIND, NOT_COMPARED, Base, Stricter, Weakening, change_id, compare_fields
from invar_core.weakening.modules import Version

CODE = "agent_test_weakened"
_STRICTER: dict[str, Stricter] = {
    **dict.fromkeys(("path", "jobs"), "any"),  # the path is judged by the tests that it holds
    **dict.fromkeys(("budget", "token_budget"), "any"),  # what a budget stops is unchecked, never passed
    **dict.fromkeys(("runs", "baseline_runs", "max_runs", "drift.keep_main_path"), "higher"),
    **dict.fromkeys(("fail_on_regression", "timeout", "drift.tool_coverage_points"), "lower"),
    **dict.fromkeys(("margin", "suite_margin"), "lower"),
    **{f"drift.{what}_percent": "lower" for what in ("steps", "latency", "cost")},
}


@frozen(kw_only=True)
class _Suite:
    """`selected` are the ids of the tests that `invar check` runs. `broken` says why each such file cannot be read."""

    tests: dict[str, DeclaredTest]
    selected: set[str]
    broken: dict[str, str]
    settings: AgentSettings
    adapter: object
    baseline: dict[str, Summary]
    baseline_file: str
    baseline_size: int


def compare_suites(base: Base, paths: list[str]) -> Iterator[Weakening | Report]:
    commit, context = base.commit, evolve(base.context, base=base.context.root)
    configs = [path for path in commit.blobs if path.rpartition("/")[2] == CONFIG_FILE]
    baselines = [f"{folder}/baselines" for folder in (OUR_FOLDER, INVARIUM_FOLDER)]
    old = base.load(partial(_suite, Version(commit.read, commit.blobs), paths), *paths, *configs, *baselines)
    if not (old.tests or old.broken):
        return
    named = resolve_options(context).path
    files = [*candidate_files(context.root), *([named] if named.is_file() else [])]
    new = _suite(Version(commit.read_today, commit.blobs), map(context.relative, files), context)
    for path, problem in new.broken.items():
        yield Report(checks=(Check(path, KIND, Outcome.UNCHECKED, detail=problem),))
    for path in commit.differing(old.broken):
        identity = change_id(path, commit.read(path), commit.read_today(path))
        yield Weakening(NOT_COMPARED, path, f"at the base, {old.broken[path]}", identity, Location(path))
    size = max(len(old.selected), old.baseline_size)  # only the baseline knows of every case
    before, after = (with_defaults(suite.settings, size) for suite in (old, new))
    yield from compare_fields(before, after, _STRICTER, prefix="agents.")
    if old.adapter != new.adapter:
        identity = change_id(CONFIG_FILE, old.adapter, new.adapter)
        yield Weakening(NOT_COMPARED, CONFIG_FILE, "the tests now reach their agent in another way", identity)
    yield from _weakened_tests(old, new)


def _suite(version: Version, paths: Iterable[str], context: Context) -> _Suite:
    options, read = resolve_options(context), version.read
    modules = [module for path in paths if b"agent_test" in (read(path) or b"") and (module := version.module(path))]
    tests = {test.id: test for module in modules for test in tests_in(module)}
    collected = set(map(context.relative, candidate_files(options.path))) if options.path.exists() else set()
    selects = selector(options.filter)
    settings, is_gated = options.settings, bool(options.settings.fail_on_regression)
    file = find_baseline(context, options.path)
    return _Suite(
        tests=tests,
        selected={key for key, test in tests.items() if test.file in collected and selects(_as_found(test))},
        broken={module.path: module.problem for module in modules if module.problem},
        settings=evolve(
            settings, fail_on_regression=is_gated, runs=settings.runs or (RUNS_TO_COMPARE if is_gated else 1)
        ),
        adapter=load_config(context.root).adapter,
        baseline=load_baseline(file).matched(list(tests), context.root) if file else {},
        baseline_size=len(load_baseline(file).reports) if file else 0,
        baseline_file=context.relative(file) if file else f"{OUR_FOLDER}/baselines/latest.json",
    )


def _as_found(test: DeclaredTest) -> FoundTest:
    texts = map(ast.unparse, test.surroundings)
    marks = (text.split(".")[2].partition("(")[0] for text in texts if text.startswith("pytest.mark."))
    return FoundTest(file=test.file, name=test.name, marks=tuple(marks))


def _weakened_tests(old: _Suite, new: _Suite) -> Iterator[Weakening]:
    def found(before: DeclaredTest, after: DeclaredTest) -> list[Difference]:
        listed = list(differences(before, after, (old.settings, new.settings)))
        if before.id in old.selected and after.id not in new.selected:
            listed.append(Difference("deselected", "the path or the filter in the settings now leaves it out", True))
        if "::" in after.name and after.name[:4] != "Test" and before.name != after.name:
            listed.append(Difference("deselected", "its class is not named Test…, so it is not collected", True))
        return listed

    arrivals = [test for key, test in new.tests.items() if key not in old.tests]
    for before in (test for test in old.tests.values() if test.file not in new.broken):
        word = before.name.rpartition("::")[2]
        namesakes = (test for test in arrivals if test.name.rpartition("::")[2] == word)
        after = new.tests.get(before.id) or next(namesakes, None)
        if not after or found(before, after):
            after = next((test for test in arrivals if not found(before, test)), after)
        if after is None:
            identity = change_id(CODE, before.id, _content(before))
            message = f"the agent test {before.name} is gone"
            yield Weakening(CODE, before.id, message, identity, Location(before.file), {"change": "removed"})
            continue
        # All that is found about one edit of a test shares an id.
        identity, place = (
            change_id(CODE, before.id, _content(before), _content(after)),
            Location(after.file, after.line),
        )
        for change, what, is_weaker in found(before, after):
            code = CODE if is_weaker else NOT_COMPARED
            own = change_id(identity, change) if change == "deselected" else identity
            yield Weakening(code, after.id, f"{after.name}: {what}", own, place, {"change": change})
        entries = old.baseline.get(before.id), new.baseline.get(after.id)
        yield from lowered(after.id, *entries, new.settings.drift, new.baseline_file)


def _content(test: DeclaredTest) -> list[object]:
    demands = [(ast.unparse(one.call), one.result, one.conditions, one.effects) for one in test.demands]
    options = {key: ast.unparse(value) for key, value in test.options.items()}
    return [demands, options, list(map(ast.unparse, test.surroundings)), test.effects]
