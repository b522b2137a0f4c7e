"""Seeded properties of shapes, recipes, narrowing and shrinking."""

import random
import re
from datetime import date, timedelta
from decimal import Decimal
from fractions import Fraction
from typing import Literal

from hypothesis import given, settings
from hypothesis import strategies as st

from invar_python.engine.inputs.annotations import new_scope, shape_of
from invar_python.engine.inputs.constants import Constants
from invar_python.engine.inputs.narrowing import narrowed
from invar_python.engine.inputs.recipes import decode, encode, recipe_of, recipe_or_none
from invar_python.engine.inputs.rendering import Renderer
from invar_python.engine.inputs.shapes import Field, Record
from invar_python.engine.inputs.shrinking import shrunk
from invar_runtime import pre
from invar_runtime.inspection import contracts_of
from invar_verify_hypothesis.boundaries import Boundaries
from invar_verify_hypothesis.matches import Matches
from invar_verify_hypothesis.variation import Variation

seeded = settings(derandomize=True, database=None, deadline=None, max_examples=150)
LEAVES = [int, float, str, bytes, bool, Decimal, Fraction, timedelta, Literal["a", 2]]
annotations = st.recursive(
    st.sampled_from(LEAVES),
    lambda inner: st.one_of(
        inner.map(lambda each: list[each]),
        inner.map(lambda each: each | None),
        inner.map(lambda each: dict[str, each]),
        inner.map(lambda each: tuple[each, ...]),
        st.tuples(inner, inner).map(lambda pair: tuple[pair]),
    ),
    max_leaves=4,
)


def arguments(**annotated):
    return Record(tuple(Field(name, shape_of(each, new_scope(names={}))) for name, each in annotated.items()), "tuple")


def some_recipe(shape, seed):
    variation = Variation(shape, Boundaries(Constants()), random.Random(seed))
    return variation.vary(variation.vary(variation.fresh(shape)))


@seeded
@given(annotations, st.integers())
def test_a_recipe_survives_storage_and_its_source_builds_the_same_value(annotation, seed):
    shape = arguments(value=annotation)
    recipe = some_recipe(shape, seed)
    assert shape.fits(recipe)
    assert repr(decode(encode(recipe))) == repr(recipe)
    assert repr(eval(Renderer({}).source(shape, recipe))) == repr(shape.build(recipe))


@seeded
@given(annotations, st.integers())
def test_shrinking_ends_at_an_input_that_still_fails(annotation, seed):
    shape = arguments(value=annotation)
    recipe = some_recipe(shape, seed)
    least = len(encode(recipe)) // 2
    smaller = shrunk(shape, recipe, lambda each: len(encode(each)) >= least, lambda: True)
    assert shape.fits(smaller)
    assert len(encode(smaller)) >= least


@seeded
@given(st.integers(0, 10**12), st.integers(0, 10**12))
def test_an_integer_shrinks_to_the_threshold(threshold, excess):
    shape = arguments(n=int)
    assert shrunk(shape, (threshold + excess,), lambda each: each[0] >= threshold, lambda: True) == (threshold,)


LIMIT = 3


def is_between(value, low, high):
    if value < low:
        return False
    return value <= high


def is_zero_or_large(a):
    if a == 0:
        return True
    return a > 2


def are_positive(a, items):
    for each in a:
        if each <= 0:
            return False
    items = abs(items)
    return items > 0


PREDICATES = [
    lambda a, b: 0 <= a <= b <= LIMIT,
    lambda a, b: a > -1.5 and 2.5 > b and a != 0,  # noqa: SIM300
    lambda a, b: a in (1, 2) or b in range(2),
    lambda a, b: a in {1, 3} and b in range(4, 0, -1) and abs(a) < LIMIT,
    lambda a, items: all(each > 0 and a > 0 for each in items),
    lambda items: 1 <= len(items) < LIMIT and all(0 <= each < 2 for each in items if each),
    lambda a, maybe: maybe is None or (maybe >= 1 and a >= 1),
    lambda a, b: not a > 0 and a < b > 1,
    lambda day, items: day.year > 2000 and items[0] > 0,
    lambda _: _.a == 2,
    lambda a, b: is_between(a, 1, b) and not is_between(b, 0, 1),
    lambda a, b: is_zero_or_large(a) and not b < 0,
    lambda a, items: are_positive(items, a),
    lambda items: all(each > 0 for each in items[1:]) and not any(each > 2 for each in items),
    lambda a, items: all(a > 0 and at > 0 for at, a in enumerate(items)),
    lambda a, b: all(each >= 0 for each in (a, b + 1)) and a % 2 == 0,
]
small = st.integers(-4, 4)


@settings(seeded, max_examples=1500)
@given(st.sampled_from(PREDICATES), small, small, st.lists(small, max_size=3), st.none() | small, st.dates())
def test_narrowing_loses_no_valid_input(predicate, a, b, items, maybe, day):
    [clause] = contracts_of(pre(predicate)(lambda a, b, items, maybe, day: None)).preconditions
    shape = narrowed(arguments(a=int, b=int, items=list[int], maybe=int | None, day=date), [clause])
    values = {"a": a, "b": b, "items": items, "maybe": maybe, "day": day}
    try:
        is_valid = clause.holds(values)
    except IndexError:
        is_valid = False
    assert not is_valid or shape.fits(recipe_or_none(shape, tuple(values.values())))


def test_narrowing_reads_the_bounds_in_a_helper():
    [clause] = contracts_of(pre(lambda a: is_between(a, 1, LIMIT))(lambda a: None)).preconditions
    shape = narrowed(arguments(a=int), [clause])
    assert [a for a in range(-5, 6) if shape.fits((a,))] == [1, 2, 3]


patterns = st.recursive(
    st.sampled_from(["a", r"\.", ".", r"\d", r"\W", "[b-e_]", "[^a-z]", "[^x]", "é"]),
    lambda inner: st.one_of(
        st.tuples(inner, inner).map("".join),
        st.tuples(inner, inner).map(lambda pair: "({}|{})".format(*pair)),
        st.tuples(inner, st.sampled_from(["?", "{2}", "{1,3}"])).map(lambda pair: "(?:{}){}".format(*pair)),
    ),
    max_leaves=6,
)


@seeded
@given(patterns, st.sampled_from(["", "*", "+?"]), st.integers())
def test_a_text_written_for_a_pattern_matches_it(inner, repeat, seed):
    pattern = re.compile(rf"^(?P<first>{inner})-[a-z0-9]{repeat}-(?P=first)$")
    assert pattern.fullmatch(Matches(["word", "12", "A"], random.Random(seed)).of(pattern))


@seeded
@given(st.integers(3, 40), st.integers())
def test_a_text_written_for_a_pattern_can_have_a_given_length(size, seed):
    assert len(Matches([], random.Random(seed)).of(re.compile("id[01]+"), size)) == size


def test_an_odd_number_shrinks_to_a_small_odd_one():
    [smallest] = shrunk(arguments(n=int), (2**53 + 1,), lambda each: each[0] > 500 and each[0] % 2, lambda: True)
    assert smallest < 600


def test_narrowing_reads_the_bounds():
    [clause] = contracts_of(pre(lambda a, b: 0 < a <= b <= LIMIT)(lambda a, b: None)).preconditions
    shape = narrowed(arguments(a=int, b=int), [clause])
    assert [shape.fits(recipe_of(shape, pair)) for pair in ((1, 3), (0, 3), (4, 3), (1, 4))] == [
        True,
        False,
        False,
        False,
    ]
