"""One search for arguments that satisfy a condition: what every searcher is given, and what it reports back."""

import time
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, TypeAlias

from attrs import frozen

from invar_core import Basis, leave_note
from invar_python.confinement.sandbox import SANDBOX, SideEffect
from invar_python.confinement.watchdog import OutOfTime, Watchdog
from invar_python.engine.inputs.constants import Constants
from invar_python.engine.inputs.recipes import encode, is_ordinary, magnitude
from invar_python.engine.inputs.shapes import Recipe, Record
from invar_python.engine.inputs.shrinking import shrunk
from invar_python.engine.trials import REFUSED, BrokenHistory, Trial, Verdict
from invar_python.notes import CALL_NOTE

Condition: TypeAlias = Callable[[dict[str, Any]], Trial]

QUICK, PATIENT = f"{CALL_NOTE}quick ", f"{CALL_NOTE}patient "
_QUICK_SECONDS = 0.05
_WALL_FACTOR = 2.5
_UNRESPONSIVE_SECONDS = 2.0
_SHRINK_SECONDS = 10.0
_MAX_SLOW_SHRINKS = 10
_MAX_SLOW_INPUTS = 4
_SMALL = 16
_LARGE = 500
_MAX_CEILING = 100_000


@frozen(kw_only=True)
class Budget:
    """Examples and paths decide the verdict. The times are only a backstop."""

    seed: int
    examples: int
    paths: int
    call_seconds: float
    sampling_seconds: float
    solving_seconds: float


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
    """`valid` holds the inputs known to be valid, starting with the doctests'.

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
        self._is_building = False
        self._quick_seconds = min(_QUICK_SECONDS, budget.call_seconds)
        self._watchdog = Watchdog(lambda: leave_note(""))

    @contextmanager
    def running(self) -> Iterator[None]:
        with SANDBOX.prepared(), self._watchdog.ticking():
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
        SANDBOX.is_closed = True
        try:
            self._is_building = True
            try:
                arguments = self.shape.values(recipe)
            except (Exception, SystemExit) as error:
                return Trial(Verdict.REFUSED, error=error)
            self._is_building = False
            return self._condition(arguments)
        finally:
            SANDBOX.is_closed = False

    def try_once(self, recipe: Recipe, key: str = "", *, is_patient: bool = False) -> Trial:
        """Try an input within the limits, with no record kept."""
        return self.watched(lambda: self.evaluate(recipe), key or encode(recipe), is_patient=is_patient)

    def watched(self, work: Callable[[], Trial], key: str, *, is_patient: bool = False) -> Trial:
        seconds = self.budget.call_seconds if is_patient else self._quick_seconds
        SANDBOX.forget_attempt()
        leave_note((PATIENT if is_patient else QUICK) + key, seconds=seconds * _WALL_FACTOR + _UNRESPONSIVE_SECONDS)
        try:
            try:
                self._watchdog.arm(seconds, seconds * _WALL_FACTOR)
                trial = work()
            finally:
                self._watchdog.disarm()
        except (OutOfTime, SideEffect, MemoryError) as error:
            self._watchdog.disarm()
            trial = Trial(
                Verdict.EXHAUSTED, error=error.with_traceback(None) if isinstance(error, MemoryError) else error
            )
        leave_note("")
        if SANDBOX.attempted:
            trial = Trial(Verdict.STOPPED, (SANDBOX.attempted, SANDBOX.culprits))
            SANDBOX.forget_attempt()
            return trial
        if (
            self._watchdog.has_fired
            and trial.verdict != Verdict.EXHAUSTED
            and not isinstance(trial.error, BrokenHistory)
        ):
            return Trial(Verdict.EXHAUSTED, error=OutOfTime())
        return trial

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
            if is_same := (trial.verdict, trial.kind) == (example.trial.verdict, example.trial.kind):
                example = Example(candidate, trial)
            return is_same

        shrunk(
            self.shape, example.recipe, still_fails, lambda: slow < _MAX_SLOW_SHRINKS and time.monotonic() < deadline
        )
        return example

    def _judge_slow(self, recipe: Recipe) -> tuple[Recipe, Trial]:
        """Tell an endless call from one whose work grows with its input: the smallest slow input then does return."""
        smallest = self._shrunk(Example(recipe, Trial(Verdict.EXHAUSTED))).recipe
        started = time.monotonic()
        trial = self.try_once(smallest, is_patient=True)
        seconds = time.monotonic() - started
        if trial.verdict == Verdict.EXHAUSTED and self._is_building and magnitude(smallest) > _LARGE:
            # A huge argument took all the time to build, so the function was never called.
            self._slow_inputs += 1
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
