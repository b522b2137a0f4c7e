import pytest

from invar_dev import run_rule
from invar_python_rules.escapes import review_suggested

PRE = "import deal\nfrom typing import Literal\nfrom invar_runtime import post, pre, skip_property_test\n"
WIRED = "def g(deep=0): ...\ndef f(deep):\n if deep: {}\n g()"
THICK = "def f():\n" + " print(1)\n" * 15


@pytest.mark.parametrize(
    ("rule", "source", "count"),
    [
        ("semantic_tautology", "@post(lambda result: len(result) >= 0)\ndef f(): ...", 1),
        ("semantic_tautology", "@pre(lambda x: x == x)\ndef f(x: float): ...", 0),
        ("redundant_type_contract", "@pre(lambda x: isinstance(x, int))\ndef f(x: int | None): ...", 0),
        ("partial_contract", "@pre(lambda a: a)\n@pre(lambda _: _.b)\ndef f(a: int, b: int): ...", 0),
        ("partial_contract", "@pre(lambda a: a)\ndef f(self, a: int, b: bool, c: Literal[1]): ...", 0),
        ("partial_contract", "@deal.pre(lambda x, y: x)\ndef f(a: int, b: int): ...", 1),
        ("postcondition_ignores_result", "@post(lambda x: x)\ndef f(x: list): return x.pop()", 0),
        ("skip_without_reason", "@skip_property_test(' ')\ndef f(): ...", 1),
        ("dead_assign", "def f(x):\n x = x.strip()", 1),
        ("dead_assign", "def f(xs):\n last = 0\n for x in xs:\n  print(last)\n  last = x", 0),
        ("dead_assign", "def f():\n global a\n a = 1", 0),
        ("dead_param", "class A:\n def f(self, a: int): return 1", 1),
        ("dead_param", "class A(B):\n def f(self, a: int): return 1", 0),
        ("dead_param", "def f(a): return 1\nregister(f)", 0),
        ("stub_body", "class A(B):\n def f(self): pass\n def g(self): pass  # TODO", 1),
        ("dead_param", "class A:\n def f(self, a: int): return 1\n TABLE = {1: f}", 0),
        ("dead_param", "try: from x import f\nexcept ImportError:\n def f(a): return 1", 0),
        ("dead_param", "def dummy_paint(text, colour): return text", 0),
        ("dead_param", "class A:\n" + "".join(f" def show_{n}(self, a: int): return 1\n" for n in "xyz"), 0),
        ("dead_param", "class A:\n" + "".join(f" def {n}(self, a: int): return 1\n" for n in "xyz"), 3),
        ("dead_param", "".join(f"def to_{n}(a, b): return a\n" for n in "xyz"), 3),
        ("stub_body", "class A(B):\n def f(self): 'Runs on items that are not set up (yet).'", 0),
        ("stub_body", "class A(B):\n def f(self): raise NotImplementedError('not implemented yet')", 1),
        ("stub_body", "import typing\nif typing.TYPE_CHECKING:\n def f(): ...  # TODO: narrow", 0),
        ("dead_param", "class A:\n def f(self, a): return 1", 1),
        ("stub_body", "class A:\n def save(self): pass\n def close(self): pass", 1),
        ("wiring_gap", "def g(tag=0): ...\ndef f():\n tag = pop()\n return tag.name, g()", 0),
        ("wiring_gap", "def g(prefix=0): ...\ndef f(prefix):\n key = prefix or ''\n return key, g()", 0),
        ("wiring_gap", WIRED.format("prepare()"), 0),
        ("pattern_literal", "def __getattr__(name: str):\n if name not in ('a', 'b'): raise AttributeError", 0),
        ("pattern_validation", "def check(a):\n if len(a) < 2: raise E\n if not a[1].isdigit(): raise E", 0),
        *(("wiring_gap", WIRED.format(each), 1) for each in ("raise ValueError", "deep = 1", "print('deep')")),
        ("mock_leak", "from unittest import mock\nfrom factory import build", 1),
        ("entry_point_too_thick", "@app.route('/')\n" + THICK, 1),
        ("entry_point_too_thick", "@mcp.tool()\n" + THICK, 0),
    ],
)
def test_findings(messages, rule, source, count):
    assert len(messages(rule, PRE + source)) == count


@pytest.mark.parametrize(
    ("name", "function", "count"),
    [
        ("token_bucket", "refill", 0),
        ("tokens", "split_line", 0),
        ("session", "duration", 0),
        ("author", "verify", 0),
        ("tokens", "verify", 1),
        ("session", "is_expired", 1),
        ("access_token", "parse", 1),
        ("passwords", "strength", 1),
    ],
)
def test_review_suggested_by_path(name, function, count):
    source = f"{PRE}@pre(lambda x: x)\ndef {function}(x): return x"
    assert len(run_rule(review_suggested, source, path=f"core/{name}.py")) == count


def test_pattern_settings(messages):
    two, three = "def f(a: int, b: int): ...", "def f(a: int, b: int, c: int): ..."
    assert not messages("pattern_newtype", two)
    assert "(P0, low confidence)" in messages("pattern_newtype", two, pattern_min_confidence="low")[0]
    assert not messages("pattern_newtype", three, pattern_priorities=("P1",))
    for name in ("newtype", "NewType", "pattern_newtype"):
        assert not messages("pattern_newtype", three, pattern_exclude=(name,))
