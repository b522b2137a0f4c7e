"""A search that goes on after a find, since how often code fails, and how else it ends, say whether that was meant."""

import time
from collections import Counter
from collections.abc import Callable, Iterator
from typing import NamedTuple

from attrs import define, field

from invar_core import from_plain, to_plain
from invar_hunt.leads import HuntRequest
from invar_hunt.ranking import signs_in_input
from invar_python.search import (
    Candidate,
    ContractSubject,
    Recipe,
    Search,
    SearchOver,
    Trial,
    Verdict,
    decode,
    encode,
    run_in_copy,
    shrunk,
)

Condition = Callable[[Candidate], Trial]
"""Its evidence is a text: the name of what it found, or of the exception that it excused."""

_CEILINGS = (1000, 100, 20)
_SHRINK_SECONDS = 3


@define
class Tally:
    """`finds` has the most ordinary input for each, encoded. `stopped` is the first side effect that a call tried."""

    passed: int = 0
    excused: dict[str, int] = field(factory=dict)
    found: dict[str, int] = field(factory=dict)
    finds: dict[str, str] = field(factory=dict)
    stopped: str = ""
    ran_out_of_time: bool = False


class Find(NamedTuple):
    recipe: Recipe
    trial: Trial


class _Survey(Search):
    """A slow input is no find. It lowers the ceiling, a few times at most."""

    def __init__(self, subject: ContractSubject, condition: Condition) -> None:
        super().__init__(subject.shape, condition, subject.constants, subject.budget)
        self.finds: dict[str, tuple[int, int, str]] = {}
        self.evidence: dict[Verdict, Counter[str]] = {Verdict.FOUND: Counter(), Verdict.EXCUSED: Counter()}
        self._ceilings = list(_CEILINGS)

    def record(self, recipe: Recipe, trial: Trial) -> Verdict:
        if trial.verdict in self.evidence and trial.evidence:
            self.evidence[trial.verdict][trial.evidence] += 1
        if trial.verdict == Verdict.FOUND:
            encoded = encode(recipe)
            find = (-sum(points for points, _ in signs_in_input(self.shape, recipe)), len(encoded), encoded)
            self.finds[trial.evidence] = min(self.finds.get(trial.evidence, find), find)
            trial = Trial(Verdict.EXCUSED)
        elif trial.verdict == Verdict.EXHAUSTED:
            if not self._ceilings:
                raise SearchOver
            self.too_slow, self.ceiling, trial = recipe, self._ceilings.pop(0), Trial(Verdict.REFUSED)
        return super().record(recipe, trial)


def surveyed(subject: ContractSubject, condition: Condition, request: HuntRequest) -> Tally:
    """It runs in a copy, so that its finds are then tried again with none of the state that it left."""

    def work() -> Tally:
        search = _Survey(subject, condition)
        if request.keeps_small:
            search.too_slow, search.ceiling = subject.shape.simplest(), _CEILINGS[0]
        with search.running():
            exploration = subject.explore(search, {"a doctest's input": subject.examples})
        stopped = search.examples.get(Verdict.STOPPED)
        return Tally(
            passed=search.counts[Verdict.PASSED],
            excused=dict(search.evidence[Verdict.EXCUSED]),
            found=dict(search.evidence[Verdict.FOUND]),
            finds={name: encoded for name, (_, _, encoded) in search.finds.items()},
            stopped=str(stopped.trial.effect) if stopped else "",
            ran_out_of_time=exploration.ran_out_of_time,
        )

    return from_plain(run_in_copy(lambda: to_plain(work())), Tally)


def confirmed(subject: ContractSubject, condition: Condition, tally: Tally) -> Iterator[Find]:
    """The finds that happen again, shrunk."""
    search = subject.search(condition)
    for name, encoded in tally.finds.items():
        with search.running():
            find = _smallest(search, name, decode(encoded))
        if find:
            yield find


def _smallest(search: Search, name: str, recipe: Recipe) -> Find | None:
    find, deadline = None, time.monotonic() + _SHRINK_SECONDS

    def is_found(candidate: Recipe) -> bool:
        nonlocal find
        trial = search.try_once(candidate)
        if is_same := (trial.verdict, trial.evidence) == (Verdict.FOUND, name):
            find = Find(candidate, trial)
        return is_same

    if is_found(recipe):
        shrunk(search.shape, recipe, is_found, lambda: time.monotonic() < deadline)
    return find
