import pytest

from invar_dev import check_examples
from invar_python_rules.plugin import invar_rules


@pytest.mark.parametrize("rule", [*invar_rules()], ids=lambda rule: rule.name)
def test_examples(rule):
    check_examples(rule, settings='pattern_priorities = ["P0", "P1"]')
    assert rule.summary and rule.reason and rule.next_step
    exec(rule.good, {})


@pytest.mark.parametrize(
    ("source", "count"),
    [
        ("import datetime as d\ndef f(): d.datetime.now().date()", 1),
        ("from time import time as clock\nnow = clock\ndef f(): now()", 1),
        ("def f():\n from random import choice\n return choice([1])", 1),
        ("from random import *\ndef f(): shuffle([])", 1),
        ("import os\ndef f(): os.environ['A'], os.environ.get('B')", 2),
        ("import random\ndef f(): random.Random().random()", 1),
        ("class A:\n def open(self): open('a')", 1),
        ("import datetime\ndef f(): datetime.time(1)", 0),
        ("from datetime import time\ndef f(): time(1)", 0),
        ("import time\ndef f(time, open): time.time(), open()", 0),
        ("import random\ndef f(seed):\n r = random.Random(seed)\n r.random()", 0),
        ("def f(door): door.open(), [print() for print in door]", 0),
        ("def f(): input()\ndef input(): ...", 0),
        ("if __name__ == '__main__':\n print(1)", 0),
    ],
)
def test_impure_call(messages, source, count):
    assert len(messages("impure_call", source)) == count


def test_purity_settings(messages):
    source = "from . import db\ndef f(): print(db.fetch())"
    assert not messages("impure_call", source, strict_pure=False)
    for entry in ("fetch", "db.fetch", "core.db", "core.*"):
        [message] = messages("impure_call", source, purity_pure=("print",), purity_impure=(entry,))
        assert "core.db.fetch" in message


@pytest.mark.parametrize(
    ("source", "count"),
    [
        ("import os.path as p, sys", 2),
        ("def f():\n from urllib.request import urlopen, Request", 1),
        ("import osmosis\nfrom . import io\nfrom .os import x", 0),
        ("import typing as t\nif t.TYPE_CHECKING:\n import os\nelse:\n import sys", 1),
    ],
)
def test_forbidden_import(messages, source, count):
    assert len(messages("forbidden_import", source)) == count
    assert not messages("forbidden_import", source, "shell/a.py")
    assert not messages("forbidden_import", source, forbidden_imports=("boto3",))


def test_missing_contract(messages):
    source = """
        import abc, typing
        class A(typing.Protocol[T]):
            def declared(self): ...
        class B:
            def __init__(self): ...
            @abc.abstractmethod
            def abstract(self): raise NotImplementedError
        def _private():
            def nested(): ...
    """
    assert messages("missing_contract", source) == ["B.__init__ has no contract", "_private has no contract"]
    assert not messages("missing_contract", source, require_contracts=False)


def test_a_private_predicate_needs_no_contract_of_its_own(messages):
    source = """
        from invar_runtime import post
        def _is_even(result): return result % 2 == 0
        def is_small(result): return result < 9
        @post(_is_even, is_small)
        def two(): return 2
    """
    assert messages("missing_contract", source) == ["is_small has no contract"]


def test_require_doctests(messages):
    source = "import deal\n@deal.pre(P)\ndef f(): ..."
    assert messages("missing_doctest", source) and not messages("missing_doctest", source, require_doctests=False)


@pytest.mark.parametrize(
    ("body", "is_empty"),
    [
        *(
            (each, True)
            for each in ("1", "not False", "x > 0 or True", "(x > 0, 'why')", "(n > 0 for n in x)", "1 == 1")
        ),
        *((each, False) for each in ("x == x", "x and True", "x or 'why'", "False", "[*x]", "True if x else False")),
    ],
)
def test_empty_contract(messages, body, is_empty):
    source = f"from invar_runtime import pre\n@pre(lambda x: {body})\ndef f(x): ..."
    assert bool(messages("empty_contract", source)) is is_empty


@pytest.mark.parametrize(
    ("decorator", "rule"),
    [
        ("deal.pre(lambda a, b: a < b)", None),
        ("deal.pre(lambda _: _.x)", None),
        ("deal.pre(lambda x: x)", "param_mismatch"),
        ("deal.post(lambda result: result > x)", "postcondition_scope_error"),
        ("icontract.ensure(lambda result, OLD, y: y)", None),
        ("icontract.require(lambda z: z)", "param_mismatch"),
    ],
)
def test_other_libraries_bind_in_their_own_way(messages, decorator, rule):
    source = f"import deal, icontract\n@{decorator}\ndef f(x, y): ..."
    for name in ("param_mismatch", "postcondition_scope_error"):
        assert bool(messages(name, source)) is (name == rule)


@pytest.mark.parametrize(
    ("decorator", "definition", "count"),
    [
        ("pre(lambda xs: 0 in xs)", "(xs: Iterator[int]): ...", 1),
        ("pre(lambda xs: 0 in xs)", "(xs: list[int]): ...", 0),
        ("pre(lambda xs: isinstance(xs, Iterator))", "(xs: Iterator[int]): ...", 0),
        ("pre(lambda file: bool(file.read()))", "(file: TextIO): ...", 0),
        ("post(lambda result: sum(result) > 0)", "() -> Iterator[list[int]]: yield [1]", 0),
        ("deal.pre(lambda other: bool(other.read()))", "(file: TextIO): ...", 1),
        ("deal.post(lambda r: sorted(r))", "() -> Iterator[int]: return iter([1])", 1),
        ("deal.post(lambda r: sorted(r))", "() -> Iterator[list[int]]: yield [1]", 0),
        ("icontract.ensure(lambda result: all(x for x in result))", "(): yield 1", 1),
        ("icontract.ensure(lambda xs: all(x for x in xs))", "(xs): yield 1", 0),
    ],
)
def test_contract_consumes_iterator(messages, decorator, definition, count):
    imports = "import deal, icontract\nfrom typing import Iterator, TextIO\nfrom invar_runtime import post, pre"
    assert len(messages("contract_consumes_iterator", f"{imports}\n@{decorator}\ndef f{definition}")) == count


@pytest.mark.parametrize(
    ("definition", "count"),
    [
        ("def f() -> list[str]: ...", 1),
        ("def f() -> QueryResult: ...", 1),
        ("@post(P)\ndef f() -> int: ...", 1),
        ("def f(): ...\ndef g() -> None: ...\ndef __len__() -> int: ...", 0),
        ("Loaded = R[int, str]\ndef f() -> 'Iterator[Loaded]': ...", 0),
        ("@safe\ndef f() -> int: ...", 0),
        ("@app.post('/')\ndef f() -> dict: ...", 0),
    ],
)
def test_shell_result(messages, definition, count):
    imports = "from returns.result import Result as R, safe\nfrom invar_runtime import post\n"
    assert len(messages("shell_result", imports + definition, "shell/a.py")) == count


@pytest.mark.parametrize(
    ("folder", "file", "function"), [("core", 500, 50), ("shell", 700, 100), ("tests", 1000, 200), ("app", 600, 80)]
)
def test_size_limits(messages, folder, file, function):
    for extra in (0, 1):
        assert len(messages("file_size", "x = 1\n" * (file + extra), f"{folder}/a.py")) == extra
        source = "def f():\n '''\n >>> f()\n '''\n # free\n\n" + " x = 1\n" * (function - 1 + extra)
        assert len(messages("function_size", source, f"{folder}/a.py")) == extra
