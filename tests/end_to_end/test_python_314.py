"""Deferred annotations, template strings and the rest of Python 3.14, in every command that reads or runs code."""

import sys

import pytest

from verdicts import QUICK

pytestmark = pytest.mark.skipif(sys.version_info < (3, 14), reason="`make test-pythons` runs it on 3.14")

LEDGER = '''
from dataclasses import dataclass
from string.templatelib import Template
from typing import TYPE_CHECKING, NamedTuple, NotRequired, Protocol, TypedDict

import attrs

from invar_runtime import invariant, post, pre

if TYPE_CHECKING:
    from collections.abc import Iterator, Sequence
    from decimal import Decimal


def is_positive(money: Money) -> bool:
    return money.cents > 0


@dataclass(frozen=True)
class Money:
    cents: int
    rate: Decimal | None = None

    @pre(lambda other: other.cents >= LEAST)
    @post(lambda self, other, result: result.cents - other.cents == self.cents)
    def plus(self, other: Money) -> Money:
        """
        >>> Money(1).plus(Money(2)).cents
        3
        """
        return Money(self.cents + other.cents)


@attrs.frozen
class Basket:
    counts: Sequence[int]
    inner: Basket | None = None


class Line(NamedTuple):
    prices: Sequence[Decimal]


class Order(TypedDict):
    lines: Sequence[Line]
    tip: NotRequired[Decimal]


class Priced(Protocol):
    def __iter__(self) -> Iterator[int]: ...


@pre(is_positive)
@post(lambda result, money: result == money.cents)
def cents_of(money: Money) -> int:
    return abs(money.cents)


@post(lambda result, basket, order: result == len(basket.counts) + len(order["lines"]))
def count(basket: Basket, order: Order) -> int:
    total: Sequence[int] = [len(basket.counts), len(order["lines"])]
    return sum(total)


@post(lambda result, prices: result == len(list(prices)))
def length(prices: Priced) -> int:
    return len(list(prices))


@post(lambda result, name: result.values == (name, 2) and result.strings == ("", " has ", ""))
def greeting(name: str) -> Template:
    seats = 2
    return t"{name!r} has {seats:>{len(name)}}"


@post(lambda result, text: result == (text.isascii() and text.isdigit() and len(text) == 1))
def is_digit(text: str) -> bool:
    try:
        return "0123456789"[int(text)] == text
    except ValueError, IndexError:
        return False


@post(lambda result: result >= 0)
def bad_first(lines: Sequence[Line]) -> int:
    return len(lines[0].prices)


@post(lambda result: "<" not in result)
def bad_rendered(template: Template) -> str:
    return "".join(part if isinstance(part, str) else str(part.value) for part in template)


@invariant(lambda self: len(self.held) <= 1)
class Purse:
    def __init__(self) -> None:
        self.held: list[Money] = []

    def put(self, money: Money, among: Sequence[Purse] = ()) -> None:
        self.held = [money]
'''
CORRECT = ("Money.plus", "cents_of", "count", "length", "greeting", "is_digit")
AGENT = """
from typing import TYPE_CHECKING

from invar_agents import PythonAdapter, agent_test, expect

if TYPE_CHECKING:
    from somewhere import Agent, Reply


def answer(question: str) -> Reply:
    return "Hello."


@agent_test(runs=1, agent_factory=lambda: answer)
def test_books(agent: Agent) -> Reply:
    return expect(PythonAdapter().run(agent, "Book a table")).final_output_contains("Hello").verify()
"""


def outcomes(ran, kind):
    return {name.partition("::")[2] or name: check["outcome"] for name, check in ran.checks(kind).items()}


def test_every_layer_of_the_guard(sandbox):
    sandbox.write({"pyproject.toml": QUICK.replace('"skip"', '"silent"'), "ledger.py": LEDGER.replace("LEAST", "0")})
    ran = sandbox.invar("guard", "--json", "--mutation", "--coverage")
    held = dict.fromkeys(CORRECT, "held")
    assert outcomes(ran, "types") == {"ledger.py": "held"}
    assert outcomes(ran, "contract") == held | {"Purse": "held", "bad_first": "violated", "bad_rendered": "violated"}
    assert outcomes(ran, "mutation").items() >= held.items()
    assert not {"dead_assign", "type_error"} & {issue["code"] for issue in ran.json["issues"]}


def test_a_narrower_precondition_is_a_weakening(sandbox):
    sandbox.write({"pyproject.toml": QUICK, "ledger.py": LEDGER.replace("LEAST", "0")}).commit()
    ran = sandbox.write({"ledger.py": LEDGER.replace("LEAST", "1")}).invar("guard", "--json", "--base", "HEAD")
    assert {issue["subject"] for issue in ran.issues("contract_weakened")} == {"ledger.py::Money.plus"}
    assert [check for check in ran.json["checks"] if check["outcome"] == "unchecked"] == []


def test_navigation(sandbox):
    use = 'from ledger import Money\ndef show(money: Money): return t"{money.plus(money)}"\n'
    sandbox.write({"ledger.py": LEDGER.replace("LEAST", "0"), "use.py": use})
    assert "plus(self, other: Money) -> Money" in sandbox.invar("sig", "ledger.py").stdout
    references = sandbox.invar("refs", "ledger.py::Money.plus", "--json").json["references"]
    assert [place["line"] for place in references if place["file"].endswith("use.py")] == [2]


def test_an_agent_test(sandbox):
    ran = sandbox.write({"test_booking.py": AGENT}).invar("agent", "test", "test_booking.py", "--json")
    assert ran.exit_code == 0, ran.stdout + ran.stderr
