"""The pytest entry point of invar-sql.

Every pytest run in the environment loads this module, so it stands outside the package and imports nothing of Invar
until a test is to be checked.
"""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import pytest

if TYPE_CHECKING:
    from invar_sql.in_tests.hooks import CheckedTests
    from invar_sql.in_tests.watch import TestInvariants

_EVERY_TEST = "Check the database invariants after every test, on the test's own connections."


def pytest_addoption(parser: pytest.Parser) -> None:
    parser.getgroup("invar").addoption("--invar-invariants", action="store_true", help=_EVERY_TEST)
    parser.addini("invar_invariants", _EVERY_TEST, type="bool", default=False)
    parser.addini("invar_invariants_select", 'The invariants to check in tests, as in "not nightly".', default="")


def pytest_configure(config: pytest.Config) -> None:
    config.addinivalue_line("markers", "breaks_invariants(*names): the test may break these invariants, or any.")
    config.pluginmanager.register(_Results(config))


def _is_for_every_test(config: pytest.Config) -> bool:
    return bool(config.option.invar_invariants or config.getini("invar_invariants"))


def _checked_tests(config: pytest.Config) -> CheckedTests:
    if not (plugin := config.pluginmanager.get_plugin("invar-checked-tests")):
        from invar_sql.in_tests.hooks import CheckedTests

        plugin = CheckedTests(config, is_for_every_test=_is_for_every_test(config))
        config.pluginmanager.register(plugin, "invar-checked-tests")
    return plugin


def pytest_collection_finish(session: pytest.Session) -> None:
    config, asking = session.config, set(filter(_asks_for_fixture, session.items))
    runs_tests = not any(config.getoption(name, False) for name in ("collectonly", "setuponly"))
    if runs_tests and (asking or _is_for_every_test(config)):
        _checked_tests(config).asking = asking


def _asks_for_fixture(item: Any) -> bool:
    """A project may have a fixture of its own with that name."""
    found = getattr(getattr(item, "_fixtureinfo", None), "name2fixturedefs", {}).get("invariants")
    return bool(found and found[-1].func.__module__ == __name__)


@pytest.fixture
def invariants(request: pytest.FixtureRequest) -> TestInvariants:
    """Fail the test if it leaves rows that break a database invariant."""
    return _checked_tests(request.config).asked_for(request)


class _Results:
    """Under xdist this sees only reports."""

    def __init__(self, config: pytest.Config) -> None:
        self._config = config
        self._results: list[tuple[str, dict[str, Any]]] = []
        self._lines: list[str] = []

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        if (result := getattr(report, "invar_invariants", None)) is not None:
            self._results.append((report.nodeid, result))

    def pytest_sessionfinish(self, session: pytest.Session) -> None:
        if self._results and not hasattr(self._config, "workerinput"):
            from invar_sql.in_tests.summary import summarise

            self._lines, code = summarise(self._results)
            if session.exitstatus == pytest.ExitCode.OK:
                session.exitstatus = code

    def pytest_terminal_summary(self, terminalreporter: Any) -> None:
        if self._lines:
            terminalreporter.section("invariants")
            terminalreporter.write_line("\n".join(self._lines))
