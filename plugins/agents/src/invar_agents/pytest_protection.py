"""The run watchers' protection, for a whole pytest session that has agent tests."""

from pathlib import Path

import pytest

from invar_agents.discovery import uses_agent_test
from invar_agents.protection import Protection, prepare_protections
from invar_agents.pytest_items import mode_of, settings_root
from invar_core import Context, InvarError, Kernel


class ProtectedSession:
    """What cannot be checked is added to `reasons`, by its place."""

    def __init__(self, config: pytest.Config, agent_file: Path, reasons: dict[str, str]) -> None:
        self._protection, self._reasons, self._obstacle = Protection(), reasons, ""
        config.add_cleanup(self._protection.close)
        root = settings_root(agent_file.parent) or config.rootpath
        try:
            protections = prepare_protections(Context(kernel=Kernel(root), base=root, confined=False), mode_of(config))
        except InvarError:  # conftest.py may yet supply what is missing; if not, each agent test says so
            return
        try:
            self._protection.start(protections)
        except InvarError as error:
            if error.code != "unreachable":  # a fixture may yet start it
                self._obstacle = str(error)

    @pytest.hookimpl(tryfirst=True)
    def pytest_make_collect_report(self, collector: pytest.Collector) -> pytest.CollectReport | None:
        if not (self._obstacle and isinstance(collector, pytest.Module) and uses_agent_test(collector.path)):
            return None
        self._reasons[collector.nodeid] = reason = f"it was not imported: {self._obstacle}"
        return pytest.CollectReport(collector.nodeid, "skipped", (str(collector.path), 1, reason), [])

    @pytest.hookimpl(tryfirst=True)
    def pytest_sessionfinish(self) -> None:
        if harm := self._protection.harm():
            self._reasons["the session"] = harm
