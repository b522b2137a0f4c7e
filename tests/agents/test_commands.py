import json
import re
import signal
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor

from projects import INVAR, Sandbox

SUITE = """
import os, time
from invar_agents import AgentResult, ToolCall, agent_test, expect

@agent_test(runs=5)
def test_books():
    time.sleep(float(os.environ.get("SLEEP", 0)))
    calls = [] if os.environ.get("BROKEN") else [ToolCall("book", {"api_key": "hunter2hunter2", "odd": object()})]
    return expect(AgentResult("hi", "ok", tool_calls=calls)).used_tool("book").verify()
"""


def test_an_error_leaves_no_earlier_pass_on_the_pages(sandbox):
    sandbox.write({"test_x.py": SUITE})
    pages = [sandbox.root / name for name in ("page.html", ".invar/reports/latest.html", ".invar/reports/latest.md")]
    assert sandbox.invar("agent", "test", "--html", "page.html").exit_code == 0
    assert all("test_books" in page.read_text() for page in pages)
    assert sandbox.invar("agent", "test", "--html", "page.html", "--baseline", "absent.json").exit_code == 2
    assert all("has not finished" in page.read_text() and "test_books" not in page.read_text() for page in pages)
    assert json.loads((sandbox.root / ".invar/reports/latest.json").read_text())["reports"] == []
    assert sandbox.invar("agent", "report").exit_code == 3


def test_a_wrong_path_leaves_no_earlier_pass(sandbox):
    assert sandbox.write({"test_x.py": SUITE}).invar("agent", "bless").exit_code == 0
    assert sandbox.invar("agent", "test", "test_y.py").exit_code == 2
    assert [sandbox.invar("agent", command).exit_code for command in ("report", "compare")] == [3, 3]


def test_a_fall_is_a_regression_and_equal_names_stay_apart(sandbox):
    sandbox.write({"a/test_x.py": SUITE, "b/test_x.py": SUITE})
    assert sandbox.invar("agent", "bless", BROKEN="1").exit_code == 1
    assert sandbox.invar("agent", "bless").exit_code == 0
    assert sandbox.invar("agent", "bless", "a", "-k", "books and not slow").exit_code == 0
    reports = json.loads((sandbox.root / ".invar/baselines/latest.json").read_text())["reports"]
    assert [each["total_runs"] for each in reports] == [30, 30]
    assert "hunter2" not in (sandbox.root / ".invar/traces/latest.json").read_text()
    ran = sandbox.invar("agent", "test", "--fail-on-regression", "--json", BROKEN="1")
    assert (ran.exit_code, len(ran.issues("agent_regressed"))) == (1, 2)
    assert sandbox.invar("agent", "compare").exit_code == 1


def test_what_did_not_run_never_passes(sandbox):
    assert sandbox.invar("agent", "test").exit_code == 3
    sandbox.write({"test_x.py": SUITE, "test_y.py": "import absent"})
    assert sandbox.invar("agent", "test").exit_code == 3
    assert sandbox.invar("agent", "test", "--runs", "1", "--timeout", "0.1", SLEEP="9").exit_code == 1


def test_a_baseline_travels_to_another_checkout_and_can_be_deleted(sandbox, tmp_path_factory):
    other = Sandbox(tmp_path_factory.mktemp("other")).write({"test_x.py": SUITE})
    exported = str(sandbox.root / "exported.json")
    sandbox.write({"test_x.py": SUITE}).invar("agent", "bless")
    assert sandbox.invar("agent", "baseline", "export", "--output", exported).exit_code == 0
    assert "test_books" in other.invar("agent", "baseline", "inspect", exported).stdout
    assert other.invar("agent", "baseline", "import", exported).exit_code == 0
    assert other.invar("agent", "test", "--fail-on-regression", "--json", BROKEN="1").issues("agent_regressed")

    stored = other.root / ".invar/baselines/latest.json"
    other.invar("agent", "baseline", "delete", str(stored))
    assert stored.exists()
    assert other.invar("agent", "baseline", "delete", str(stored), "--yes").exit_code == 0
    assert not stored.exists()


def test_concurrent_commands_each_enter_the_history(sandbox):
    sandbox.write({"test_x.py": SUITE})
    with ThreadPoolExecutor() as pool:
        assert [ran.exit_code for ran in pool.map(lambda _: sandbox.invar("agent", "test"), range(3))] == [0, 0, 0]
    ids = set(re.findall(r'"run_id": ?"(\w+)"', (sandbox.root / ".invar/history.json").read_text()))
    assert len(ids) == 3
    assert "test_books" in sandbox.invar("agent", "history", "show", ids.pop()[:8]).stdout


def test_ctrl_c_keeps_the_finished_runs(sandbox):
    suite = """
        import itertools, pathlib, time
        from invar_agents import AgentResult, agent_test, expect

        numbers = itertools.count(1)

        @agent_test(runs=5)
        def test_stalls():
            if next(numbers) == 3:
                pathlib.Path("stalled").touch()
                time.sleep(600)
            return expect(AgentResult("hi", "ok")).did_not_error().verify()
    """
    sandbox.write({"test_x.py": suite})
    with subprocess.Popen([INVAR, "agent", "test"], cwd=sandbox.root, stdout=subprocess.DEVNULL) as command:
        while not (sandbox.root / "stalled").exists():
            assert command.poll() is None
            time.sleep(0.05)
        command.send_signal(signal.SIGINT)
        assert command.wait(60) in (3, 130)
    [report] = json.loads((sandbox.root / ".invar/reports/latest.json").read_text())["reports"]
    assert report["passed_runs"] == 2


def test_check_runs_the_agent_tests_with_the_written_config(sandbox):
    assert sandbox.write({"test_x.py": SUITE}).invar("agent", "config", "init").exit_code == 0
    checks = sandbox.invar("check", "--only", "agents", "--json", BROKEN="1").checks("agent")
    assert [check["outcome"] for check in checks.values()] == ["violated"]
