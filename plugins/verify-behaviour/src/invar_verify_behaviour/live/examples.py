"""Running doctests on either version, to see whether they tell the two apart."""

import doctest
from collections.abc import Callable, Iterable
from contextlib import AbstractContextManager, nullcontext, suppress
from types import ModuleType
from typing import Any

from invar_python import DoctestChecker, LeftOut, doctest_globals, examples_in
from invar_python.search import Confinement, Trial, Verdict


class _Runner(doctest.DocTestRunner):
    def __init__(self, flags: int, on_pass: Callable[[doctest.Example], None]) -> None:
        super().__init__(DoctestChecker(), verbose=False, optionflags=flags & ~doctest.REPORTING_FLAGS)
        self._on_pass = on_pass

    def report_success(self, out: Any, test: doctest.DocTest, example: doctest.Example, got: str) -> None:
        self._on_pass(example)


def examples_of(text: str) -> list[doctest.Example]:
    with suppress(ValueError):
        return examples_in(text)
    return []


def passing(
    examples: list[doctest.Example],
    module: ModuleType,
    seconds: float,
    flags: Iterable[str] = (),
    on_pass: Callable[[doctest.Example], None] = lambda example: None,
    watching: Callable[[], AbstractContextManager[None]] = nullcontext,
) -> list[doctest.Example] | None:
    """The examples that pass in the module. None if one was stopped at a side effect."""
    passed: list[doctest.Example] = []

    def note(example: doctest.Example) -> None:
        passed.append(example)
        on_pass(example)

    def work() -> Trial:
        runner = _Runner(sum({doctest.OPTIONFLAGS_BY_NAME.get(flag, 0) for flag in flags}), note)
        with suppress(LeftOut), doctest_globals(module) as names, watching():
            runner.run(doctest.DocTest(examples, names, module.__name__, None, 0, None), out=lambda text: None)
        return Trial(Verdict.PASSED)

    confinement = Confinement(wall_factor=1)
    with confinement.running():
        return None if confinement.run(work, seconds, "").verdict == Verdict.STOPPED else passed
