"""Contract libraries are plugins: one can be missing, and anyone can add another."""

import json
import re
import subprocess
import sys
from pathlib import Path

from verdicts import QUICK

MANUAL = Path(__file__).parents[3] / "docs" / "contract-libraries.md"
WITHOUT_PLUGINS = """
import sys, importlib_metadata
from invar_core.cli import main

installed = importlib_metadata.entry_points
importlib_metadata.entry_points = lambda **by: [e for e in installed(**by) if not e.name.startswith("contracts-")]
sys.exit(main())
"""
MODULE = """
import deal, icontract
from invar_runtime import pre

positive = deal.chain(deal.post(lambda result: result > 0))

@deal.post(lambda result: result > 0)
def deal_post(n: int) -> int: return n

@deal.safe
def deal_safe(n: int) -> int: return 1 // n

@positive
def deal_chain(n: int) -> int: return n

@deal.inv(lambda self: self.n > 0)
class deal_class: n = 1

@pre(lambda n: n > 0)
@icontract.ensure(lambda result: result > 0)
def icontract_mixed(n: int) -> int: return n

@icontract.invariant(lambda self: self.n > 0)
class icontract_class: n = 1
"""


def test_a_missing_plugin_is_named(sandbox):
    sandbox.write({"mixed.py": MODULE, "pyproject.toml": QUICK})
    command = [sys.executable, "-c", WITHOUT_PLUGINS, "guard", "--json"]
    report = json.loads(subprocess.run(command, cwd=sandbox.root, capture_output=True, text=True).stdout)
    checks = {each["subject"]: each for each in report["checks"] if each["kind"] == "contract"}
    for name in re.findall(r"(?:def|class) (\w+)", MODULE):
        check = checks[f"mixed.py::{name}"]
        assert check["outcome"] == "unchecked"
        assert f"invar-contracts-{name.partition('_')[0]}" in check["detail"]


def test_the_manuals_plugin_verifies_its_library(sandbox):
    files = dict(re.findall(r"```python\n# (\S+\.py)\n(.*?)```", MANUAL.read_text(encoding="utf-8"), re.DOTALL))
    sizes = "from promises import promise\n" + "".join(
        f"@promise(lambda result: result >= 0)\ndef {name}(n: int) -> int:\n    return {body}\n"
        for name, body in (("right", "abs(n)"), ("wrong", "n"))
    )
    settings = f'[tool.invar]\nlocal_plugins = ["promises_plugin.py"]\n{QUICK}'
    sandbox.write({**files, "sizes.py": sizes, "pyproject.toml": settings})
    ran = sandbox.invar("guard", "--json", "sizes.py")
    assert ran.checks("contract")["sizes.py::right"]["outcome"] == "held"
    assert [each["evidence"]["call"] for each in ran.issues("postcondition_violated")] == ["wrong(-1)"]
