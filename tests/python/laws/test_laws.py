"""Laws as the guard checks them, and as --base protects them."""

import runpy
from pathlib import Path

import pytest

from invar_runtime import agrees_with, idempotent, order_independent, pre, round_trip
from invar_runtime.inspection import laws_of
from verdicts import disagreements, guarded
from version_pairs import QUICK, commit_then_edit, compare_only, outcomes, read_pairs

CASES = Path(__file__).with_name("cases")


@pytest.fixture(scope="module")
def ran(tmp_path_factory):
    return guarded(CASES, tmp_path_factory.mktemp("laws"))


def test_each_law_gets_the_verdict_that_its_line_states(ran):
    assert disagreements(ran, CASES / "declared.py") == {}


def test_every_equation_is_false_or_raises_when_pasted(ran):
    names = runpy.run_path(str(CASES / "declared.py"))
    equations = [issue["evidence"]["equation"] for issue in ran.issues("law_broken")]
    assert "unescape(escape('%20')) == '%20'" in equations
    for equation in equations:
        try:
            assert not eval(equation, names), equation
        except (ValueError, AssertionError) as error:
            assert "precondition of parse" in str(error) or "unlucky" in str(error), equation


def test_a_law_leaves_the_function_as_it_is():
    def plain(text):
        return text + "!"

    for law in (round_trip(str), idempotent, agrees_with(str), order_independent(of="text")):
        assert law(plain) is plain
    assert plain("a") == "a!"
    kinds = [law.kind for law in laws_of(pre(lambda text: len(text) < 9)(plain))]
    assert kinds == ["order_independent", "agrees_with", "idempotent", "round_trip"]


def test_the_base_protects_laws(sandbox):
    files, expected = read_pairs(CASES / "pairs.txt")
    imports = "from invar_runtime import agrees_with, idempotent, order_independent, round_trip\n"
    files = {name: text and imports + text for name, text in files.items()}
    ran = compare_only(commit_then_edit(sandbox, files | QUICK))
    assert outcomes(ran, expected) == expected | {"reference_refuses_more": "law precondition"}
