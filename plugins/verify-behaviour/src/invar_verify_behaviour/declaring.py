"""Which differences were declared: by a contract, a doctest or a test that fails at the base and passes today."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress

from attrs import evolve

from invar_core import Outcome
from invar_python import AuditRun, Function, GuardRun, ModuleAddress, Task, doctest_flags, examples_in
from invar_python.suite import Suite, TestOutcome
from invar_python.versions import History
from invar_verify_behaviour.changes import Change, Changes
from invar_verify_behaviour.requests import KIND, Docstring, DoctestsRequest, Witness
from invar_verify_behaviour.undoing import earlier_subjects, with_undone

_JOB = "invar_verify_behaviour.live.job:run_doctests"
_FAILURES = (TestOutcome.FAILED, TestOutcome.NOT_COLLECTED, TestOutcome.TIMED_OUT)
_OBSTACLES = (TestOutcome.STOPPED, TestOutcome.NOT_COLLECTED, TestOutcome.TIMED_OUT)


class Declarations:
    """`by_subject` names what declares each difference. `obstacles` say why a test that might have could not run.

    `bystanders` names a test that calls the function, but failed at the base for another reason. `causes` has, by
    subject, the changes that a call may run.
    """

    def __init__(
        self, audit: AuditRun, history: History, changes: Changes, suite: Suite, causes: Mapping[str, Sequence[Change]]
    ) -> None:
        self._audit, self._history, self._changes, self._suite = audit, history, changes, suite
        self._causes = causes
        self.bystanders: dict[str, str] = {}
        self._subjects: list[str] = []
        self.by_subject: dict[str, str] = {}
        self.obstacles: dict[str, str] = {}

    def find(self, witnesses: Mapping[str, Witness], failing: Mapping[str, Iterable[str]]) -> None:
        """`failing` has, by subject, tests that failed at the base. To make one pass is as good as to add it."""
        audit, self._subjects = self._audit, list(witnesses)
        refuted = {check.subject for check in audit.verdicts.checks if check.outcome == Outcome.VIOLATED}
        self.by_subject = {
            subject: witness.declared_by
            for subject, witness in witnesses.items()
            if witness.declared_by and subject not in refuted
        }
        if self._open:
            for declared in audit.execute(self._doctest_tasks())[1].values():
                self.by_subject = (declared or {}) | self.by_subject
        if self._open and audit.commit:
            repaired = (test for subject in self._open for test in failing.get(subject, ()))
            self._ask_tests(list(dict.fromkeys([*self._suite.changed(audit.commit), *repaired])))

    @property
    def _open(self) -> list[str]:
        return [subject for subject in self._subjects if subject not in self.by_subject]

    def _ask_tests(self, names: list[str]) -> None:
        subjects = self._open
        today = self._suite.results(names, subjects)
        passing = [test for test, result in today.items() if result.outcome == TestOutcome.PASSED and result.reached]
        earlier = self._suite.results(passing, subjects, at=self._history.commit)
        candidates: dict[str, list[str]] = {}
        for test in passing:
            # One that cannot be collected at the base imports what the change added.
            for subject in today[test].reached if test in earlier and earlier[test].outcome in _FAILURES else ():
                candidates.setdefault(subject, []).append(test)
        self._declare_by(candidates)
        for test, result in today.items():
            for subject in (result.reached or subjects) if result.outcome in _OBSTACLES else ():
                self.obstacles.setdefault(subject, f"{test} declares nothing, since it did not run: {result.detail}.")

    def _declare_by(self, candidates: Mapping[str, list[str]]) -> None:
        """Where more was edited than one function, a test must also fail with only that function's change undone."""
        trials = {
            subject: (tests, sources)
            for subject, tests in candidates.items()
            if self._changes.has_more_than(causes := self._causes[subject])
            and (sources := with_undone(causes, self._history))
        }
        undone = self._suite.results_with(trials)
        for subject, tests in candidates.items():
            passed = {test for test, result in undone.get(subject, {}).items() if result.outcome == TestOutcome.PASSED}
            if declaring := next((test for test in tests if test not in passed), ""):
                self.by_subject[subject] = declaring
            else:
                self.bystanders[subject] = tests[0]

    def _doctest_tasks(self) -> Iterator[Task]:
        run, changes = self._audit.run, self._changes
        for path in (path for path in changes.paths if path in run.project.files):
            earlier = changes.then(path).docstrings
            known = [example for text in earlier.values() for example in _examples_in(text)]
            # An example that failed at the base, and that the change repaired, also says that it was meant.
            docstrings = [
                Docstring(subject=subject, text=text, known=[] if subject in self._open else known)
                for name, text in changes.now(path).docstrings.items()
                if (subject := f"{path}::{name}".removesuffix("::")) in self._open or text != earlier.get(name)
            ]
            moved = (changes.direct[subject].old.path for subject in changes.direct if subject.startswith(f"{path}::"))
            old_path = path if path in self._history.then.paths else next(moved, "")
            if not (docstrings and old_path):
                continue
            file = run.project.files[path]
            request = DoctestsRequest(
                search=run.search_request(file, Function(name="", line=1, end_line=1)),
                commit=self._history.commit,
                old_module=earlier_address(run, self._history, old_path),
                docstrings=docstrings,
                changed=self._open,
                causes={
                    subject: earlier_subjects(self._causes[subject])
                    for subject in self._open
                    if changes.has_more_than(self._causes[subject])
                },
                flags=[*doctest_flags(run.project.context.root), *run.address_of(file).doctest_flags],
                seconds=run.project.settings.timeout_doctest,
            )
            job = evolve(run.search_job(_JOB, request), group=f"{KIND} {path}")
            yield Task(name=f"{KIND} doctests {path}", key=run.search_key(file), kind=KIND, subjects=(path,), job=job)


def earlier_address(run: GuardRun, history: History, path: str) -> ModuleAddress:
    file = history.then.file(path)
    return evolve(run.address_of(file), roots=tuple(dict.fromkeys([file.import_root, *history.then.import_roots])))


def _examples_in(docstring: str) -> list[str]:
    with suppress(ValueError):
        return [example.source + example.want for example in examples_in(docstring)]
    return []
