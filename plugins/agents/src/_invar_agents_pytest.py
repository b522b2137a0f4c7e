"""The pytest entry point of invar-agents.

Every pytest run in the environment loads this module, so it stands outside the package and imports nothing of Invar
until it meets an agent test.
"""

from __future__ import annotations

import sys
from collections.abc import Generator
from pathlib import Path
from typing import Any, TypeGuard

import pytest

UNCHECKED = "Invar could not check this test: "
_INCOMPLETE = 3


def _is_agent_test(candidate: object) -> bool:
    definition_of = getattr(sys.modules.get("invar_agents.testing"), "definition_of", None)
    return definition_of is not None and definition_of(candidate) is not None


@pytest.hookimpl(tryfirst=True)
def pytest_pycollect_makeitem(obj: Any) -> None:
    if _is_agent_test(obj):
        vars(getattr(obj, "__func__", obj)).setdefault("__test__", True)  # whatever its name


@pytest.hookimpl(wrapper=True)
def pytest_collect_file(file_path: Path, parent: pytest.Collector) -> Generator[None, list[Any], list[Any]]:
    collectors = yield
    if file_path.suffix != ".py" or any(map(_collects_tests, collectors)):
        return collectors
    try:
        if b"agent_test" not in file_path.read_bytes():
            return collectors
    except OSError:
        return collectors
    from invar_agents.pytest_uncollected import MisnamedFile

    return [*collectors, MisnamedFile.from_parent(parent, path=file_path)]


def _collects_tests(collector: object) -> TypeGuard[pytest.Module]:
    return isinstance(collector, pytest.Module) and type(collector).__name__ != "DoctestModule"


@pytest.hookimpl(wrapper=True)
def pytest_make_collect_report(collector: pytest.Collector) -> Generator[None, Any, Any]:
    report = yield
    if _collects_tests(collector) and report.passed and "invar_agents.testing" in sys.modules:
        from invar_agents.pytest_uncollected import passed_over

        report.result += passed_over(collector, report.result)
    return report


@pytest.hookimpl(tryfirst=True)  # before -k leaves some out
def pytest_collection_modifyitems(items: list[pytest.Item]) -> None:
    if module := sys.modules.get("invar_agents.pytest_uncollected"):
        module.drop_those_collected_elsewhere(items)


def pytest_itemcollected(item: pytest.Item) -> None:
    plugins = item.config.pluginmanager
    if "invar_agents.testing" not in sys.modules or plugins.has_plugin("invar-agent-items"):
        return
    if isinstance(item, pytest.Function) and _is_agent_test(item.obj):
        from invar_agents.pytest_items import AgentItems

        # Registered last, it is asked before the plugins that run async tests.
        plugins.register(AgentItems(UNCHECKED), "invar-agent-items")


def pytest_configure(config: pytest.Config) -> None:
    config.pluginmanager.register(_UncheckedTests())


class _UncheckedTests:
    """pytest has no outcome between pass and fail but a skip, which exits 0. Under xdist this sees only reports."""

    def __init__(self) -> None:
        self.reasons: dict[str, str] = {}

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        if report.skipped and isinstance(report.longrepr, tuple | list):
            _, found, reason = str(report.longrepr[-1]).partition(UNCHECKED)
            if found:
                self.reasons[report.nodeid] = reason

    def pytest_terminal_summary(self, terminalreporter: Any) -> None:
        for test, reason in self.reasons.items():
            terminalreporter.write_line(f"UNCHECKED {test} - {reason}", yellow=True)

    def pytest_sessionfinish(self, session: pytest.Session) -> None:
        if self.reasons and session.exitstatus == pytest.ExitCode.OK:
            session.exitstatus = _INCOMPLETE
