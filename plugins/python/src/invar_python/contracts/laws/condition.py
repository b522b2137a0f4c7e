"""The condition of a function with laws: its contract breaks, or the two sides of a law differ."""

from collections.abc import Sequence

from invar_python.calling.behaviour import Behaviour
from invar_python.calling.callee import Caller
from invar_python.calling.wording import abridged, shown, shown_exception
from invar_python.contracts.condition import ContractBreaks, Fault, Violation, is_about_size
from invar_python.contracts.laws.binding import BoundLaw
from invar_python.contracts.laws.equations import Endless, Equations, Side
from invar_python.contracts.readers import breach_of
from invar_python.contracts.target import Target
from invar_python.engine.candidate import Candidate, Unbuildable
from invar_python.engine.inputs.shapes import Record
from invar_python.engine.trials import Trial, Verdict


class LawBroken(Exception):
    """The error of a trial that broke a law. Its texts are made on demand, since a solver pays dearly for them."""

    def __init__(self, law: BoundLaw, sides: Sequence[Side], outcomes: Sequence[Behaviour]) -> None:
        super().__init__()
        self.law, self.outcomes, self._sides = law, outcomes, sides

    @property
    def equation(self) -> str:
        """An expression that is false, or raises, in the function's module."""
        return " == ".join(side.source() for side in self._sides)

    def __str__(self) -> str:
        (left, right), (ours, theirs) = self._sides, self.outcomes
        other = abridged(right.source())
        instead = f"where {other} was put in" if right.is_given else f"but {other} {_told(theirs)}"
        return f"{abridged(left.source())} {_told(ours)}, {instead}"


class LawsBreak(ContractBreaks):
    """Laws are tried on each input that keeps the rest of the contract."""

    def __init__(self, target: Target, shape: Record, caller: Caller, laws: Sequence[BoundLaw]) -> None:
        super().__init__(target, shape, caller)
        self.laws = laws
        self._equations = Equations(target, shape, caller)

    def __call__(self, candidate: Candidate) -> Trial:
        trial = super().__call__(candidate)
        if trial.verdict not in (Verdict.PASSED, Verdict.EXCUSED):
            return trial
        for index, law in enumerate(self.laws):
            was_tested = False
            for sides in self._equations.of(law, candidate.recipe, has_returned=trial.verdict == Verdict.PASSED):
                left, right = outcomes = [_outcome(side) for side in sides]
                if (left.error and right.error) or _is_outside(law, left.error or right.error):
                    continue
                if left.error or right.error or not law.are_equal(left.result, right.result):
                    if not law.are_equal(candidate.arguments(), candidate.arguments()):
                        continue  # a constructor made up an id or read the clock, so the sides had different inputs
                    return Violation(Fault.LAW).found(LawBroken(law, sides, outcomes))
                # A procedure equals any other in what it returns.
                was_tested |= left.result is not None
            self.tested[index] += was_tested
        return trial

    @property
    def why_untested(self) -> str:
        for index, law in enumerate(self.laws):
            if not self.tested[index]:
                needs = "a result other than None, within its `when` and the preconditions of all that it calls"
                if law.kind == "order_independent" and len(law.of) == 1:
                    needs += f', and two items in `{law.of[0].name}`. To swap two arguments, write of=("a", "b")'
                return f"no input put {law} to the test. It needs {needs}. Correct the law, or add a doctest with one"
        return ""

    def __str__(self) -> str:
        return "; ".join(f"{law}: {self.tested[index]} inputs" for index, law in enumerate(self.laws))


def _outcome(side: Side) -> Behaviour:
    try:
        return Behaviour({}, result=side.run())
    except (MemoryError, Unbuildable):
        raise
    except (Exception, SystemExit) as error:
        return Behaviour({}, error=error)


def _is_outside(law: BoundLaw, error: BaseException | None) -> bool:
    """Whether the exception shows that the law says nothing of this input.

    A reference may refuse an input, or be too naive for a large one, and a function may refuse another order. But an
    inverse that refuses the function's result, or a function that refuses its own, breaks the law.
    """
    if error is None:
        return False
    if isinstance(error, Endless) or (isinstance(error, OverflowError | ValueError) and is_about_size(error)):
        return True
    if law.kind == "agrees_with" and isinstance(error, RecursionError):
        return True
    breach = breach_of(error)
    return law.kind in ("agrees_with", "order_independent") and breach is not None and breach.kind == "precondition"


def _told(outcome: Behaviour) -> str:
    if outcome.error is None:
        return f"returned {abridged(shown(outcome.result))}"
    if breach := breach_of(outcome.error):
        return f"broke the {breach.kind} {breach.source} of {breach.function}"
    return f"raised {shown_exception(outcome.error)}"
