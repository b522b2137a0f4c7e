"""A contract holds only if every parameter was varied, and following the advice gives a verdict."""

import logging
from array import array
from dataclasses import dataclass, field
from typing import Literal, TypedDict, Unpack

from invar_runtime import invariant, post, pre, raises, strategy

LOGGERS = [None, logging.getLogger("shop")]


@post(lambda result, rows: len(result) <= len(rows))
def none_default(rows, limit=None):  # -> unchecked `limit` was never varied (no annotation)
    """
    >>> none_default([1, 2])
    [1, 2]
    """
    return rows if limit is None else [*rows, limit]


@strategy(limit=[None, 1])
@post(lambda result, rows: len(result) <= len(rows))
def none_default_listed(rows: list[int], limit=None):  # -> postcondition_violated
    return rows if limit is None else [*rows, limit]


@post(lambda result: result >= 0)
def only_none_given(limit):  # -> postcondition_violated only_none_given(-1)
    """
    >>> only_none_given(None)
    0
    """
    return limit or 0


MISSING = object()


@post(lambda result: result >= 0)
def sentinel_default(limit=MISSING):  # -> postcondition_violated
    """
    >>> sentinel_default(), sentinel_default(3)
    (0, 3)
    """
    return 0 if limit is MISSING else limit


@post(lambda result: result >= 0)
def unbuildable_default(n: int, log: logging.Logger | None = None):  # -> unchecked `log` was never varied (it needs Logger
    return -1 if log else abs(n)


@post(lambda result: result >= 0)
def one_array(values: array, n: int):  # -> unchecked `values` was never varied
    """
    >>> one_array(array("i", [1]), 1), one_array(array("i", [1]), 2)
    (2, 3)
    """
    return values[0] + abs(n)


@post(lambda result: result >= 0)
def two_arrays(values: array, n: int):  # -> held only the doctests gave values for `values`
    """
    >>> two_arrays(array("i", [1]), 1), two_arrays(array("i", [2]), 2)
    (2, 4)
    """
    return values[0] + abs(n)


def is_signed(token):
    return sum(map(hash, map(float, token.encode()))) * 7919 % 1_000_003 == 10 and len(token) > 200


@pre(lambda tokens: all(is_signed(token) for token in tokens))
@post(lambda result: result >= 0)
def only_empty(n: int, tokens: tuple[str, ...]):  # -> unchecked `tokens` was never varied: only one valid value
    return abs(n) if not tokens else -1


@pre(lambda extra: all(is_signed(token) for token in extra))
@post(lambda result: result >= 0)
def only_no_arguments(n: int, *extra: str):  # -> unchecked `extra` was never varied
    return abs(n) if not extra else -1


class Marker:
    pass


@pre(lambda flag, parent, rest, word: flag and parent is None and not rest and word == "a")
@pre(lambda count: 2 < count < 4)
@post(lambda result: result >= 0)
def one_value_each(text: str, mode: Literal["a"], nothing: None, marker: Marker, flag: bool, count: int, parent: str | None, rest: list[int], word: str):
    return len(text)


@dataclass
class Shop:
    stock: int
    log: logging.Logger | None = None

    @post(lambda result: result >= 0)
    def level(self):  # -> unchecked in @strategy(log=[...]) on Shop
        return -1 if self.log else abs(self.stock)


@strategy(log=LOGGERS)
@dataclass
class ListedShop:
    stock: int
    log: logging.Logger | None = None

    @post(lambda result: result >= 0)
    def level(self):  # -> postcondition_violated
        return -1 if self.log else abs(self.stock)


@dataclass
class Pipeline:
    name: str
    handlers: list[logging.Handler] = field(default_factory=list)


@post(lambda result: result == 0)
def inside_a_list(pipelines: list[Pipeline]):  # -> unchecked `handlers` of Pipeline was never varied
    return sum(len(pipeline.handlers) for pipeline in pipelines)


@dataclass
class Tree:
    value: int
    children: "list[Tree]"
    sibling: "Tree | None" = None

    def is_leaf(self):
        return not self.children

    @pre(lambda self: self.is_leaf())
    @post(lambda result: result >= 0)
    def size(self):  # -> held
        return abs(self.value)


class Roll:
    def __init__(self, names=None):
        self._names = list(names or [])

    @raises(ValueError)
    @post(lambda result, self, name: self._names[result] == name)
    def seat(self, name):  # -> held
        """
        >>> Roll([1, 2, 3]).seat(2)
        1
        """
        return self._names.index(name)

    @post(lambda result: result == 0)
    def count(self):  # -> unchecked `names` of Roll was never varied
        return len(self._names)


class Cart:
    def __init__(self, owner: str):
        self.owner, self.prices = owner, []

    def add(self, price):
        self.prices.append(price)

    @post(lambda result: result >= 0)
    def total(self):  # -> unchecked the states that Cart.add leads to were never tried
        return sum(self.prices)

    @post(lambda result: result >= 0)
    def total_shown(self):  # -> postcondition_violated it.add(-1)
        """
        >>> cart = Cart("Ada")
        >>> cart.add(3)
        >>> cart.total_shown()
        3
        """
        return sum(self.prices)

    @post(lambda result: result >= 0)
    def initials(self):  # -> held
        return len(self.owner)


@invariant(lambda self: self.level >= 0)
class Gauge:  # -> unchecked `step` of lower was never varied
    def __init__(self):
        self.level = 0

    def lower(self, step=None):
        self.level -= 0 if step is None else step


class Options(TypedDict, total=False):
    width: int


@post(lambda result: result >= 0)
def typed_keywords(**options: Unpack[Options]):  # -> postcondition_violated {'width': -1}
    return options.get("width", 0)


@post(lambda result: result >= 0)
def typed_arguments(*pair: *tuple[int, str]):  # -> postcondition_violated (*(-1, ''))
    return pair[0]


@post(lambda result: result >= 0)
def shown_keywords(**options):  # -> postcondition_violated {'width': -1}
    """
    >>> shown_keywords(width=3)
    3
    """
    return options.get("width", 0)


@post(lambda result: result >= 0)
def tally(items, wanted):  # -> held
    """
    >>> tally("aB", lambda letter: letter.isupper())
    1
    >>> tally([1, 2, 3], lambda number: 6 // number > 2)
    2
    >>> tally("a1", str.isdigit)
    1
    """
    return sum(1 for item in items if wanted(item))


@post(lambda result, first: type(result) is type(first))
def add(first, second):  # -> held
    """
    >>> add(1, 2), add("a", "b")
    (3, 'ab')
    """
    return first + second


@post(lambda result: result >= 0)
def with_lambda(number: int, change):  # -> postcondition_violated lambda n: n + step
    """
    >>> step = 2
    >>> with_lambda(1, lambda n: n + step)
    3
    """
    return change(number)


@post(lambda result: result >= 0)
def with_definition(number: int, change):  # -> postcondition_violated def floor
    """
    >>> import math
    >>> def floor(n):
    ...     return math.floor(n)
    >>> with_definition(1, floor)
    1
    """
    return change(number)


positive = post(lambda result: result > 0)


def outer():
    @positive
    def inner(n: int):
        return n

    return inner
