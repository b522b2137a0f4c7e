import os
import signal

import pytest

from projects import Sandbox, ZonedSandbox
from quick import Quick


def pytest_addoption(parser):
    parser.addoption("--quick", action="store_true", help="Run only the tests that start no process.")


def pytest_configure(config):
    config.addinivalue_line("markers", "zoned: the sandbox declares its `core` and `shell` folders as zones.")
    # A shell starts a background job with Ctrl-C ignored, which the commands that the tests interrupt would inherit.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    # It comes with LangGraph, and would take most of the start of every pytest that a test runs.
    # pytest-django is for the tests that ask for it: the others show Invar without it.
    os.environ["PYTEST_ADDOPTS"] = "-p no:langsmith_plugin -p no:django"
    if config.getoption("quick"):
        config.pluginmanager.register(Quick())


@pytest.fixture
def sandbox(tmp_path, request):
    return (ZonedSandbox if request.node.get_closest_marker("zoned") else Sandbox)(tmp_path)
