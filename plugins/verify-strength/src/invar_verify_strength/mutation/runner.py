"""Running work with the original or a mutant in the function's place, from the same state."""

import random
import sys
import time
from collections.abc import Callable
from types import FunctionType
from typing import NamedTuple

from invar_python import Note
from invar_python.search import Confinement, Trial, Verdict
from invar_verify_strength.mutation.fates import MUTANT
from invar_verify_strength.mutation.mutants import Body, Mutant
from invar_verify_strength.mutation.steps import Steps, TooManySteps
from invar_verify_strength.state import ModuleState

_FACTOR = 10
_SPARE_STEPS = 5000
_SPARE_SECONDS = 0.2
_wall_clock = time.monotonic


class TimeIsUp(BaseException):
    """`mutation_timeout` has passed."""


class Cost(NamedTuple):
    steps: int
    seconds: float

    def allowance(self) -> "Cost":
        """What a mutant may take where the original took this. Seconds only stop what takes no steps."""
        return Cost(self.steps * _FACTOR + _SPARE_STEPS, self.seconds * _FACTOR + _SPARE_SECONDS)


class MutantRunner:
    def __init__(
        self, function: FunctionType, body: Body, state: ModuleState, seconds: float, seed: int | None
    ) -> None:
        """With a `seed`, each run draws the same random numbers."""
        self.confinement = Confinement()
        self.steps = Steps()
        self.state = state
        self._function = function
        self._original = body.original
        self._seed = seed
        self._deadline = _wall_clock() + seconds

    @property
    def seconds_left(self) -> float:
        if (left := self._deadline - _wall_clock()) <= 0:
            raise TimeIsUp
        return left

    def install(self, mutant: Mutant | None, steps: int = sys.maxsize) -> None:
        code = mutant.code if mutant else self._original
        if self._function.__code__ is not code:
            self._function.__code__ = code
        self.state.restore_quickly()
        self.steps.start(steps)
        if self._seed is not None:
            random.seed(self._seed)

    def run(self, mutant: Mutant | None, work: Callable[[], Trial], limit: Cost) -> Trial:
        """A mutant that ran out of seconds gets a second chance, or a stalled machine would raise the score."""
        trial = self._run_once(mutant, work, limit)
        is_late = trial.verdict == Verdict.EXHAUSTED and not self.steps.ran_out
        return self._run_once(mutant, work, limit) if mutant and is_late else trial

    def _run_once(self, mutant: Mutant | None, work: Callable[[], Trial], limit: Cost) -> Trial:
        if _wall_clock() > self._deadline:
            raise TimeIsUp
        self.install(mutant, limit.steps)
        note = Note(MUTANT, str(mutant.number)) if mutant else Note("original")
        try:
            trial = self.confinement.run(work, limit.seconds, str(note))
        except TooManySteps:
            return Trial(Verdict.EXHAUSTED)
        return Trial(Verdict.EXHAUSTED) if self.steps.ran_out else trial

    def measure(self, work: Callable[[], Trial], limit: Cost) -> tuple[Trial, Cost]:
        """Runs the original."""
        started = _wall_clock()
        trial = self.run(None, work, limit)
        return trial, Cost(self.steps.taken, _wall_clock() - started)
