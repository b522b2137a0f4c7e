"""Shapes as Hypothesis strategies. Hypothesis only generates: the harness shrinks and stores, for every searcher."""

import re
from collections.abc import Callable
from contextlib import suppress
from decimal import Decimal
from typing import Any

from hypothesis import HealthCheck, Phase, Verbosity, given, seed, settings
from hypothesis import strategies as st
from hypothesis.errors import InvalidArgument, Unsatisfiable

from invar_python.search import Choice, Many, OneOf, Recipe, Record, Scalar, Search, Shape
from invar_verify_hypothesis.start_up import shorten_start_up

_MAX_INTEGER = 2**64
_MAX_DECIMAL = 10**12
_MAX_BORROWED_PATTERNS = 4


def generate(search: Search, attempt: Callable[[Recipe], object]) -> None:
    shorten_start_up()
    strategies = _Strategies(search.constants.patterns)
    strategy = strategies.of(search.shape)
    # Hypothesis is slow to match a pattern, and is only needed for the strange matches.
    count = search.budget.examples // (3 if strategies.must_match else 1) or 1
    with suppress(InvalidArgument, Unsatisfiable):  # contradictory limits: there is no valid input to make
        run_examples(strategy, attempt, count, search.budget.seed)


def run_examples(strategy: st.SearchStrategy[Any], use: Callable[[Any], object], count: int, number: int) -> None:
    @seed(number)
    @settings(
        settings.get_profile("default"),
        max_examples=count,
        phases=[Phase.generate],
        database=None,
        deadline=None,
        verbosity=Verbosity.quiet,
        suppress_health_check=list(HealthCheck),
    )
    @given(strategy)
    def run(recipe: Any) -> None:
        use(recipe)

    run()


class _Strategies:
    def __init__(self, patterns: list[re.Pattern[Any]]) -> None:
        self._patterns = patterns[:_MAX_BORROWED_PATTERNS]
        self.must_match = False
        self._known: dict[Shape, st.SearchStrategy[Any]] = {}

    def of(self, shape: Shape) -> st.SearchStrategy[Any]:
        if shape not in self._known:
            self._known[shape] = self._new(shape)
        return self._known[shape]

    def _new(self, shape: Shape) -> st.SearchStrategy[Any]:
        if isinstance(shape, Choice):
            return st.integers(0, len(shape.values) - 1)
        if isinstance(shape, OneOf):
            members = [st.tuples(st.just(index), self.of(each)) for index, each in enumerate(shape.members)]
            if shape.tie is None:
                return st.one_of(members)
            return st.shared(st.integers(0, 255), key=shape.tie).flatmap(lambda index: members[index % len(members)])
        if isinstance(shape, Record):
            return st.tuples(*(self.of(field.shape) for field in shape.fields))
        if isinstance(shape, Many):
            usual = shape.min_size + shape.usual_size
            most = usual if shape.max_size is None else min(usual, shape.max_size)
            return st.lists(self.of(shape.element), min_size=shape.min_size, max_size=most).map(tuple)
        if shape.kind in (str, bytes):
            return self._text(shape)
        return _number(shape).map(shape.on_step) if shape.step else _number(shape)

    def _text(self, shape: Scalar) -> st.SearchStrategy[Any]:
        sizes: dict[str, Any] = {"min_size": shape.min_size, "max_size": shape.max_size}
        anything = st.text(_characters(), **sizes) if shape.kind is str else st.binary(**sizes)
        patterns = shape.patterns or [each for each in self._patterns if type(each.pattern) is shape.kind]
        matching = [strategy for pattern in patterns if (strategy := _matching(pattern)) is not None]
        self.must_match |= bool(shape.patterns)
        return st.one_of(matching if shape.patterns and matching else [anything, *matching])


def _characters() -> st.SearchStrategy[str]:
    """The default alphabet is the same, but finds it by encoding every code point."""
    return st.characters(exclude_categories=["Cs"])


def _matching(pattern: re.Pattern[Any]) -> st.SearchStrategy[Any] | None:
    alphabet: dict[str, Any] = {"alphabet": _characters()} if isinstance(pattern.pattern, str) else {}
    try:
        strategy = st.from_regex(pattern, fullmatch=True, **alphabet)
        strategy.validate()
    except Exception:  # Hypothesis lacks some of `re`'s syntax
        return None
    return strategy


def _number(shape: Scalar) -> st.SearchStrategy[Any]:
    low, high = shape.low, shape.high
    if shape.kind is float:
        return st.floats(low, high, allow_nan=None if shape.allows_nan else False)
    if shape.kind is int:
        return st.integers(low, high).map(
            lambda n: n if low and high else max(min(n, high or _MAX_INTEGER), low or -_MAX_INTEGER)
        )
    cents = st.integers(
        int(low * 1000) if low is not None else -_MAX_DECIMAL, int(high * 1000) if high is not None else _MAX_DECIMAL
    )
    return cents.map(lambda thousandths: Decimal(thousandths).scaleb(-3))
