"""The manual's tests replay the example as it is."""

import shutil
import subprocess
import sys

from projects import Sandbox
from workspace import ROOT


def test_a_replay_finds_a_tool_that_answers_as_before_and_leaves_bad_data(tmp_path):
    project = shutil.copytree(ROOT / "cookbook/support-agent", tmp_path / "shop", ignore=shutil.ignore_patterns(".*"))
    lines = (project / "shop.py").read_text().splitlines(keepends=True)
    (project / "shop.py").write_text("".join(line for line in lines if "UPDATE orders" not in line))
    subprocess.run([sys.executable, "shop.py"], cwd=project, check=True)
    # The recorded tokens are not spent again, so they do not count against a budget.
    ran = Sandbox(project).invar("agent", "test", "--replay", "--token-budget", "1", "--json", OPENAI_API_KEY="")
    outcomes = {subject.rpartition("::")[2]: check["outcome"] for subject, check in ran.checks("agent").items()}
    assert outcomes.pop("test_refunds_after_a_yes") == "violated"
    assert list(outcomes.values()) == ["held"] * 5
    evidence = ran.issues("invariant_violated")[0]["evidence"]
    assert (evidence["tool_call"]["name"], evidence["rows"]) == ("refund", [[1, "delivered"]])
