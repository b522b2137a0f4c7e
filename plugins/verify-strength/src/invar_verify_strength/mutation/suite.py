"""Facing mutants with the project's tests.

The tests are collected once, in a copy of the worker. They run on the original, to learn which of its lines each
reaches. A mutant then meets only those that reach its statement, in a further copy, and up to the first that fails.
Tests may depend on each other, so each such choice of tests first runs on the original too, and one that fails there
kills nothing.
"""

import ast
import os
import sys
import threading
from collections.abc import Callable, Sequence
from functools import partial
from types import CodeType, FrameType, FunctionType
from typing import Any

from invar_python.search import CopyFailed, run_in_copy
from invar_python.suite import Collection, SuiteFailure, TestOutcome, TestSelection, results_of, with_collection
from invar_verify_strength.mutation.fates import Fate
from invar_verify_strength.mutation.mutants import Body, Mutant
from invar_verify_strength.mutation.runner import Cost, MutantRunner

_FATES = {TestOutcome.FAILED: Fate.KILLED, TestOutcome.TIMED_OUT: Fate.TIMEOUT}


class SuiteJudge:
    """Make it while the function still has its own code. `problem` says why the tests judged nothing."""

    def __init__(
        self, selection: TestSelection, runner: MutantRunner, function: FunctionType, body: Body, node: ast.stmt
    ) -> None:
        self._selection, self._runner, self._body, self._node = selection, runner, body, node
        self._function, self._code = function, function.__code__
        self._steps_by_choice: dict[tuple[str, ...], dict[str, int]] = {}
        self.problem = ""

    def noticed(self, mutants: Sequence[Mutant]) -> dict[Mutant, Fate]:
        if not mutants:
            return {}
        try:
            fates = with_collection(self._selection, partial(self._fates, mutants), self._runner.seconds_left)
        except SuiteFailure as failure:
            self.problem, fates = str(failure), [None] * len(mutants)
        self._runner.install(None)
        return {mutant: Fate(fate) for mutant, fate in zip(mutants, fates, strict=True) if fate}

    def _fates(self, mutants: Sequence[Mutant], collection: Collection) -> list[str | None]:
        known = set(collection.ids)
        tests = [test for test in self._selection.names if test in known]
        if not (lines := run_in_copy(partial(self._lines_by_test, collection, tests))):
            raise SuiteFailure("none of them reached it and passed when they were run again")
        fates = []
        for mutant in mutants:
            statement = _statement_at(self._node, self._body.line_of(mutant.edit))
            chosen = tuple(test for test, reached in lines.items() if any(line in statement for line in reached))
            fates.append(self._fate(collection, chosen, mutant) if chosen else None)
        return fates

    def _lines_by_test(self, collection: Collection, tests: list[str]) -> dict[str, list[int]]:
        own, reached = _with_inner_code(self._code), set[int]()

        def on_line(frame: FrameType, _event: str, _argument: object) -> Any:
            reached.add(frame.f_lineno)
            return on_line

        def on_call(frame: FrameType, _event: str, _argument: object) -> Callable[..., Any] | None:
            return on_line if id(frame.f_code) in own else None

        self._function.__code__, lines = self._code, {}
        threading.settrace(on_call)
        sys.settrace(on_call)
        try:
            for test, result in results_of(collection, tests, self._selection.test_seconds):
                if result.outcome == TestOutcome.PASSED and reached:
                    lines[test] = sorted(reached)
                reached.clear()
        finally:
            sys.settrace(None)
            threading.settrace(None)
        return lines

    def _fate(self, collection: Collection, tests: tuple[str, ...], mutant: Mutant) -> str | None:
        if tests not in self._steps_by_choice:
            self._steps_by_choice[tests] = run_in_copy(partial(self._steps_by_test, collection, tests))
        try:
            fate: str | None = run_in_copy(partial(self._first_fate, collection, tests, mutant, os.getpid()))
        except CopyFailed as failure:
            if failure.status is None:
                raise
            return Fate.KILLED
        return fate

    def _steps_by_test(self, collection: Collection, tests: Sequence[str]) -> dict[str, int]:
        """Of those that pass on the original."""
        self._function.__code__, steps = self._body.original, {}
        self._runner.steps.start()
        for test, result in results_of(collection, tests, self._selection.test_seconds):
            if result.outcome == TestOutcome.PASSED:
                steps[test] = self._runner.steps.taken
            self._runner.steps.start()
        return steps

    def _first_fate(self, collection: Collection, tests: tuple[str, ...], mutant: Mutant, parent: int) -> Fate | None:
        self._function.__code__, first = mutant.code, None
        original, steps = self._steps_by_choice[tests], self._runner.steps
        results = results_of(collection, tests, self._selection.test_seconds)
        for test in tests:
            steps.start(Cost(original.get(test, 0), 0).allowance().steps)
            outcome = next(results)[1].outcome
            if test in original and not first:
                first = Fate.TIMEOUT if steps.ran_out else _FATES.get(outcome)
            if first and os.getpid() != parent:  # where there is no copy, the last test must tear the fixtures down
                break
        return first


def _with_inner_code(code: CodeType) -> set[int]:
    inner = (_with_inner_code(constant) for constant in code.co_consts if isinstance(constant, CodeType))
    return {id(code)}.union(*inner)


def _statement_at(function: ast.stmt, line: int) -> range:
    """The lines of the statements that have this line, less the compound ones that only have it in their bodies."""
    spans = [
        range(node.lineno, (node.end_lineno or node.lineno) + 1)
        for node in ast.walk(function)
        if isinstance(node, ast.stmt)
    ]
    around = [span for span in spans if line in span]
    start = max((span.start for span in around), default=line)
    return range(start, max((span.stop for span in around if span.start == start), default=line + 1))
