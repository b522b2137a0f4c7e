"""Asking the project's tests, through the guard's workers and cache."""

import os
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import cached_property
from itertools import zip_longest
from operator import attrgetter
from typing import Any

from attrs import evolve

from invar_core import (
    Job,
    JobEnd,
    JobResult,
    Report,
    code_fingerprint,
    digest,
    from_plain,
    reference_to,
    resolve,
    to_plain,
)
from invar_core.git import Commit
from invar_python.hookspecs import TestRunner
from invar_python.notes import Note
from invar_python.suite.requests import (
    TEST_NOTE,
    Recording,
    SuiteReply,
    SuiteRequest,
    TestOutcome,
    TestResult,
    TestSelection,
)
from invar_python.suite.selection import TestIndex
from invar_python.tasks import GuardRun, Task
from invar_python.uninstalled import NO_TEST_RUNNER

_JOB = "invar_python.suite.job:run"
_NO_RUNNER = f"no plugin runs the project's tests. {NO_TEST_RUNNER}"
# A function's likeliest test files, and those that are tried if they do not reach it.
_FIRST_FILES, _MORE_FILES = slice(3), slice(3, 30)
_FILES_IN_A_JOB = 8
_MAX_LOST = 5
_GRACE_SECONDS = 120
_OBSTACLES = (TestOutcome.STOPPED, TestOutcome.NOT_COLLECTED, TestOutcome.TIMED_OUT)


class Suite:
    """The project's tests, as they are today. Give it an audit's `run` and `execute`.

    Functions are named by their subjects, as in "tax.py::vat". With `at`, the tests run on that commit's code.
    """

    def __init__(self, run: GuardRun, execute: Callable[[Iterable[Task | Report]], tuple[Report, Any]]) -> None:
        self._run, self._execute, self._settings = run, execute, run.project.settings
        self._index = TestIndex(run.project)
        self._failures: dict[str, str] = {}

    def recordings(
        self, subjects: Iterable[str], at: str | None = None, *, is_thorough: bool = True
    ) -> dict[str, Recording]:
        """The calls with which the tests reach each function. Unless it `is_thorough`, only likely files are tried.

        Those made `at` a commit stay cached while today's code is edited. If the tests fail there, today's is tried.
        """
        recordings = dict.fromkeys(subjects, Recording(problem="" if self._runner else _NO_RUNNER))
        for files in (_FIRST_FILES, _MORE_FILES)[: 1 + is_thorough] if self._runner else ():
            for commit in dict.fromkeys([at, None]):
                lacking = [subject for subject, found in recordings.items() if not (found.calls or found.refused)]
                if commit != at:
                    lacking = [subject for subject in lacking if _may_differ_today(recordings[subject])]
                for subject, found in self._recorded(lacking, files, commit).items():
                    is_better = found.calls or found.refused or not recordings[subject].problem
                    recordings[subject] = found if is_better else recordings[subject]
        return recordings

    def reaching(self, subjects: Iterable[str]) -> dict[str, Recording]:
        """For each function, every test in its likely files that reaches it and passes. No calls are recorded."""
        subjects = sorted(subjects)
        rankings = (self._index.ranked(subject)[: _MORE_FILES.stop] for subject in subjects if self._runner)
        files = sorted({file for ranking in rankings for file in ranking})
        requests = {
            f"tests from {files[start]}": self._request(files[start : start + _FILES_IN_A_JOB], subjects, None)
            for start in range(0, len(files), _FILES_IN_A_JOB)
        }
        results = {test: result for reply in self._replies(requests).values() for test, result in reply.results.items()}
        return _recordings(subjects, SuiteReply(results=results))

    def results(self, names: Iterable[str], subjects: Iterable[str], at: str | None = None) -> dict[str, TestResult]:
        """By test id. A test or file that gave none is there itself, as not collected. See `TestSelection`."""
        names, subjects = tuple(names), tuple(sorted(subjects))
        if not (self._runner and names and self._run.project.files):
            return dict.fromkeys(names, TestResult(TestOutcome.NOT_COLLECTED, _NO_RUNNER))
        name = f"tests {digest(*subjects)} at {_version(at)}"
        return self._replies({name: self._request(names, subjects, at)})[name].results

    def results_with(
        self, trials: Mapping[str, tuple[Sequence[str], dict[str, str]]]
    ) -> dict[str, dict[str, TestResult]]:
        """By subject, the `results` of its tests when its sources, which are by path, stand in for today's files."""
        requests = {
            f"tests of another {subject}": evolve(self._request(names, [subject], None), sources=sources)
            for subject, (names, sources) in trials.items()
        }
        return {requests[name].subjects[0]: reply.results for name, reply in self._replies(requests).items()}

    def changed(self, commit: Commit) -> list[str]:
        """The ids of the tests that are new or edited since the commit, as `results` takes them."""
        lister = self._runner and self._runner.changed
        return list(resolve(lister)(self._run.project.context.root, commit)) if lister else []

    def selection(self, names: Iterable[str]) -> TestSelection:
        """What `with_collection` needs in a worker. The names are from this suite's answers."""
        assert self._runner is not None
        return TestSelection(
            runner=reference_to(self._runner.collect),
            names=tuple(names),
            test_seconds=self._settings.timeout_test,
            import_seconds=self._settings.timeout_import,
        )

    @cached_property
    def key(self) -> str:
        """Part of the `key` of a task that runs tests."""
        if self._runner is None:
            return ""
        variables = (os.environ.get(name, "") for name in self._runner.variables)
        return digest(code_fingerprint(reference_to(self._runner.collect)), *variables)

    @cached_property
    def _runner(self) -> TestRunner | None:
        runners = self._run.project.context.collect("invar_test_runners").values()
        runner: TestRunner | None = min(runners, key=attrgetter("order", "name"), default=None)
        return runner

    def _recorded(self, subjects: list[str], files: slice, at: str | None) -> dict[str, Recording]:
        """One job for the functions of each source file, since they tend to share their tests."""
        by_file = defaultdict(list)
        for subject in sorted(subjects):
            by_file[subject.partition("::")[0]].append(subject)
        requests = {}
        for path, group in by_file.items():
            rankings = [self._index.ranked(subject)[files] for subject in group]
            if names := list(dict.fromkeys(name for row in zip_longest(*rankings) for name in row if name)):
                words = _lowest_ranks(map(self._index.words_for, group))
                request = evolve(self._request(names, group, at), records=True, words=words)
                requests[f"calls in {path} at {_version(at)}, from up to {files.stop} test files"] = request
        found: dict[str, Recording] = {}
        for name, reply in self._replies(requests).items():
            found |= _recordings(requests[name].subjects, reply)
        return found

    def _request(self, names: Iterable[str], subjects: Sequence[str], at: str | None) -> SuiteRequest:
        files = self._run.project.files
        paths = sorted({subject.partition("::")[0] for subject in subjects} & files.keys()) or [min(files)]
        addresses = [self._run.address_of(files[path]) for path in paths]
        roots = tuple(dict.fromkeys(root for address in addresses for root in address.roots))
        return SuiteRequest(
            module=evolve(addresses[0], roots=roots, writable=()),
            selection=self.selection(names),
            subjects=tuple(subjects),
            commit=at,
            seconds=self._settings.timeout_suite,
        )

    def _replies(self, requests: Mapping[str, SuiteRequest]) -> dict[str, SuiteReply]:
        data = self._execute([self._task(name, request) for name, request in requests.items()])[1] if requests else {}
        replies = {}
        for name, request in requests.items():
            lost = TestResult(TestOutcome.NOT_COLLECTED, f"the tests were cut short: {self._failures.get(name)}")
            failed = SuiteReply(results=dict.fromkeys(request.selection.names, lost))
            replies[name] = from_plain(data[name], SuiteReply) if data.get(name) else failed
        return replies

    def _task(self, name: str, request: SuiteRequest) -> Task:
        def recover(result: JobResult) -> Job | None:
            """A new worker leaves out the test that ended or hung the last."""
            self._failures[name] = result.error
            asked, note = from_plain(result.job.payload, SuiteRequest), Note.read(result.note)
            if result.end == JobEnd.RAISED or note.activity != TEST_NOTE or len(asked.lost) >= _MAX_LOST:
                return None
            outcome = TestOutcome.FAILED if result.end == JobEnd.DIED else TestOutcome.TIMED_OUT
            lost = {**asked.lost, note.detail: TestResult(outcome, result.error)}
            return evolve(result.job, payload=to_plain(evolve(asked, lost=lost)))

        timeout = request.seconds + _GRACE_SECONDS
        job = Job(run=_JOB, payload=to_plain(request), timeout=timeout, stays_here=True)
        return Task(name=name, key=self.key, kind="tests", subjects=(), job=job, recover=recover)


def _lowest_ranks(rankings: Iterable[Mapping[str, int]]) -> dict[str, int]:
    ranked = sorted((rank, word) for ranking in rankings for word, rank in ranking.items())
    return {word: rank for rank, word in reversed(ranked)}


def _recordings(subjects: Sequence[str], reply: SuiteReply) -> dict[str, Recording]:
    failed = defaultdict[str, list[str]](list)
    passed, problems, general = defaultdict(list), dict[str, str](), ""
    for test, result in reply.results.items():
        problem = f"{test}: {result.detail}" if result.outcome in _OBSTACLES else ""
        general = general or ("" if result.reached else problem)
        for subject in result.reached:
            if result.outcome == TestOutcome.PASSED:
                passed[subject].append(test)
            elif result.outcome != TestOutcome.SKIPPED:
                problems.setdefault(subject, f"{test}: {result.detail}")
                failed[subject] += [test] * (result.outcome == TestOutcome.FAILED)
    return {
        subject: Recording(
            calls=tuple(reply.calls.get(subject, ())),
            refused=tuple(reply.refused.get(subject, ())),
            tests=tuple(passed[subject]),
            failing=tuple(failed[subject]),
            problem=problems.get(subject, "" if passed[subject] else general),
        )
        for subject in subjects
    }


def _may_differ_today(recording: Recording) -> bool:
    """Tests that broke on the base's code may work on today's. Slow ones would only be slow again."""
    return bool(recording.problem) and "timeout_" not in recording.problem


def _version(commit: str | None) -> str:
    """For a task's name, which is its slot in the cache: a new commit replaces the last one's results."""
    return "the base" if commit else "the working tree"
