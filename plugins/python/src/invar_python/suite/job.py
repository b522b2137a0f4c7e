"""The job that runs some of the project's tests, and watches functions meanwhile."""

import re
import sys
import time
from collections.abc import Iterator
from contextlib import closing
from functools import partial
from itertools import takewhile
from pathlib import Path
from typing import Any

from attrs import evolve

from invar_core import Masker, from_plain, resolve, to_plain
from invar_python.confinement.loading import confine, findings, set_up
from invar_python.confinement.ownership import is_project_file
from invar_python.jobs import ModuleAddress
from invar_python.suite.recording import Recorder
from invar_python.suite.requests import SuiteReply, SuiteRequest, TestOutcome, TestResult
from invar_python.suite.running import Collection, SuiteFailure, results_of, with_collection_here
from invar_python.suite.sources import EarlierCode, import_from

# Recording goes on to tests that do not name a function only while it has fewer calls than this.
_AMPLE_CALLS = 20
# Past this share of the time, recording goes on only with tests that may give a function its first call.
_RECORDING_SHARE = 0.1
_UNRELATED = sys.maxsize
_NOT_FOUND = "the project's test settings select no such test"
_clock = partial(time.monotonic)  # freezegun replaces every global that is the function itself


def run(payload: dict[str, Any]) -> Any:
    return _Run(from_plain(payload, SuiteRequest)).findings()


class _Run:
    def __init__(self, request: SuiteRequest) -> None:
        self._request = request
        self._paths = {subject.partition("::")[0] for subject in request.subjects}
        self._masker = Masker.for_project(Path.cwd())
        self._recorder = Recorder(request.subjects, self._masker if request.records else None)
        self._results: dict[str, TestResult] = {}

    def findings(self) -> Any:
        request = self._request
        earlier = EarlierCode(request.commit, self._paths) if request.commit else None
        resolve(request.selection.runner)  # before the project's folders can hide its libraries
        confine(request.module)
        _forget_installed_copy(request.module.module)
        sources = earlier.sources if earlier else {path: text.encode() for path, text in request.sources.items()}
        import_from(sources, {path: partial(self._recorder.watch, path) for path in self._paths})
        try:
            with closing(self._recorder):
                if problem := set_up(_before_runner(request.module, request.selection.runner)):
                    raise SuiteFailure(problem)
                with_collection_here(request.selection, self._run_tests)
        except SuiteFailure as failure:
            self._results = dict.fromkeys(request.selection.names, TestResult(TestOutcome.NOT_COLLECTED, str(failure)))
        read = earlier.sources if earlier else ()  # they tell which names are new
        found = findings([], repeatable=self._is_repeatable(), read=read, data=to_plain(self._reply()))
        if earlier and request.records:  # the commit stands for its files, however they are edited
            for kind in ("read", "probed"):
                found[kind] = [path for path in found[kind] if path not in earlier.paths]
        return found

    def _is_repeatable(self) -> bool:
        """A recording is only a source of inputs, so it is worth keeping although some test was slow."""
        results = self._results.values()
        if any("timeout_import" in result.detail for result in results):
            return False
        return self._request.records or all(result.outcome != TestOutcome.TIMED_OUT for result in results)

    def _run_tests(self, collection: Collection) -> None:
        request, recorder = self._request, self._recorder
        if problem := _other_copy(request.module.module):
            raise SuiteFailure(problem)
        ranks = {test: self._rank(collection, test) for test in self._chosen(collection) if test not in request.lost}
        tests = sorted(ranks, key=ranks.__getitem__)
        self._results |= request.lost
        recorder.take_reached()
        started = _clock()
        for done, (test, result) in enumerate(results_of(collection, tests, request.selection.test_seconds), 1):
            self._results[test] = evolve(result, reached=recorder.take_reached())
            share = (_clock() - started) / request.seconds
            if request.records and done < len(tests) and self._has_enough(ranks[tests[done]], share):
                return
            if share > 1:
                late = TestResult(TestOutcome.TIMED_OUT, f"timeout_suite ({request.seconds:g} s) passed before it ran")
                self._results |= dict.fromkeys(tests[done:], late)
                return

    def _has_enough(self, next_rank: int, share_of_time: float) -> bool:
        if share_of_time > _RECORDING_SHARE:
            return self._recorder.has_calls(1) or next_rank == _UNRELATED
        return self._recorder.has_calls(_AMPLE_CALLS) if next_rank else self._recorder.has_calls()

    def _chosen(self, collection: Collection) -> Iterator[str]:
        for name in self._request.selection.names:
            yield from (tests := _tests_named(name, collection))
            problems = (why for place, why in collection.problems.items() if _overlap(name, place))
            problem = next(problems, _NOT_FOUND if "::" in name else "")
            if problem and not tests:
                self._results[name] = TestResult(TestOutcome.NOT_COLLECTED, problem)

    def _rank(self, collection: Collection, test: str) -> int:
        if not (words := self._request.words):
            return 0
        mentioned = re.findall(r"\w+", collection.source_of(test))
        return min((words[word] for word in mentioned if word in words), default=_UNRELATED)

    def _reply(self) -> SuiteReply:
        calls = self._recorder.calls
        results = {
            test: evolve(result, detail=self._masker.text(result.detail, any_url=True))
            for test, result in self._results.items()
            if result.reached or result.outcome != TestOutcome.PASSED or not self._request.records
        }
        return SuiteReply(
            results=results,
            calls={subject: [call for call, raised in calls[subject].items() if not raised] for subject in calls},
            refused={subject: [call for call, raised in calls[subject].items() if raised] for subject in calls},
        )


def _tests_named(name: str, collection: Collection) -> list[str]:
    """A test of a class that is only a base runs under the names of its subclasses."""
    if tests := [test for test in collection.ids if test == name or test.startswith((f"{name}::", f"{name}["))]:
        return tests
    file, *names = name.split("::")
    inherited = (test for test in collection.ids if len(names) > 1 and test.startswith(f"{file}::"))
    return [test for test in inherited if test.partition("[")[0].endswith(f"::{names[-1]}")]


def _overlap(first: str, second: str) -> bool:
    """Whether one of two tests, files or folders holds the other.

    >>> _overlap("tests", "tests/test_a.py::test_b"), _overlap("tests/test_a.py", "tests/test_a"), _overlap("", "a.py")
    (True, False, True)
    """
    outer, inner = sorted((first, second), key=len)
    return not outer or inner == outer or inner.startswith((f"{outer}/", f"{outer}::", f"{outer}["))


def _before_runner(address: ModuleAddress, runner: str) -> ModuleAddress:
    """With only the set-up that comes before the runner's own, which it does for itself."""
    package = runner.partition(".")[0]
    earlier = takewhile(lambda found: (found.start or "").partition(".")[0] != package, address.preparations)
    return evolve(address, preparations=tuple(earlier))


def _forget_installed_copy(module: str) -> None:
    """The project may be a library that Invar or the runner has imported."""
    top = module.partition(".")[0]
    if top not in sys.stdlib_module_names and _other_copy(top):
        for name in [name for name in sys.modules if name.partition(".")[0] == top]:
            del sys.modules[name]


def _other_copy(module: str) -> str:
    file = getattr(sys.modules.get(module), "__file__", None)
    if not file or is_project_file(str(Path(file).resolve())) or module in sys.stdlib_module_names:
        return ""
    return f"the tests import {module} from {file}, and not from the project"
