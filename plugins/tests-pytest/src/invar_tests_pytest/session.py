"""A pytest session that collects some files, and then runs whichever of their tests it is asked for."""

import inspect
import io
import os
from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import redirect_stderr, suppress
from itertools import pairwise
from pathlib import Path
from typing import Any, Generic, TypeVar

import pytest

from invar_core import describe_exception
from invar_python import OutOfTime, time_limit
from invar_python.suite import Collection, SuiteFailure, TestOutcome, TestResult
from invar_tests_pytest.django_tests import NO_DATABASE, prepare_django
from invar_tests_pytest.options import Options, arguments

T = TypeVar("T")

_MAX_DETAIL = 300


def collect(files: Sequence[str], import_seconds: float, work: Callable[[Collection], T]) -> T:
    """pytest is given no paths, since those would overrule `testpaths`, `--ignore` and the like.

    If it does not start, an installed plugin may have been stopped as it set itself up. So it is tried without those.
    """
    failures = []
    for more in ([], ["--disable-plugin-autoload"]):
        session, complaints = _Session(files, import_seconds, work), io.StringIO()
        try:
            with redirect_stderr(complaints):
                pytest.main([*arguments(), *more], plugins=[Options(), session])
        except BaseException as error:  # from a conftest.py, or a plugin
            session.failure = session.failure or describe_exception(error)
        if session.error:
            raise session.error
        if session.values:
            return session.values[0]
        failures.append(session.failure or _last_line(complaints.getvalue()))
    raise SuiteFailure(f"pytest did not start: {failures[0]}")


class _Session(Generic[T]):
    """Both a pytest plugin and a `Collection`. `values` or `error` has what became of the work."""

    def __init__(self, files: Sequence[str], import_seconds: float, work: Callable[[Collection], T]) -> None:
        self._root = Path.cwd()
        self._places = {place for file in files for place in (self._root / file, *(self._root / file).parents)}
        self._import_seconds = self._seconds = import_seconds
        self._work = work
        self._items: dict[str, pytest.Item] = {}
        self._sources: dict[object, str] = {}
        self._results: list[TestResult] = []
        self.ids: list[str] = []
        self.problems: dict[str, str] = {}
        self.values: list[T] = []
        self.error: BaseException | None = None
        self.failure = ""

    def source_of(self, test: str) -> str:
        function: Any = getattr(self._items[test], "function", None)
        if function not in self._sources:
            self._sources[function] = ""
            with suppress(OSError, TypeError):
                self._sources[function] = inspect.getsource(function)
        return self._sources[function]

    def run(self, tests: Sequence[str], seconds: float) -> Iterator[TestResult]:
        self._seconds = seconds
        for item, following in pairwise([*map(self._items.__getitem__, tests), None]):
            assert item is not None
            self._results = []
            item.ihook.pytest_runtest_protocol(item=item, nextitem=following)
            faults = (result for result in self._results if result.outcome != TestOutcome.SKIPPED)
            yield next(faults, self._results[0] if self._results else TestResult(TestOutcome.PASSED))

    @pytest.hookimpl(tryfirst=True)
    def pytest_ignore_collect(self, collection_path: Path) -> bool | None:
        return None if collection_path in self._places else True

    @pytest.hookimpl(wrapper=True)
    def pytest_make_collect_report(self, collector: pytest.Collector) -> Generator[None, Any, Any]:
        try:
            if collector.path not in self._places and isinstance(collector, pytest.File):  # named in `testpaths`
                collector.collect = list  # type: ignore[method-assign]
            with time_limit(self._import_seconds):
                report = yield
        except (OutOfTime, SystemExit) as error:
            is_late = isinstance(error, OutOfTime)
            cause = f"it took over timeout_import ({self._import_seconds:g} s)" if is_late else "it called sys.exit"
            report = pytest.CollectReport(collector.nodeid, "failed", cause, [])
        if not report.passed:
            place = self._relative(collector.path)
            self.problems["" if place == "." else place] = _reason(report)
        return report

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtestloop(self, session: pytest.Session) -> bool:
        self._items = {f"{self._relative(item.path)}::{item.nodeid.partition('::')[2]}": item for item in session.items}
        barred = set(prepare_django(session.config, session.items))
        self.problems |= {test: NO_DATABASE for test, item in self._items.items() if item in barred}
        self.ids = [test for test, item in self._items.items() if item not in barred]
        try:
            self.values.append(self._work(self))
        except BaseException as error:
            self.error = error
        return True

    def _limited(self) -> Generator[None, object, object]:
        try:
            with time_limit(self._seconds):
                return (yield)
        except (pytest.exit.Exception, KeyboardInterrupt) as error:  # these would end the session
            raise RuntimeError(describe_exception(error)) from None

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_setup(self) -> Generator[None, object, object]:
        return (yield from self._limited())

    pytest_runtest_call = pytest_runtest_teardown = pytest_sessionfinish = pytest_runtest_setup

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_runtest_makereport(self, call: pytest.CallInfo[None]) -> Generator[None, Any, Any]:
        report = yield
        if call.excinfo and call.excinfo.errisinstance(OutOfTime):
            self._results.append(TestResult(TestOutcome.TIMED_OUT, f"it took over timeout_test ({self._seconds:g} s)"))
        return report

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        if not report.passed:
            self._results.append(
                TestResult(TestOutcome.FAILED if report.failed else TestOutcome.SKIPPED, _reason(report))
            )

    def pytest_internalerror(self, excinfo: pytest.ExceptionInfo[BaseException]) -> None:
        self.failure = describe_exception(excinfo.value)

    def _relative(self, path: Path) -> str:
        return Path(os.path.relpath(path, self._root)).as_posix()


def _reason(report: pytest.TestReport | pytest.CollectReport) -> str:
    if isinstance(report.longrepr, tuple):
        return report.longrepr[2]
    crash = getattr(report.longrepr, "reprcrash", None)
    return crash.message.partition("\n")[0][:_MAX_DETAIL] if crash else _last_line(report.longreprtext)


def _last_line(text: str) -> str:
    """pytest marks the lines of an exception with an E."""
    lines = [line for line in text.splitlines() if line.strip()]
    marked = [line[1:] for line in lines if line.startswith("E ")]
    return (marked or lines or ["it gave no reason"])[-1].strip()[:_MAX_DETAIL]
