"""Every class in cases/ gets the verdict that its name promises, with the shortest sequence as evidence."""

import re
import runpy
import shutil
from pathlib import Path

import pytest

from invar_runtime.inspection import invariants_of
from projects import Sandbox

CASES = Path(__file__).with_name("cases")
OUTCOMES = {"Bad": "violated", "Good": "held", "Unchecked": "unchecked", "Skipped": "skipped"}
FEWEST_CALLS = {
    "BadShelf": 2,
    "BadConstructor": 0,
    "BadHold": 3,
    "BadHalfWay": 1,
    "BadRing": 16,
    "BadSetter": 1,
    "BadAsync": 1,
    "BadBlock": 1,
    "BadCart": 1,
    "BadCommit": 3,
    "BadHeir": 1,
    "BadDeal": 2,
    "BadNames": 2,
}


def test_classes_get_their_verdicts_and_shortest_sequences(tmp_path):
    shutil.copytree(CASES, tmp_path, dirs_exist_ok=True)
    ran = Sandbox(tmp_path).invar("guard", "--json")

    checks = {subject.partition("::")[2]: check for subject, check in ran.checks("contract").items()}
    classes = [name for file in CASES.glob("*.py") for name in re.findall(r"^class (\w+)", file.read_text(), re.M)]
    promised = {name: OUTCOMES[re.match("[A-Z][a-z]+", name)[0]] for name in classes}
    assert {name: checks[name]["outcome"] for name in classes} == promised
    assert "no call of spend returned" in checks["UncheckedNeverCalled"]["detail"]
    assert "it.save() was stopped" in checks["UncheckedWrites"]["detail"]
    assert not (tmp_path / "saved.txt").exists()

    issues = {each["subject"].partition("::")[2]: each for each in ran.issues("invariant_broken")}
    assert {name: len(issues[name]["evidence"]["sequence"]) - 1 for name in FEWEST_CALLS} == FEWEST_CALLS
    assert "no overdraft" in issues["BadConstructor"]["message"]
    assert "raises ValueError half-way" in issues["BadHalfWay"]["message"]
    for name in FEWEST_CALLS:
        assert_breaks(tmp_path / issues[name]["location"]["file"], name, issues[name]["evidence"])


def assert_breaks(file, name, evidence):
    names = runpy.run_path(str(file))
    if name != "BadHalfWay":
        with pytest.raises(AssertionError):
            eval(evidence["call"], names)
        return
    # The runtime notices this damage only at the next public call.
    exec(evidence["call"], names)
    assert not all(clause.holds({"self": names["it"]}) for clause in invariants_of(names[name]))
