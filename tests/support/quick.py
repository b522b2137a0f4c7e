"""`pytest --quick` skips a test as soon as it would fork or run a command, where most of the suite's time goes."""

import os
import sys
from pathlib import Path

import pytest

CHEAP_PROGRAMS = {"git", "ldconfig", "uname"}
# These start processes throughout, or take seconds to import a framework.
SLOW_FOLDERS = {"agents_langgraph", "agents_openai", "agents_pydantic_ai", "dask", "end_to_end", "mcp_server"}
# Playwright turns the skip into an error of its own.
IN_A_BROWSER = "test_html.py"


class Quick:
    def __init__(self):
        self.is_testing = False
        sys.addaudithook(self.on_event)

    def on_event(self, event, arguments):
        if not self.is_testing or event not in ("os.fork", "os.forkpty", "subprocess.Popen"):
            return
        if not arguments or Path(os.fsdecode(arguments[0])).name not in CHEAP_PROGRAMS:
            pytest.skip("it starts a process")

    def pytest_ignore_collect(self, collection_path):
        return collection_path.name in {*SLOW_FOLDERS, IN_A_BROWSER} or None

    def pytest_runtest_logstart(self):
        self.is_testing = True

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtest_teardown(self):
        self.is_testing = False
