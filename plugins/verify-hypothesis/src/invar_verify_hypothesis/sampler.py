"""What the stages of one search share: the makers of inputs, and the limits on time."""

import random
import time

from invar_python.search import OneOf, Recipe, Search, Verdict, walk
from invar_verify_hypothesis.boundaries import Boundaries
from invar_verify_hypothesis.variation import Variation

# A slow function gets fewer inputs rather than a long wait.
_ENOUGH_VALID = 20
_ENOUGH_SECONDS_PER_EXAMPLE = 0.05
_WANTED_VALID_PER_EXAMPLE = 3


class TimeIsUp(BaseException):
    pass


class Sampler:
    """Time a call of the user's code with `with sampler:`, which raises `TimeIsUp` after the last one.

    `known` are the valid inputs that it began with, such as those of tests.
    """

    def __init__(self, search: Search) -> None:
        budget = search.budget
        self.search = search
        self.examples = budget.examples
        self.known = search.valid[:]
        self.rng = random.Random(budget.seed + len(search.valid))
        self.boundaries = Boundaries(search.constants)
        self.variation = Variation(search.shape, self.boundaries, self.rng)
        self._deadline = time.monotonic() + budget.sampling_seconds
        self._call_seconds_left = _ENOUGH_SECONDS_PER_EXAMPLE * budget.examples
        self._call_started = 0.0

    def __enter__(self) -> None:
        self._call_started = time.monotonic()

    def __exit__(self, error: type[BaseException] | None, *_: object) -> None:
        self._call_seconds_left -= time.monotonic() - self._call_started
        has_enough = self._call_seconds_left < 0 and len(self.search.valid) >= _ENOUGH_VALID
        if error is None and (has_enough or self.is_overdue):
            raise TimeIsUp

    @property
    def is_overdue(self) -> bool:
        return time.monotonic() > self._deadline

    @property
    def is_starved(self) -> bool:
        """Whether a narrow precondition has left it with few valid inputs."""
        wanted = min(_WANTED_VALID_PER_EXAMPLE * self.examples, self.search.counts[Verdict.REFUSED])
        return len(self.search.valid) < wanted

    def attempt(self, recipe: Recipe) -> Verdict:
        with self:
            return self.search.attempt(recipe)

    def fresh(self) -> Recipe:
        self.variation.forget_ties()
        return self.variation.fresh(self.search.shape)

    def unlike_starts(self, count: int) -> list[Recipe]:
        """The first valid inputs. Of many known ones, those that differ in the members that their unions take."""
        by_kinds: dict[object, Recipe] = {}
        for recipe in self.known if len(self.known) > count else ():
            parts = walk(self.search.shape, recipe)
            kinds = frozenset((shape, part[0]) for _, shape, part in parts if isinstance(shape, OneOf))
            by_kinds.setdefault(kinds, recipe)
        unlike = list(by_kinds.values())
        return [*unlike[:: max(len(unlike) // count, 1)], *self.search.valid[:count]][:count]

    def start(self) -> Recipe:
        """An input to vary, mostly a valid one."""
        valid, rng = self.search.valid, self.rng
        if not valid or rng.random() < 0.1:
            return self.fresh()
        # Recent inputs are favoured, so that variations build on each other and travel.
        pool = valid[-20:] if rng.random() < 0.4 else valid
        # The smaller of two, or inputs would only ever grow.
        return min(rng.choices(pool, k=2), key=lambda recipe: len(repr(recipe)) // 100)
