"""A suite judged as a whole, from the runs to the exit code."""

import json
import os
import subprocess
import sys
from xml.etree import ElementTree

import pytest

from invar_agents.comparison import compare
from invar_agents.displays import tables
from invar_agents.planning import plan_for, with_defaults
from invar_agents.settings import AgentSettings, DriftLimits
from invar_agents.statistics import Tally, Verdict
from invar_agents.suite_comparison import SUBJECT, compare_suite
from invar_agents.suite_figures import metrics
from invar_agents.summaries import Summary

GATE = ("agent", "test", "--fail-on-regression", "--json")
# Each case fails one run in EVERY, at a turn of its own. The case named by BROKEN always fails.
SUITE = """
import collections, os
from invar_agents import AgentResult, ToolCall, agent_test, expect

made = collections.Counter()

@agent_test(cases=[{"id": f"c{n}", "n": n, "tags": ["odd" if n % 2 else "even"]} for n in range(22)])
def test_acts(case):
    made[case["n"]] += 1
    fails = (made[case["n"]] + case["n"]) % int(os.environ["EVERY"]) == 0 or os.environ.get("BROKEN") == str(case["n"])
    return expect(AgentResult("hi", "ok", tool_calls=[] if fails else [ToolCall("act")])).used_tool("act").verify()
"""


@pytest.fixture
def blessed(sandbox):
    """A version-1 baseline, in which each case passed 9 runs of 10."""
    names = [f"test_acts[c{number}]" for number in range(22)]
    counts = {"total_runs": 10, "passed_runs": 9, "failed_runs": 1}
    reports = [{"test_name": name, "test_id": f"test_x.py::{name}", **counts} for name in names]
    baseline = json.dumps({"version": 1, "suite_id": ".", "reports": reports})
    return sandbox.write({"test_x.py": SUITE, ".invar/baselines/latest.json": baseline})


def test_a_fall_that_no_case_shows_fails_the_suite(blessed):
    ran = blessed.invar(*GATE, EVERY="3")
    assert (ran.exit_code, ran.issues("agent_regressed")) == (1, [])
    (issue,) = ran.issues("agent_suite_regressed")
    assert issue["evidence"]["current_success_rate"] == pytest.approx(66.7, abs=2)
    assert "test_acts[c" in issue["message"]
    stored = json.loads((blessed.root / ".invar/reports/latest.json").read_text())
    assert {tag: figures["tests"] for tag, figures in stored["suite"]["tags"].items()} == {"even": 11, "odd": 11}
    assert {"By tag", "Tests that fell"} <= {table["title"] for table in ran.json["tables"]}
    assert blessed.invar("agent", "compare", "--json").issues("agent_suite_regressed") == [issue]


def test_blessing_does_not_make_such_a_fall_the_standard(blessed):
    file = blessed.root / ".invar/baselines/latest.json"
    before = file.read_text()
    ran = blessed.invar("agent", "bless", "--fail-on-regression", "--runs", "6", "--json", EVERY="3")
    assert (ran.exit_code, len(ran.issues("agent_suite_regressed")), file.read_text()) == (1, 1, before)


def test_a_case_that_is_too_hard_is_recorded_beside_the_others(blessed, run_counts):
    assert blessed.invar("agent", "bless", "--runs", "2", EVERY="99", BROKEN="3").exit_code == 0
    assert run_counts(".invar/baselines/latest.json")["test_acts[c3]"] == (0, 2)


def test_only_a_collapsed_case_gets_more_runs(blessed, run_counts):
    ran = blessed.invar(*GATE, EVERY="99", BROKEN="3")
    assert [issue["subject"] for issue in ran.issues("agent_regressed")] == ["test_x.py::test_acts[c3]"]
    assert ran.checks("agent")[SUBJECT]["outcome"] == "held"
    assert [name for name, (_, runs) in run_counts().items() if runs != 5] == ["test_acts[c3]"]


@pytest.mark.parametrize(
    ("every", "broken", "arguments", "exit_code", "said", "in_junit"),
    [
        ("10", "", (), 0, "from 90.0% to 90.0%", []),
        ("99", "3", (), 1, "FAILED test_x.py::test_acts[c3]", []),
        ("3", "", ("-n", "1"), 1, "The suite fell by more than chance explains", ["failure"]),
        ("6", "", (), 3, "neither shown nor ruled out", ["skipped"]),
    ],
    ids=["unchanged", "collapse", "fall under xdist", "inconclusive"],
)
def test_pytest_gives_the_same_verdicts(blessed, every, broken, arguments, exit_code, said, in_junit):
    if exit_code:
        arguments += ("--invar-fail-on-regression",)
    else:
        blessed.write({"invar.toml": "[agents]\nfail_on_regression = true\n"})
    command = [sys.executable, "-m", "pytest", "-p", "no:hypothesispytest", "--junitxml=out.xml", *arguments]
    environment = os.environ | {"EVERY": every, "BROKEN": broken}
    done = subprocess.run(command, cwd=blessed.root, env=environment, capture_output=True, text=True, timeout=120)
    assert (done.returncode, said in done.stdout) == (exit_code, True), done.stdout
    (suite,) = ElementTree.parse(blessed.root / "out.xml").findall(".//testcase[@classname='invar'][@name='suite']")
    assert [child.tag for child in suite] == in_junit


def summary(passed, failed, unchecked=0, **more):
    counts = {"passed_runs": passed, "failed_runs": failed, "unchecked_runs": unchecked}
    return Summary(test_name="test", total_runs=sum(counts.values()), **counts, **more)


def test_the_table_does_not_show_unchecked_runs_as_failures():
    (table,) = tables([summary(9, 1), summary(11, 0, 19)], {})
    assert [row[1] for row in table.rows] == ["9/10", "11/11, 19 unchecked"]


def verdict(*now, tests=0):
    plan = plan_for(AgentSettings(), len(now))
    return compare_suite(
        (compare(summary(9, 1), one, plan.judge, DriftLimits()) for one in now), plan, tests=tests
    ).verdict


def test_missing_runs_show_neither_a_fall_of_the_suite_nor_its_absence():
    assert verdict(*[summary(3, 0)] * 50) == Verdict.NO_REGRESSION
    assert verdict(*[summary(3, 0)] * 50, tests=51) == Verdict.INCONCLUSIVE
    assert verdict(*[summary(3, 0)] * 49, summary(0, 0, 3)) == Verdict.INCONCLUSIVE
    assert verdict(*[summary(1, 1, 8)] * 50) == Verdict.INCONCLUSIVE
    assert verdict(*[summary(2, 1)] * 49, summary(0, 0, 3)) == Verdict.REGRESSED


def test_runs_added_to_a_failing_test_do_not_count_against_the_suite():
    assert verdict(*[summary(3, 0)] * 49, summary(0, 60, added=Tally(0, 57))) == Verdict.NO_REGRESSION


def test_one_new_case_does_not_hide_pass_hat_k():
    assert [metric.value for metric in metrics([summary(2, 1), summary(3, 0), summary(1, 0)])] == [88.9, 66.7, 50]


def test_a_default_is_compared_as_the_value_that_it_stands_for():
    assert with_defaults(AgentSettings(), 3) == with_defaults(AgentSettings(margin=40, baseline_runs=30), 3)
    assert with_defaults(AgentSettings(), 50).margin > with_defaults(AgentSettings(margin=40), 50).margin
