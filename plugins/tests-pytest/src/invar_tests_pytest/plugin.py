"""What the tests-pytest plugin gives."""

from collections.abc import Iterator

from invar_core import Comparer, hookimpl
from invar_python import SetUp, TestRunner


@hookimpl
def invar_test_runners() -> Iterator[TestRunner]:
    yield TestRunner(
        name="pytest",
        summary="Runs pytest and unittest tests, in the project's own pytest configuration.",
        collect="invar_tests_pytest.session:collect",
        changed="invar_tests_pytest.weakening.edits:changed_tests",
        variables=("PYTEST_ADDOPTS", "PYTEST_PLUGINS", "PYTEST_DISABLE_PLUGIN_AUTOLOAD"),
    )


@hookimpl
def invar_setups() -> Iterator[SetUp]:
    summary = "Runs code with the project's conftest.py, its autouse fixtures and pytest's pythonpath."
    yield SetUp(name="pytest", summary=summary, find="invar_tests_pytest.conftests:find")


@hookimpl
def invar_comparers() -> Iterator[Comparer]:
    yield Comparer(
        name="tests",
        summary="The project's pytest and unittest tests, and pytest's and coverage's settings.",
        compare="invar_tests_pytest.weakening.comparer:compare",
    )
