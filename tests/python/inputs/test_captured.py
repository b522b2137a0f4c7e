"""Live values become text, and from there inputs that are rebuilt, varied, shrunk and pasted."""

import importlib
import io
import json
import os
import random
import sys
from collections.abc import Iterator
from types import SimpleNamespace

import pytest
from django.db.models import Q, QuerySet
from django.utils.functional import SimpleLazyObject

from invar_python.confinement import ownership
from invar_python.engine.inputs.annotations import new_scope
from invar_python.engine.inputs.capture import capture_call, watching_objects
from invar_python.engine.inputs.captured import restored_call
from invar_python.engine.inputs.constants import Constants
from invar_python.engine.inputs.inference import observed_shape, with_observed
from invar_python.engine.inputs.recipes import recipe_of
from invar_python.engine.inputs.rendering import Renderer
from invar_python.engine.inputs.shapes import Choice, Field, Record
from invar_python.engine.inputs.shrinking import shrunk
from invar_python.engine.inputs.states import built_in_content, stored_attributes
from invar_verify_hypothesis.boundaries import Boundaries
from invar_verify_hypothesis.variation import Variation

SHOP = """
import collections, dataclasses, enum, threading

MISSING = object()
Point = collections.namedtuple("Point", "x y")

class Size(enum.Flag):
    S = 1
    L = 2

class Till:
    def __init__(self, start=0, *, label=MISSING):
        self._total, self._sales, self._lock, self.note = start, [], threading.Lock(), ""
        self._start = start
    def add(self, cents):
        if cents < 0:
            raise ValueError(cents)
        self._record(cents)
    def _record(self, cents):
        self._sales.append(cents)
        self._total += cents
    def total(self):
        return self._total
    @property
    def limit(self):
        return self._limit
    @limit.setter
    def limit(self, cents):
        self._limit = cents

class Slotted:
    __slots__ = ("_a", "b")
    def __init__(self, a, b):
        self._a, self.b = a, b

class Code(str):
    def __new__(cls, text):
        return super().__new__(cls, text.upper())

class Tags(dict):
    pass

@dataclasses.dataclass(frozen=True)
class Money:
    cents: int

def count_up(stop):
    yield from range(stop)
"""
TESTS = """
import collections, datetime as dt, decimal, fractions, functools, io, itertools, math, pathlib, re
from shop import *

class Discounted(Till):
    def total(self):
        return super().total() - 1

def used(cls=Till):
    till = cls(5)
    till.add(30)
    till.total()
    till.note = "busy"
    till.limit = 900
    till.add(12)
    return till

def tampered():
    till = used()
    till._sales.append(1)
    return till

def local_subclass():
    class Local(Till):
        pass
    return used(Local)

def looped():
    items = [1]
    items.append({"all": items})
    return items

def looped_object():
    node = Slotted(1, [])
    node.b.append(node)
    return node

def advanced(iterator):
    next(iterator)
    return iterator

def adder(n):
    return lambda x, m=2: x * m + n

CASES = [
    lambda: [None, True, 10**200, -0.0, math.inf, b"\\xff", "é\\ud800", (1, "a"), {2, 1}, frozenset(), {"k": [1.5]}],
    lambda: dt.datetime(2020, 1, 2, tzinfo=dt.timezone(dt.timedelta(hours=3))),
    lambda: [dt.date(2020, 1, 2), decimal.Decimal("1.50"), fractions.Fraction(1, 3), pathlib.PurePosixPath("a/b")],
    lambda: [range(1, 9, 2), slice(1, None), re.compile("a+", re.I), 2j, bytearray(b"a")],
    lambda: [Size.S, Size.S | Size.L, MISSING, Till, len, str.upper, count_up, math],
    lambda: [collections.deque([Money(1)], 3), collections.defaultdict(list, a=[1]), collections.Counter("aab")],
    lambda: [Point(1, 2), Code("ab"), Tags(a=1), Slotted(1, "b"), {Money(3): Money(4)}],
    lambda: [adder(3), functools.partial(pow, 2), lambda x: Money(x), used().add],
    lambda: [advanced(iter([1, 2, 3])), iter(range(3)), map(str, [1, 2]), count_up(3), reversed([1, 2])],
    lambda: advanced(n * 2 for n in [1, 2, 3]),
    lambda: advanced(io.StringIO("a\\nb\\n")),
    lambda: [[0] * 2] * 2,
    lambda: [used()] * 2,
    used, tampered, local_subclass, looped, looped_object, lambda: used(Discounted),
]
"""


@pytest.fixture
def load(tmp_path, monkeypatch):
    """Imports a version of the project, and gives it with its tests."""
    monkeypatch.setattr(ownership, "_places", lambda: (f"{tmp_path}{os.sep}", sys.base_prefix + "/lib/"))

    def load(source=SHOP):
        (folder := tmp_path / str(len(list(tmp_path.iterdir())))).mkdir()
        monkeypatch.syspath_prepend(folder)
        for name, text in {"shop": source, "test_shop": TESTS}.items():
            (folder / f"{name}.py").write_text(text, encoding="utf-8")
            sys.modules.pop(name, None)
        return importlib.import_module("shop"), importlib.import_module("test_shop")

    yield load
    del sys.modules["shop"], sys.modules["test_shop"]


def taken(make):
    with watching_objects():
        return capture_call({"value": make()})


def as_input(text):
    value = restored_call(text)["value"]
    shape = with_observed(Choice(()), [value], new_scope(names={}))
    return shape, recipe_of(shape, value)


def described(value, seen=None):
    """All that can be told of it, with which parts are one object. It uses iterators up."""
    seen = {} if seen is None else seen
    kind = type(value)
    if kind in (list, dict) or kind.__name__ in ("Till", "Slotted"):
        if id(value) in seen:
            return ("same", seen[id(value)][0])
        seen[id(value)] = (len(seen), value)
    if isinstance(value, Iterator):
        return list(value)
    if kind.__name__ in ("function", "method", "partial") and "count_up" not in repr(value):
        return repr(value(4))
    if kind.__name__ == "lock":
        return "lock"
    if kind in (list, tuple, dict):
        return kind, [described(item, seen) for item in (value.items() if kind is dict else value)]
    if kind.__module__ == "shop" or hasattr(value, "_sales"):
        attributes = stored_attributes(value) if kind.__name__ != "Size" else {"value": value.value}
        return kind.__name__, repr(built_in_content(value)), described(dict(sorted(attributes.items())), seen)
    return repr(value)


@pytest.mark.parametrize("index", range(19))
def test_a_value_is_left_as_it_was_and_can_be_rebuilt_and_pasted(load, index):
    shop, tests = load()
    make = tests.CASES[index]
    with watching_objects():
        value = make()
        text = capture_call({"value": value})
    expected = described(make())
    assert described(value) == expected
    shape, recipe = as_input(text)
    assert described(shape.build(recipe)) == described(shape.build(recipe)) == expected
    source = Renderer(vars(shop)).source(shape, recipe)
    assert described(eval(source, dict(vars(shop)))) == expected, source


def test_an_object_is_written_as_the_calls_that_changed_it_and_survives_renamed_attributes(load):
    text = taken(load()[1].used)
    shop, _ = load(SHOP.replace("_total", "_sum"))
    shape, recipe = as_input(text)
    steps = "it.add(30), it.__setattr__('note', 'busy'), it.__setattr__('limit', 900), it.add(12)"
    assert Renderer(vars(shop)).source(shape, recipe) == f"(lambda it: [it, {steps}][0])(Till(5))"
    assert shape.build(recipe).total() == 47


@pytest.mark.parametrize("edit", [("_total", "_sum"), ("= start, []", "= start * 100, []")])
def test_a_copied_state_is_refused_by_a_version_that_keeps_it_otherwise(load, edit):
    text = taken(load()[1].tampered)
    shape, recipe = as_input(text)
    assert shape.build(recipe).total() == 47
    load(SHOP.replace(*edit))
    with pytest.raises(ValueError, match="keep its state in another way"):
        shape.build(recipe)


def test_variation_reaches_new_states_and_only_possible_ones_and_they_shrink(load):
    shop, tests = load()
    shape, recipe = as_input(taken(tests.used))
    whole = Record((Field("till", shape),))
    variation, totals = Variation(whole, Boundaries(Constants([])), random.Random(1)), set()

    def total(candidate):
        try:
            till = shape.build(candidate)
        except ValueError:
            return 0
        assert till.total() == till._start + sum(till._sales) and min(till._sales, default=0) >= 0
        return sum(till._sales)

    for _ in range(200):
        totals.add(total(variation.vary((recipe,))[0]))
    assert len(totals) > 10
    smallest = shrunk(shape, recipe, lambda candidate: total(candidate) >= 7, lambda: True)
    assert Renderer(vars(shop)).source(shape, smallest) == "(lambda it: [it, it.add(7)][0])(Till())"


def test_an_object_that_was_made_unwatched_gets_the_constructor_call_that_gives_its_state(load):
    shop, _ = load()
    shape, recipe = as_input(capture_call({"value": shop.Slotted(1, "x")}))
    assert Renderer(vars(shop)).source(shape, recipe) == "Slotted(1, 'x')"


def test_a_file_is_read_without_moving_it(load, tmp_path):
    load()
    (tmp_path / "lines").write_text("é\nb\n", encoding="utf-8")
    with (tmp_path / "lines").open(encoding="utf-8") as file:
        file.readline()
        shape, recipe = as_input(capture_call({"value": file}))
        assert file.read() == shape.build(recipe).read() == "b\n"


def test_a_lazy_value_of_a_library_is_not_made_to_do_its_work(load, monkeypatch):
    load()
    done = []
    monkeypatch.setattr(QuerySet, "_fetch_all", lambda self: done.append("query"))
    rows, proxy = QuerySet(), SimpleLazyObject(lambda: done.append("proxy"))
    arguments = {"rows": rows, "inside": SimpleNamespace(rows=rows), "proxy": proxy, "list": [proxy], "q": Q(a=1)}
    assert (restored_call(capture_call(arguments)), done) == ({"q": Q(a=1)}, [])


def test_a_dict_that_the_code_reads_by_key_keeps_its_keys_and_their_types():
    def varied(values, constants):
        shape = observed_shape(values, new_scope(names={}, constants=constants))
        variation = Variation(Record((Field("it", shape),)), Boundaries(Constants([])), random.Random(1))
        assert [shape.build(recipe_of(shape, value)) for value in values] == values
        return [shape.build(variation.vary((recipe_of(shape, value),))[0]) for value in values * 50]

    def forms(dicts):
        return {tuple((key, type(item)) for key, item in one.items()) for one in dicts}

    orders = [{"price": 10, "count": 2}, {"price": 3}]
    assert forms(found := varied(orders, ["price"])) == forms(orders)
    assert len({order["price"] for order in found}) > 5
    rows = [{"name": "a", "age": 3}]
    assert forms(row for found in varied([rows], []) for row in found) == forms(rows)
    assert len(forms(varied([{"apples": 1, "pears": 2}], []))) > 3


def test_what_is_too_large_or_cannot_be_read_leaves_the_other_arguments(load):
    shop, tests = load()
    deep = []
    for _ in range(100):
        deep = [deep]
    running = tests.advanced(shop.count_up(3))
    arguments = {"long": [0] * 10**5, "deep": deep, "file": io.StringIO("a" * 10**5), "running": running, "n": 1}
    assert json.loads(capture_call(arguments)) == {"n": 1}
    assert list(running) == [1, 2]
