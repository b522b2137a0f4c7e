import abc
import dataclasses
import doctest
import functools
import inspect
import pickle
import typing

import pytest

from invar_runtime import Positive, PostconditionViolation, PreconditionViolation, post, pre, raises


class Account:
    def __init__(self, balance):
        self._balance = balance

    @pre(lambda self, amount: amount <= self._balance)
    @post(lambda self, old, amount: self._balance == old.self._balance - amount)
    def withdraw(self, amount):
        self._balance -= abs(amount)

    @property
    @post(Positive)
    def balance(self):
        return self._balance

    @pre(lambda value: value > 0)
    @balance.setter
    def balance(self, value):
        self._balance = value


def test_a_method_with_self_passed_by_keyword():
    account = Account(10)
    Account.withdraw(self=account, amount=3)
    assert account.balance == 7
    with pytest.raises(PreconditionViolation):
        Account.withdraw(amount=8, self=account)
    with pytest.raises(PostconditionViolation):
        account.withdraw(-1)


def test_a_property_checks_its_getter_and_its_setter():
    account = Account(0)
    with pytest.raises(PostconditionViolation):
        _ = account.balance
    with pytest.raises(PreconditionViolation):
        account.balance = -1
    account.balance = 2
    assert account.balance == 2


@pytest.fixture(params=["above", "below"])
def stack(request):
    if request.param == "above":
        return lambda contract, other, function: contract(other(function))
    return lambda contract, other, function: other(contract(function))


@pytest.mark.parametrize("predicate", [Positive, lambda n: n > 0])
@pytest.mark.parametrize(("kind", "function"), [(classmethod, lambda cls, n: n), (staticmethod, lambda n: n)])
def test_class_and_static_methods(stack, predicate, kind, function):
    class Owner:
        method = stack(pre(predicate), kind, function)

    assert Owner.method(1) == Owner().method(n=1) == 1
    with pytest.raises(PreconditionViolation):
        Owner.method(0)


@pytest.mark.parametrize("kind", [property, functools.cached_property])
def test_properties_in_either_order(stack, kind):
    @dataclasses.dataclass
    class Square:
        side: int
        area = stack(post(Positive), kind, lambda self: self.side**2)

    assert Square(2).area == 4
    with pytest.raises(PostconditionViolation):
        _ = Square(0).area


def test_lru_cache(stack):
    double = stack(pre(lambda n: n > 0), functools.lru_cache, lambda n: 2 * n)
    assert (double(1), double(1), double.cache_info().hits) == (2, 2, 1)
    with pytest.raises(PreconditionViolation):
        double(0)


def recording(calls):
    def decorate(function):
        @functools.wraps(function)
        def wrapper(*args, **kwargs):
            calls.append((args, kwargs))
            return function(*args, **kwargs)

        return wrapper

    return decorate


def test_a_decorator_between_contracts_runs_and_gets_the_call_as_it_was_made():
    calls = []

    @pre(lambda user: user != "")
    @recording(calls)
    @post(lambda result: result > 0)
    def quota(user, size=1):
        return size

    assert quota(user="ann") == 1
    assert calls == [((), {"user": "ann"})]
    with pytest.raises(PreconditionViolation):
        quota("")
    with pytest.raises(PostconditionViolation):
        quota("ann", 0)


def test_raises_above_a_decorator_that_supplies_an_argument():
    def load(session, key):
        return session, key

    supplied = functools.wraps(load)(lambda key: load("session", key))
    assert raises(KeyError)(supplied)("k") == ("session", "k")


def test_an_abstract_method_stays_abstract(stack):
    class Shape(abc.ABC):  # noqa: B024
        area = stack(post(Positive), abc.abstractmethod, lambda self: 1)

    assert Shape.__abstractmethods__ == {"area"}


def test_decorating_again_leaves_the_first_function_alone():
    loose = pre(lambda n: n > 0)(lambda n: n)
    strict = pre(lambda n: n > 5)(loose)
    assert loose(1) == 1
    with pytest.raises(PreconditionViolation):
        strict(1)


@pre(lambda n: n > 0)
@post(lambda result: result > 0)
def scale(n: int, /, *, by: "Account | int" = 2) -> int:
    """
    >>> scale(2)
    4
    """
    return n * by


def test_metadata_survives():
    assert (scale.__name__, scale.__module__) == ("scale", __name__)
    assert inspect.signature(scale) == inspect.signature(scale.__wrapped__)
    assert typing.get_type_hints(scale) == {"n": int, "by": Account | int, "return": int}
    assert "return n * by" in inspect.getsource(scale)
    assert [len(test.examples) for test in doctest.DocTestFinder().find(scale)] == [1]
    assert pickle.loads(pickle.dumps(scale)) is scale


def test_a_wrong_call_names_the_function():
    with pytest.raises(TypeError, match=r"scale\(\) missing 1 required positional argument: 'n'"):
        scale()
