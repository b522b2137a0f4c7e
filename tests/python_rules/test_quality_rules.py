import pytest

PRE = "import deal\nfrom typing import Literal\nfrom invar_runtime import post, pre, skip_property_test\n"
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
        ("mock_leak", "from unittest import mock\nfrom factory import build", 1),
        ("entry_point_too_thick", "@app.route('/')\n" + THICK, 1),
        ("entry_point_too_thick", "@mcp.tool()\n" + THICK, 0),
    ],
)
def test_findings(messages, rule, source, count):
    assert len(messages(rule, PRE + source)) == count


def test_pattern_settings(messages):
    two, three = "def f(a: int, b: int): ...", "def f(a: int, b: int, c: int): ..."
    assert not messages("pattern_newtype", two)
    assert "(P0, low confidence)" in messages("pattern_newtype", two, pattern_min_confidence="low")[0]
    assert not messages("pattern_newtype", three, pattern_priorities=("P1",))
    for name in ("newtype", "NewType", "pattern_newtype"):
        assert not messages("pattern_newtype", three, pattern_exclude=(name,))
