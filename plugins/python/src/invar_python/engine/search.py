"""One search for inputs that meet a condition.

A search joins a shape, which says what inputs there are, with a condition, which judges one. Searchers only offer
recipes to `attempt`. The search runs each one confined, remembers the valid ones for searchers to vary, and shrinks the
first that meets the condition. So a new question needs only a new condition, and gets every searcher.
"""

import time
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from attrs import frozen

from invar_core import Basis
from invar_python.confinement.sandbox import SANDBOX
from invar_python.engine.candidate import Candidate, Condition, Unbuildable
from invar_python.engine.confined import Confinement
from invar_python.engine.inputs.constants import Constants
from invar_python.engine.inputs.recipes import encode, is_ordinary, magnitude
from invar_python.engine.inputs.shapes import Recipe, Record
from invar_python.engine.inputs.shrinking import shrunk
from invar_python.engine.trials import REFUSED, Trial, Verdict
from invar_python.jobs import Budget
from invar_python.notes import PATIENT_CALL, QUICK_CALL, Note

_QUICK_SECONDS = 0.05
_WALL_FACTOR = 2.5
_SHRINK_SECONDS = 10.0
_MAX_SLOW_SHRINKS = 10
_MAX_SLOW_SHRINKS_WHILE_LARGE = 50
_MAX_SLOW_INPUTS = 4
_SMALL = 16
_LARGE = 500
_MAX_CEILING = 100_000


@frozen
class Effort:
    """What a searcher that found nothing can claim. With no `basis` it claims nothing, and `detail` says why."""

    basis: Basis | None
    detail: str
    ran_out_of_time: bool = False


@frozen
class Example:
    recipe: Recipe
    trial: Trial


class SearchOver(BaseException):
    """Raised by `Search.attempt` when no more inputs are wanted. Searchers let it pass."""


class Search:
    """`valid` holds the inputs known to be valid, in order. `examples` has the first input with each verdict.

    Once an input was `too_slow`, numbers and lengths above `ceiling` are no longer tried.
    """

    def __init__(self, shape: Record, condition: Condition, constants: Constants, budget: Budget) -> None:
        self.shape = shape
        self.constants = constants
        self.budget = budget
        self.valid: list[Recipe] = []
        self.counts: Counter[Verdict] = Counter()
        self.found: Example | None = None
        self.examples: dict[Verdict, Example] = {}
        self.too_slow: Recipe | None = None
        self._condition = condition
        self._verdicts: dict[str, Verdict] = {}
        self.ceiling = _MAX_CEILING
        self._slow_inputs = 0
        self._latest = Candidate(shape, ())
        self._quick_seconds = min(_QUICK_SECONDS, budget.call_seconds)
        self._confinement = Confinement(_WALL_FACTOR)

    @contextmanager
    def running(self) -> Iterator[None]:
        with self._confinement.running():
            yield
        if self.found or Verdict.STOPPED in self.examples:  # these say more than a stop on one of the solver's paths
            SANDBOX.forget_attempt()

    def attempt(self, recipe: Recipe) -> Verdict:
        """Try an input in plain CPython. An input is only run once, however often it is offered."""
        if not self.wants(recipe):
            return Verdict.REFUSED
        key = encode(recipe)
        if key not in self._verdicts:
            self._verdicts[key] = self.record(recipe, self.try_once(recipe, key))
        return self._verdicts[key]

    def wants(self, recipe: Recipe) -> bool:
        if not self.shape.fits(recipe) or (self.found and not is_ordinary(recipe)):
            return False
        return self.too_slow is None or magnitude(recipe) <= self.ceiling

    def evaluate(self, recipe: Recipe) -> Trial:
        """Try an input with no limit and no record kept. The recipe may hold symbolic values."""
        self._latest = Candidate(self.shape, recipe)
        SANDBOX.is_closed = True
        try:
            return self._condition(self._latest)
        except Unbuildable as refusal:
            return Trial(Verdict.REFUSED, error=refusal.__cause__)
        finally:
            SANDBOX.is_closed = False

    def try_once(self, recipe: Recipe, key: str = "", *, is_patient: bool = False) -> Trial:
        """Try an input within the limits, with no record kept."""
        return self.watched(lambda: self.evaluate(recipe), key or encode(recipe), is_patient=is_patient)

    def watched(self, work: Callable[[], Trial], key: str, *, is_patient: bool = False) -> Trial:
        seconds = self.budget.call_seconds if is_patient else self._quick_seconds
        return self._confinement.run(work, seconds, str(Note(PATIENT_CALL if is_patient else QUICK_CALL, key)))

    def record(self, recipe: Recipe, trial: Trial) -> Verdict:
        if trial.verdict == Verdict.EXHAUSTED:
            recipe, trial = self._judge_slow(recipe)
        self.counts[trial.verdict] += 1
        if trial is not REFUSED:
            self.examples.setdefault(trial.verdict, Example(recipe, trial))
        if trial.verdict in (Verdict.PASSED, Verdict.EXCUSED):
            self.valid.append(recipe)
        elif trial.verdict == Verdict.EXHAUSTED:
            self.found = Example(recipe, trial)
            raise SearchOver
        elif trial.verdict == Verdict.FOUND:
            self.found = self._shrunk(Example(recipe, trial))
            # One that needs NaN or an infinity is kept, while the search for an ordinary one goes on.
            if is_ordinary(self.found.recipe):
                raise SearchOver
        if self._slow_inputs > _MAX_SLOW_INPUTS:
            raise SearchOver
        return trial.verdict

    @property
    def was_too_slow(self) -> bool:
        return self._slow_inputs > _MAX_SLOW_INPUTS

    def _shrunk(self, example: Example) -> Example:
        deadline, slow = time.monotonic() + _SHRINK_SECONDS, 0

        def still_fails(candidate: Recipe) -> bool:
            nonlocal example, slow
            trial = self.try_once(candidate)
            slow += trial.verdict == Verdict.EXHAUSTED
            if is_same := (trial.verdict, trial.evidence) == (example.trial.verdict, example.trial.evidence):
                example = Example(candidate, trial)
            return is_same

        def may_go_on() -> bool:
            # A slow input that is left large would pass for one that never returns.
            is_large = example.trial.verdict == Verdict.EXHAUSTED and magnitude(example.recipe) > _LARGE
            limit = _MAX_SLOW_SHRINKS_WHILE_LARGE if is_large else _MAX_SLOW_SHRINKS
            return slow < limit and time.monotonic() < deadline

        shrunk(self.shape, example.recipe, still_fails, may_go_on)
        return example

    def _judge_slow(self, recipe: Recipe) -> tuple[Recipe, Trial]:
        """Tell an endless call from one whose work only grows with its input, as that of `range(10**9)` does.

        Inputs run under a quick limit, so that a slow one costs little. One that exceeds it is shrunk to the smallest
        that is still slow, and that one gets the patient limit, `timeout_call`. Then:

        - It still does not return. That is a counterexample, unless the time went into building a huge argument, or
          into a loop over a `range` that was still advancing. Then a large input sets the `ceiling`, as below, and a
          small one ends the search.
        - It returns, and is large. The work grows with the input, so `ceiling` keeps the search well below its size.
        - It returns, and is small. The function is slow on any input, so the quick limit is raised, and the input
          that was cut short gets another try.

        After `_MAX_SLOW_INPUTS` such rounds the search ends, and `was_too_slow`.
        """
        smallest = self._shrunk(Example(recipe, Trial(Verdict.EXHAUSTED))).recipe
        started = time.monotonic()
        with self._confinement.sampling() as progress:
            trial = self.try_once(smallest, is_patient=True)
        seconds = time.monotonic() - started
        if trial.verdict == Verdict.EXHAUSTED:
            is_large = magnitude(smallest) > _LARGE
            if (is_large and self._latest.is_building) or progress.was_in_a_counted_loop():
                self._slow_inputs += 1 if is_large else _MAX_SLOW_INPUTS + 1
                self._leave_out(smallest)
                return smallest, REFUSED
        if trial.verdict != Verdict.EXHAUSTED and (smallest != recipe or seconds > self._quick_seconds / 2):
            self._slow_inputs += 1
            size = magnitude(smallest)
            if _SMALL <= size < magnitude(recipe):
                self._leave_out(smallest)
            else:
                self._quick_seconds = min(max(4 * seconds, 2 * self._quick_seconds), self.budget.call_seconds)
                if smallest != recipe and trial.verdict != Verdict.FOUND:
                    return self._after_slowing_down(recipe)
        return smallest, trial

    def _leave_out(self, slow: Recipe) -> None:
        size = magnitude(slow)
        self.too_slow, self.ceiling = slow, int(min(self.ceiling, max(size / 64, min(size / 2, _LARGE))))

    def _after_slowing_down(self, recipe: Recipe) -> tuple[Recipe, Trial]:
        """The function is slow on small inputs too, so the input that was cut short deserves the longer limit."""
        trial = self.try_once(recipe)
        if trial.verdict != Verdict.EXHAUSTED:
            return recipe, trial
        if self._quick_seconds >= self.budget.call_seconds:
            return recipe, trial
        return self._judge_slow(recipe)
