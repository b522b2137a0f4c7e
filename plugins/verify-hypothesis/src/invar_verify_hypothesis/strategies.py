"""A Hypothesis strategy as a shape.

A strategy makes its value from a series of primitive choices: booleans, integers, floats, texts and bytes. Here those
choices are the recipe, as one list for each kind. Building a value runs the strategy on a backend that reads them off
the lists, bends each into the range that is asked for, and gives the simplest choice once a list is used up. So any
recipe gives a value of the strategy unless a filter rejects it, and shorter lists of smaller choices give simpler
values. That lets Invar vary, shrink and store these inputs like its own. The recipes of some values that Hypothesis
drew itself are where the search starts.
"""

import math
import warnings
from collections.abc import Iterator, Sequence
from contextlib import suppress
from inspect import Parameter
from random import Random
from typing import Any

from hypothesis import strategies as st
from hypothesis.control import BuildContext
from hypothesis.errors import StopTest, UnsatisfiedAssumption
from hypothesis.internal.conjecture.data import ConjectureData
from hypothesis.internal.conjecture.providers import PrimitiveProvider
from hypothesis.internal.intervalsets import IntervalSet
from hypothesis.strategies._internal.types import _global_type_lookup

from invar_core import describe_exception
from invar_python.inputs import Builder, Choice, Field, Many, OneOf, Record, Renderer, Scalar, Scope, Shape, Unsupported
from invar_verify_hypothesis.start_up import shorten_start_up

_DRAWS = 60
_MAX_TRIES = 600
_KINDS: dict[str, Shape] = {
    "boolean": Choice((False, True)),
    "integer": Scalar(int),
    "float": Scalar(float),
    "string": Scalar(str),
    "bytes": Scalar(bytes),
}


def is_registered(named: Any) -> bool:
    return named in _global_type_lookup


def type_shape(annotation: Any, scope: Scope) -> Shape:
    return strategy_shape(st.from_type(annotation), scope, annotation)


def inferred_shape(annotation: Any, scope: Scope) -> Shape | None:
    """None unless `from_type` gives several values. For a class that it knows nothing of, it may give one empty one."""
    with suppress(Unsupported):
        shape = type_shape(annotation, scope)
        drawn = shape.members[0] if isinstance(shape, OneOf) else shape
        if isinstance(drawn, Record) and len(drawn.hints) > 1:
            return shape
    return None


def strategy_shape(strategy: st.SearchStrategy[Any], scope: Scope, annotation: Any = None) -> Shape:
    """Raises `Unsupported`."""
    if (key := (id(strategy), __name__)) not in scope.known:
        shorten_start_up()
        try:
            with warnings.catch_warnings(action="ignore"):
                hints = sorted(
                    _drawn_recipes(strategy, scope.seed), key=lambda recipe: (len(repr(recipe)), repr(recipe))
                )
        except Exception as error:
            raise Unsupported(f"{strategy!r}, which failed with {describe_exception(error)}") from None
        if not hints:
            raise Unsupported(f"{strategy!r}, which gave no value")
        fields = tuple(
            Field(kind, Many(list, shape, max_size=None if any(used) else 0), Parameter.POSITIONAL_ONLY)
            for (kind, shape), used in zip(_KINDS.items(), zip(*hints, strict=True), strict=True)
        )
        scope.known[key] = Record(fields, factory=_Replay(strategy), is_transparent=False, hints=tuple(hints))
    drawn: Any = scope.known[key]
    # No recipe can be found for a given value, so the doctests' stand beside the strategy's.
    examples = tuple(value for value in scope.examples if isinstance(annotation, type) and type(value) is annotation)
    return OneOf((drawn, Choice(examples, is_complete=False)), is_complete=False) if examples else drawn


def _drawn_recipes(strategy: st.SearchStrategy[Any], seed: int) -> set[Any]:
    recipes, random, drawn = set(), Random(seed), 0
    for _ in range(_MAX_TRIES):
        data = ConjectureData(random=random)
        with suppress(StopTest, UnsatisfiedAssumption), _Recording(data):
            data.draw(strategy)
            nodes = [node for node in data.nodes if not node.was_forced]
            choices = {kind: [node.value for node in nodes if node.type == kind] for kind in _KINDS}
            choices["boolean"] = list(map(int, choices["boolean"]))
            recipes.add(tuple(map(tuple, choices.values())))
            if (drawn := drawn + 1) == _DRAWS:
                break
    return recipes


class _Recording(BuildContext):
    """Notes the calls by which `builds` and `map` made each object, so that it can be written as such a call."""

    def __init__(self, data: ConjectureData) -> None:
        super().__init__(data, wrapped_test=strategy_shape)
        self.calls: dict[int, tuple[object, Any, Sequence[Any], dict[str, Any]]] = {}

    def record_call(self, obj: object, func: Any, *, args: Sequence[Any], kwargs: dict[str, Any], **_: Any) -> None:
        is_internal = str(getattr(func, "__module__", "")).startswith("hypothesis")
        if not is_internal and all(obj is not argument for argument in (*args, *kwargs.values())):
            self.calls[id(obj)] = (obj, func, args, kwargs)


class _Replay(Builder):
    def __init__(self, strategy: st.SearchStrategy[Any]) -> None:
        self._strategy = strategy
        self._unfinished: set[str] = set()

    def __call__(self, *choices: Any) -> Any:
        return self._draw(choices)[0]

    def source(self, renderer: Renderer, *choices: Any) -> str:
        if repr(choices) in self._unfinished:  # it was stopped, and would be again
            return f"<a value of {self._strategy!r}>"
        value, recording = self._draw(choices)
        return renderer.knowing(recording.calls).literal(value)

    def _draw(self, choices: Sequence[Any]) -> tuple[Any, _Recording]:
        data = ConjectureData(random=None, provider=_Backend, provider_kw={"choices": choices})
        try:
            with _Recording(data) as recording:
                return data.draw(self._strategy), recording
        except (StopTest, UnsatisfiedAssumption):
            raise ValueError("its strategy rejected it") from None
        except BaseException:
            self._unfinished.add(repr(choices))
            raise


class _Backend(PrimitiveProvider):
    def __init__(self, data: ConjectureData | None, /, *, choices: Sequence[Any] = ()) -> None:
        super().__init__(data)
        self._left: dict[str, Iterator[Any]] = dict(zip(_KINDS, map(iter, choices), strict=False))

    def draw_boolean(self, p: float = 0.5) -> bool:
        choice = bool(next(self._left["boolean"], False))
        return choice if 0 < p < 1 else p >= 1

    def draw_integer(self, min_value: int | None = None, max_value: int | None = None, **options: Any) -> int:
        choice: int = next(self._left["integer"], options.get("shrink_towards", 0))
        if min_value is not None and max_value is not None and choice > max_value > 0:
            return min_value + (choice - min_value) % (max_value - min_value + 1)
        choice = choice if min_value is None else max(choice, min_value)
        return choice if max_value is None else min(choice, max_value)

    def draw_float(self, **limits: Any) -> float:
        choice: float = next(self._left["float"], 0.0)
        if math.isnan(choice) and limits["allow_nan"]:
            return choice
        choice = 0.0 if math.isnan(choice) or abs(choice) < limits["smallest_nonzero_magnitude"] else choice
        # Sorting tells the two zeros apart, as Hypothesis's bounds do.
        ordered = sorted((limits["min_value"], choice, limits["max_value"]), key=lambda x: (x, math.copysign(1, x)))
        return float(ordered[1])

    def draw_string(self, intervals: IntervalSet, *, min_size: int = 0, max_size: int = 10**10) -> str:
        text = next(self._left["string"], "")[:max_size].ljust(min_size, "a") if len(intervals) else ""
        codes = (code if code in intervals else intervals[code % len(intervals)] for code in map(ord, text))
        return "".join(map(chr, codes))

    def draw_bytes(self, min_size: int = 0, max_size: int = 10**10) -> bytes:
        return bytes(next(self._left["bytes"], b"")[:max_size].ljust(min_size, b"\0"))
