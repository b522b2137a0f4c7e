"""The condition that a contract check searches for: valid arguments on which the contract breaks."""

import traceback
from collections import Counter
from collections.abc import Callable
from dis import opmap
from enum import Enum, auto
from itertools import takewhile
from types import CodeType
from typing import Any

from attrs import frozen

from invar_python.calling.arguments import parameters_of
from invar_python.calling.callee import Caller
from invar_python.calling.completion import BLOCK_METHODS, ENTERED_BY, Consumer
from invar_python.contracts.clauses import functions_of
from invar_python.contracts.readers import NOTED_VIOLATIONS, Breach, extras, invariants_of, library_breach_of
from invar_python.contracts.target import Target
from invar_python.engine.candidate import Candidate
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

_NEVER_MEANT = (AssertionError, RuntimeError, SystemExit, KeyboardInterrupt)
_TOO_LARGE = ("index-sized integer", "too long", "too large to convert to C ssize_t", "for integer string conversion")


class Fault(Enum):
    POSTCONDITION = auto()
    POSTCONDITION_RAISED = auto()
    INVARIANT = auto()
    INVARIANT_RAISED = auto()
    INNER_CONTRACT = auto()
    UNDECLARED_EXCEPTION = auto()
    FORBIDDEN_EXCEPTION = auto()
    PROCESS_ENDED = auto()
    LAW = auto()


@frozen
class Violation:
    """A trial's evidence. `line` is where the `exception` was raised, so that two places are two violations."""

    fault: Fault
    clause: Any = None
    exception: type | None = None
    line: int = 0

    def found(self, error: BaseException) -> Trial:
        return Trial(Verdict.FOUND, self, error)

    def __str__(self) -> str:
        """The same in another process."""
        clause, exception = getattr(self.clause, "source", self.clause), getattr(self.exception, "__name__", "")
        return f"{self.fault.name} {clause} {exception} {self.line}"


def caller_of(target: Target, names_in_code: set[str]) -> Caller:
    """A predicate that only its library's wrapper can judge may wait."""
    clauses = (*target.contracts.preconditions, *target.contracts.postconditions)
    may_wait = any(getattr(clause, "needs_the_call", False) for clause in clauses)
    return Caller(target, names_in_code, wrapper_may_wait=may_wait or not clauses)


class ContractBreaks:
    """The function's own wrapper checks the contract, as it does for any caller. This reads what comes out.

    Preconditions are tried first, where they can be, so that an invalid input costs no exception. `tested`
    counts, for each of the function's laws, the inputs that it has judged.
    """

    def __init__(self, target: Target, shape: Record, caller: Caller) -> None:
        self.caller = caller
        self.tested: Counter[int] = Counter()
        self._target = target
        self._shape = shape
        # A constructor's preconditions may need `self`, and those of `__exit__` an entered one, so there the wrapper
        # alone applies them.
        is_early = target.style == "constructor" or target.attribute in ENTERED_BY
        clauses = () if is_early else target.contracts.preconditions
        self._preconditions = tuple(takewhile(lambda clause: not getattr(clause, "needs_the_call", False), clauses))
        self._invariants = invariants_of(target.owner) if target.owner else []
        self._resets = extras("before_call")
        self._defaults = {
            parameter.name: parameter.default
            for parameter in parameters_of(target)
            if parameter.default is not parameter.empty
        }
        _watch_violations()

    @property
    def _code(self) -> CodeType | None:
        """Read each time, since a mutant may have taken its place."""
        return getattr(self._target.body, "__code__", None)

    def __call__(self, candidate: Candidate) -> Trial:
        arguments = candidate.arguments()
        filled = {**self._defaults, **arguments} if self._defaults else arguments
        try:
            for clause in self._preconditions:
                if not clause.holds(filled):
                    return REFUSED
        except Exception as error:
            return Trial(Verdict.REFUSED, error=error)
        positional, keywords = self._shape.as_call(arguments)
        return self.judge(lambda: self.caller.call(positional, keywords))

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
                return Violation(Fault.POSTCONDITION, clause).found(violation)
        return PASSED

    def _classify(self, error: BaseException) -> Trial:
        """Whose fault an exception is. The traceback tells, since the same one can come from three places.

        Before the body it refuses the input. After the body it comes from a check, which is broken. Inside the body
        it is excused if the function declares it, and is otherwise a bug, as is a callee's broken contract.
        """
        contracts = self._target.contracts
        breach = library_breach_of(error)
        clause = getattr(breach or error, "clause", None) if breach or isinstance(error, ContractViolation) else None
        if breach and breach.kind == "exception":
            return self._classify_forbidden(error, breach)
        if clause in contracts.postconditions:
            return Violation(Fault.POSTCONDITION, clause).found(error)
        if (breach and breach.kind == "invariant") or (clause and isinstance(error, InvariantViolation)):
            return Violation(Fault.INVARIANT, clause).found(error)
        frames = list(traceback.walk_tb(error.__traceback__))
        codes = [frame.f_code for frame, _ in frames]
        if any(code.co_filename.startswith(DOCTEST_FILE) for code in codes) and not isinstance(error, contracts.raises):
            return Trial(Verdict.REFUSED, error=error)  # a doctest's own function does not suit these arguments
        # An iterator that the body returned fails after the body has ended.
        consumers = (Consumer.list_of.__code__,) if self.caller.laziness.returns_iterator else ()
        is_inside = any(code is inner for code in codes for inner in (self._code, *consumers))
        if not is_inside and (trial := self._outside_body(error, breach, codes)):
            return trial
        may_be_declared = breach is None or (breach.kind == "precondition" and breach.is_disguised)
        is_declared = may_be_declared and isinstance(error, contracts.raises)
        if isinstance(error, ContractViolation) or (breach and not is_declared):
            return Violation(Fault.INNER_CONTRACT, clause, type(error)).found(error)
        if is_declared or self._is_own_refusal(error):
            return Trial(Verdict.EXCUSED, error=error)
        if isinstance(error, OverflowError | ValueError) and is_about_size(error):
            return Trial(Verdict.EXHAUSTED, error=error)
        return Violation(Fault.UNDECLARED_EXCEPTION, exception=type(error), line=frames[-1][1]).found(error)

    def _is_own_refusal(self, error: BaseException) -> bool:
        """With no precondition, and no way to declare exceptions, a `raise` in the body is how bad input is refused."""
        contracts = self._target.contracts
        if contracts.preconditions or contracts.raises or isinstance(error, _NEVER_MEANT):
            return False
        if not all(getattr(clause, "ignores_exceptions", False) for clause in contracts.postconditions or [None]):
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
        return Violation(Fault.FORBIDDEN_EXCEPTION, breach.source, type(error.__cause__)).found(error)

    def _outside_body(self, error: BaseException, breach: Breach | None, codes: list[CodeType]) -> Trial | None:
        """For an exception from before or after the body. None where there is no body to tell by."""
        postconditions = self._target.contracts.postconditions
        for fault, clauses in (
            (Fault.POSTCONDITION_RAISED, postconditions),
            (Fault.INVARIANT_RAISED, self._invariants),
        ):
            for clause in clauses:
                functions = functions_of([clause])
                if any(code is getattr(function, "__code__", None) for function in functions for code in codes):
                    return Violation(fault, clause, type(error)).found(error)
        notes = " ".join(getattr(error, "__notes__", ()))
        is_ours = "checking the postcondition" in notes or "checking the relation" in notes
        if is_ours or any(failed_to_check(error) for failed_to_check in extras("failed_to_check")):
            return Violation(Fault.POSTCONDITION_RAISED, exception=type(error)).found(error)
        if "checking the invariant" in notes:
            return Violation(Fault.INVARIANT_RAISED, exception=type(error)).found(error)
        is_refusal = isinstance(error, PreconditionViolation) or (breach and breach.kind == "precondition")
        if self.caller.laziness.block and not is_refusal and any(code.co_name in BLOCK_METHODS for code in codes):
            return None  # entering and leaving belong to the body, as does contextlib's "generator didn't yield"
        if self._code is None:
            is_own = not breach or breach.function == self._target.name
            return REFUSED if is_refusal and is_own else None
        return REFUSED if is_refusal else Trial(Verdict.REFUSED, error=error)


def is_about_size(error: BaseException) -> bool:
    """The interpreter's refusal to make something huge, which is running out of memory by another name."""
    text = error.args[0] if error.args and type(error.args[0]) is str else ""
    return any(words in text for words in _TOO_LARGE) and (
        isinstance(error, OverflowError) or "Exceeds the limit" in text
    )


def _watch_violations() -> None:
    def remember(violation: Any, *arguments: object) -> None:
        AssertionError.__init__(violation, *arguments)
        if not arguments:
            NOTED_VIOLATIONS.append(violation)

    for kind in (PostconditionViolation, RelationViolation):
        kind.__init__ = remember  # type: ignore[method-assign,assignment]
