import random

import pytest

from invar_agents.records import Problem, Run
from invar_agents.spending.spent import Spent
from invar_agents.versus.differences import mean_difference
from invar_agents.versus.reporting import Contest
from invar_agents.versus.sides import label_of, variables_in
from invar_core import UsageError

SUITE = """
import os
from invar_agents import PythonAdapter, agent_test, expect

MODEL = os.getenv("MODEL", "gpt-4o")
os.environ["REPLACED"] = "x"
assert os.environ["REPLACED"] and dict(os.environ) and os.environ.copy() and "COPIED" not in os.environ or True

def agent(prompt):
    with open("order.txt", "a") as file:
        print(MODEL, prompt, os.getpid(), file=file)
    is_right = MODEL == "gpt-4o" or int(prompt) < 2
    usage = {"model": MODEL, "input_tokens": 1000, "output_tokens": 100}
    return {"final_output": "yes" if is_right else "no", "usage": usage, "latency": 1.0}

@agent_test(cases=[{"id": str(number)} for number in range(10)])
def test_answers(case):
    return expect(PythonAdapter().run(agent, case["id"])).final_output_contains("yes").verify()
"""


def rows(report):
    return {row[0]: list(row[1:]) for row in report["tables"][0]["rows"]}


def test_two_models_side_by_side(sandbox):
    sandbox.write({"test_x.py": SUITE})
    ran = sandbox.invar("agent", "versus", "--b", "MODEL=gpt-4o-mini", "--html", "page.html", "--json")
    found = rows(ran.json)
    assert (ran.exit_code, len(ran.issues("agent_worse"))) == (1, 1)
    assert found["success"][:3] == ["100%", "20%", "-80 points"]
    assert found["cost"][:3] == ["$0.0035", "$0.00021", "-$0.00329"]
    assert [row[-1].split(" (")[0] for row in found.values()] == ["yes, B is lower", "yes, B is lower", "no", "no"]
    order = [line.split() for line in (sandbox.root / "order.txt").read_text().splitlines()]
    assert (len(order), len({process for *_, process in order})) == (60, 2)
    assert all(one[0] != other[0] and one[1] == other[1] for one, other in zip(order[::2], order[1::2], strict=True))
    assert "B: Run 1 of 3" in (sandbox.root / "page.html").read_text()
    assert not (sandbox.root / ".invar/reports").exists()


def test_a_variable_that_nothing_asks_for_is_no_comparison(sandbox):
    varied = [word for name in ("MODLE", "COPIED", "REPLACED", "MODEL") for word in ("--b", f"{name}=gpt-4o")]
    ran = sandbox.write({"test_x.py": SUITE}).invar("agent", "versus", *varied, "--runs", "1", "--json")
    assert ran.exit_code == 3
    assert "never read COPIED or MODLE or REPLACED," in ran.checks("agent")["A versus B"]["detail"]
    assert {row[-1] for row in rows(ran.json).values()} == {"not judged"}


def test_one_budget_covers_both_sides_and_an_unknown_price_is_not_zero(sandbox):
    flags = ["--a", "MODEL=mine", "--budget", "1", "--token-budget", "18000", "--jobs", "2", "--json"]
    ran = sandbox.write({"test_x.py": SUITE}).invar("agent", "versus", *flags)
    assert (ran.exit_code, len((sandbox.root / "order.txt").read_text().splitlines())) == (3, 16)
    assert rows(ran.json)["cost"] == ["unknown", "$0.0035", "-", "-", "not judged"]
    assert "could not be enforced on 8 of 16 runs. No price is known for mine" in " ".join(ran.json["notes"])


PASSED, FAILED = Run(outcome="passed", spent=Spent()), Run(outcome="failed", problems=(Problem("No key.", "x"),))


@pytest.mark.parametrize(
    ("pairs", "status", "said"),
    [
        ([(PASSED, PASSED)] * 6, "passed", "B succeeds in 100%"),
        ([(FAILED, PASSED)] * 6, "passed", "and A in 0%"),
        ([(PASSED, FAILED)] * 6, "failed", "B succeeds in 0%"),
        ([(PASSED, FAILED)] * 5, "incomplete", "Raise --runs"),
        ([(FAILED, FAILED)] * 9, "incomplete", "no run passed on either side. No key."),
        ([(PASSED, Run(outcome="unchecked"))] * 9, "incomplete", "no pair of runs could be checked"),
    ],
)
def test_verdicts(pairs, status, said):
    report = Contest(sides=("a", "b"), pairs={"t": pairs}, names={"t": "t"}).report()
    assert report.status == status
    assert said in report.checks[0].detail


def test_equal_sides_seldom_differ_and_the_interval_agrees_with_the_test():
    chance, alarms, found = random.Random(1), 0, 0
    for _ in range(200):
        sizes = [chance.choice([1, 100]) for _ in range(8)]
        differences = [size * (chance.lognormvariate(0, 1) - chance.lognormvariate(0, 1)) for size in sizes]
        estimate, p_value = mean_difference(differences)
        assert (p_value <= 0.05) == (not estimate.low <= 0 <= estimate.high)
        alarms += p_value <= 0.05
        found += mean_difference([chance.gauss(1.5, 1) for _ in sizes])[1] <= 0.05
    assert alarms <= 15
    assert found >= 170
    estimate, _ = mean_difference([1, 3] * 50)
    assert (estimate.low, estimate.high) == pytest.approx((1.8, 2.2), abs=0.03)


def test_variables_are_checked_and_shown_without_secrets():
    for wrong in (["gpt-4o"], ["=x"], ["A=1", "A=2"]):
        with pytest.raises(UsageError):
            variables_in(wrong, "--a")
    assert label_of(variables_in(["API_KEY=hunter2hunter2", "PROMPT=a=b\nc"], "--a")) == "API_KEY=*** PROMPT=a=b c"
