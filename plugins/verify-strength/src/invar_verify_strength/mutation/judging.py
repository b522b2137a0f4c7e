"""Deciding each mutant's fate.

A mutant meets the doctests first, then the guard's valid inputs, simplest first, and then its class's sequences of
calls. A check that fails kills it. On each input its behaviour is also compared with the original's: if they differ
and no check objects, it has survived, and the shrunk input is the witness. One that never differs may be equivalent,
so it is left out of the score.
"""

import sys
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from typing import Any, NamedTuple

from attrs import frozen

from invar_python.search import Behaviour, ContractSubject, Fault, Recipe, Trial, Verdict, decode, shrunk
from invar_verify_strength.mutation.fates import Fate
from invar_verify_strength.mutation.mutants import Mutant
from invar_verify_strength.mutation.runner import Cost, MutantRunner

_PASSED, _FOUND, _REFUSED = Trial(Verdict.PASSED), Trial(Verdict.FOUND), Trial(Verdict.REFUSED)
_FATES = {Verdict.FOUND: Fate.KILLED, Verdict.EXHAUSTED: Fate.TIMEOUT}
# Once the inputs so far have taken this many steps, only light ones are added.
_AMPLE_STEPS = 200_000
_LIGHT_STEPS = 500
MAX_NEW_STEPS = 20_000
_MAX_SHRINKS = 300
_REPEATS = 3
_ALIKE_STRIDE = 10
_WARM_UP_INPUTS = 20


class Case(NamedTuple):
    """A valid input, with what the original did and what a mutant may spend."""

    recipe: Recipe
    behaviour: Behaviour
    limit: Cost


class Witness(NamedTuple):
    case: Case
    behaviour: Behaviour


@frozen
class Judgement:
    """`doubt` says why it has the fate `ERROR`."""

    fate: Fate
    witness: Witness | None = None
    doubt: str = ""


class _Noticed(Exception):
    def __init__(self, verdict: Verdict) -> None:
        self.fate = _FATES[verdict]


def simplest_first(inputs: Iterable[str]) -> list[str]:
    return sorted(set(inputs), key=lambda text: ("NaN" in text or "Infinity" in text, len(text), text))


class Judge:
    """With no `subject`, only doctests judge. Without a contract, its inputs only tell mutants from the original."""

    def __init__(
        self, runner: MutantRunner, subject: ContractSubject | None, inputs: list[str], *, has_contract: bool
    ) -> None:
        self.subject = subject
        self.has_contract = has_contract
        self._runner = runner
        self._inputs = simplest_first(inputs)
        self._cases: list[Case] = []
        self._steps = 0
        self._new_cases = self._valid_cases()
        self._examples: list[tuple[Callable[[], Trial], Cost]] = []
        self._sequences: list[tuple[Callable[[], Trial], Cost]] = []
        self._check_contract: Any = subject and subject.search(subject.breaks).evaluate
        self._doubt = ""

    @property
    def has_checks(self) -> bool:
        return bool(self.has_contract or self._examples or self._sequences)

    def add_example(self, holds: Callable[[], object]) -> Trial:
        """It is kept if it holds for the original, and calls it."""

        def work() -> Trial:
            try:
                return _PASSED if holds() else _FOUND
            except (Exception, SystemExit, KeyboardInterrupt):
                return _FOUND

        trial, cost = self._runner.measure(work, Cost(sys.maxsize, self._runner.seconds_left))
        self._runner.state.restore()
        if trial.verdict == Verdict.PASSED and cost.steps:
            self._examples.append((work, cost.allowance()))
        return trial

    def add_sequences(self, replay: Callable[[Recipe], Trial], inputs: list[str], seconds: float) -> None:
        """Keeps the class's sequences of calls that reach the function."""
        for text in simplest_first(inputs):
            work = partial(replay, decode(text))
            trial, cost = self._runner.measure(work, Cost(MAX_NEW_STEPS, seconds))
            if trial.verdict in (Verdict.PASSED, Verdict.EXCUSED) and cost.steps:
                self._sequences.append((work, cost.allowance()))

    def warm_up(self) -> None:
        """Shows the runner which state the function changes, before any result is kept."""
        for text in self._inputs[:: len(self._inputs) // _WARM_UP_INPUTS + 1]:
            self.case_of(decode(text), MAX_NEW_STEPS)
        self._runner.state.restore()

    def judge(self, mutant: Mutant) -> Judgement:
        return self._judged(mutant, self._examples, self._all_cases(), self._sequences)

    def judge_on(self, mutant: Mutant, recipe: Recipe) -> Judgement:
        """For an input that was found later."""
        return self._judged(mutant, [], filter(None, [self.case_of(recipe, MAX_NEW_STEPS)]), [])

    def case_of(self, recipe: Recipe, max_steps: int) -> Case | None:
        """None if the input is not valid, or takes too long."""
        assert self.subject is not None
        limit = Cost(max_steps, self.subject.budget.call_seconds)
        trial, cost = self._runner.measure(partial(self._observed, recipe), limit)
        if trial.verdict != Verdict.PASSED:
            return None
        behaviour: Behaviour = trial.evidence
        if behaviour.error is not None and not (self.has_contract and self._is_excused(recipe, limit)):
            return None
        return Case(recipe, behaviour, cost.allowance())

    def _judged(
        self, mutant: Mutant, first: list[tuple[Any, Cost]], cases: Iterable[Case], last: list[tuple[Any, Cost]]
    ) -> Judgement:
        self._doubt = ""
        try:
            self._face(mutant, first)
            witness = self._first_difference(mutant, cases)
            self._face(mutant, last)
            if witness:
                return Judgement(Fate.SURVIVED, self._shrunk(mutant, witness))
        except _Noticed as noticed:
            return Judgement(noticed.fate)
        finally:
            self._runner.state.restore()
        return Judgement(Fate.ERROR if self._doubt else Fate.INDISTINGUISHABLE, doubt=self._doubt)

    def _face(self, mutant: Mutant, checks: list[tuple[Callable[[], Trial], Cost]]) -> None:
        for work, limit in checks:
            self._heed(self._runner.run(mutant, work, limit))

    def _heed(self, trial: Trial) -> None:
        if trial.verdict in _FATES:
            raise _Noticed(trial.verdict)
        if trial.verdict == Verdict.STOPPED:
            self._doubt = f"it was stopped as it tried to {trial.effect}"

    def _first_difference(self, mutant: Mutant, cases: Iterable[Case]) -> Witness | None:
        """Until one differs, few inputs go to the contract, which there could only tell such as 2 from 2.0."""
        witness = None
        for rank, case in enumerate(cases):
            if witness is None:
                witness = self._difference(mutant, case)
                if rank % _ALIKE_STRIDE == 0:
                    self._face_contract(mutant, case)
            elif self.has_contract or self._sequences:
                self._face_contract(mutant, case)
            else:
                break
        return witness

    def _difference(self, mutant: Mutant, case: Case) -> Witness | None:
        trial = self._runner.run(mutant, partial(self._observed, case.recipe), case.limit)
        if trial.verdict == Verdict.EXHAUSTED and not self.has_contract:
            return Witness(case, Behaviour(case.behaviour.arguments, has_ended=False))
        if trial.verdict != Verdict.PASSED:
            self._heed(trial)
            return None
        behaviour: Behaviour = trial.evidence
        self._runner.install(None)  # the function may be the `__eq__` that compares them
        if case.behaviour.is_like(behaviour):
            return None
        self._face_contract(mutant, case)
        for _ in range(_REPEATS):
            again = self.case_of(case.recipe, case.limit.steps)
            if again is None or not case.behaviour.is_like(again.behaviour):
                self._doubt = "the original gives other results for one input, so they cannot be compared"
                return None
        return Witness(case, behaviour)

    def _face_contract(self, mutant: Mutant, case: Case) -> None:
        """A class's invariant alone forbids no exception."""
        if self.has_contract or self._sequences:
            trial = self._runner.run(mutant, partial(self._check_contract, case.recipe), case.limit)
            if self.has_contract or getattr(trial.evidence, "fault", None) == Fault.INVARIANT:
                self._heed(trial)

    def _is_excused(self, recipe: Recipe, limit: Cost) -> bool:
        return self._runner.run(None, partial(self._check_contract, recipe), limit).verdict == Verdict.EXCUSED

    def _shrunk(self, mutant: Mutant, witness: Witness) -> Witness:
        assert self.subject is not None
        tries = iter(range(_MAX_SHRINKS, -1, -1))

        def still_differs(recipe: Recipe) -> bool:
            nonlocal witness
            case = self.case_of(recipe, witness.case.limit.steps)
            simpler = case and self._difference(mutant, case)
            witness = simpler or witness
            return bool(simpler)

        shrunk(self.subject.shape, witness.case.recipe, still_differs, lambda: bool(next(tries, 0)))
        return witness

    def _observed(self, recipe: Recipe) -> Trial:
        assert self.subject is not None
        try:
            return Trial(Verdict.PASSED, self.subject.observe(self.subject.shape.values(recipe)))
        except MemoryError:
            raise
        except Exception:
            return _REFUSED

    def _all_cases(self) -> Iterator[Case]:
        """Most mutants die early, so the original meets an input only when some mutant gets that far."""
        yield from self._cases.copy()
        for case in self._new_cases:
            self._cases.append(case)
            yield case

    def _valid_cases(self) -> Iterator[Case]:
        for text in self._inputs:
            if case := self.case_of(decode(text), _AMPLE_STEPS if self._steps < _AMPLE_STEPS else _LIGHT_STEPS):
                self._steps += self._runner.steps.taken
                yield case
