"""One project with many edits, compared in one run."""

import re

import pytest

from projects import Sandbox
from version_pairs import commit_then_edit

SETTINGS = '[tool.invar.guard]\nskip_verifiers = ["mypy"]\nmax_paths = 4\nmax_examples = 40\n'
FILES = {
    "values.py": '''
        from decimal import Decimal
        from invar_runtime import post, raises

        RATE = <<19|||20>>

        def vat(net: int, rate: int) -> int:
            return (net * rate <<+ 50|||>>) // 100

        def gross(net: int) -> int:
            return net + vat(net, 19)

        def levy(net: int) -> int:
            return net * RATE

        def bare(net, rate):
            return (net * rate <<+ 50|||>>) // 100

        def largest(prices, count):
            return sorted(prices<<, reverse=True|||>>)[:count]

        def half(n: int):
            return n <<//|||/>> 1

        def scaled(n, factor=<<2|||3>>):
            """
            >>> scaled(0)
            0
            """
            return n * factor

        def cents(amount: Decimal) -> Decimal:
            return amount.quantize(Decimal("<<0.01|||0.001>>"))

        def greet(name: str) -> None:
            print(f"<<Hello|||Hi>> {name}!")

        def evens(n: int):
            yield from range(<<0|||2>>, min(n, 9), 2)

        def ordered(numbers: list[int]) -> list[int]:
            <<return sorted(numbers)|||numbers.sort(); return numbers>>

        def share(people: int) -> int:
            if people < <<1|||3>>:
                raise ValueError("nobody")
            return 100 // people

        @raises(ValueError)
        @post(lambda result: result >= 0)
        def split(people: int) -> int:
            if people < <<1|||10>>:
                raise ValueError("nobody")
            return 100 // people

        def first(words: list[str]) -> str:
            return words[0]<<||| if words else "">>

        def age(years: int) -> int:
            if years < 0:
                raise <<ValueError|||KeyError>>(years)
            return years

        def mixed(n: int) -> int:
            <<|||if n == 0: raise ValueError>>
            return n <<|||+ (n == 77)>>

        def countdown(n: int) -> int:
            n = n % 10
            while <<n > 0|||n != 0>>:
                n -= 2
            return 0

        def adder(n: int):
            return lambda m: n <<+|||->> m

        def times(n: int, <<scale|||factor>>: int = 1) -> int:
            return n * <<scale|||factor>>

        def twice(<<n|||number>>):
            return <<n|||number>> * 2

        class Bank:
            @post(lambda result: result >= 0)
            def fee(self, <<cents|||amount>>: int) -> int:
                return abs(<<cents|||amount>>)

        class Till:
            def __init__(self) -> None:
                self._total = 0

            def add(self, cents: int) -> None:
                self._total += <<cents|||min(cents, 500)>>
    ''',
    "layers.py": """
        def _round(value):
            return value <<+|||->> 1

        def inner(n: int) -> int:
            return _round(n)

        def outer(n: int) -> int:
            return <<inner(n) * 2|||2 * inner(n)>>

        def _parts(text: str):
            return <<text.split(",")|||tuple(text.split(","))>>

        def fields(text: str) -> list[str]:
            return <<_parts(text)|||list(_parts(text))>>
    """,
    "same.py": '''
        import itertools, os, random, time, uuid
        from dataclasses import dataclass
        from enum import Enum
        from pathlib import Path

        STARTED = time.time_ns()
        MISSING = object()
        _ids = itertools.count()

        class Size(Enum):
            SMALL = 1
            LARGE = 2

        @dataclass
        class Box:
            size: Size
            count: int

        def double(n: int) -> int:
            return <<n * 2|||n + n>>

        def bigger(box: Box) -> Box:
            return <<Box(Size.LARGE, 1)|||Box(count=1, size=Size(2))>> if box.size is Size.SMALL else box

        def order(n: int) -> dict:
            return <<{"id": uuid.uuid4(), "at": time.time(), "n": n}|||dict(id=uuid.uuid4(), at=time.time(), n=n)>>

        def rows(n: int) -> list:
            return [<<{"a": n, "b": 1}|||{"b": 1, "a": n}>>]

        def unnamed(<<n|||m>>: int, /) -> int:
            return <<n|||m>>

        def _hidden(<<n|||m>>: int) -> int:
            return <<n|||m>>

        def coin(n: int) -> bool:
            return <<random.random() < 0.5|||bool(random.getrandbits(1))>>

        def since(n: int) -> int:
            return <<STARTED + n|||n + STARTED>>

        def here(n: int) -> str:
            return <<os.path.dirname(__file__)|||os.path.split(__file__)[0]>>

        def above() -> Path:
            return Path(__file__).<<parent.parent|||parents[1]>> / "data"

        def resolved() -> Path:
            return Path(__file__).resolve().<<parent.parent|||parents[1]>>

        def relative() -> Path:
            return Path(os.path.relpath(<<__file__|||__file__, ".">>))

        def unique(words: list[str]) -> list[str]:
            return <<list(set(words))|||list(dict.fromkeys(words))>>

        def mirrored(n: int) -> str:
            return "".join(str(int(number == 2)) for number in <<{1, 2, 3}|||(1, 3, 2)>>)

        def label(n: int) -> str:
            return <<"%r" % object()|||repr(object())>>

        def ratio(a: int, b: int) -> float:
            <<|||if b == 0: raise ValueError>>
            return a / b

        def checked(a: int, b: int) -> int:
            <<if a < 0: raise ValueError|||if b < 0: raise KeyError>>
            <<if b < 0: raise KeyError|||if a < 0: raise ValueError>>
            return a + b

        def commented(n<<|||: int>>) -> int:
            <<|||"""Says more.""">>
            return n  # <<old|||new>>

        def rare(text: str) -> int:
            if hash(text) == 5:
                return <<1|||2>>
            return 0

        def save(text: str) -> None:
            with open("saved.txt", "w") as file:
                file.write(<<text|||text + "">>)

        def padded(n: int, digits: int) -> int:
            return <<len(str(n)) + 3**digits % 2|||3**digits % 2 + len(str(n))>>

        def opaque(thing):
            return thing.<<a|||b>>()

        class Stack:
            def __init__(self) -> None:
                self.<<_items|||_data>> = <<[]|||()>>

            def push(self, n: int) -> None:
                self.<<_items.append(n)|||_data += (n,)>>

            def __len__(self) -> int:
                return len(self.<<_items|||_data>>)
    ''',
    "unseen.py": """
        import os

        FILE = "rates.json"
        LIMIT = <<1|||2>>
        print(end=<<""|||" ">>)

        <<def deleted(): return 1|||>>

        class Coin:
            value = 1
            <<|||def __bool__(self): return False>>

        COUNT = 0
        PRICES = {}

        def put(name: str, cents: int) -> None:
            PRICES[name] = <<cents|||cents + 1>>

        def tick() -> None:
            global COUNT
            COUNT <<+|||->>= 1

        def key(n: int) -> int:
            return hash((n, <<None|||"">>))

        def header(user: str) -> str:
            return user + "<<:|||=>>" + os.environ["SHOP_API_TOKEN"]
    """,
    "rates.json": "<<19|||7>>",
    "unread.json": "<<19|||7>>",
    "declared.py": '''
        from invar_runtime import post

        def by_doctest(n: int) -> int:
            """
            >>> by_doctest(1)
            <<2|||3>>
            """
            return n + <<1|||2>>

        def by_doctest_of_another(n: int) -> int:
            return n * <<2|||3>>

        def by_second_example(n: int) -> int:
            """
            >>> by_doctest_of_another(0)
            0
            >>> by_second_example(1)
            <<2|||3>>
            """
            return n + <<1|||2>>

        def by_test(n: int):
            return n * <<2|||3>>

        def by_failing_test(n):
            return n * <<2|||3>>

        def by_idle_test(n: int) -> int:
            return n * <<2|||3>>

        def by_bystander(n: int) -> int:
            return n * <<2|||3>>

        def by_test_of_a_new_function(n: int) -> int:
            return n * <<2|||3>>

        <<|||def added(): return 1>>

        def by_writing_test(n: int) -> int:
            return n * <<2|||3>>

        @post(lambda result: <<result is not None|||result >= 0>>)
        def by_contract(n: int) -> int:
            return <<n|||abs(n)>>
    ''',
    "tests/test_declared.py": """
        from declared import *

        def test_failed():
            assert by_failing_test(2) == 6

        def test_by_test():
            assert by_test(0) == 0
            <<|||assert by_bystander(0) + by_test(2) == 6>>

        <<|||def test_added(): by_test_of_a_new_function(1); assert added() == 1>>

        <<|||def test_idle(): assert by_idle_test(0) == 0>>
        <<|||def test_writing(): n = by_writing_test(1); open("out.txt", "w").close(); assert n == 3>>
    """,
}


def edited(folder, files):
    return commit_then_edit(Sandbox(folder), {"pyproject.toml": SETTINGS, **files})


@pytest.fixture(scope="module")
def ran(tmp_path_factory):
    project = edited(tmp_path_factory.mktemp("edits"), FILES)
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("SHOP_API_TOKEN", "zq81hunter2Xv93kLm")
        ran = project.invar("guard", "--base", "HEAD", "--json")
    assert not list(project.root.glob("*.txt"))
    return ran


def changes(ran, code="behaviour_changed"):
    return {issue["subject"]: issue for issue in ran.issues(code)}


@pytest.mark.parametrize(
    ("name", "change", "message"),
    [
        ("vat", "value", r"vat\(\d+, \d+\) returned 1, and now returns 0"),
        ("bare", "value", r"bare\(\d+, \d+\) returned 1, and now returns 0"),
        ("largest", "value", r"largest\(.*, 1\) returned .*"),
        ("levy", "value", r"levy\(1\) returned 19, and now returns 20"),
        ("half", "value", r"half\(0\) returned 0, and now returns 0.0"),
        ("scaled", "value", r"scaled\(1\) returned 2, and now returns 3"),
        ("cents", "value", r".* returned Decimal\('0.00'\), and now returns Decimal\('0.000'\)"),
        ("greet", "value", r"greet\(''\) printed 'Hello !\\n', and now prints 'Hi !\\n'"),
        ("evens", "value", r"list\(evens\(1\)\) yielded \[0\], and now yields \[\]"),
        ("ordered", "value", r"ordered\(\[1, 0\]\) left numbers as \[1, 0\], and now leaves numbers as \[0, 1\]"),
        ("share", "raises", r"share\(1\) returned 100, and now raises ValueError"),
        ("split", "raises", r"split\(1\) returned 100, and now raises ValueError"),
        ("times", "raises", r"times\(\d, scale=\d\) returned \d+, and now raises TypeError"),
        ("twice", "raises", r"twice\(n=\d\) returned \d+, and now raises TypeError"),
        ("Bank.fee", "raises", r"Bank\(\).fee\(cents=\d\) returned \d, and now raises TypeError"),
        ("first", "no_longer_raises", r"first\(\[\]\) raised IndexError, and now returns ''"),
        ("age", "exception_type", r"age\(-1\) raised ValueError, and now raises KeyError"),
        ("mixed", "value", r"mixed\(77\) returned 77, and now returns 78"),
        ("countdown", "hangs", r"countdown\(\S+\) returned 0, and now does not end within 2 s"),
        ("adder", "value", r"adder\(0\) returned a value with result\(1\) as 1, .*"),
        ("Till.add", "value", r"Till\(\).add\(501\) left self._total as 501, and now leaves self._total as 500"),
    ],
)
def test_a_difference_is_shown_with_a_small_call(ran, name, change, message):
    issue = changes(ran)[f"values.py::{name}"]
    assert re.fullmatch(message, issue["message"]), issue["message"]
    assert issue["evidence"]["change"] == change
    assert issue["remediations"][0]["action"] == ("ADD_TEST" if change == "hangs" else "ADD_DOCTEST")


def test_the_evidence_is_what_each_version_returns(ran):
    evidence = changes(ran)["values.py::vat"]["evidence"]
    for half, key in ((50, "before"), (0, "after")):
        assert (
            repr(eval(evidence["call"], {"vat": lambda net, rate, half=half: (net * rate + half) // 100}))
            == evidence[key]
        )
    assert ran.exit_code == 1


def test_a_change_is_reported_once_at_its_cause(ran):
    assert [subject for subject in changes(ran) if subject.startswith("layers")] == ["layers.py::_round"]
    assert "values.py::gross" not in changes(ran)
    assert "differs through layers.py::_round" in ran.checks("behaviour")["layers.py::outer"]["detail"]


def test_a_private_helper_may_change_together_with_its_callers(ran):
    checks = ran.checks("behaviour")
    assert (checks["layers.py::_parts"]["outcome"], checks["layers.py::fields"]["outcome"]) == ("skipped", "held")


def test_no_refactor_is_a_difference(ran):
    assert [issue["message"] for subject, issue in changes(ran).items() if subject.startswith("same")] == []
    assert "same.py::commented" not in ran.checks("behaviour")


@pytest.mark.parametrize(
    ("name", "outcome", "detail"),
    [
        *((name, "held", "which reached the changed lines") for name in ("double", "bigger", "here", "unique")),
        *((name, "held", "no difference") for name in ("label", "padded", "checked", "Stack.push", "Stack.__len__")),
        ("order", "held", "since it varies: the result['at'], the result['id']"),
        *((name, "held", "no difference") for name in ("unnamed", "_hidden", "above", "resolved", "relative")),
        ("rows", "skipped", "keys in another order"),
        ("since", "skipped", "varies from call to call"),
        ("rare", "skipped", "none reached same.py:"),
        ("save", "skipped", "stopped as it tried to"),
        ("opaque", "skipped", "no input can be made for `thing`"),
    ],
)
def test_what_was_compared_is_said(ran, name, outcome, detail):
    check = ran.checks("behaviour")[f"same.py::{name}"]
    assert (check["outcome"], detail in check["detail"]) == (outcome, True), check["detail"]


def test_a_check_that_fails_only_at_the_base_declares_a_change(ran):
    declared = changes(ran, "behaviour_declared")
    assert {subject.partition("::")[2]: issue["evidence"]["declared_by"] for subject, issue in declared.items()} == {
        "by_doctest": "a doctest of declared.py::by_doctest",
        "by_second_example": "a doctest of declared.py::by_second_example",
        "by_test": "tests/test_declared.py::test_by_test",
        "by_failing_test": "tests/test_declared.py::test_failed",
        "by_contract": "the contract of declared.py::by_contract",
    }
    assert {"declared.py::by_idle_test", "declared.py::by_doctest_of_another"} <= changes(ran).keys()
    assert "allow_effects" in str(changes(ran)["declared.py::by_writing_test"]["remediations"])


@pytest.mark.parametrize("name", ["by_bystander", "by_test_of_a_new_function"])
def test_a_test_that_failed_for_another_reason_declares_nothing(ran, name):
    assert "passes without this change too" in str(changes(ran)[f"declared.py::{name}"]["remediations"])


def test_an_edit_with_no_function_to_compare_is_named(ran):
    checks = ran.checks("behaviour")
    names = ("deleted", "LIMIT", "<module>", "Coin.__bool__", "put", "tick")
    assert {checks[subject]["outcome"] for subject in ("rates.json", *(f"unseen.py::{n}" for n in names))} == {
        "skipped"
    }
    assert not {"unread.json", "values.py::RATE", "declared.py::added"} & checks.keys()


def test_no_doctest_pins_a_hash(ran):
    assert changes(ran)["unseen.py::key"]["remediations"][0]["action"] == "ADD_TEST"


def test_no_doctest_spells_out_a_secret(ran):
    issue = changes(ran)["unseen.py::header"]
    assert (issue["evidence"]["after"], issue["remediations"][0]["action"]) == ("'=***'", "ADD_TEST")


def test_the_table_lists_every_change(ran):
    [table] = [table for table in ran.json["tables"] if table["title"] == "Changed behaviour"]
    assert {row[0] for row in table["rows"]} == {*changes(ran), *changes(ran, "behaviour_declared")}
    assert ["values.py::levy", "levy(1)", "19", "20", "nothing"] in table["rows"]
