"""`--record` and `--replay`, on the command line and under pytest."""

import json
import os
import subprocess
import sys

TESTS = """
import json, os, urllib.request
from invar_agents import AgentResult, agent_test, expect

KEY = os.environ["OPENAI_API_KEY"]


def ask(text):
    body = json.dumps({"model": "m", "messages": [{"role": "user", "content": text + os.environ.get("TONE", "")}]})
    request = urllib.request.Request(os.environ["URL"] + "/chat/completions", body.encode(), {"api-key": KEY})
    return json.load(urllib.request.urlopen(request))["choices"][0]["message"]["content"]


if os.environ.get("WARM_UP"):
    try:
        ask("Hello")
    except OSError:
        pass


@agent_test(runs=2, cases=[{"id": "a/b", "input": "One"}, {"id": "c", "input": "Two"}])
def test_answers(case):
    return expect(AgentResult("", ask(case["input"]))).final_output_contains("Done").verify()
"""


def run_pytest(sandbox, *arguments, **variables):
    command = [sys.executable, "-m", "pytest", "-q", "-pno:cacheprovider", *arguments]
    return subprocess.run(command, cwd=sandbox.root, env=os.environ | variables, capture_output=True, text=True)


def test_a_replay_needs_no_key_and_is_no_evidence(sandbox, model, monkeypatch):
    monkeypatch.setenv("URL", model.url)
    monkeypatch.delenv("OPENAI_API_KEY", raising=False)
    sandbox.write({"test_agent.py": TESTS, "invar.toml": "[agents]\nfail_on_regression = true\n"})
    model.script("Done first", "Done", "Done first", *["Done"] * 3)
    assert run_pytest(sandbox, "--invar-record", OPENAI_API_KEY="loopback-key").returncode == 0
    by_pytest = sorted(sandbox.root.glob(".invar/replays/**/*.json"))
    assert ["Done first" in file.read_text() for file in by_pytest] == [True, True]
    recorded = sandbox.invar("agent", "test", "--record", "--runs", "1", OPENAI_API_KEY="loopback-key")
    assert "Recorded the model traffic of 2 of 2" in recorded.stdout
    assert sorted(sandbox.root.glob(".invar/replays/**/*.json")) == by_pytest
    history = (sandbox.root / ".invar/history.json").read_bytes()

    sandbox.write({"invar.toml": "[agents]\nfail_on_regression = true\ntoken_budget = 1\n"})
    replayed = sandbox.invar("agent", "test", "--replay", "--jobs", "2", "--json")
    assert replayed.exit_code == 0
    assert [check["detail"] for check in replayed.checks("agent").values()] == ["passed in a replay"] * 2
    assert not replayed.json.get("metrics")
    assert "This is a replay" in replayed.json["notes"][0]
    traces = json.loads((sandbox.root / ".invar/traces/latest.json").read_text())["tests"]
    assert [[run["mode"] for run in runs] for runs in traces.values()] == [["replay"]] * 2
    assert (sandbox.root / ".invar/history.json").read_bytes() == history
    for command in ("compare", "baseline import .invar/reports/latest.json", "test --replay --fail-on-regression"):
        refused = sandbox.invar("agent", *command.split())
        assert refused.exit_code == 2
        assert "live runs" in refused.stderr

    sandbox.write({"invar.toml": "[agents]\nfail_on_regression = true\nreplay_in_check = true\n"})
    checked = sandbox.invar("check", "--only", "agents")
    assert (checked.exit_code, "This is a replay" in checked.stdout) == (0, True)

    assert "live runs" in run_pytest(sandbox, "--invar-replay", "--invar-fail-on-regression").stderr
    passed = run_pytest(sandbox, "--invar-replay")
    assert (passed.returncode, "This is a replay" in passed.stdout) == (0, True)
    changed = run_pytest(sandbox, "--invar-replay", TONE="!")
    assert (changed.returncode, '"One!"' in changed.stdout) == (3, True)
    early = sandbox.invar("agent", "test", "--replay", WARM_UP="1")
    assert (early.exit_code, "outside any run" in early.stdout) == (3, True)
    assert len(model.requests) == 6
