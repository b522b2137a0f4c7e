"""The condition that a contract check searches for: valid arguments on which the contract breaks."""

import inspect
import traceback
from collections.abc import Callable, Iterable
from contextlib import suppress
from dis import opmap
from itertools import islice, takewhile
from types import CodeType
from typing import Any

from invar_python.calling.completion import BLOCK_METHODS, ENTERED_BY, block_for
from invar_python.contracts.arguments import parameters_of
from invar_python.contracts.readers import NOTED_VIOLATIONS, Breach, extras, invariants_of, library_breach_of
from invar_python.contracts.target import Target
from invar_python.engine.inputs.function_source import DOCTEST_FILE
from invar_python.engine.inputs.shapes import Record
from invar_python.engine.trials import PASSED, REFUSED, Trial, Verdict
from invar_runtime import (
    ContractViolation,
    InvariantViolation,
    PostconditionViolation,
    PreconditionViolation,
    RelationViolation,
)

MAX_ITEMS = 1000
_NEVER_MEANT = (AssertionError, RuntimeError, SystemExit, KeyboardInterrupt)
_TOO_LARGE = ("index-sized integer", "too long", "too large to convert to C ssize_t", "for integer string conversion")


class ContractBreaks:
    def __init__(self, target: Target, shape: Record, names_in_code: set[str]) -> None:
        function = target.contracts.function
        self._target = target
        self._shape = shape
        self._code = getattr(function, "__code__", None)
        self._call: Any = _entry_of(target)
        # A constructor's preconditions may need `self`, and those of `__exit__` an entered one, so there the wrapper
        # alone applies them.
        is_early = target.style == "constructor" or target.attribute in ENTERED_BY
        preconditions = () if is_early else target.contracts.preconditions
        self._preconditions = tuple(takewhile(lambda each: not getattr(each, "needs_the_call", False), preconditions))
        self._invariants = invariants_of(target.owner) if target.owner else []
        self._resets = extras("before_call")
        self._defaults = {each.name: each.default for each in parameters_of(target) if each.default is not each.empty}
        self._is_lazy = inspect.isgeneratorfunction(function)
        self._returns_iterator = target.returns_iterator
        self.has_yielded = False
        self._is_async = inspect.iscoroutinefunction(function) or inspect.isasyncgenfunction(function)
        self._block = block_for(target.outer)
        self._is_async |= self._block == "async with"
        # A solver is many times faster without an event loop to follow.
        self._never_waits = self._is_async and not (self._block or is_early) and _never_waits(target)
        self._loop: Any = _new_event_loop(names_in_code) if self._is_async else None
        _watch_violations()

    def __call__(self, arguments: dict[str, Any]) -> Trial:
        filled = {**self._defaults, **arguments} if self._defaults else arguments
        try:
            for clause in self._preconditions:
                if not clause.holds(filled):
                    return REFUSED
        except Exception as error:
            return Trial(Verdict.REFUSED, error=error)
        positional, keywords = self._shape.as_call(arguments)
        return self.judge(lambda: self._finish(self._call(*positional, **keywords)))

    def judge(self, call: Callable[[], object]) -> Trial:
        NOTED_VIOLATIONS.clear()
        for reset in self._resets:
            reset()
        try:
            call()
        except MemoryError:
            raise
        except (Exception, SystemExit, KeyboardInterrupt) as error:
            return self._classify(error)
        # A decorator above the contract may have swallowed its violation.
        for violation in NOTED_VIOLATIONS:
            clause = getattr(library_breach_of(violation) or violation, "clause", None)
            if clause in self._target.contracts.postconditions:
                return Trial(Verdict.FOUND, ("postcondition", clause), violation)
        return PASSED

    def run_async(self, coroutine: Any) -> None:
        """Stands in for `asyncio.run`, whose new loop would open sockets."""
        self._loop.run_until_complete(coroutine)

    def list_of(self, items: Iterable[Any]) -> list[Any]:
        """Stands in for the `list` that consumes a result."""
        return list(items)

    def _finish(self, result: Any) -> None:
        """Lazy results run, and are checked, only as they are consumed."""
        if self._is_async and (
            inspect.isawaitable(result) or hasattr(result, "__anext__") or hasattr(result, "__aenter__")
        ):
            if self._never_waits:
                with suppress(StopIteration):
                    self._drain(result).send(None)
            else:
                self.run_async(self._drain(result))
        elif (self._is_lazy or self._block) and hasattr(result, "__enter__"):
            with result:
                self.has_yielded = True
        elif (self._is_lazy or self._returns_iterator) and hasattr(result, "__next__"):
            for _ in islice(result, MAX_ITEMS):
                self.has_yielded = True
        else:
            self.has_yielded = True  # a decorator has consumed it

    async def _drain(self, result: Any) -> None:
        self.has_yielded |= await drain(result) > 0

    def _classify(self, error: BaseException) -> Trial:
        contracts = self._target.contracts
        breach = library_breach_of(error)
        clause = getattr(breach or error, "clause", None) if breach or isinstance(error, ContractViolation) else None
        if breach and breach.kind == "exception":
            return self._classify_forbidden(error, breach)
        if clause in contracts.postconditions:
            return Trial(Verdict.FOUND, ("postcondition", clause), error)
        if (breach and breach.kind == "invariant") or (clause and isinstance(error, InvariantViolation)):
            return Trial(Verdict.FOUND, ("invariant", clause), error)
        frames = list(traceback.walk_tb(error.__traceback__))
        codes = [frame.f_code for frame, _ in frames]
        if any(code.co_filename.startswith(DOCTEST_FILE) for code in codes) and not isinstance(error, contracts.raises):
            return Trial(Verdict.REFUSED, error=error)  # a doctest's own function does not suit these arguments
        # An iterator that the body returned fails after the body has ended.
        consumers = (ContractBreaks._finish.__code__, ContractBreaks.list_of.__code__) if self._returns_iterator else ()
        is_inside = any(code is each for code in codes for each in (self._code, *consumers))
        if not is_inside and (trial := self._outside_body(error, breach, codes)):
            return trial
        may_be_declared = breach is None or (breach.kind == "precondition" and breach.is_disguised)
        is_declared = may_be_declared and isinstance(error, contracts.raises)
        if isinstance(error, ContractViolation) or (breach and not is_declared):
            return Trial(Verdict.FOUND, ("inner contract", clause, type(error)), error)
        if is_declared or self._is_own_refusal(error):
            return Trial(Verdict.EXCUSED, error=error)
        if isinstance(error, OverflowError | ValueError) and _is_about_size(error):
            return Trial(Verdict.EXHAUSTED, error=error)
        return Trial(Verdict.FOUND, ("exception", type(error), frames[-1][1]), error)

    def _is_own_refusal(self, error: BaseException) -> bool:
        """With no precondition, and no way to declare exceptions, a `raise` in the body is how bad input is refused."""
        contracts = self._target.contracts
        if contracts.preconditions or contracts.raises or isinstance(error, _NEVER_MEANT):
            return False
        if not all(getattr(each, "ignores_exceptions", False) for each in contracts.postconditions or [None]):
            return False
        last: Any = error.__traceback__
        while last.tb_next:
            last = last.tb_next
        code: CodeType = last.tb_frame.f_code
        return code.co_code[int(last.tb_lasti)] == opmap["RAISE_VARARGS"] and code is self._code

    def _classify_forbidden(self, error: BaseException, breach: Breach) -> Trial:
        """A contract refused an exception. That one tells more, unless it would have passed for declared."""
        trial = self._classify(error.__cause__) if error.__cause__ else REFUSED
        if trial.verdict in (Verdict.FOUND, Verdict.EXHAUSTED):
            return trial
        return Trial(Verdict.FOUND, ("forbidden exception", breach.source, type(error.__cause__)), error)

    def _outside_body(self, error: BaseException, breach: Breach | None, codes: list[CodeType]) -> Trial | None:
        """For an exception from before or after the body. None where there is no body to tell by."""
        postconditions = self._target.contracts.postconditions
        for name, clauses in (("postcondition raised", postconditions), ("invariant raised", self._invariants)):
            for each in clauses:
                functions = (each.predicate, *getattr(each, "helpers", ()))
                if any(code is getattr(function, "__code__", None) for function in functions for code in codes):
                    return Trial(Verdict.FOUND, (name, each, type(error)), error)
        notes = " ".join(getattr(error, "__notes__", ()))
        is_ours = "checking the postcondition" in notes or "checking the relation" in notes
        if is_ours or any(failed_to_check(error) for failed_to_check in extras("failed_to_check")):
            return Trial(Verdict.FOUND, ("postcondition raised", None, type(error)), error)
        if "checking the invariant" in notes:
            return Trial(Verdict.FOUND, ("invariant raised", None, type(error)), error)
        is_refusal = isinstance(error, PreconditionViolation) or (breach and breach.kind == "precondition")
        if self._block and not is_refusal and any(code.co_name in BLOCK_METHODS for code in codes):
            return None  # entering and leaving belong to the body, as does contextlib's "generator didn't yield"
        if self._code is None:
            is_own = not breach or breach.function == self._target.name
            return REFUSED if is_refusal and is_own else None
        return REFUSED if is_refusal else Trial(Verdict.REFUSED, error=error)


def _entry_of(target: Target) -> Any:
    """What callers call. Some libraries add their checks only as a method is looked up on the object."""
    if target.style == "constructor":
        return target.owner
    if target.attribute in ENTERED_BY and hasattr(target.owner, ENTERED_BY[target.attribute]):
        return _leave if target.attribute == "__exit__" else _leave_async
    is_intercepted = inspect.isfunction(getattr(target.owner, "__getattribute__", None))
    is_unbound = not inspect.isfunction(inspect.getattr_static(target.owner, target.attribute, None))
    if target.style == "method" and (is_intercepted or is_unbound):
        return lambda receiver, /, *rest, **keywords: getattr(receiver, target.attribute)(*rest, **keywords)
    return target.outer


def _leave(manager: Any, /, *exception: Any, **named: Any) -> Any:
    manager.__enter__()
    return manager.__exit__(*exception, **named)


async def _leave_async(manager: Any, /, *exception: Any, **named: Any) -> Any:
    await manager.__aenter__()
    return await manager.__aexit__(*exception, **named)


def _is_about_size(error: BaseException) -> bool:
    """The interpreter's refusal to make something huge, which is running out of memory by another name."""
    text = error.args[0] if error.args and type(error.args[0]) is str else ""
    return any(words in text for words in _TOO_LARGE) and (
        isinstance(error, OverflowError) or "Exceeds the limit" in text
    )


async def drain(result: Any) -> int:
    """The number of values that it gave."""
    if inspect.isawaitable(result):
        await result
        return 1
    if hasattr(result, "__aenter__"):
        async with result:
            return 1
    count = 0
    async for _ in result:
        if (count := count + 1) == MAX_ITEMS:
            break
    return count


def _never_waits(target: Target) -> bool:
    code = target.contracts.function.__code__
    is_bare = getattr(target.outer, "__wrapped__", None) is target.contracts.function
    clauses = (*target.contracts.preconditions, *target.contracts.postconditions)
    if any(getattr(each, "needs_the_call", False) for each in clauses):
        return False  # a predicate may wait
    return (
        is_bare and opmap["SEND"] not in code.co_code[::2] and not {"asyncio", "get_running_loop"} & set(code.co_names)
    )


def _new_event_loop(names_in_code: set[str]) -> Any:
    from invar_python.calling.event_loop import new_event_loop  # asyncio is slow to import

    return new_event_loop(names_in_code)


def _watch_violations() -> None:
    def remember(violation: Any, *arguments: object) -> None:
        AssertionError.__init__(violation, *arguments)
        if not arguments:
            NOTED_VIOLATIONS.append(violation)

    for kind in (PostconditionViolation, RelationViolation):
        kind.__init__ = remember  # type: ignore[method-assign,assignment]
