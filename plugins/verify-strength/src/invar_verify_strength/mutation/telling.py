"""Asking the searchers for inputs that tell mutants from the original, where no known input did."""

from typing import Any

from attrs import evolve

from invar_python.search import Recipe, Search, SearchOver, Subject, Trial, Verdict
from invar_verify_strength.mutation.effects import are_alike, effect_of
from invar_verify_strength.mutation.judging import MAX_NEW_STEPS
from invar_verify_strength.mutation.mutants import Mutant
from invar_verify_strength.mutation.stand import Cost, Stand
from invar_verify_strength.mutation.steps import TooManySteps

_REFUSED, _PASSED = Trial(Verdict.REFUSED), Trial(Verdict.PASSED)
# The sampler has been over a contracted function already, and its inputs were tried.
_SECOND_SEARCH_SHARE = 4
_CEILINGS = (1000, 100, 20)


class Telling(Search):
    """One search for all the mutants, since a searcher's work on an input costs more than a call does."""

    def __init__(self, stand: Stand, subject: Subject, mutants: list[Mutant], *, has_contract: bool) -> None:
        budget, share, seconds = subject.budget, _SECOND_SEARCH_SHARE if has_contract else 1, stand.seconds_left
        budget = evolve(
            budget,
            seed=budget.seed + 1,
            examples=budget.examples // share + 1,
            sampling_seconds=min(budget.sampling_seconds, seconds),
            solving_seconds=min(budget.solving_seconds, seconds),
        )
        super().__init__(subject.shape, self._differs, subject.constants, budget)
        self.told: dict[Mutant, Recipe] = {}
        self._stand = stand
        self._subject = subject
        self._untold = list(mutants)
        self._recipe: Recipe = None
        self._ceilings = list(_CEILINGS)

    def run(self) -> None:
        with self.running():
            for name, address in self._subject.searchers.items():
                asked = evolve(self._subject, searchers={name: address})
                while self._untold and self._ceilings:
                    untold = len(self._untold)
                    effort = asked.hunt(self, {"a doctest's input": asked.examples}).efforts.get(name)
                    # A solver stops at its first find. A sampler goes on to the end, and is then done.
                    if len(self._untold) == untold or (effort and effort.basis == "sampled"):
                        break

    def evaluate(self, recipe: Recipe) -> Trial:
        self._recipe = recipe
        return super().evaluate(recipe)

    def record(self, recipe: Recipe, trial: Trial) -> Verdict:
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
        for mutant in self._untold:
            stand.mount(mutant, steps)
            try:
                effect = effect_of(subject, self._recipe)
            except TooManySteps:
                effect = None
            stand.mount(None)
            if effect is None or not are_alike(original, effect):
                numbers.append(mutant.number)
        return Trial(Verdict.FOUND, tuple(numbers)) if numbers else _PASSED
