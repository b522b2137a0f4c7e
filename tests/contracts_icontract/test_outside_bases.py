"""Contracts that a class inherits from another package."""

from projects import Sandbox
from verdicts import QUICK
from version_pairs import commit_then_edit

BASES = """
import icontract

@icontract.invariant(lambda self: self.level >= 0)
class Tank(icontract.DBC):
    level = 0

    @icontract.ensure(lambda result: result >= 0)
    def room(self, size: int) -> int:
        return 0
"""
HEIRS = """
from plain import Plain
from vendor import Tank

class Leaky(Tank):
    def drain(self) -> None:
        self.level -= 1

class Small(Tank):
    def room(self, size: int) -> int:
        return size

class Sound(<<Tank|||>>):
    def room(self, size: int) -> int:
        return abs(size)

class Other(Plain):
    def room(self, size: int) -> int:
        return size
"""


def test_heirs_are_verified_and_may_not_drop_their_base(sandbox, tmp_path_factory):
    installed = Sandbox(tmp_path_factory.mktemp("installed"))
    installed.write({"vendor/__init__.py": "from .tanks import Tank", "vendor/tanks.py": BASES})
    installed.write({"plain.py": "class Plain: ..."})
    commit_then_edit(sandbox, {"a.py": HEIRS, "pyproject.toml": QUICK})
    ran = sandbox.invar("guard", "--base", "HEAD", "--json", PYTHONPATH=str(installed.root))
    assert {name: each["outcome"] for name, each in ran.checks("contract").items()} == {
        "a.py::Leaky": "violated",
        "a.py::Small": "held",
        "a.py::Small.room": "violated",
    }
    assert {each["subject"] for each in ran.issues("contract_weakened")} == {"a.py::Sound", "a.py::Sound.room"}
