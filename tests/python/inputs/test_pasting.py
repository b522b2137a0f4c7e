"""A seeded property: the printed call passes the very arguments that the search passed."""

import enum
import functools
import inspect
import math
import operator
import random
from collections import ChainMap, OrderedDict, deque
from collections.abc import Callable, Iterator, KeysView
from dataclasses import dataclass
from datetime import date, datetime
from decimal import Decimal
from inspect import Parameter
from pathlib import PurePosixPath
from typing import Any, Literal, NamedTuple, NotRequired, TypedDict

from hypothesis import given, settings
from hypothesis import strategies as st

from invar_python.engine.inputs.annotations import new_scope
from invar_python.engine.inputs.classes import steered_field
from invar_python.engine.inputs.constants import Constants
from invar_python.engine.inputs.rendering import Renderer
from invar_python.engine.inputs.shapes import Record
from invar_verify_hypothesis.boundaries import Boundaries
from invar_verify_hypothesis.variation import Variation


class Colour(enum.Flag):
    RED = 1
    BLUE = 2


class Point(NamedTuple):
    x: int
    y: float = 0.0


class Row(TypedDict):
    name: str
    size: NotRequired[int]


@dataclass
class Box:
    corner: Point
    label: str | None = None


def adder(step):
    return lambda number: number + step


def scaler(factor):
    def scale(number, offset=Decimal(1)):
        return math.prod([number, factor]) + offset

    return scale


FUNCTIONS = [
    *(lambda n: n + 1, lambda n: (lambda m: m * 2)(n), adder(3), scaler(2), abs, int.bit_length, (5).__add__),
    *(functools.partial(max, 2, key=lambda n: -n), operator.neg, "{}!".format, Point, Decimal),
]
TYPES = [
    *(int, float, str, bytes, bool, Decimal, complex, date, datetime, PurePosixPath, Any, Literal["a", 2], int | None),
    *(Colour, Point, Row, Box, list[Box], dict[str, Point], deque[int], OrderedDict[int, str], tuple[int, ...]),
    *(frozenset[int], Iterator[int], KeysView[str], ChainMap[str, int], Callable[[int], int], type[Box]),
]
LISTED = object()
KINDS = list(type(Parameter.KEYWORD_ONLY))
parameters = st.tuples(st.sampled_from(KINDS), st.sampled_from([*TYPES, *[LISTED] * 8]), st.booleans())


def signature_of(drawn):
    made, has_default = {}, False
    for index, (kind, annotation, wants_default) in enumerate(sorted(drawn, key=lambda row: row[0])):
        is_variadic = kind in (Parameter.VAR_POSITIONAL, Parameter.VAR_KEYWORD)
        has_default |= wants_default
        default = None if has_default and not is_variadic else Parameter.empty
        annotation = int if is_variadic and annotation is LISTED else annotation
        made[kind if is_variadic else f"p{index}"] = Parameter(
            f"p{index}", kind, annotation=annotation, default=default
        )
    return inspect.Signature(list(made.values()))


def observed(value):
    """What a callee can tell of a value."""
    if isinstance(value, dict):
        return type(value), [(key, observed(item)) for key, item in value.items()]
    if isinstance(value, Iterator | list) or type(value) is tuple:
        return type(value), list(map(observed, value))
    return repr([value(number) for number in (0, 3)] if callable(value) and value is not Box else value)


@settings(derandomize=True, database=None, deadline=None, max_examples=400)
@given(st.lists(parameters, min_size=1, max_size=4), st.integers(), st.booleans())
def test_the_printed_call_passes_the_same_arguments(drawn, seed, is_in_this_module):
    signature = signature_of(drawn)
    listed = {name: FUNCTIONS for name, parameter in signature.parameters.items() if parameter.annotation is LISTED}
    scope = new_scope(names=globals())
    shape = Record(tuple(steered_field(parameter, scope, (), listed) for parameter in signature.parameters.values()))
    variation = Variation(shape, Boundaries(Constants()), random.Random(seed))
    recipe = variation.vary(variation.fresh(shape))
    if not shape.fits(recipe):
        return

    def callee(*positional, **keywords):
        bound = signature.bind(*positional, **keywords)
        bound.apply_defaults()
        return observed(dict(bound.arguments))

    try:
        positional, keywords = shape.as_call(shape.values(recipe))
    except ValueError:  # such as 31 February, which the search discards
        return
    names = {**(globals() if is_in_this_module else {}), "callee": callee}
    call = f"callee({Renderer(names).arguments(shape.fields, recipe)})"
    assert eval(call, names) == callee(*positional, **keywords), call
