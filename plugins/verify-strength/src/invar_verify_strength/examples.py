"""Rerunning a docstring's examples, judged as the guard judges them."""

import doctest
from types import ModuleType
from typing import Any

from invar_python import DoctestChecker, doctest_globals, examples_in


class _Runner(doctest.DocTestRunner):
    """Only the count of failures is wanted, and wording one is slow."""

    def report_failure(self, *_: Any) -> None:
        pass

    def report_unexpected_exception(self, *_: Any) -> None:
        pass


class Examples:
    def __init__(self, docstring: str, module: ModuleType, flags: list[str]) -> None:
        self._examples = examples_in(docstring)
        self._module = module
        options = sum({doctest.OPTIONFLAGS_BY_NAME[name] for name in flags}) | doctest.FAIL_FAST
        self._runner = _Runner(DoctestChecker(), verbose=False, optionflags=options)

    def hold(self) -> bool:
        with doctest_globals(self._module) as names:
            test = doctest.DocTest(self._examples, names, self._module.__name__, None, 0, None)
            return not self._runner.run(test).failed
