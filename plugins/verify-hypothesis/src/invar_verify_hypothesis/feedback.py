"""The search that is guided by what the code does with its inputs.

An input joins the corpus if it takes a new branch, or takes one a new number of times, or brings the two sides of a
comparison closer than any before it, or has more of the texts that the code looks for than any that got as far. Each
newcomer is first aimed at the outcomes that no input has given yet:

- Numbers, by the secant method. One number is nudged, which shows how fast the gap of each comparison closes, and is
  then moved to where that gap would be zero. If the code is not linear the result is only closer, and is aimed again.
- Text, bytes and sizes, by substitution. Where one operand can be found in the input, the other is put in its place.

Between newcomers the corpus is varied at random, until that has long brought nothing new.

A watched call only proposes. Whatever is kept or suspect is run again on the user's own code, which alone is judged.
"""

import math
import re
import traceback
from collections import defaultdict, deque
from collections.abc import Callable, Iterator
from contextlib import suppress
from decimal import Decimal
from functools import partial
from itertools import chain, islice
from typing import Any, NamedTuple

from invar_python.search import Path, Recipe, Scalar, Trial, Verdict, encode, replaced, walk
from invar_verify_hypothesis.probes import Comparison, Probes, Relation, Trace
from invar_verify_hypothesis.sampler import Sampler
from invar_verify_hypothesis.substitution import is_met, substituted
from invar_verify_hypothesis.variation import Part

# In multiples of the budget's examples.
_PATIENCE = 2
_MAX_CALLS = 20
_MAX_PROBE_VISITS = 3000

_NUMBERS = (int, float, Decimal)
_NUMERAL = re.compile("[0-9]{1,18}")
_VALID = (Verdict.PASSED, Verdict.EXCUSED)
_MAX_PARTS = 40
_MAX_NUDGED = 6
_MAX_TARGETS = 6
_MAX_SUBSTITUTIONS = 24
_MAX_NUMBER = 10**30
_CLOSEST = -20


class _Number(NamedTuple):
    """A number in an input, the size of a nudge, and what makes the input with another number there."""

    value: Any
    step: Any
    input_with: Callable[[Any], Recipe]


class Feedback:
    def __init__(self, sampler: Sampler) -> None:
        self._sampler = sampler
        self._search = sampler.search
        self._rng = sampler.rng
        self._probes = Probes(self._search.constants.functions)
        self._corpus: list[Recipe] = []
        self._newcomers: deque[tuple[Recipe, Trace]] = deque()
        self._tried: set[str] = set()
        self._verdicts_by_error: dict[object, Verdict] = {}
        # Valid and refused inputs are counted apart, or a refused one would hide the first valid one of its kind.
        self._branches: set[tuple[bool, int, int]] = set()
        self._closest: defaultdict[tuple[bool, int], dict[int, int]] = defaultdict(dict)
        self._most_met: defaultdict[tuple[bool, int], int] = defaultdict(int)
        self._calls_left = _MAX_CALLS * sampler.examples
        self._visits_left = _MAX_PROBE_VISITS * sampler.examples
        self._idle = 0

    def run(self) -> None:
        sampler, valid = self._sampler, self._search.valid
        spread = valid[:: 2 * len(valid) // sampler.examples + 1]
        for recipe in (*valid[:3], *sampler.known[: 3 * sampler.examples], self._search.shape.simplest(), *spread):
            self._watch(recipe)
        while not self._is_spent():
            if self._newcomers:
                self._aim(*self._newcomers.pop())
            elif self._idle > sampler.examples * (_PATIENCE + len(self._corpus) / 20):
                return
            else:
                self._idle += 1
                self._vary()

    def _is_spent(self) -> bool:
        return self._calls_left <= 0 or self._visits_left <= 0

    def _watch(self, recipe: Recipe) -> Trace | None:
        if self._is_spent() or not self._search.wants(recipe) or (key := encode(recipe)) in self._tried:
            return None
        self._tried.add(key)
        with self._sampler:
            trial, trace = self._probes.watch(partial(self._search.try_once, recipe, key))
        self._calls_left -= 1
        self._visits_left -= sum(trace.visits.values())
        verdict = self._verdict_of(recipe, trial)
        if verdict in (*_VALID, Verdict.REFUSED) and self._is_new(trace, is_valid=verdict in _VALID):
            self._sampler.attempt(recipe)
            self._corpus.append(recipe)
            self._newcomers.append((recipe, trace))
            self._idle = 0
        elif verdict in _VALID and self._sampler.is_starved:
            self._sampler.attempt(recipe)
        return trace

    def _verdict_of(self, recipe: Recipe, trial: Trial) -> Verdict:
        """A condition may not know the watched copy of its function, so it cannot judge an exception from there."""
        if trial.verdict not in (*_VALID, Verdict.REFUSED):
            return self._sampler.attempt(recipe)
        if trial.error is None:
            return trial.verdict
        frames = traceback.walk_tb(trial.error.__traceback__)
        origin = (type(trial.error), *((id(frame.f_code), frame.f_lasti) for frame, _ in frames))
        if self._verdicts_by_error.get(origin) not in (Verdict.REFUSED, Verdict.EXCUSED):
            self._verdicts_by_error[origin] = self._sampler.attempt(recipe)
        return self._verdicts_by_error[origin]

    def _is_new(self, trace: Trace, *, is_valid: bool) -> bool:
        known = len(self._branches)
        self._branches.update((is_valid, site, min(count, 4)) for site, count in trace.visits.items())
        is_new = len(self._branches) > known
        met = set()
        for comparison in trace.comparisons:
            sides = self._closest[is_valid, comparison.site]
            if (outcome := is_met(comparison)) is not None:
                is_new |= outcome not in sides
                sides[outcome] = 0
                met |= {comparison.site} if outcome else set()
            elif len(sides) < 3 and (gap := _gap(comparison)) is not None:
                # By orders of magnitude, or there would be no end of slightly closer inputs.
                side, distance = _side(gap), max(math.frexp(gap)[1] // 2, _CLOSEST)
                if distance < sides.get(side, math.inf):
                    sides[side], is_new = distance, True
        if len(met) > self._most_met[reach := (is_valid, len(trace.visits))]:
            self._most_met[reach], is_new = len(met), True
        return is_new

    def _aim(self, recipe: Recipe, trace: Trace) -> None:
        parts, comparisons = self._parts(recipe), self._open_comparisons(trace)
        gaps = {comparison[:2]: gap for comparison in comparisons if (gap := _gap(comparison)) is not None}
        numbers = list(_numbers_in(recipe, parts)) if gaps else []
        for number in self._rng.sample(numbers, min(len(numbers), _MAX_NUDGED)):
            with suppress(ArithmeticError, ValueError):
                self._close_gaps(number, gaps)
        changes = chain.from_iterable(substituted(recipe, parts, comparison, self._rng) for comparison in comparisons)
        for changed in islice(changes, _MAX_SUBSTITUTIONS):
            self._watch(changed)
        self._add_match(recipe, parts)

    def _add_match(self, recipe: Recipe, parts: list[Part]) -> None:
        """A regular expression hides its comparisons, so a match of one is added, as an ending, a word and a line."""
        texts, patterns = [part for part in parts if type(part[2]) is str], self._sampler.boundaries.patterns
        if texts and patterns:
            path, _, text = self._rng.choice(texts)
            match = self._sampler.variation.matches.of(self._rng.choice(patterns))
            for separator in ("", " ", "\n"):
                self._watch(replaced(recipe, path, text + separator + match))

    def _vary(self) -> None:
        sampler, rng = self._sampler, self._rng
        pool = self._corpus[-5:] if rng.random() < 0.5 else self._corpus
        recipe = sampler.variation.vary(rng.choice(pool) if pool and rng.random() < 0.8 else sampler.start())
        trace = self._watch(recipe)
        if trace and rng.random() < 0.5 and (comparisons := self._open_comparisons(trace)):
            changes = substituted(recipe, self._parts(recipe), rng.choice(comparisons), rng)
            if options := list(islice(changes, _MAX_SUBSTITUTIONS)):
                self._watch(rng.choice(options))

    def _parts(self, recipe: Recipe) -> list[Part]:
        return list(islice(walk(self._search.shape, recipe), 1, _MAX_PARTS))

    def _open_comparisons(self, trace: Trace) -> list[Comparison]:
        """Those that valid inputs have not yet made come out less, equal and greater. The deepest come first."""
        return [made for made in reversed(trace.comparisons) if len(self._closest[True, made.site]) < 3]

    def _close_gaps(self, number: _Number, gaps: dict[tuple[int, int], float]) -> None:
        value, step, input_with = number
        step *= self._rng.choice((1, -1))
        if not (nudged := self._watch(input_with(value + step)) or self._watch(input_with(value + (step := -step)))):
            return
        roots: dict[int, float] = {}
        for comparison in reversed(nudged.comparisons):
            before, after = gaps.get(comparison[:2]), _gap(comparison)
            if before is not None and after is not None and before != after:
                roots.setdefault(comparison.site, float(value) + float(step) * before / (before - after))
        for root in islice(roots.values(), _MAX_TARGETS):
            for target in _around(type(value), root):
                self._watch(input_with(target))


def _numbers_in(recipe: Recipe, parts: list[Part]) -> Iterator[_Number]:
    def with_byte(path: Path, data: bytes, at: int, byte: int) -> Recipe:
        return replaced(recipe, path, data[:at] + bytes([byte % 256]) + data[at + 1 :])

    def with_numeral(path: Path, digits: re.Match[str], number: int) -> Recipe:
        text = digits.string
        return replaced(recipe, path, f"{text[: digits.start()]}{number:0{len(digits[0])}}{text[digits.end() :]}")

    for path, shape, value in parts:
        if type(value) is str:
            for digits in islice(_NUMERAL.finditer(value), 4):
                yield _Number(int(digits[0]), 1, partial(with_numeral, path, digits))
        elif type(value) is bytes:
            yield from (_Number(byte, 16, partial(with_byte, path, value, at)) for at, byte in enumerate(value[:8]))
        elif isinstance(shape, Scalar) and shape.kind in _NUMBERS and -_MAX_NUMBER < float(value) < _MAX_NUMBER:
            step = 1 + abs(value) // 16 if shape.kind is int else (1 + abs(value)) / 16
            yield _Number(value, step, partial(replaced, recipe, path))


def _gap(comparison: Comparison) -> float | None:
    """Left less right, if both are plain numbers. Arithmetic on anything else could run the user's code."""
    left, right = comparison.left, comparison.right
    if type(left) not in _NUMBERS or type(right) not in _NUMBERS or comparison.relation is not Relation.ORDER:
        return None
    try:
        gap = float(left - right) if type(left) is type(right) else float(left) - float(right)
    except (ArithmeticError, ValueError):
        return None
    return gap if math.isfinite(gap) else None


def _side(gap: float) -> int:
    return (gap > 0) - (gap < 0)


def _around(kind: Any, root: float) -> list[Any]:
    """The number at the root, less the noise of finding it, and one on either side."""
    if kind is int:
        return [round(root) + step for step in (0, 1, -1)]
    margin = 1e-7 * (abs(root) or 1)
    return [kind(f"{number:.11g}") for number in (root, root + margin, root - margin)]
