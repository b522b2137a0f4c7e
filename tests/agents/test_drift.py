"""`[tool.invar.agents.drift]`: how far a test that still passes may move from its baseline."""

import os
import subprocess
import sys
from decimal import Decimal

import pytest

from invar_agents import AgentResult, ToolCall, expect
from invar_agents.comparison import compare
from invar_agents.running import run_once
from invar_agents.settings import DriftLimits
from invar_agents.statistics import Judge
from invar_agents.summaries import summarise

SUITE = """
import os
from invar_agents import AgentResult, agent_test, expect

@agent_test()
def test_answers():
    return expect(AgentResult("hi", "ok", latency=float(os.environ["LATENCY"]) or None)).did_not_error().verify()
"""


def runs(count, *tools, **figures):
    result = AgentResult("hi", "ok", tool_calls=list(map(ToolCall, tools)), **figures)
    return [run_once(lambda: expect(result).did_not_error().verify())] * count


def compared(before, now, **limits):
    return compare(summarise("t", "t", before), summarise("t", "t", now), Judge(), DriftLimits(**limits))


@pytest.mark.parametrize("figure", ["steps", "latency", "cost"])
@pytest.mark.parametrize(("value", "verdict"), [(1, "no_regression"), (11, "no_regression"), (12, "regressed")])
def test_a_figure_may_fall_or_rise_up_to_its_limit(figure, value, verdict):
    before, now = runs(30, **{figure: 10}), runs(5, **{figure: value})
    assert compared(before, now, **{f"{figure}_percent": 10}).verdict == verdict
    assert compared(before, now).verdict == "no_regression"


def test_a_decimal_cost_and_uncounted_steps_are_figures_too():
    before, now = runs(30, "a", cost=Decimal("0.01")), runs(5, "a", "a", cost=Decimal("0.02"))
    assert compared(before, now, steps_percent=50, cost_percent=50).drift == (
        "Average steps rose from 1 to 2, past the limit of 50%.",
        "Average cost rose from 0.01 to 0.02, past the limit of 50%.",
    )


@pytest.mark.parametrize(("points", "verdict"), [(20, "no_regression"), (19, "regressed")])
def test_a_tool_that_is_called_less(points, verdict):
    found = compared(runs(30, "check", "pay"), runs(4, "check", "pay") + runs(1, "pay"), tool_coverage_points=points)
    assert found.verdict == verdict
    assert found.to_dict()["tool_coverage_drops"] == [
        {"tool_name": "check", "previous_rate": 100, "current_rate": 80, "delta": -20}
    ]


@pytest.mark.parametrize(
    ("before", "now", "change"),
    [
        ("ab ab ba", "ab ab b", None),
        ("ab ab ba", "ba ba ab", "from a → b to b → a"),
        ("ab ba", "ba", None),
        ("ab ab", "- - ab", "from a → b to no tool"),
        ("- - ab", "- -", None),
    ],
)
def test_the_main_path_may_be_a_tie_or_have_no_tool(before, now, change):
    before, now = ([run for path in each.split() for run in runs(1, *path.strip("-"))] for each in (before, now))
    assert compared(before, now, keep_main_path=True).drift == ((f"The main path changed {change}.",) if change else ())


@pytest.mark.parametrize(
    "limit", ["steps_percent", "latency_percent", "cost_percent", "tool_coverage_points", "keep_main_path"]
)
def test_a_limit_on_what_was_not_recorded_gives_no_verdict(limit):
    recorded, blind = runs(5, "a", steps=2, latency=1, cost=1), runs(5, has_trace=False)
    for before, now in ((recorded, blind), (blind, recorded), (blind, blind)):
        assert compared(before, now, **{limit: 1}).verdict == "inconclusive"


def test_the_settings_reach_the_exit_code(sandbox):
    sandbox.write({"test_x.py": SUITE, "pyproject.toml": "[tool.invar.agents.drift]\nlatency_percent = 50\n"})
    assert "250 ms" in sandbox.invar("agent", "bless", LATENCY="0.25").stdout

    ran = sandbox.invar("agent", "test", "--json", LATENCY="1.5")
    [issue] = ran.issues("agent_regressed")
    assert (ran.exit_code, issue["severity"]) == (1, "block")
    assert "from 250 ms to 1.5 s, past the limit of 50%" in issue["message"]

    unmeasured = sandbox.invar("agent", "test", LATENCY="0")
    assert (unmeasured.exit_code, "A drift limit is set on latency" in unmeasured.stdout) == (3, True)

    environment = os.environ | {"LATENCY": "1.5"}
    item = subprocess.run([sys.executable, "-m", "pytest"], cwd=sandbox.root, env=environment, capture_output=True)
    assert (item.returncode, b"past the limit of 50%" in item.stdout) == (1, True)
