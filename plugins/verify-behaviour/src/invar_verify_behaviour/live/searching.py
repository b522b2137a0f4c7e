"""The search for the most telling input on which the versions differ.

A difference counts once it outlasts many more calls of both versions, and of the control, since what differs between
two calls of the old version says nothing of the edit. A find does not end the search unless none could be better. From
then on, the condition is met only by a better one: see `Score`.
"""

import math
import time
from collections import Counter
from contextlib import suppress
from decimal import Decimal
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from invar_python.search import Candidate, Recipe, Search, SearchOver, Trial, Verdict, decode, encode, shrunk
from invar_verify_behaviour.live.contracts import is_newly_allowed
from invar_verify_behaviour.live.judging import Contrast, Judge, Rank, Variation
from invar_verify_behaviour.live.pair import Pair
from invar_verify_behaviour.live.pictures import is_reordered
from invar_verify_behaviour.live.sides import RESULT, Call, Side, Unbuilt
from invar_verify_behaviour.live.tracing import Places, Visits, first_to_differ, watched_by

# A coin that decides the result gets past this once in 2**24 inputs.
_REPEATS = 12
_SHRINK_SECONDS = 5.0
_MAX_FINDS, _MAX_STOPS, _MAX_SLOW, _MAX_INHERITED = 8, 20, 4, 100
_LARGE, _HUGE = 500, 10**9
_TRIALS = {verdict: Trial(verdict) for verdict in Verdict}


class Score(NamedTuple):
    """The lower the better. A difference `is_inherited` if it begins in another changed function."""

    is_inherited: bool
    is_junk: bool
    rank: Rank
    is_odd: bool


class Find(NamedTuple):
    """One that `hangs` does so in the new version alone."""

    score: Score
    recipe: Recipe
    cause: str
    hangs: bool = False


_BEST = Score(False, False, Rank.VALUE, False)


class DifferenceSearch(Search):
    """`finds` has each that was the best so far. `varying` counts the inputs that it could not judge in full."""

    def __init__(self, pair: Pair) -> None:
        super().__init__(pair.shape, self._differs, pair.constants, pair.lead.subject.budget)
        self.pair, self.judge = pair, Judge(pair)
        self.finds: list[Find] = []
        self.varying: Counter[str] = Counter()
        self.slow = 0
        self.is_reordered = False
        self.too_large: set[int] = set()
        self._lost = set(pair.request.lost)
        for key in self._lost:
            with suppress(ValueError):  # a long note is cut off
                self.too_large |= _large_parts(decode(key))
        self._known = {encode(recipe) for recipe in pair.starts}
        self._controls = [pair.old]
        self._running_side = pair.old
        self._old_seconds = 0.0
        self._inherited = 0
        self._is_concrete = self._is_ranking = False
        self.places = {True: Places(pair.old.versions.folder), False: Places(str(Path.cwd()))}

    def wants(self, recipe: Recipe) -> bool:
        if not super().wants(recipe) or any(_size(recipe[index]) > _LARGE for index in self.too_large):
            return False
        return not self._lost or encode(recipe) not in self._lost

    def evaluate(self, recipe: Recipe) -> Trial:
        self.pair.old.camera.is_symbolic = self.pair.new.camera.is_symbolic = not self._is_concrete
        return super().evaluate(recipe)

    def watched(self, work: Any, key: str, *, is_patient: bool = False) -> Trial:
        self._is_concrete = True
        self.pair.old.camera.is_symbolic = self.pair.new.camera.is_symbolic = False
        try:
            return super().watched(work, key, is_patient=is_patient)
        finally:
            self._is_concrete = False

    def _call(self, side: Side, recipe: Recipe, *, is_public: bool = False) -> Call:
        self._running_side = side
        return side.call(recipe, is_public=is_public)

    def _differs(self, candidate: Candidate) -> Trial:
        recipe = candidate.recipe
        try:
            started = time.process_time() if self._is_concrete else 0.0
            before = self._call(self.pair.old, recipe)
            self._old_seconds = time.process_time() - started if self._is_concrete else 0.0
            after = self._call(self.pair.new, recipe)
            if self._is_concrete and not self.is_reordered:
                self.is_reordered = is_reordered(before.parts[RESULT], after.parts[RESULT])
            if before.error is None and after.error is None and before.parts == after.parts:
                return _TRIALS[Verdict.PASSED]
            is_known = self._is_concrete and encode(recipe) in self._known
            found = self.judge.contrast(before, after, Variation(), is_known=is_known)
            if isinstance(found, Contrast) and not self._is_concrete:
                return Trial(Verdict.FOUND)
            if isinstance(found, Contrast):
                found = self.contrast(recipe, 1)[0]
        except Unbuilt:
            return _TRIALS[Verdict.REFUSED]
        if isinstance(found, Verdict):
            return _TRIALS[found]
        is_weakening = found.rank == Rank.VALUE and is_newly_allowed(self.pair, recipe, after)
        score = _score(recipe, Rank.WEAKENING if is_weakening else found.rank)
        if self.finds and not self._is_ranking and score >= self.finds[-1].score:
            return _TRIALS[Verdict.PASSED]
        return Trial(Verdict.FOUND, score)

    def contrast(self, recipe: Recipe, repeats: int) -> tuple[Contrast | Verdict, Call, Call]:
        """What differs for the function's users, beyond what varies anyway. Raises `Unbuilt`."""
        variation, is_known = Variation(), encode(recipe) in self._known
        # All are kept, or a new object could take an earlier one's address.
        calls = [before := self._call(self.pair.old, recipe, is_public=True)]
        for _ in range(repeats):
            calls.append(after := self._call(self.pair.new, recipe, is_public=True))
            for control in self._controls:
                calls.append(self._call(control, recipe, is_public=True))
                variation.learn(before, calls[-1])
            found = self.judge.contrast(before, after, variation, is_known=is_known)
            if variation.is_total or not isinstance(found, Contrast):
                self.varying.update([""] if variation.is_total else map("".join, variation.paths))
                return Verdict.REFUSED if variation.is_total else found, before, after
        return found, before, after

    def confirmed(self, recipe: Recipe) -> tuple[Contrast, Call, Call] | None:
        self._controls = list(dict.fromkeys([self.pair.old, self.pair.control]))
        repeats = _REPEATS if self._old_seconds < self.budget.call_seconds / 100 else 2

        def work() -> Trial:
            with suppress(Unbuilt):
                return Trial(Verdict.FOUND, self.contrast(recipe, repeats))
            return _TRIALS[Verdict.REFUSED]

        found = self.watched(work, encode(recipe), is_patient=True).evidence
        return found if found and isinstance(found[0], Contrast) else None

    def record(self, recipe: Recipe, trial: Trial) -> Verdict:
        if trial.verdict == Verdict.EXHAUSTED:
            trial = self._after_slow(recipe)
        if trial.verdict == Verdict.FOUND:
            trial = self._after_find(recipe, trial.evidence)
        verdict = super().record(recipe, trial)
        is_settled = self.finds and (self.finds[-1].score == _BEST or len(self.finds) >= _MAX_FINDS)
        is_stuck = self.counts[Verdict.STOPPED] > _MAX_STOPS or self.slow > _MAX_SLOW
        if is_settled or is_stuck or self._inherited > _MAX_INHERITED:
            raise SearchOver
        return verdict

    def _after_slow(self, recipe: Recipe) -> Trial:
        """After a large input, the parameters that made it so stay small. A small one gets the patient limit."""
        if large := _large_parts(recipe):
            self.too_large |= large
            return _TRIALS[Verdict.REFUSED]
        started = time.monotonic()
        trial = self.try_once(recipe, is_patient=True)
        if trial.verdict != Verdict.EXHAUSTED:
            self._quick_seconds = min(
                max(self._quick_seconds, 2 * (time.monotonic() - started)), self.budget.call_seconds
            )
            return trial
        self.slow += 1
        self.too_slow, self.ceiling = recipe, int(min(self.ceiling, max(_size(recipe) / 2, 10)))
        if self._running_side is self.pair.new and self._old_seconds < self.budget.call_seconds / 1000:
            score = _score(recipe, Rank.RAISES)
            if not self.finds or score < self.finds[-1].score:
                self.finds.append(Find(score, recipe, self.pair.request.search.subject, hangs=True))
            self.slow += _MAX_SLOW // 2
        return _TRIALS[Verdict.REFUSED]

    def _after_find(self, recipe: Recipe, score: Score) -> Trial:
        cause = self._cause_of(recipe)
        score = score._replace(is_inherited=cause != self.pair.request.search.subject)
        if self.finds and score >= self.finds[-1].score:
            self._inherited += 1
            return _TRIALS[Verdict.PASSED]
        if not self.confirmed(recipe):
            return _TRIALS[Verdict.REFUSED]
        if (smaller := self._smaller(recipe, score, cause)) != recipe and self.confirmed(smaller):
            recipe = smaller
        score = _score(recipe, score.rank)._replace(is_inherited=score.is_inherited)
        self.finds.append(Find(score, recipe, cause))
        return _TRIALS[Verdict.PASSED]

    def _smaller(self, recipe: Recipe, score: Score, cause: str) -> Recipe:
        deadline = time.monotonic() + _SHRINK_SECONDS
        is_junk, is_odd = score.is_junk, score.is_odd

        def still_differs(candidate: Recipe) -> bool:
            nonlocal is_junk, is_odd
            wanted = _score(candidate, score.rank)
            if not self.wants(candidate):
                return False
            if (wanted.is_junk, wanted.is_odd) > (is_junk, is_odd) or self.try_once(candidate).evidence != wanted:
                return False
            if self._cause_of(candidate) != cause:
                return False
            is_junk, is_odd = wanted.is_junk, wanted.is_odd
            return True

        self._is_ranking = True
        try:
            return shrunk(self.shape, recipe, still_differs, lambda: time.monotonic() < deadline)
        finally:
            self._is_ranking = False

    def _cause_of(self, recipe: Recipe) -> str:
        """The changed function in which the two calls first go apart."""
        request = self.pair.request
        own = request.search.subject
        if all(edited.subject == own for edited in request.edited):
            return own
        earlier = watched_by((edited.old_path, edited.subject) for edited in request.edited)
        later = watched_by((edited.subject.partition("::")[0], edited.subject) for edited in request.edited)
        before = Visits(self.places[True], earlier, self.pair.old.camera)
        after = Visits(self.places[False], later, self.pair.new.camera)
        for side, visits in ((self.pair.old, before), (self.pair.new, after)):
            self.watched(partial(run_watched, side, recipe, visits), encode(recipe), is_patient=True)
        is_edited = any(edited.subject == own for edited in request.edited)
        return first_to_differ(before.made, after.made) or (own if is_edited else next(iter(after.subjects), own))


def run_watched(side: Side, recipe: Recipe, watcher: Any) -> Trial:
    side.enter()
    with suppress(Unbuilt), watcher.watching():
        side.call(recipe)
    return _TRIALS[Verdict.PASSED]


def _score(recipe: Recipe, rank: Rank) -> Score:
    scalars = _scalars(recipe)
    return Score(False, any(map(_is_junk, scalars)), rank, any(map(_is_odd, scalars)))


def _scalars(recipe: Recipe) -> list[Any]:
    return [scalar for part in recipe for scalar in _scalars(part)] if type(recipe) is tuple else [recipe]


def _is_junk(value: Any) -> bool:
    if isinstance(value, float | Decimal):
        return not (value.is_finite() if isinstance(value, Decimal) else math.isfinite(value))
    return isinstance(value, str) and not "".join(value.split()).isprintable()


def _is_odd(value: Any) -> bool:
    if isinstance(value, str | bytes):
        return not value.isascii() or len(value) > _LARGE
    return _is_junk(value) or value < 0 or value > _HUGE or 0 < value < 1 / _HUGE


def _large_parts(recipe: Recipe) -> set[int]:
    return {index for index, part in enumerate(recipe) if _size(part) > _LARGE}


def _size(recipe: Recipe) -> float:
    """The largest number or length in it."""
    scalars = _scalars(recipe)
    sizes = (
        len(value) if isinstance(value, str | bytes) else 0 if _is_junk(value) else abs(value) for value in scalars
    )
    return float(max(len(scalars), 0, *sizes))
