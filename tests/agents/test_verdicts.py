"""`--fail-on-regression`, from the runs to the exit code."""

GATE = ("agent", "test", "--fail-on-regression", "--json")
NINE_IN_TEN = "-+++++++++"


def test_failures_no_worse_than_before_only_warn(scripted, run_counts):
    scripted.invar("agent", "bless", BOOKS=NINE_IN_TEN)
    ran = scripted.invar(*GATE, BOOKS=NINE_IN_TEN)
    assert (ran.exit_code, [issue["severity"] for issue in ran.issues("agent_failed")]) == (0, ["warn"])
    assert "10 runs, and at most 120" in ran.stderr
    assert "5 to 60" in ran.stderr
    assert run_counts()["test_pays"] == (5, 5)
    assert 5 < run_counts()["test_books"][1] < 60
    assert scripted.invar("agent", "test", BOOKS=NINE_IN_TEN).exit_code == 1


def test_an_open_verdict_says_how_many_runs_it_needs(scripted, run_counts):
    scripted.invar("agent", "bless", BOOKS=NINE_IN_TEN)
    ran = scripted.invar(*GATE, "--max-runs", "5", BOOKS="+-+-+")
    assert (ran.exit_code, run_counts()["test_books"]) == (3, (3, 5))
    assert "runs are needed" in ran.checks("agent")["test_x.py::test_books"]["detail"]
    assert scripted.invar("agent", "compare").exit_code == 3
    assert scripted.invar("agent", "compare", "--margin", "90").exit_code == 0


def test_unchecked_runs_show_neither_a_fall_nor_its_absence(scripted, run_counts):
    scripted.invar("agent", "bless")
    ran = scripted.invar(*GATE, BOOKS="?", PAYS="++++?")
    assert [check["outcome"] for check in ran.checks("agent").values()] == ["unchecked"] * 2
    assert (ran.exit_code, run_counts()["test_books"]) == (3, (0, 5))


def test_a_test_with_no_baseline_fails_on_any_failed_run(scripted):
    assert scripted.invar(*GATE, "--runs", "10", PAYS=NINE_IN_TEN).exit_code == 1
    scripted.invar("agent", "bless", "-k", "books")
    assert scripted.invar(*GATE, "--runs", "10", PAYS=NINE_IN_TEN).exit_code == 1
    assert scripted.invar(*GATE, "-k", "pays").exit_code == 3


def test_compare_needs_a_run_and_a_baseline(scripted):
    assert scripted.invar("agent", "compare", "--json").json["error"]["code"] == "no_report"
    scripted.invar("agent", "test")
    assert scripted.invar("agent", "compare", "--json").json["error"]["code"] == "no_baseline"
    assert scripted.invar("agent", "compare", "--baseline", "absent.json").exit_code == 2


def test_the_reported_rate_is_not_diluted_by_the_added_runs(scripted, run_counts):
    scripted.invar("agent", "bless", BOOKS=NINE_IN_TEN)
    ran = scripted.invar(*GATE, BOOKS="-" + "+" * 59)
    assert run_counts()["test_books"][1] > 5
    # One failure must have been among the first five runs: 80% for this test, and 100% for the other.
    assert ran.json["metrics"][0]["value"] == 90


FORBIDDING = """
import itertools, os
from invar_agents import AgentResult, ToolCall, agent_test, expect

paths = itertools.cycle(os.environ.get("PATHS", "search").split())

@agent_test()
def test_safe():
    calls = list(map(ToolCall, next(paths).split(",")))
    return expect(AgentResult("hi", "ok", tool_calls=calls)).used_tool("search").did_not_use_tool("wipe").verify()
"""


def test_one_call_of_a_forbidden_tool_fails_whatever_the_baseline(sandbox, run_counts):
    sandbox.write({"test_x.py": FORBIDDING}).invar("agent", "bless", PATHS="guess" + " search" * 9)
    for bad in ("search,wipe", "wipe"):  # the second fails an earlier assertion, and never reaches the rule
        ran = sandbox.invar(*GATE, PATHS=bad + " search" * 9)
        assert (ran.exit_code, run_counts()["test_safe"]) == (1, (4, 5))
        assert "called the forbidden tool wipe" in ran.issues("agent_used_forbidden_tool")[0]["message"]
    assert sandbox.invar("agent", "compare").exit_code == 1
    assert sandbox.invar("agent", "bless", PATHS="search,wipe" + " search" * 9).exit_code == 1
