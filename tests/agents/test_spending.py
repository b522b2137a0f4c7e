import random
import socket
import subprocess
import sys

import pytest

from invar_agents import AgentResult, PythonAdapter, Usage, agent_test, expect
from invar_agents.adapters.base import check_used_model
from invar_agents.records import Run
from invar_agents.running import run_once
from invar_agents.settings import AgentSettings
from invar_agents.spending.budget import Budget, WithinBudget
from invar_agents.spending.spent import Spent
from invar_core import Job, JobEnd, JobResult

MILLION = {"input_tokens": 1_000_000, "output_tokens": 0}


def answering(*usage, **fields):
    return lambda prompt: {"final_output": "ok", "usage": list(usage), **fields}


def cost_of(*usage, **fields):
    return PythonAdapter().run(answering(*usage, **fields), "hi").cost


def spent_by(*agents, watchers=(), before=lambda: None):
    @agent_test()
    def test():
        before()
        results = [PythonAdapter().run(agent, "hi") for agent in agents]
        return expect(results[-1]).final_output_contains("ok").verify()

    return run_once(test, watchers=watchers)


@pytest.mark.parametrize(
    "usage",
    [
        {
            "prompt_tokens": 100,
            "completion_tokens": 5,
            "prompt_tokens_details": {"cached_tokens": 60, "cache_write_tokens": 30},
        },
        {
            "input_tokens": 100,
            "output_tokens": 5,
            "input_tokens_details": {"cached_tokens": 60, "cache_write_tokens": 30},
        },
        {"input_tokens": 10, "output_tokens": 5, "cache_read_input_tokens": 60, "cache_creation_input_tokens": 30},
        {
            "prompt_tokens": 100,
            "completion_tokens": 5,
            "cache_read_input_tokens": 60,
            "cache_creation_input_tokens": 30,
        },
        {"input_tokens": 100, "output_tokens": 5, "input_token_details": {"cache_read": 60, "cache_creation": 30}},
        {"input_tokens": 100, "output_tokens": 5, "cached_prompt_tokens": 60, "cache_creation_tokens": 30},
        Usage("", 100, 5, 60, 30),
    ],
    ids=["chat", "responses", "anthropic", "litellm", "langchain", "crewai", "own"],
)
def test_every_shape_of_usage_reads_alike(usage):
    assert Usage.read(usage, "m") == Usage("m", 100, 5, 60, 30)


def test_listed_prices_apply_without_the_network(monkeypatch):
    monkeypatch.setattr(socket, "socket", None)
    for name in ("gpt-4o-mini", "GPT-4o-mini-2024-07-18", "openai/gpt-4o-mini", "litellm/openai/gpt-4o-mini"):
        assert cost_of(MILLION | {"model": name}) == pytest.approx(0.15)
    assert cost_of(MILLION | {"cache_read_tokens": 1_000_000}, model="gpt-4o-mini") == pytest.approx(0.075)
    assert cost_of({"model": "us.anthropic.claude-sonnet-4-5-20250929-v1:0", "input_tokens": 1000}) > 0


def test_a_price_for_long_prompts_goes_by_the_request():
    short, long = ({"model": "gemini-1.5-pro", "input_tokens": count} for count in (100_000, 200_000))
    assert cost_of(long) == pytest.approx(2 * cost_of(short, short))


@pytest.mark.parametrize(
    "other",
    [
        MILLION | {"model": "my-own"},
        MILLION | {"model": "gemma-3"},
        MILLION,
        {"model": "gpt-4o"},
        {"model": "gpt-4o", "input_tokens": 5, "cache_read_tokens": 9},
        "junk",
    ],
)
def test_one_request_without_a_price_leaves_the_cost_unknown(other):
    assert cost_of(MILLION | {"model": "gpt-4o"}, other) is None


def test_the_agents_own_cost_comes_first_and_then_the_projects_prices():
    prices = {"GPT-4o": {"input": 1, "output": 10, "cache_read": 0.5}, "free": {"input": 0, "output": 0}}
    watchers = [{"name": "prices", "watch": "invar_agents.spending.prices:watch", "data": prices}]
    request = Usage("gpt-4o", 3_000_000, 1_000_000, 1_000_000, 1_000_000, cost=99)
    assert spent_by(answering(request), watchers=watchers).spent.cost == 12.5
    assert spent_by(answering(request, cost=7), watchers=watchers).spent.cost == 7
    assert spent_by(answering(Usage("free", 5)), watchers=watchers).result["cost"] == 0
    assert spent_by(answering(request)).spent.cost == 99


def test_a_run_spends_what_all_its_agents_do_and_each_only_once():
    inner = answering(cost=1)

    def passes_on(prompt):
        return {"final_output": "ok", "cost": sum(PythonAdapter().run(inner, prompt).cost for _ in range(2))}

    def keeps_quiet(prompt):
        return PythonAdapter().run(inner, prompt).final_output

    run = spent_by(inner, passes_on, keeps_quiet, before=lambda: check_used_model(MILLION, "gpt-4o-mini"))
    assert (run.spent.cost, run.spent.is_priced, run.spent_on_checks.cost) == (4, True, pytest.approx(0.15))
    assert Run.from_dict(run.to_dict()) == run


def test_a_conversation_and_a_result_made_by_hand_are_counted():
    agent = answering(MILLION, model="gpt-4o-mini")
    talks = agent_test()(lambda: PythonAdapter().converse(agent, ["a", "b"], remembers=True))
    assert run_once(talks).spent.cost == run_once(talks).result["cost"] == pytest.approx(0.3)
    assert run_once(agent_test()(lambda: AgentResult("", "", cost=2))).spent.cost == 2


def made(cost=None, tokens=None, errors=()):
    spent = Spent(cost=cost or 0, tokens=tokens or 0, is_priced=cost is not None, is_counted=tokens is not None)
    return Run(outcome="passed", result={"errors": list(errors)}, spent=spent)


@pytest.mark.parametrize(
    ("limits", "runs", "count", "said"),
    [
        ({"budget": 0.3}, [made(0.1)], 3, "$0.30 allows no more runs: $0.30 spent"),
        ({"budget": 1}, [made(5)], 1, "was exceeded"),
        ({"budget": 1}, [made(0)], 20, "Spent 20 runs."),
        ({"budget": 1}, [made(tokens=9)], 1, "cannot be enforced"),
        ({"token_budget": 50}, [made(1)], 1, "cannot be enforced"),
        ({"budget": 1, "token_budget": 50}, [made(tokens=10)], 5, "$1.00 could not be enforced on 5 of 5 runs"),
        ({"budget": 1}, [made(errors=["500"])], 3, "cannot be enforced"),
        ({"budget": 1}, [made(0.25), made(errors=["500"])], 4, "could not be enforced on 2 of 4 runs"),
        ({}, [made(1, 5), made()], 20, "Spent 20 runs, at least 50 tokens, at least $10.00."),
    ],
)
def test_where_a_budget_stops(limits, runs, count, said):
    budget, script = Budget.of(AgentSettings(**limits)), iter(runs * 20)
    outcomes = [budget.run(lambda: next(script)).outcome for _ in range(20)]
    assert outcomes == ["passed"] * count + ["unchecked"] * (20 - count)
    assert said in " ".join([budget.why_stopped, *budget.notes()])


class Shuffling:
    def __init__(self, seed):
        self.random, self.open, self.most = random.Random(seed), [], 0

    def submit(self, job):
        self.open.append(job)
        self.most = max(self.most, len(self.open))

    def results(self):
        while self.open:
            job = self.open.pop(self.random.randrange(len(self.open)))
            yield JobResult(job=job, end=JobEnd.DONE, value=made(1).to_dict())


@pytest.mark.parametrize("at_once", [1, 3, 64])
def test_runs_at_the_same_time_stay_within_the_budget_and_each_gets_a_result(at_once):
    for limit in range(1, 25):
        budget, pool = Budget.of(AgentSettings(budget=limit + 0.5)), Shuffling(limit)
        executor, jobs = WithinBudget(pool, budget, at_once), [Job(run=str(number)) for number in range(20)]
        answered = []
        for job in jobs[:10]:
            executor.submit(job)
        for result in executor.results():
            answered.append(result.job)
            for job in jobs[9 + len(answered) :][:1]:
                executor.submit(job)
        assert sorted(answered, key=jobs.index) == jobs
        assert budget.spent.cost == min(limit, 20)
        assert pool.most == max(1, min(at_once, limit - 1, 10))


def test_a_budget_stops_test_and_bless(scripted, run_counts):
    ran = scripted.invar("agent", "test", "--runs", "4", "--jobs", "3", "--budget", "2.9")
    assert (ran.exit_code, run_counts()) == (3, {"test_books": (4, 4), "test_pays": (1, 4)})
    assert "Spent 5 runs, $2.50." in ran.stdout
    assert scripted.invar("agent", "bless", "--runs", "4", "--budget", "3").exit_code == 3
    assert run_counts(".invar/baselines/latest.json") == {"test_books": (4, 4)}


def test_a_budget_stops_pytest(scripted, monkeypatch):
    monkeypatch.setenv("PYTEST_XDIST_WORKER_COUNT", "3")
    scripted.write({"pyproject.toml": "[tool.invar.agents]\nruns = 2\nbudget = 1.5"})
    ran = subprocess.run([sys.executable, "-m", "pytest"], cwd=scripted.root, capture_output=True, text=True)
    assert ran.returncode == 3
    assert "UNCHECKED test_x.py::test_pays - The budget of $1.50 allows no more runs: $1.50 spent" in ran.stdout


def test_xdist_workers_share_the_budget(scripted):
    scripted.write({"pyproject.toml": "[tool.invar.agents]\nruns = 4\nbudget = 2"})
    command = [sys.executable, "-m", "pytest", "-n2", "-k", "books"]
    ran = subprocess.run(command, cwd=scripted.root, capture_output=True, text=True)
    assert (ran.returncode, "$1.00 spent" in ran.stdout) == (3, True), ran.stdout
