"""Each agent test at the base must still run, under any name and in any file, and ask for no less."""

import ast
from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import partial
from itertools import combinations
from pathlib import Path

from attrs import evolve, frozen

from invar_agents.baselines import Baseline, find_baseline, load_baseline, some_of
from invar_agents.config import CONFIG_FILE, load_config
from invar_agents.discovery import FoundTest, candidate_files, parent_of, selector
from invar_agents.documents import INVARIUM_FOLDER, OUR_FOLDER
from invar_agents.options import resolve_options
from invar_agents.planning import with_defaults
from invar_agents.settings import AgentSettings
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
    **dict.fromkeys(("fail_on_regression", "replay_in_check", "timeout", "drift.tool_coverage_points"), "lower"),
    **dict.fromkeys(("margin", "suite_margin"), "lower"),
    **{f"drift.{what}_percent": "lower" for what in ("steps", "latency", "cost")},
}


@frozen(kw_only=True)
class _Suite:
    """`selected` are the ids of the tests and cases that `invar check` runs. `broken` says why a file is unread."""

    tests: dict[str, DeclaredTest]
    selected: set[str]
    filter: str | None
    broken: dict[str, str]
    settings: AgentSettings
    adapter: object
    baseline: dict[str, dict[str, Summary]]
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
    entries = old.selected - {parent_of(key) for key in old.selected if key.endswith("]")}
    size = max(len(entries), old.baseline_size)  # only the baseline knows of the cases that code computes
    old, new = (evolve(suite, settings=with_defaults(suite.settings, size)) for suite in (old, new))
    yield from compare_fields(old.settings, new.settings, _STRICTER, prefix="agents.")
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
    file = find_baseline(context, options.path)
    baseline = load_baseline(file) if file else Baseline(reports=())
    selected = {
        found.id: key
        for key, test in tests.items()
        if test.file in collected
        for found in _as_found(test)
        if selects(found)
    }
    return _Suite(
        tests=tests,
        selected={*selected, *selected.values()},
        filter=options.filter,
        broken={module.path: module.problem for module in modules if module.problem},
        settings=evolve(options.settings, fail_on_regression=bool(options.settings.fail_on_regression)),
        adapter=load_config(context.root).adapter,
        baseline=_entries(baseline, tests, context.root),
        baseline_size=len(baseline.reports),
        baseline_file=context.relative(file) if file else f"{OUR_FOLDER}/baselines/latest.json",
    )


def _entries(baseline: Baseline, tests: dict[str, DeclaredTest], root: Path) -> dict[str, dict[str, Summary]]:
    """For each test, its cases' entries by `[id]`, and its own by the empty text."""
    endings: defaultdict[str, set[str]] = defaultdict(set)
    for key in (report.key for report in baseline.reports):
        endings[parent_of(key).partition("::")[2]].add(key.removeprefix(parent_of(key)))
    ids = [key + ending for key, test in tests.items() for ending in {"", *endings[test.name]}]
    entries: dict[str, dict[str, Summary]] = {key: {} for key in tests}
    for key, entry in baseline.matched(ids, root).items():
        entries[parent_of(key)][key.removeprefix(parent_of(key))] = entry
    return entries


def _as_found(test: DeclaredTest) -> list[FoundTest]:
    """The test, and each of its cases that is known."""
    texts = map(ast.unparse, test.surroundings)
    marks = (text.split(".")[2].partition("(")[0] for text in texts if text.startswith("pytest.mark."))
    whole = FoundTest(file=test.file, name=test.name, marks=(names := tuple(marks)), tags=(*test.tags, *names))
    cases = (pair for listed in test.case_lists.values() for pair in listed.cases.items())
    return [whole, *(evolve(whole, name=f"{test.name}[{name}]", tags=whole.tags + case.tags) for name, case in cases)]


def _case_ids(test: DeclaredTest) -> list[str]:
    return [name for listed in test.case_lists.values() for name in listed.cases]


def _deselected_cases(old: _Suite, before: DeclaredTest, new: _Suite, after: DeclaredTest) -> Iterator[Difference]:
    ran = (name for name in _case_ids(after) if f"{before.id}[{name}]" in old.selected)
    if names := [name for name in ran if f"{after.id}[{name}]" not in new.selected]:
        yield Difference("deselected", f"the filter in the settings now leaves out the cases {some_of(names)}", True)
    elif new.filter not in (None, old.filter) and any(listed.code for listed in after.case_lists.values()):
        yield Difference("deselected", "the filter in the settings may now leave out some of its cases", False)


def _lowered_entries(old: _Suite, before: DeclaredTest, new: _Suite, after: DeclaredTest) -> Iterator[Weakening]:
    """A case that was added or dropped has nothing to be compared with."""
    first, second = old.baseline[before.id], new.baseline[after.id]
    changed = set(_case_ids(before)) ^ set(_case_ids(after))
    for ending in sorted(first.keys() | second.keys()):
        # Crossed lists join their ids with hyphens.
        words = ending[1:-1].split("-")
        spans = ("-".join(words[start:end]) for start, end in combinations(range(len(words) + 1), 2))
        is_crossed = len(after.case_lists) > 1
        if (ending in first and ending in second) or changed.isdisjoint(spans if is_crossed else [ending[1:-1]]):
            entries = first.get(ending), second.get(ending)
            yield from lowered(after.id + ending, *entries, new.settings.drift, new.baseline_file)


def _weakened_tests(old: _Suite, new: _Suite) -> Iterator[Weakening]:
    def found(before: DeclaredTest, after: DeclaredTest) -> list[Difference]:
        listed = list(differences(before, after, (old.settings, new.settings)))
        if before.id in old.selected and after.id not in new.selected:
            listed.append(Difference("deselected", "the path or the filter in the settings now leaves it out", True))
        else:
            listed += _deselected_cases(old, before, new, after)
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
        yield from _lowered_entries(old, before, new, after)


def _content(test: DeclaredTest) -> list[object]:
    demands = [(ast.unparse(one.call), one.result, one.conditions, one.effects) for one in test.demands]
    options = {key: ast.unparse(value) for key, value in test.options.items()}
    cases = [[one.code, sorted(case.content for case in one.cases.values())] for one in test.case_lists.values()]
    return [demands, options, list(map(ast.unparse, test.surroundings)), test.effects, *cases]
