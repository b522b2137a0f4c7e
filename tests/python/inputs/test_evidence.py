"""A pass needs every parameter to have been varied, and a counterexample has to replay from its text."""

import sys
from pathlib import Path

import pytest

from projects import Sandbox
from verdicts import QUICK, calls_that_pass, disagreements, guarded

CASES = Path(__file__).with_name("cases")
STATEFUL = """
from invar_runtime import invariant, post

calls = []

@post(lambda result: result < 5)
def remembers(n: int) -> int:
    calls.append(n)
    return len(calls)

@post(lambda result: result >= 0)
def local_class(shape) -> int:
    '''
    >>> class Square:
    ...     def __init__(self, side): self.side = side
    >>> local_class(Square(1))
    1
    '''
    return shape.side

@invariant(lambda self: self.serial < 5)
class Ticket:
    def __init__(self, seat: int) -> None:
        calls.append(seat)
        self.serial = len(calls)
"""
LIBRARY = """
from invar_runtime import invariant

@invariant(lambda self: self.level >= 0)
class Tank:
    def __init__(self) -> None:
        self.level = 0

    def drain(self) -> None:
        self.level -= self.loss()

    def loss(self) -> int:
        return 0

class Plain:
    pass
"""
HEIRS = """
from tanks import Plain, Tank

class Leaky(Tank):
    def loss(self) -> int:
        return 1

class Sound(Tank):
    pass

class Unrelated(Plain):
    pass
"""
SETTINGS = f'{QUICK}skip_verifiers = ["mypy", "doctest"]\n'


def test_each_parameter_is_varied_or_named(tmp_path):
    ran, case = guarded(CASES, tmp_path), CASES / "varied.py"
    wrong = disagreements(ran, case)
    assert wrong.pop("varied.py::outer.<locals>.inner")[0] == "unchecked"
    assert wrong == {}
    assert ran.checks("contract")["varied.py::two_arrays"]["basis"] == "examples"
    assert calls_that_pass(ran, case, tmp_path) == []


@pytest.mark.skipif(sys.platform != "linux", reason="elsewhere the replay shares the search's process")
def test_a_counterexample_that_does_not_replay_says_what_differed(sandbox):
    ran = sandbox.write({"state.py": STATEFUL, "pyproject.toml": SETTINGS}).invar("guard", "--json")
    messages = {issue["subject"]: issue["message"] for issue in ran.json["issues"] if "call" in issue["evidence"]}
    assert messages["state.py::remembers"].endswith("Run a second time, alone and from this text, it met its contract")
    assert messages["state.py::Ticket"].endswith("it met its contract")
    assert messages["state.py::local_class"].endswith("it raised NameError: name 'Square' is not defined")


def test_an_invariant_is_inherited_from_another_package(tmp_path, monkeypatch):
    Sandbox(tmp_path).write({"elsewhere/tanks.py": LIBRARY, "app/heirs.py": HEIRS, "app/pyproject.toml": SETTINGS})
    monkeypatch.setenv("PYTHONPATH", str(tmp_path / "elsewhere"))
    checks = Sandbox(tmp_path / "app").invar("guard", "--json").checks("contract")
    outcomes = {subject: check["outcome"] for subject, check in checks.items()}
    assert outcomes == {"heirs.py::Leaky": "violated", "heirs.py::Sound": "held"}
