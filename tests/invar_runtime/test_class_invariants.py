import asyncio
import copy
import inspect
import pickle
from dataclasses import dataclass
from typing import NamedTuple

import attrs
import pytest

from invar_runtime import ContractDefinitionError, InvariantViolation, invariant, post, pre
from invar_runtime.inspection import contracts_of, invariants_of


@invariant(lambda self: self.total() >= 0, "never overdrawn")
class Account:
    def __init__(self, cents=0):
        self.cents = -1
        self.deposit(cents + 1)

    def total(self):
        return self.cents

    def deposit(self, cents):
        self.cents += cents

    @pre(lambda cents: cents > 0)
    def withdraw(self, cents):
        self.cents -= cents

    def dip(self):
        self.deposit(-1000)
        self.deposit(1000)

    def fail(self):
        self.cents = -1
        raise KeyError("own error")

    async def settle(self, cents):
        await asyncio.sleep(0)
        self.cents -= cents

    def _private(self):
        self.cents = -1

    def __isub__(self, cents):
        self.cents -= cents
        return self

    @property
    def euros(self):
        return self.cents // 100

    @euros.setter
    def euros(self, value):
        self.cents = value * 100


@pytest.mark.parametrize(
    ("method", "action"),
    [
        ("__init__", lambda: Account(-1)),
        ("withdraw", lambda: Account(1).withdraw(2)),
        ("settle", lambda: asyncio.run(Account().settle(1))),
        ("__isub__", lambda: Account().__isub__(1)),
        ("euros", lambda: setattr(Account(), "euros", -1)),
    ],
)
def test_a_violation_names_the_method_and_the_predicate(method, action):
    with pytest.raises(InvariantViolation) as raised:
        action()
    assert str(raised.value).startswith(f"invariant of Account.{method} failed: self.total() >= 0\n  never overdrawn")


def test_an_object_may_be_inconsistent_inside_its_own_method():
    account = Account(5)
    account.dip()
    assert account.total() == 5


@pytest.mark.parametrize("method", ["fail", "_private"])
def test_damage_that_no_check_saw_is_found_before_the_next_call(method):
    account = Account()
    try:
        getattr(account, method)()
    except KeyError:
        assert method == "fail"
    with pytest.raises(InvariantViolation) as raised:
        account.deposit(5)
    assert "before the call" in raised.value.__notes__[0]
    assert account.cents == -1


def test_a_subclass_keeps_the_invariant_and_may_add_one():
    @invariant(lambda account: account.cents <= account.limit)
    class Capped(Account):
        def __init__(self):
            super().__init__()
            self.limit = 10

    class Plain(Capped):
        def drain(self):
            self.cents = -5

    assert [each.source for each in invariants_of(Plain)] == ["self.total() >= 0", "account.cents <= account.limit"]
    for action in (lambda: Plain().deposit(11), lambda: Plain().drain()):
        with pytest.raises(InvariantViolation):
            action()
    Account().deposit(11)


def test_methods_of_an_undecorated_base_are_guarded_and_the_base_is_left_alone():
    class Counter:
        def __init__(self, start=0):
            self.count = start

        def down(self):
            self.count -= 1

    @invariant(lambda self: self.count >= 0)
    class Natural(Counter):
        pass

    Counter().down()
    for action in (lambda: Natural().down(), lambda: Natural(-1)):
        with pytest.raises(InvariantViolation):
            action()


@dataclass(frozen=True, slots=True)
class Data:
    size: int


@attrs.define
class Attrs:
    size: int


class Named(NamedTuple):
    size: int


class Number(int):
    size = property(int)


@pytest.mark.parametrize("cls", [Data, Attrs, Named, Number])
def test_generated_and_value_classes_are_checked_on_construction(cls):
    invariant(lambda self: self.size >= 0)(cls)
    assert pickle.loads(pickle.dumps(cls(1))) == copy.deepcopy(cls(1)) == cls(1)
    with pytest.raises(InvariantViolation):
        cls(-1)


def test_methods_keep_their_signature_kind_and_contracts():
    assert str(inspect.signature(Account.withdraw)) == "(self, cents)"
    assert inspect.iscoroutinefunction(Account.settle)
    assert contracts_of(Account.withdraw).preconditions[0].source == "cents > 0"


def test_misuse_is_refused():
    with pytest.raises(ContractDefinitionError, match="goes on a class"):
        invariant(lambda self: True)(lambda: None)

    @invariant(lambda self, other: True)
    @dataclass
    class Wrong:
        pass

    with pytest.raises(ContractDefinitionError, match="take the object alone"):
        Wrong()


def test_the_switch_leaves_the_class_as_it_was(monkeypatch):
    monkeypatch.setenv("INVAR_CHECK", "0")

    @invariant(lambda self: False)
    @dataclass
    class Off:
        size: int = 0

    assert (Off().size, invariants_of(Off)) == (0, ())


def test_a_postcondition_can_be_asked_about_any_result():

    @post(lambda result, items, old: result == len(items) - len(old.items))
    def grow(items):
        raise NotImplementedError

    items = [1]
    accepts = contracts_of(grow).postconditions[0].expects({"items": items})
    items.append(2)
    assert (accepts(1), accepts(0)) == (True, False)
