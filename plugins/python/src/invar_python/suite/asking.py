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

_JOB = "invar_python.suite.job:run"
_NO_RUNNER = "no plugin runs the project's tests. Install invar-tests-pytest"
# A function's likeliest test files, and those that are tried if they do not reach it.
_FIRST_FILES, _MORE_FILES = slice(3), slice(3, 30)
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

    def recordings(self, subjects: Iterable[str], at: str | None = None) -> dict[str, Recording]:
        """The calls with which the tests reach each function.

        Those made `at` a commit stay cached while today's code is edited. If it gives none, today's code is tried.
        """
        recordings = dict.fromkeys(subjects, Recording())
        for files in (_FIRST_FILES, _MORE_FILES):
            for commit in dict.fromkeys([at, None]):
                lacking = [subject for subject, found in recordings.items() if not (found.calls or found.refused)]
                for subject, found in self._watched(lacking, files, commit, records=True).items():
                    recordings[subject] = evolve(found, problem=found.problem or recordings[subject].problem)
        return recordings

    def reaching(self, subjects: Iterable[str]) -> dict[str, Recording]:
        """For each function, every test in its likely files that reaches it and passes. No calls are recorded."""
        return self._watched(list(subjects), slice(_MORE_FILES.stop), None, records=False)

    def results(self, names: Iterable[str], subjects: Iterable[str], at: str | None = None) -> dict[str, TestResult]:
        """By test id. A name that stands for no test is there itself, as not collected. See `TestSelection`."""
        names, subjects = tuple(names), tuple(sorted(subjects))
        if not (self._runner and names and self._run.project.files):
            return dict.fromkeys(names, TestResult(TestOutcome.NOT_COLLECTED, _NO_RUNNER))
        name = f"tests {digest(*subjects)} at {_version(at)}"
        return self._replies({name: self._request(names, subjects, at)})[name].results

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

    def _watched(self, subjects: list[str], files: slice, at: str | None, *, records: bool) -> dict[str, Recording]:
        """One job for the functions of each source file, since they tend to share their tests."""
        if self._runner is None:
            return dict.fromkeys(subjects, Recording(problem=_NO_RUNNER))
        by_file = defaultdict(list)
        for subject in sorted(subjects):
            by_file[subject.partition("::")[0]].append(subject)
        requests = {}
        for path, group in by_file.items():
            words = {subject: self._index.words_for(subject) for subject in group}
            rankings = [self._index.ranked(subject, words[subject])[files] for subject in group]
            if names := list(dict.fromkeys(name for row in zip_longest(*rankings) for name in row if name)):
                request = evolve(self._request(names, group, at), records=records, words=_lowest_ranks(words.values()))
                purpose = f"calls {files.stop}" if records else "reach"
                requests[f"tests of {path} at {_version(at)}, {purpose}"] = request
        found = dict.fromkeys(subjects, Recording())
        for name, reply in self._replies(requests).items():
            found |= {subject: _recording(subject, reply) for subject in requests[name].subjects}
        return found

    def _request(self, names: Iterable[str], subjects: Sequence[str], at: str | None) -> SuiteRequest:
        files = self._run.project.files
        paths = [path for subject in subjects if (path := subject.partition("::")[0]) in files] or [min(files)]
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


def _recording(subject: str, reply: SuiteReply) -> Recording:
    reaching = {test: result for test, result in reply.results.items() if subject in result.reached}
    tests = tuple(test for test, result in reaching.items() if result.outcome == TestOutcome.PASSED)
    problems = (
        f"{test}: {result.detail}"
        for test, result in (reaching or reply.results).items()
        if result.outcome in _OBSTACLES or (reaching and result.detail)
    )
    return Recording(
        calls=tuple(reply.calls.get(subject, ())),
        refused=tuple(reply.refused.get(subject, ())),
        tests=tests,
        problem="" if tests else next(problems, ""),
    )


def _version(commit: str | None) -> str:
    """For a task's name, which is its slot in the cache: a new commit replaces the last one's results."""
    return "the base" if commit else "the working tree"
