"""Running an agent test as one pytest item, which fails if any of its runs does, or else by its verdict."""

import inspect
import json
import warnings
from collections import Counter
from collections.abc import Awaitable, Callable, Generator, Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any
from unittest import TestCase

import pytest

from invar_agents.baselines import find_baseline, load_baseline
from invar_agents.comparison import compare
from invar_agents.config import given_in, load_config
from invar_agents.hookspecs import Mode
from invar_agents.matching import shown_path
from invar_agents.planning import Plan, plan_for
from invar_agents.pytest_verdicts import Entry, settle
from invar_agents.records import Run
from invar_agents.running import prepare_watchers, run_once
from invar_agents.settings import RUNS_TO_COMPARE, AgentSettings
from invar_agents.spending.budget import Budget
from invar_agents.statistics import Judge
from invar_agents.summaries import Summary, summarise
from invar_agents.testing import definition_of
from invar_core import Context, InvarError, Kernel, Outcome, Severity, read_text

_FUNCTION = pytest.StashKey[Callable[..., Any]]()
_ENTRY = pytest.StashKey[Entry]()
_MAX_REASONS = 10


class AgentItems:
    def __init__(self, unchecked_prefix: str) -> None:
        self._unchecked_prefix = unchecked_prefix
        self._projects: dict[Path, _Project] = {}
        self._is_running = False

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtest_setup(self, item: pytest.Item) -> None:
        if not isinstance(item, pytest.Function) or (test := definition_of(item.obj)) is None:
            return
        if item.cls and issubclass(item.cls, TestCase):
            pytest.fail("unittest would run this agent test only once. Move it out of the TestCase.", pytrace=False)
        item.stash[_FUNCTION] = item.obj  # before an async plugin wraps it
        if name := test.agent_parameter(item.obj):
            if hasattr(item, "callspec") and name in item.callspec.params:
                pytest.fail(f"{name} is parametrized, but gets the agent. Put the agent's parameter first.", False)
            item.funcargs[name] = None  # so that pytest looks for no fixture of this name

    @pytest.hookimpl(tryfirst=True)
    def pytest_pyfunc_call(self, pyfuncitem: pytest.Function) -> bool | None:
        function = pyfuncitem.stash.get(_FUNCTION, None)
        if function is None or self._is_running:
            return None
        self._is_running = True
        try:
            runs = self._runs(pyfuncitem, function)
        except InvarError as error:
            raise pytest.fail.Exception(str(error), pytrace=False) from None
        finally:
            self._is_running = False
        project = self._project(pyfuncitem)
        gaps = [*(gap for run in runs for gap in run.gaps), *project.gaps]
        if entry := pyfuncitem.stash.get(_ENTRY, None):
            report = entry.report(runs, project.drift)
            if blocking := [issue.message for issue in report.issues if issue.severity == Severity.BLOCK]:
                pytest.fail(
                    "\n".join([*blocking, *([_failures(runs)] if entry.now.failed_runs else [])]), pytrace=False
                )
            gaps = [*(check.detail for check in report.checks if check.outcome == Outcome.UNCHECKED), *project.gaps]
        elif any(run.outcome == "failed" for run in runs):
            pytest.fail(_failures(runs), pytrace=False)
        elif before := project.baseline_of(pyfuncitem):
            comparison = compare(before, summarise(before.test_name, before.key, runs), Judge(), project.drift)
            if comparison.drift:
                pytest.fail("\n".join(comparison.drift), pytrace=False)
            gaps += [comparison.why_unmeasured] if comparison.unmeasured else []
        for message in {issue.message for run in runs for issue in run.issues if issue.severity == Severity.WARN}:
            warnings.warn(message, stacklevel=1)
        if gaps:
            pytest.skip(self._unchecked_prefix + " ".join(list(dict.fromkeys(gaps))[:_MAX_REASONS]))
        return True

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_makereport(self, item: pytest.Item) -> Generator[None, pytest.TestReport, pytest.TestReport]:
        report = yield
        if report.when == "call" and (entry := item.stash.get(_ENTRY, None)):
            vars(report)["invar_entry"] = entry.to_dict()  # xdist passes a report's attributes on
        return report

    @pytest.hookimpl(trylast=True)
    def pytest_runtest_teardown(self, nextitem: pytest.Item | None) -> None:
        if nextitem is None:  # as warnings, which xdist passes on
            for message in (message for project in self._projects.values() for message in project.budget.warnings()):
                warnings.warn(message, stacklevel=1)

    def _runs(self, item: pytest.Function, function: Callable[..., Any]) -> list[Run]:
        test, project = definition_of(function), self._project(item)
        assert test is not None
        agent = test.agent_parameter(function)
        arguments = {name: item.funcargs[name] for name in item._fixtureinfo.argnames if name != agent}
        wait = partial(_wait_in_plugin, item) if _has_async_plugin(item, function) else None

        def run() -> Run:
            return run_once(
                function,
                watchers=project.watchers,
                arguments=arguments,
                wait=wait,
                test_id=project.id_of(item),
                mode=project.mode,
            )

        if project.mode == "replay":
            return [run()]
        runs = [project.budget.run(run) for _ in range(test.runs or project.runs_of(item))]
        if (before := project.baseline_of(item)) and project.plan:
            now = settle(runs, partial(project.budget.run, run), before, project.plan)
            item.stash[_ENTRY] = Entry(root=str(project.root), plan=project.plan, before=before, now=now)
        return runs

    def _project(self, item: pytest.Item) -> "_Project":
        if (folder := item.path.parent) not in self._projects:
            root = settings_root(folder) or item.config.rootpath
            known = next((project for project in self._projects.values() if project.root == root), None)
            self._projects[folder] = known or _Project(root, item)
        return self._projects[folder]


class _Project:
    def __init__(self, root: Path, first: pytest.Item) -> None:
        mode = mode_of(first.config)
        context = Context(kernel=Kernel(root), base=root, confined=False)
        self.root, self.mode = root, mode
        settings = context.settings("agents", AgentSettings)
        self._context, self._runs, self.drift = context, settings.runs, settings.drift
        configs = given_in(root) | given_in(first.path.parent)
        usual = (
            configs.get("fail_on_regression") if settings.fail_on_regression is None else settings.fail_on_regression
        )
        self._settings, self._is_gated = settings, bool(first.config.option.invar_fail_on_regression or usual)
        file = find_baseline(context, root) if (self.drift or self._is_gated) and mode != "replay" else None
        self._baseline = load_baseline(file) if file else None
        self._entries: dict[str, Summary] | None = None
        self.watchers = prepare_watchers(context, mode)
        # Not xdist's environment variable, which a pytest that a worker starts would inherit.
        self.budget = Budget.of(settings, shares=getattr(first.config, "workerinput", {}).get("workercount", 1))
        # Such a plugin might have watched the runs.
        self.gaps = [
            f"The plugin {name} failed to load: {why}" for name, why in context.kernel.registry.failures.items()
        ]

    @property
    def plan(self) -> Plan | None:
        """None unless verdicts decide. Ask `baseline_of` first."""
        return plan_for(self._settings, len(self._entries or ()), in_rounds=False) if self._is_gated else None

    def runs_of(self, item: pytest.Item) -> int:
        usual = self._runs or load_config(item.path.parent).runs or load_config(self.root).runs
        if usual or not self.baseline_of(item):
            return usual or 1
        return self.plan.first_runs if self.plan else RUNS_TO_COMPARE

    def id_of(self, item: pytest.Item) -> str:
        return f"{self._context.relative(item.path)}::{item.nodeid.partition('::')[2]}"

    def baseline_of(self, item: pytest.Item) -> Summary | None:
        """The test's entry in the baseline, if there are verdicts or drift limits to hold it to."""
        if self._baseline and self._entries is None:  # for all at once, since matching reads the whole baseline
            ids = {self.id_of(one) for one in item.session.items if one.path.is_relative_to(self.root)}
            self._entries = self._baseline.matched([*ids | {self.id_of(item)}], self.root)
        return self._entries.get(self.id_of(item)) if self._entries else None


def mode_of(config: pytest.Config) -> Mode:
    # Before conftest.py is imported, only the first of these is filled in.
    given = {name for known in (config.known_args_namespace, config.option) for name, on in vars(known).items() if on}
    return "replay" if "invar_replay" in given else "record" if "invar_record" in given else "live"


def settings_root(start: Path) -> Path | None:
    """pytest's own root ignores invar.toml, and the watchers that it sets up must not be missed."""
    for folder in (start, *start.parents):
        with suppress(InvarError):
            if (folder / "invar.toml").is_file() or "tool.invar" in read_text(folder / "pyproject.toml"):
                return folder
        if (folder / ".git").exists():
            break
    return None


def _has_async_plugin(item: pytest.Function, function: Callable[..., Any]) -> bool:
    if not inspect.iscoroutinefunction(function):
        return False
    return "anyio_backend" in item.funcargs or type(item).__module__.startswith("pytest_asyncio")


def _wait_in_plugin(item: pytest.Function, awaitable: Awaitable[Any]) -> Any:
    """Have the async plugin run the item with this as its body, on the loop that the async fixtures live on."""
    results = []

    async def body(**fixtures: object) -> None:
        results.append(await awaitable)

    original, item.obj = item.obj, body
    try:
        item.runtest()
    finally:
        item.obj = original
    return results[0]


def _failures(runs: Sequence[Run]) -> str:
    failed = [run for run in runs if run.outcome == "failed"]
    reasons = Counter(problem for run in failed for problem in dict.fromkeys(run.problems))
    lines = [f"{len(failed)} of {len(runs)} runs failed."]
    for problem, count in reasons.most_common(_MAX_REASONS):
        lines.append(f"[{problem.category}] {problem.message} ({count}/{len(runs)} runs)")
    first = failed[0]
    where = f", at line {first.line}" if first.line else ""
    lines.append(f"First failed run{where}: {shown_path(first.path)}")
    lines += [f"{issue.code}: {json.dumps(issue.evidence, default=str)}" for issue in first.issues if issue.evidence]
    return "\n".join(lines)
