"""Every function in cases/ gets the verdict that its name promises, and every counterexample can be pasted."""

import ast
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from projects import Sandbox

CASES = Path(__file__).with_name("cases")
UNMARKED = {"Tank.__init__": "violated", "Share.__post_init__": "held"}
NOT_TO_PASTE = ("call_never_returns", "out_of_memory", "process_ended")
PASTE = """
import importlib, sys
names = vars(importlib.import_module(sys.argv[1]))
for call in sys.argv[2:]:
    try:
        result = eval(call, names)
    except BaseException as error:
        result = error
    print(type(result).__name__)
"""


def marked_functions(file):
    tree = ast.parse(file.read_text(encoding="utf-8"))
    return {
        getattr(node, "name", "") for node in ast.walk(tree) if str(getattr(node, "name", ""))[:4] in ("bad_", "good")
    }


@pytest.mark.parametrize("case", sorted(CASES.glob("*.py")), ids=lambda file: file.stem)
def test_verdicts_and_evidence(case, tmp_path):
    shutil.copy(case, tmp_path)
    ran = Sandbox(tmp_path).invar("guard", "--json")

    checks = {subject.partition("::")[2]: check for subject, check in ran.checks("contract").items()}
    assert marked_functions(case) <= {part for name in checks for part in name.split(".")}
    wrong = {
        name: check["detail"]
        for name, check in checks.items()
        if check["outcome"] != UNMARKED.get(name, "violated" if "bad_" in name else "held")
    }
    assert wrong == {}

    refutations = [issue for issue in ran.json["issues"] if "call" in issue["evidence"]]
    assert len(refutations) == sum(check["outcome"] == "violated" for check in checks.values())
    assert not [issue["message"] for issue in refutations if "second time" in issue["message"]]
    pasted = [each for each in refutations if each["code"] not in NOT_TO_PASTE and "hard_exit" not in each["subject"]]
    command = [sys.executable, "-c", PASTE, case.stem, *(issue["evidence"]["call"] for issue in pasted)]
    raised = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=True).stdout.split()
    assert raised == [expected_exception(issue) for issue in pasted]


def expected_exception(issue):
    if "swallowed" in issue["subject"]:
        return "Failure"
    if "exception" in issue["evidence"]:
        return issue["evidence"]["exception"].partition(":")[0]
    return "PreconditionViolation" if issue["code"] == "callee_precondition_violated" else "PostconditionViolation"
