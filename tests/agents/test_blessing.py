"""What `bless` records and keeps, and which entry a test is compared with."""

import json

OURS = ".invar/baselines/latest.json"
BLESS = ("agent", "bless", "--runs", "6", "--json")


def test_a_flaky_test_warns_and_one_that_never_passed_needs_a_flag(scripted, run_counts):
    ran = scripted.invar(*BLESS, BOOKS="+-", PAYS="-")
    found = {issue["code"]: issue["severity"] for issue in ran.json["issues"]}
    assert (ran.exit_code, found) == (1, {"agent_flaky": "warn", "agent_never_passed": "block"})
    assert run_counts(OURS) == {"test_books": (3, 6)}
    assert scripted.invar(*BLESS, "--allow-failing", BOOKS="?", PAYS="-").exit_code == 3
    assert run_counts(OURS) == {"test_books": (3, 6), "test_pays": (0, 6)}


def test_a_regression_can_be_kept_out(scripted, run_counts):
    scripted.invar("agent", "bless")
    assert scripted.invar(*BLESS, "--fail-on-regression", BOOKS="+-----").exit_code == 1
    assert run_counts(OURS) == {"test_books": (30, 30), "test_pays": (6, 6)}


def test_a_baseline_can_stand_elsewhere(scripted):
    assert scripted.invar(*BLESS, "--output", "other.json").exit_code == 0
    assert not (scripted.root / OURS).exists()
    ran = scripted.invar("agent", "test", "--fail-on-regression", "--baseline", "other.json", "--json", PAYS="-")
    assert [issue["subject"] for issue in ran.issues("agent_regressed")] == ["test_x.py::test_pays"]


def test_an_entry_follows_a_moved_test_and_goes_with_a_deleted_one(scripted):
    scripted.invar(*BLESS)
    source = (scripted.root / "test_x.py").rename(scripted.root / "test_y.py")
    source.write_text(source.read_text().replace("test_pays", "test_refunds"))
    ran = scripted.invar("agent", "test", "--fail-on-regression", "--json", BOOKS="-")
    assert [issue["subject"] for issue in ran.issues("agent_regressed")] == ["test_y.py::test_books"]
    assert "In the baseline, but not found: test_pays" in ran.json["notes"]
    scripted.invar(*BLESS)
    entries = json.loads((scripted.root / OURS).read_text())["reports"]
    assert [each["test_id"] for each in entries] == ["test_y.py::test_books", "test_y.py::test_refunds"]


def test_a_baseline_holds_no_path_of_this_machine(sandbox):
    suite = "from invar_agents import agent_test\n@agent_test()\ndef test_a(): open(__file__ + '.absent')"
    sandbox.write({"test_x.py": suite}).invar(*BLESS, "--allow-failing")
    stored = (sandbox.root / OURS).read_text()
    assert "'test_x.py.absent'" in stored
    assert sandbox.root.name not in stored


def test_the_files_of_invarium_serve_until_there_are_ours(scripted, run_counts):
    entry = {"test_name": "test_books", "total_runs": 9, "passed_runs": 9, "failed_runs": 0, "success_rate": 100.0}
    past = {"run_id": "0123456789ab", "created_at": "2025-01-02T03:04:05", "total_tests": 1, "passed_tests": 1}
    scripted.write(
        {
            ".invarium/baselines/latest.json": json.dumps({"suite_id": "/elsewhere/tests", "reports": [entry]}),
            ".invarium/history.json": json.dumps([past | {"failed_tests": 0}]),
        }
    )
    assert scripted.invar("agent", "test", "--fail-on-regression", "--json", BOOKS="-").issues("agent_regressed")
    assert "0123456789ab  2025-01-02 03:04:05  1/1" in scripted.invar("agent", "history", "list").stdout
    scripted.invar(*BLESS, "-k", "pays")
    assert run_counts(OURS) == {"test_books": (9, 9), "test_pays": (6, 6)}
    listed = scripted.invar("agent", "baseline", "list").stdout.splitlines()[1:]
    assert [line.split() for line in listed] == [[OURS, "2", "yes"], [".invarium/baselines/latest.json", "1", "no"]]
