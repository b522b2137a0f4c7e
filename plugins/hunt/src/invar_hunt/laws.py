"""Trying a guessed law."""

from collections.abc import Iterator
from functools import partial
from types import ModuleType

from invar_core import read_signature
from invar_hunt.guesses import Guess
from invar_hunt.leads import BROKEN_LAW, LIKELY_LAW, HuntRequest, Lead
from invar_hunt.ranking import Sign, signs_in_input
from invar_hunt.survey import Tally, confirmed, surveyed
from invar_python.inputs import OMITTED
from invar_python.search import (
    Candidate,
    Confinement,
    ContractSubject,
    LawBroken,
    NotCallable,
    Recipe,
    Trial,
    Verdict,
    subject_of,
)
from invar_runtime import strategy

_ENOUGH_INPUTS = 20
_DIFFERS, _RAISES = "differs", "raises"


def leads_for(guess: Guess, module: ModuleType, bare: ContractSubject, request: HuntRequest) -> list[Lead]:
    """It declares the law on the function, so run it in a copy. Options keep their defaults: a name says no more."""
    function = bare.target.outer
    options = [given for given in read_signature(function).parameters.values() if given.default is not given.empty]
    is_first = {field.name for field in bare.shape.fields[:1]}
    strategy(**{given.name: [OMITTED] for given in options if given.name not in is_first})(function)
    guess.decorator(function)
    try:
        subject = subject_of(module, request.search)
    except NotCallable:  # the two functions do not fit each other
        return []
    condition = partial(_judge, subject)
    tally = surveyed(subject, condition, request)
    cause = f"{request.search.subject} {guess.source}"
    leads = []
    for recipe, trial in confirmed(subject, condition, tally):
        assert isinstance(trial.error, LawBroken)
        signs = [
            *_signs(guess, trial, tally),
            *_signs_of_normalising(subject, recipe, trial.error),
            *signs_in_input(subject.shape, recipe),
        ]
        leads.append(
            Lead(
                code=BROKEN_LAW,
                message=f"{trial.error}, which breaks {guess.source}",
                call=trial.error.equation,
                cause=cause,
                score=sum(points for points, _ in signs),
                reasons=[reason for _, reason in signs],
                contract=[guess.source],
            )
        )
    if tally.found or tally.excused or tally.passed < _ENOUGH_INPUTS:
        return leads
    message = f"{guess.source} held for {bare.target.name} on {tally.passed} inputs"
    return [Lead(code=LIKELY_LAW, message=message, call="", cause=cause, score=0, reasons=[], contract=[guess.source])]


def _judge(subject: ContractSubject, candidate: Candidate) -> Trial:
    """An input passes only if the law judged it. Two types, as with `str` in and `bytes` out, are no finding."""
    tested = subject.breaks.tested.total()
    trial = subject.breaks(candidate)
    if not isinstance(trial.error, LawBroken):
        is_valid = trial.verdict in (Verdict.PASSED, Verdict.FOUND)
        return Trial(Verdict.EXCUSED) if is_valid and subject.breaks.tested.total() == tested else trial
    left, right = trial.error.outcomes
    if left.error or right.error:
        return Trial(Verdict.FOUND, _RAISES, trial.error)
    if type(left.result) is not type(right.result):
        return Trial(Verdict.EXCUSED, "another type")
    return Trial(Verdict.FOUND, _DIFFERS, trial.error)


def _signs(guess: Guess, trial: Trial, tally: Tally) -> Iterator[Sign]:
    yield (9, "the docstring states the law") if guess.is_documented else (8, "the function's name suggests the law")
    broken = sum(tally.found.values())
    if broken > tally.passed:
        yield -6, f"it held on only {tally.passed} of {tally.passed + broken} inputs"
    if trial.evidence == _RAISES:
        yield -1, "one side raised, which may be its way to refuse the input"


def _signs_of_normalising(subject: ContractSubject, recipe: Recipe, broken: LawBroken) -> Iterator[Sign]:
    """A round trip may rightly give back another spelling of its input, for which the function has the same result.

    So may an encoder that confuses two inputs, which is why this only lowers the score.
    """
    back, given = (outcome.result for outcome in broken.outcomes)
    if broken.law.kind != "round_trip" or any(outcome.error for outcome in broken.outcomes):
        return
    if isinstance(given, str | bytes) and given.strip().lower() == back.strip().lower():
        yield -6, "only letter case or surrounding space differs"
        return

    def work() -> Trial:
        first = subject.observe(subject.shape.values(recipe))
        second = subject.observe(subject.shape.values(recipe) | {broken.law.of[0].name: back})
        return Trial(Verdict.PASSED if first.ends_like(second) else Verdict.REFUSED)

    confinement = Confinement()
    with confinement.running():
        verdict = confinement.run(work, subject.budget.call_seconds, "").verdict
    if verdict == Verdict.PASSED:
        yield -4, "the function gives one result for both values, so it may take them for the same"
