"""Asking the searchers for inputs that tell mutants from the original, where no known input did."""

from attrs import evolve

from invar_core import Basis
from invar_python.search import Candidate, ContractSubject, Recipe, Search, SearchOver, Trial, Verdict
from invar_verify_strength.mutation.judging import MAX_NEW_STEPS
from invar_verify_strength.mutation.mutants import Mutant
from invar_verify_strength.mutation.runner import Cost, MutantRunner
from invar_verify_strength.mutation.steps import TooManySteps

_REFUSED, _PASSED = Trial(Verdict.REFUSED), Trial(Verdict.PASSED)
# The guard has sampled a contracted function already, and a few mutants that outlast its inputs are mostly equivalent.
_FEW_MUTANTS = 2
_SECOND_SEARCH_SHARE = 4
_SINGLE_TRIES = 3
_CEILINGS = (1000, 100, 20)


class DistinguishingSearch(Search):
    """One search for all the mutants, since a searcher's work on an input costs more than a call does.

    A find does not end it. The input becomes the witness of the mutants that it told apart, and the search goes on for
    the others. Nor is a slow input a find: it lowers the ceiling, a few times at most.
    """

    def __init__(
        self, runner: MutantRunner, subject: ContractSubject, mutants: list[Mutant], *, has_contract: bool
    ) -> None:
        budget, seconds = subject.budget, runner.seconds_left
        share = _SECOND_SEARCH_SHARE if has_contract and len(mutants) <= _FEW_MUTANTS else 1
        budget = evolve(
            budget,
            examples=budget.examples // share + 1,
            sampling_seconds=min(budget.sampling_seconds, seconds),
            solving_seconds=min(budget.solving_seconds, seconds),
        )
        super().__init__(subject.shape, self._differs, subject.constants, budget)
        self.witnesses: dict[Mutant, Recipe] = {}
        self._runner = runner
        self._subject = subject
        self._alike = list(mutants)
        self._focus: Mutant | None = None
        self._ceilings = list(_CEILINGS)

    def run(self) -> None:
        with self.running():
            for name, address in self._subject.searchers.items():
                asked = evolve(self._subject, searchers={name: address})
                while self._alike and self._ceilings and self._finds_more(asked):
                    pass

    def _finds_more(self, asked: ContractSubject) -> bool:
        """One mutant that is too hard for a solver spoils its search for all, so it then gets a few one by one."""
        known, alike = len(self.witnesses), self._alike
        singles = alike[:: len(alike) // _SINGLE_TRIES + 1] if len(alike) > _FEW_MUTANTS else []
        for focus in (None, *singles):
            self._focus, self.budget = focus, evolve(self.budget, seed=self.budget.seed + 1)
            claims = asked.explore(self, {"a doctest's input": asked.examples}).claims
            if len(self.witnesses) > known or claims & {Basis.SAMPLED, Basis.PROVED}:
                break
        return len(self.witnesses) > known

    def record(self, recipe: Recipe, trial: Trial) -> Verdict:
        if trial.verdict == Verdict.FOUND and self._focus:
            self._focus = None
            trial = self.try_once(recipe)
        if trial.verdict == Verdict.EXHAUSTED:
            self.too_slow, self.ceiling = recipe, self._ceilings.pop(0)
            trial = _REFUSED
        elif trial.verdict == Verdict.FOUND:
            self.witnesses |= dict.fromkeys(trial.evidence, recipe)
            self._alike = [mutant for mutant in self._alike if mutant not in self.witnesses]
            trial = _PASSED
        verdict = super().record(recipe, trial)
        if not (self._alike and self._ceilings):
            raise SearchOver
        return verdict

    def _differs(self, candidate: Candidate) -> Trial:
        """Its evidence is the mutants that behave otherwise than the original."""
        runner, subject = self._runner, self._subject
        arguments = candidate.arguments()
        runner.install(None, MAX_NEW_STEPS)
        try:
            original = subject.observe(arguments)
        except TooManySteps:
            return _REFUSED
        if original.error is not None and not isinstance(original.error, subject.target.contracts.raises):
            return _REFUSED
        steps = Cost(runner.steps.taken, 0).allowance().steps
        differing = []
        for mutant in [self._focus] if self._focus else self._alike:
            runner.install(mutant, steps)
            try:
                behaviour = subject.observe(candidate.arguments())
            except TooManySteps:
                behaviour = None
            runner.install(None)
            if behaviour is None or not original.is_like(behaviour):
                differing.append(mutant)
        return Trial(Verdict.FOUND, differing) if differing else _PASSED
