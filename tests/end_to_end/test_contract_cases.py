"""The model-written, model-labelled contract cases, with no settings."""

import shutil
from pathlib import Path

from projects import Sandbox

CASES = Path(__file__).with_name("cases") / "contracts"


def test_every_bug_is_caught_and_every_correct_function_holds(tmp_path):
    ran = Sandbox(shutil.copytree(CASES, tmp_path / "cases")).invar("guard", "--json")
    outcomes = {subject.partition("::")[0]: check["outcome"] for subject, check in ran.checks("contract").items()}
    files = [file.relative_to(CASES).as_posix() for file in CASES.glob("*/*.py")]
    assert outcomes == {file: "violated" if file.startswith("buggy") else "held" for file in files}
    on_correct = {issue["code"] for issue in ran.json["issues"] if issue["subject"].startswith("correct")}
    assert not on_correct
