"""Running an agent test as one pytest item, which fails if any of its runs does."""

import inspect
import json
import os
import warnings
from collections import Counter
from collections.abc import Awaitable, Callable, Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any
from unittest import TestCase

import pytest

from invar_agents.baselines import find_baseline, load_baseline
from invar_agents.comparison import compare
from invar_agents.config import load_config
from invar_agents.hookspecs import Mode
from invar_agents.matching import shown_path
from invar_agents.records import Run
from invar_agents.running import prepare_watchers, run_once
from invar_agents.settings import RUNS_TO_COMPARE, AgentSettings
from invar_agents.spending.budget import Budget
from invar_agents.statistics import Judge
from invar_agents.summaries import Summary, summarise
from invar_agents.testing import definition_of
from invar_core import Context, InvarError, Kernel, Severity, read_text

_FUNCTION = pytest.StashKey[Callable[..., Any]]()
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
        if any(run.outcome == "failed" for run in runs):
            pytest.fail(_failures(runs), pytrace=False)
        project = self._project(pyfuncitem)
        gaps = [*(gap for run in runs for gap in run.gaps), *project.gaps]
        if before := project.drift_base(pyfuncitem):
            comparison = compare(before, summarise(before.test_name, before.key, runs), Judge(), project.drift)
            if comparison.drift:
                pytest.fail("\n".join(comparison.drift), pytrace=False)
            gaps += [comparison.why_unmeasured] if comparison.unmeasured else []
        for message in {issue.message for run in runs for issue in run.issues if issue.severity == Severity.WARN}:
            warnings.warn(message, stacklevel=1)
        if gaps:
            pytest.skip(self._unchecked_prefix + " ".join(list(dict.fromkeys(gaps))[:_MAX_REASONS]))
        return True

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
        return [project.budget.run(run) for _ in range(test.runs or project.runs_of(item))]

    def _project(self, item: pytest.Item) -> "_Project":
        if (folder := item.path.parent) not in self._projects:
            root = settings_root(folder) or item.config.rootpath
            known = next((project for project in self._projects.values() if project.root == root), None)
            self._projects[folder] = known or _Project(root, mode_of(item.config))
        return self._projects[folder]


class _Project:
    def __init__(self, root: Path, mode: Mode) -> None:
        context = Context(kernel=Kernel(root), base=root, confined=False)
        self.root, self.mode = root, mode
        settings = context.settings("agents", AgentSettings)
        self._context, self._runs, self.drift = context, settings.runs, settings.drift
        file = find_baseline(context, root) if self.drift and mode != "replay" else None
        self._baseline = load_baseline(file) if file else None
        self._entries: dict[str, Summary] | None = None
        self.watchers = prepare_watchers(context, mode)
        self.budget = Budget.of(settings, shares=int(os.environ.get("PYTEST_XDIST_WORKER_COUNT", "1")))
        # Such a plugin might have watched the runs.
        self.gaps = [
            f"The plugin {name} failed to load: {why}" for name, why in context.kernel.registry.failures.items()
        ]

    def runs_of(self, item: pytest.Item) -> int:
        usual = self._runs or load_config(item.path.parent).runs or load_config(self.root).runs
        return usual or (RUNS_TO_COMPARE if self.drift_base(item) else 1)

    def id_of(self, item: pytest.Item) -> str:
        return f"{self._context.relative(item.path)}::{item.nodeid.partition('::')[2]}"

    def drift_base(self, item: pytest.Item) -> Summary | None:
        """The test's entry in the baseline, if there are drift limits to hold it to."""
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
