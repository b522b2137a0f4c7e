"""Asking the searchers for inputs that tell mutants from the original, where no known input did."""

from typing import Any

from attrs import evolve

from invar_core import Basis
from invar_python.search import Recipe, Search, SearchOver, Subject, Trial, Verdict
from invar_verify_strength.mutation.effects import are_alike, effect_of
from invar_verify_strength.mutation.judging import MAX_NEW_STEPS
from invar_verify_strength.mutation.mutants import Mutant
from invar_verify_strength.mutation.stand import Cost, Stand
from invar_verify_strength.mutation.steps import TooManySteps

_REFUSED, _PASSED = Trial(Verdict.REFUSED), Trial(Verdict.PASSED)
# The guard has sampled a contracted function already, and a few mutants that outlast its inputs are mostly equivalent.
_FEW_MUTANTS = 2
_SECOND_SEARCH_SHARE = 4
_SINGLE_TRIES = 3
_CEILINGS = (1000, 100, 20)


class Telling(Search):
    """One search for all the mutants, since a searcher's work on an input costs more than a call does."""

    def __init__(self, stand: Stand, subject: Subject, mutants: list[Mutant], *, has_contract: bool) -> None:
        budget, seconds = subject.budget, stand.seconds_left
        share = _SECOND_SEARCH_SHARE if has_contract and len(mutants) <= _FEW_MUTANTS else 1
        budget = evolve(
            budget,
            examples=budget.examples // share + 1,
            sampling_seconds=min(budget.sampling_seconds, seconds),
            solving_seconds=min(budget.solving_seconds, seconds),
        )
        super().__init__(subject.shape, self._differs, subject.constants, budget)
        self.told: dict[Mutant, Recipe] = {}
        self._stand = stand
        self._subject = subject
        self._untold = list(mutants)
        self._focus: Mutant | None = None
        self._recipe: Recipe = None
        self._ceilings = list(_CEILINGS)

    def run(self) -> None:
        with self.running():
            for name, address in self._subject.searchers.items():
                asked = evolve(self._subject, searchers={name: address})
                while self._untold and self._ceilings and self._tells_more(asked):
                    pass

    def _tells_more(self, asked: Subject) -> bool:
        """One mutant that is too hard for a solver spoils its search for all, so it then gets a few one by one."""
        told, untold = len(self.told), self._untold
        singles = untold[:: len(untold) // _SINGLE_TRIES + 1] if len(untold) > _FEW_MUTANTS else []
        for focus in (None, *singles):
            self._focus, self.budget = focus, evolve(self.budget, seed=self.budget.seed + 1)
            efforts = asked.hunt(self, {"a doctest's input": asked.examples}).efforts.values()
            if len(self.told) > told or any(each.basis in (Basis.SAMPLED, Basis.PROVED) for each in efforts):
                break
        return len(self.told) > told

    def evaluate(self, recipe: Recipe) -> Trial:
        self._recipe = recipe
        return super().evaluate(recipe)

    def record(self, recipe: Recipe, trial: Trial) -> Verdict:
        if trial.verdict == Verdict.FOUND and self._focus:
            self._focus = None
            trial = self.try_once(recipe)
        if trial.verdict == Verdict.EXHAUSTED:
            self.too_slow, self.ceiling = recipe, self._ceilings.pop(0)
            trial = _REFUSED
        elif trial.verdict == Verdict.FOUND:
            self.told |= {mutant: recipe for mutant in self._untold if mutant.number in trial.kind}
            self._untold = [mutant for mutant in self._untold if mutant not in self.told]
            trial = _PASSED
        verdict = super().record(recipe, trial)
        if not (self._untold and self._ceilings):
            raise SearchOver
        return verdict

    def _differs(self, arguments: dict[str, Any]) -> Trial:
        stand, subject = self._stand, self._subject
        stand.mount(None, MAX_NEW_STEPS)
        try:
            original = effect_of(subject, self._recipe, arguments)
        except TooManySteps:
            return _REFUSED
        if original.error is not None and not isinstance(original.error, subject.target.contracts.raises):
            return _REFUSED
        steps = Cost(stand.steps.taken, 0).allowance().steps
        numbers = []
        for mutant in [self._focus] if self._focus else self._untold:
            stand.mount(mutant, steps)
            try:
                effect = effect_of(subject, self._recipe)
            except TooManySteps:
                effect = None
            stand.mount(None)
            if effect is None or not are_alike(original, effect):
                numbers.append(mutant.number)
        return Trial(Verdict.FOUND, tuple(numbers)) if numbers else _PASSED
