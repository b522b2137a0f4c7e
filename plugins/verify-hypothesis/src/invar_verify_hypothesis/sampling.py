"""The searcher: cheap and likely inputs first, then random ones, then variations of whatever was valid."""

import random
import time
from collections.abc import Callable, Iterator
from itertools import cycle, islice, product

from invar_core import Basis
from invar_python.search import Choice, Effort, Recipe, Scalar, Search, Shape, Verdict, replaced, walk
from invar_verify_hypothesis.boundaries import Boundaries
from invar_verify_hypothesis.orderly import Orderly
from invar_verify_hypothesis.variation import Variation

_SWEEP_FACTOR = 6
_VARIATION_FACTOR = 7
_ORDERLY_FACTOR = 3
_SWEEP_STARTS = 3
_MAX_ROUNDS = 4
_TRIES_OF_A_ROW = 10
_FAR = 2**31
# A slow function gets fewer inputs rather than a long wait.
_ENOUGH_VALID = 20
_ENOUGH_SECONDS_PER_EXAMPLE = 0.05


class _TimeIsUp(BaseException):
    pass


def sample(search: Search) -> Effort:
    budget, started, in_calls = search.budget, time.monotonic(), 0.0
    enough_seconds = min(_ENOUGH_SECONDS_PER_EXAMPLE * budget.examples, budget.sampling_seconds)

    def attempt(recipe: Recipe) -> Verdict:
        nonlocal in_calls
        before = time.monotonic()
        verdict = search.attempt(recipe)
        in_calls += (now := time.monotonic()) - before
        has_enough = in_calls > enough_seconds and len(search.valid) >= _ENOUGH_VALID
        if has_enough or now - started > budget.sampling_seconds:
            raise _TimeIsUp
        return verdict

    try:
        _sample(search, attempt)
    except _TimeIsUp:
        if time.monotonic() - started > budget.sampling_seconds:
            return Effort(None, f"timeout_hypothesis ({budget.sampling_seconds:g} s) passed", ran_out_of_time=True)
    return Effort(Basis.SAMPLED if search.valid else None, f"{len(search.valid)} valid inputs")


def _sample(search: Search, attempt: Callable[[Recipe], Verdict]) -> None:
    examples = search.budget.examples
    boundaries = Boundaries(search.constants)
    rng = random.Random(search.budget.seed + len(search.valid))
    for recipe in islice(_sweep(search, boundaries), _SWEEP_FACTOR * examples):
        attempt(recipe)
    for recipe in islice(_corners(search, boundaries), 2 * examples):
        attempt(recipe)
    variation = Variation(search.shape, boundaries, rng)
    for _ in range(examples):
        variation.forget_ties()
        attempt(variation.fresh(search.shape))
    _probe_edges(search, attempt, rng)
    for _ in range(2 * examples):
        variation.forget_ties()
        attempt(variation.crowded(search.shape))
    orderly = Orderly(search.shape, variation, boundaries, rng)
    has_parts = not all(_is_number_or_choice(field.shape) for field in search.shape.fields)
    for _ in range(_MAX_ROUNDS):
        for _ in range(_ORDERLY_FACTOR * examples if has_parts else 0):
            orderly.try_one(attempt)
        for _ in range(_VARIATION_FACTOR * examples):
            attempt(variation.vary(_start(search, variation, rng)))
        # Refusals are cheap, so a narrow precondition gets more rounds.
        if len(search.valid) >= min(_ORDERLY_FACTOR * examples, search.counts[Verdict.REFUSED]):
            break
    for text, numbers in islice(cycle(boundaries.rows), min(examples, _TRIES_OF_A_ROW * len(boundaries.rows))):
        variation.forget_ties()
        attempt(variation.of_row(search.shape, text, numbers))


def _is_number_or_choice(shape: Shape) -> bool:
    return isinstance(shape, Choice) or (isinstance(shape, Scalar) and shape.kind is not str)


def _start(search: Search, variation: Variation, rng: random.Random) -> Recipe:
    if not search.valid or rng.random() < 0.1:
        variation.forget_ties()
        return variation.fresh(search.shape)
    # Recent inputs are favoured, so that variations build on each other and travel.
    pool = search.valid[-20:] if rng.random() < 0.4 else search.valid
    # The smaller of two, or inputs would only ever grow.
    return min(rng.choices(pool, k=2), key=_bulk)


def _probe_edges(search: Search, attempt: Callable[[Recipe], Verdict], rng: random.Random) -> None:
    """Bisects to the last valid value of a whole number, where a precondition ties it to another."""
    left = 2 * search.budget.examples
    for start in rng.sample(search.valid, min(len(search.valid), search.budget.examples // 4)):
        for path, shape, value in islice(walk(search.shape, start), 12):
            if not (isinstance(shape, Scalar) and shape.kind is int and abs(value) < _FAR):
                continue
            for end in (-_FAR if shape.low is None else shape.low, _FAR if shape.high is None else shape.high):
                if left <= 0:
                    return
                left -= 1
                if attempt(replaced(start, path, end)) != Verdict.REFUSED:
                    continue
                valid, refused = value, end
                while abs(valid - refused) > 1:
                    left -= 1
                    middle = (valid + refused) // 2
                    if attempt(replaced(start, path, middle)) == Verdict.REFUSED:
                        refused = middle
                    else:
                        valid = middle


def _bulk(recipe: Recipe) -> int:
    return len(repr(recipe)) // 100


def _sweep(search: Search, boundaries: Boundaries) -> Iterator[Recipe]:
    """Each part of a few valid inputs at each of its boundary values, the likeliest of every part first."""
    simplest = search.shape.simplest()
    yield simplest
    for path, shape, _ in walk(search.shape, simplest):
        if isinstance(shape, Scalar) and shape.patterns:
            simplest = replaced(simplest, path, boundaries.of(shape)[0])
    starts = [*search.valid[:_SWEEP_STARTS], simplest]
    # Many bugs need one parameter at its upper limit and another at a boundary.
    highest = starts[0]
    for path, shape, _ in walk(search.shape, highest):
        if isinstance(shape, Scalar) and shape.high is not None:
            highest = replaced(highest, path, shape.high)
    starts.append(highest)
    parts = [
        (start, path, boundaries.of(shape))
        for start in starts
        for path, shape, _ in islice(walk(search.shape, start), 1, 40)
    ]
    for rank in range(max((len(values) for _, _, values in parts), default=0)):
        yield from (replaced(start, path, values[rank]) for start, path, values in parts if rank < len(values))


def _corners(search: Search, boundaries: Boundaries) -> Iterator[Recipe]:
    """Every combination of the parameters' first few boundary values."""
    fields = search.shape.fields
    width = max(2, int((2 * search.budget.examples) ** (1 / max(len(fields), 1))))
    return product(*(boundaries.of(field.shape)[:width] for field in fields))
