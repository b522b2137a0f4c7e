"""The pytest entry point of invar-agents.

Every pytest run in the environment loads this module, so it stands outside the package and imports nothing of Invar
until it meets an agent test.
"""

from __future__ import annotations

import os
import sys
from collections.abc import Generator, Iterator
from contextlib import suppress
from glob import glob
from pathlib import Path
from typing import Any, TypeGuard

import pytest

UNCHECKED = "Invar could not check this test: "
_INCOMPLETE = 3
_REASONS = pytest.StashKey[dict[str, str]]()
_SKIPPED = (".", "__pycache__", "node_modules")


def pytest_addoption(parser: pytest.Parser) -> None:
    group = parser.getgroup("invar")
    group.addoption("--invar-record", action="store_true", help="Save each passing agent test's model traffic.")
    group.addoption("--invar-replay", action="store_true", help="Answer agent tests from the saved traffic.")
    group.addoption("--invar-fail-on-regression", action="store_true", help="Judge agent tests against the baseline.")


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


@pytest.hookimpl(wrapper=True)
def pytest_generate_tests(metafunc: pytest.Metafunc) -> Generator[None, Any, Any]:
    if not _is_agent_test(metafunc.function):
        return (yield)
    from invar_agents.cases.in_pytest import stable_cases

    with stable_cases(metafunc, UNCHECKED):
        return (yield)


@pytest.hookimpl(tryfirst=True)  # before -k leaves some out
def pytest_collection_modifyitems(items: list[pytest.Item]) -> None:
    if module := sys.modules.get("invar_agents.pytest_uncollected"):
        module.drop_those_collected_elsewhere(items)


def pytest_itemcollected(item: pytest.Item) -> None:
    plugins = item.config.pluginmanager
    if not ("invar_agents.testing" in sys.modules and isinstance(item, pytest.Function) and _is_agent_test(item.obj)):
        return
    from invar_agents.cases.in_pytest import add_tags

    add_tags(item)
    if not plugins.has_plugin("invar-agent-items"):
        from invar_agents.pytest_items import AgentItems

        # Registered last, it is asked before the plugins that run async tests.
        plugins.register(AgentItems(UNCHECKED), "invar-agent-items")


def pytest_load_initial_conftests(early_config: pytest.Config) -> None:
    """Called before conftest.py is imported, and after the plugins that set up the environment."""
    options = early_config.known_args_namespace
    if options.help or options.version:
        return
    for file in _files_naming_agent_test(early_config):
        from invar_agents.discovery import uses_agent_test

        if uses_agent_test(file):
            from invar_agents.pytest_protection import ProtectedSession

            reasons = early_config.stash.setdefault(_REASONS, {})
            early_config.pluginmanager.register(ProtectedSession(early_config, file, reasons))
            return


def _files_naming_agent_test(config: pytest.Config) -> Iterator[Path]:
    start = config.invocation_params.dir
    named = [start / argument.partition("::")[0] for argument in config.known_args_namespace.file_or_dir]
    patterns = [str(start / pattern) for pattern in config.getini("testpaths")]
    usual = [path for pattern in patterns for path in glob(pattern, recursive=True)]  # noqa: PTH207
    places = [path for path in named if os.path.exists(path)] or [*map(Path, usual)] or [start]  # noqa: PTH110
    for file in (file for place in places for file in _test_files(place)):
        with suppress(OSError):
            if b"agent_test" in file.read_bytes():
                yield file


def _test_files(place: Path) -> Iterator[Path]:
    if place.suffix == ".py":
        yield place
    for folder, children, names in os.walk(place):
        is_environment = "pyvenv.cfg" in names or "conda-meta" in children
        children[:] = [] if is_environment else sorted(name for name in children if not name.startswith(_SKIPPED))
        yield from (Path(folder, name) for name in sorted(names) if name.endswith(".py") and "test" in name)


def pytest_terminal_summary(terminalreporter: Any, config: pytest.Config) -> None:
    if config.option.invar_replay:
        from invar_agents.replays import NOTE

        terminalreporter.write_line(NOTE)


def pytest_configure(config: pytest.Config) -> None:
    for flag in ("--invar-record", "--invar-fail-on-regression") if config.option.invar_replay else ():
        if config.getoption(flag):
            raise pytest.UsageError(f"{flag} needs live runs, and --invar-replay makes none. Give only one of the two.")
    config.pluginmanager.register(_UncheckedTests(config.stash.setdefault(_REASONS, {})))
    config.pluginmanager.register(_SuiteVerdict())


class _UncheckedTests:
    """pytest has no outcome between pass and fail but a skip, which exits 0. Under xdist this sees only reports."""

    def __init__(self, reasons: dict[str, str]) -> None:
        self.reasons = reasons

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        if report.skipped and isinstance(report.longrepr, tuple | list):
            _, found, reason = str(report.longrepr[-1]).partition(UNCHECKED)
            if found:
                self.reasons[report.nodeid] = reason

    def pytest_terminal_summary(self, terminalreporter: Any) -> None:
        for test, reason in self.reasons.items():
            terminalreporter.write_line(f"UNCHECKED {test} - {reason}", yellow=True)

    def pytest_sessionfinish(self, session: pytest.Session) -> None:
        if self.reasons and session.exitstatus in (pytest.ExitCode.OK, pytest.ExitCode.NO_TESTS_COLLECTED):
            session.exitstatus = _INCOMPLETE


class _SuiteVerdict:
    def __init__(self) -> None:
        self.entries: dict[str, dict[str, Any]] = {}
        self.texts: list[str] = []

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        if entry := getattr(report, "invar_entry", None):
            self.entries[report.nodeid] = entry

    @pytest.hookimpl(tryfirst=True)  # before the JUnit file is written
    def pytest_sessionfinish(self, session: pytest.Session) -> None:
        if not self.entries or hasattr(session.config, "workerinput"):  # an xdist worker has only a part
            return
        from invar_agents.pytest_verdicts import add_to_junit, suite_verdicts

        for number, (outcome, text) in enumerate(suite_verdicts(self.entries.values()), 1):
            add_to_junit(session.config, "suite" if number == 1 else f"suite-{number}", outcome, text)
            if outcome == "violated" and session.exitstatus in (pytest.ExitCode.OK, _INCOMPLETE):
                session.exitstatus = pytest.ExitCode.TESTS_FAILED
            elif outcome == "unchecked" and session.exitstatus == pytest.ExitCode.OK:
                session.exitstatus = _INCOMPLETE
            self.texts.append({"violated": "FAILED", "unchecked": "UNCHECKED"}.get(outcome, "Invar:") + f" {text}")

    def pytest_terminal_summary(self, terminalreporter: Any) -> None:
        for text in self.texts:
            terminalreporter.write_line(text)
