"""The files that a command leaves, and the commands that read them."""

import json
import re
import subprocess

from invar_agents.history import MAX_ENTRIES


def test_git_sees_only_the_baseline(scripted):
    scripted.commit()
    scripted.invar("agent", "bless", "--runs", "1")
    listed = subprocess.check_output(["git", "ls-files", "-o", "--exclude-standard"], cwd=scripted.root, text=True)
    assert listed.split() == [".invar/baselines/latest.json"]


def test_report_repeats_the_stored_run_with_its_traces(scripted):
    summary = scripted.write({"summary.md": "earlier\n"}).root / "summary.md"
    first = scripted.invar("agent", "test", "--json", "--html", "a.html", PAYS="-", GITHUB_STEP_SUMMARY=str(summary))
    again = scripted.invar("agent", "report", "--json", "--html", "b.html")
    assert (again.exit_code, again.json["issues"]) == (1, first.json["issues"])
    for page in ("a.html", "b.html"):
        assert re.search(r'::test_books",\[{"title":"Run 1 of', (scripted.root / page).read_text())
        assert "Success rate of test_books" in (scripted.root / page).read_text()
    assert "test_pays" in (scripted.root / ".invar/reports/latest.md").read_text().replace("\\", "")
    assert summary.read_text().startswith("earlier\n")
    assert "pays" in summary.read_text()

    (scripted.root / ".invar/traces/latest.json").unlink()
    assert "left out" in scripted.invar("agent", "report", "--html", "b.html").stderr


def test_a_page_that_cannot_be_written_costs_no_run(scripted):
    ran = scripted.invar("agent", "test", "--html", ".")
    assert (ran.exit_code, "Running" in ran.stderr) == (2, False)


def test_a_page_replaces_no_other_kind_of_file(scripted):
    ran = scripted.write({"notes.md": "Mine."}).invar("agent", "test", "--html", "notes.md")
    assert (ran.exit_code, (scripted.root / "notes.md").read_text()) == (2, "Mine.")


def test_reports_and_traces_can_share_another_folder(scripted):
    scripted.write({"invarium.json": '{"report_dir": "out", "trace_dir": "out"}'}).invar("agent", "test")
    names = {file.name for file in (scripted.root / "out").iterdir()}
    assert names == {"latest.json", "latest.md", "latest.html", "traces.json"}
    assert scripted.invar("agent", "report").exit_code == 0


def test_the_history_is_capped_and_its_damage_costs_no_verdict(scripted):
    counts = {"created_at": "2025-01-02", "total_tests": 1, "passed_tests": 1, "failed_tests": 0}
    entries = [{"run_id": f"old{number}", **counts} for number in range(MAX_ENTRIES)]
    scripted.write({".invar/history.json": json.dumps({"version": 1, "entries": entries})}).invar("agent", "test")
    listed = scripted.invar("agent", "history", "list", "--limit", "999", "--json").json["entries"]
    assert (len(listed), listed[0]["total_tests"], listed[-1]["run_id"]) == (MAX_ENTRIES, 2, "old1")
    assert scripted.invar("agent", "history", "show", "old").exit_code == 1

    ran = scripted.write({".invar/history.json": '{"version": 2}'}).invar("agent", "test")
    assert (ran.exit_code, "not in the history" in ran.stdout) == (0, True)
    assert (scripted.root / ".invar/history.json").read_text() == '{"version": 2}'
