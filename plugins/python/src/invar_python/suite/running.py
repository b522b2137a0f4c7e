"""Running tests in a confined worker, with whichever runner is installed."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Protocol, TypeVar

from invar_core import resolve
from invar_core.workers import leave_note
from invar_python.confinement.isolation import CopyFailed, run_in_copy
from invar_python.confinement.sandbox import SANDBOX
from invar_python.notes import IMPORTING, Note
from invar_python.suite.requests import TEST_NOTE, TestOutcome, TestResult, TestSelection

T = TypeVar("T")

# The host ends a worker that has overrun a limit this many times, as C code that ignores signals can.
_BACKSTOP = 6


class SuiteFailure(Exception):
    """No test can run, as when the settings or a `conftest.py` are at fault."""


class Collection(Protocol):
    """What a runner found in the files. An id is the file's path from the project root, then "::" and a name."""

    @property
    def ids(self) -> Sequence[str]: ...

    @property
    def problems(self) -> Mapping[str, str]:
        """By test, file or folder, why it is missing."""

    def source_of(self, test: str) -> str:
        """The text of the test's function, or "" if that is not known."""

    def run(self, tests: Sequence[str], seconds: float) -> Iterator[TestResult]:
        """Runs each test only when its result is asked for. `seconds` is the limit for one."""


def with_collection(selection: TestSelection, work: Callable[[Collection], T], seconds: float) -> T:
    """The JSON data that `work` gives for the tests in the selection's files, in a copy of this worker.

    Raises `SuiteFailure`, also after `seconds`.
    """
    try:
        value: T = run_in_copy(lambda: with_collection_here(selection, work), seconds)
    except CopyFailed as failure:
        raise SuiteFailure(str(failure).removeprefix(f"{SuiteFailure.__name__}: ")) from None
    finally:
        leave_note("")
        SANDBOX.forget_attempt()  # each test's result has its own
    return value


def with_collection_here(selection: TestSelection, work: Callable[[Collection], T]) -> T:
    """A process can do it once."""

    def collected(collection: Collection) -> T:
        leave_note("")
        SANDBOX.forget_attempt()  # a file that was stopped is among the problems
        return work(collection)

    leave_note(IMPORTING, seconds=selection.import_seconds * _BACKSTOP + len(selection.files))
    try:
        value: T = resolve(selection.runner)(selection.files, selection.import_seconds, collected)
    finally:
        leave_note("")
        SANDBOX.forget_attempt()  # such as a report that a plugin wanted to write
    return value


def results_of(collection: Collection, tests: Sequence[str], seconds: float) -> Iterator[tuple[str, TestResult]]:
    """A test that tried a side effect is stopped, even if it went on to pass."""
    results = collection.run(tests, seconds)
    for test in tests:
        SANDBOX.forget_attempt()
        leave_note(str(Note(TEST_NOTE, test)), seconds=seconds * _BACKSTOP)
        result = next(results)
        leave_note("")
        if effect := SANDBOX.attempted:
            result = TestResult(TestOutcome.STOPPED, f"it was stopped as it tried to {effect}")
        yield test, result
