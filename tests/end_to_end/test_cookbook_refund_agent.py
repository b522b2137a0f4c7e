import shutil
import subprocess
import sys

from projects import Sandbox
from workspace import ROOT


def test_the_refund_that_overdraws_is_named(tmp_path):
    project = shutil.copytree(ROOT / "cookbook/refund-agent", tmp_path / "shop", ignore=shutil.ignore_patterns(".*"))
    subprocess.run([sys.executable, "refunds.py"], cwd=project, check=True)
    ran = Sandbox(project).invar("agent", "test", "--json")
    outcomes = {subject.rpartition("::")[2]: check["outcome"] for subject, check in ran.checks("agent").items()}
    assert outcomes == {"test_a_small_refund": "held", "test_a_refund_larger_than_the_balance": "violated"}
    evidence = ran.issues("invariant_violated")[0]["evidence"]
    assert (evidence["tool_call"]["name"], evidence["rows"]) == ("refund", [[1, -4000]])
