"""Old and new versions of contracts, compared by the real guard."""

import random
from itertools import product
from pathlib import Path

import pytest

from projects import Sandbox
from version_pairs import HEADER, QUICK, commit_then_edit, compare_only, outcomes, read_pairs

CASES = Path(__file__).with_name("cases")
FILES, EXPECTED = {}, {}
for sample in ("weakening_pairs.txt", "weakening_more_pairs.txt"):
    for whole, part in zip((FILES, EXPECTED), read_pairs(CASES / sample), strict=True):
        whole.update(part)


@pytest.fixture(scope="module")
def ran(tmp_path_factory):
    return compare_only(commit_then_edit(Sandbox(tmp_path_factory.mktemp("pairs")), FILES))


def evidence(ran, name):
    [issue] = [each for each in ran.issues("contract_weakened") if each["subject"].startswith(f"{name}/")]
    return issue["evidence"]


def test_every_pair_has_its_outcome(ran):
    assert outcomes(ran, EXPECTED) == EXPECTED
    assert ran.exit_code == 1


def test_a_pair_that_held_was_searched(ran):
    searched = {name.partition("/")[0] for name, each in ran.checks("weakening").items() if each["outcome"] == "held"}
    assert searched == {name for name, outcome in EXPECTED.items() if outcome == "held"}


def test_the_evidence_is_the_input_or_the_result(ran):
    assert evidence(ran, "bound_tightened")["call"] == "f(0)"
    assert evidence(ran, "constant_in_another_module")["call"] in ("f(999)", "f(1000)")
    assert evidence(ran, "one_input_excused")["call"] == "f(4242)"
    assert evidence(ran, "none_let_through")["result"] == "None"
    assert evidence(ran, "class_constant")["state"] == "Volume with level=11"
    assert evidence(ran, "icontract_snapshot")["after"].keys() == {"xs"}
    assert evidence(ran, "raises_widened")["exceptions"] == ["LookupError"]


def test_what_cannot_be_compared_says_why(ran):
    checks = ran.checks("weakening")
    for subject, reason in {
        "base_cannot_be_imported/main.py::f": "at the base, importing base_cannot_be_imported/main.py failed",
        "no_input_can_be_made/main.py::f": "no input can be made for `s`",
        "new_required_parameter/main.py::f": "the new parameter `most`",
    }.items():
        assert checks[subject]["outcome"] == "unchecked"
        assert reason in checks[subject]["detail"]


def test_random_predicates_agree_with_trying_every_value(sandbox):
    rng, values = random.Random(8), range(-4, 5)
    domain = "Literal[" + ", ".join(map(str, values)) + "]"

    def atom(other):
        return f"x {rng.choice(['<', '<=', '!=', '>', '>='])} {rng.choice([other, f'-{other}', rng.choice(values)])}"

    def accepted(predicate, other):
        return {(x, y) for x, y in product(values, values) if eval(predicate, {"x": x, other: y})}

    source, lost = HEADER + "from typing import Literal\n", {}
    for index in range(12):
        kind, other = ("pre", "y") if index % 2 else ("post", "result")
        shared = atom(other)
        old, new = (f"{shared} {rng.choice(['and', 'or'])} {atom(other)}" for _ in range(2))
        before, after = accepted(old, other), accepted(new, other)
        if before and after:
            lost[f"a.py::f{index}"] = before - after if kind == "pre" else after - before
            signature = f"(x: {domain}, y: {domain})" if kind == "pre" else f"(x: {domain}) -> {domain}"
            source += f"@{kind}(lambda {other}, x: <<{old}|||{new}>> )\ndef f{index}{signature}:\n    return 0\n"
    ran = compare_only(commit_then_edit(sandbox, {"a.py": source}))
    found = {each["subject"]: each["evidence"] for each in ran.issues("contract_weakened")}
    assert found.keys() == {subject for subject, witnesses in lost.items() if witnesses} != lost.keys()
    for subject, each in found.items():
        assert eval(f"{each['call'].partition('(')[2][:-1]}, {each.get('result', '')}") in lost[subject]


def test_unchanged_and_moved_contracts_are_not_searched(sandbox):
    moved = '''
        @pre(lambda n: 0 < n < MOST)
        def double(n: int) -> int:
            """
            >>> double(2)
            4
            """
            return n * 2
    '''.replace("\n        ", "\n")
    files = {
        "shop/__init__.py": "",
        "shop/limits.py": "MOST = 10\nOTHER = <<1|||2>>\n",
        "shop/a.py": f"{HEADER}from shop.limits import MOST\n<<{moved}|||>>",
        "shop/b.py": f"<<|||{HEADER}from .limits import MOST\n{moved.replace('double', 'twice')}>>",
        "shop/c.py": f"""{HEADER}
@invariant(lambda self: self.size >= 0)
class Box:
    size = 0
    @post(lambda result, self: result >= <<0|||(  0  )>>)  <<|||# a comment>>
    def room(self) -> int:
        return <<self.size|||self.size + 1>>
""",
    }
    # --static would leave any contract that needs a search unchecked.
    ran = commit_then_edit(sandbox, files | QUICK).invar("guard", "--static", "--base", "HEAD", "--json")
    assert {name: each["outcome"] for name, each in ran.checks("weakening").items()} == {"project": "held"}
