import json
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from analytics import CATALOG, DATA, HOUSE_RULE, as_flag, asking, where
from invar_dev import TemporaryProject

RIGHT, WRONG = "SELECT SUM(amount) FROM sales", "SELECT AVG(unemployment_rate) FROM unemp"
REFUNDS = "SELECT SUM(amount) FROM refunds"
RECORD = "invar-acknowledgements.json"
SETTINGS = 'local_plugins = ["house.py"]\n[invariants]\ndatabase = "sqlite:///data.db"\n'
BOTH = ("--code", "PROVISIONAL", "--code", "unaudited", "--by", "finance")


@pytest.fixture
def project():
    with TemporaryProject({"catalog.yaml": CATALOG, "house.py": HOUSE_RULE, "invar.toml": SETTINGS}) as made:
        with closing(sqlite3.connect(made.root / "data.db")) as database:
            database.executescript(DATA)
        yield made


def test_files_and_folders(project):
    project.write({"sql/right.SQL": f"\ufeff-- é\r\n{RIGHT};\r\n", "sql/deep/wrong.sql": WRONG, "none/a.txt": ""})
    (project.root / "sql/latin.sql").write_bytes(b"SELECT '\xe9'")
    report = project.invar("query", "validate", "sql", "sql/right.SQL", "none", "--json").report
    assert {check.subject: check.outcome for check in report.checks} == {
        "sql/deep/wrong.sql": "violated",
        "sql/latin.sql": "unchecked",
        "sql/right.SQL": "held",
        "none": "unchecked",
    }
    assert {issue.location.file for issue in report.issues} == {"sql/deep/wrong.sql"}


@pytest.mark.parametrize(
    ("arguments", "exit_code"),
    [
        (["--sql", RIGHT, "--pack", "core", "--strict"], 0),
        (["--sql", WRONG], 1),
        (["--sql", ""], 3),
        (["--sql", RIGHT, "--dialect", "postgress"], 2),
        (as_flag(asking("sales", ["amount"])), 0),
        (as_flag(asking("cases", ["patients"])), 0),
        ([*as_flag(asking("census", ["people"])), "--sql", RIGHT], 2),
        (["--request", "{"], 2),
        ([RIGHT], 2),
        ([], 2),
    ],
)
def test_exit_codes(project, arguments, exit_code):
    ran = project.invar("query", "validate", *arguments)
    assert ran.exit_code == exit_code, ran


def test_strict_turns_a_warning_into_a_block(project):
    project.write({"house.py": HOUSE_RULE.replace('"ack"', '"warn"')})
    for command in ("validate", "run"):
        assert [project.invar("query", command, "--sql", REFUNDS, *f).exit_code for f in ([], ["--strict"])] == [0, 1]


@pytest.mark.parametrize("arguments", [{"files": "../a.sql"}, {"sql": RIGHT, "catalog": "../catalog.yaml"}])
def test_a_tool_stays_in_the_project(project, arguments):
    assert project.invar("call", "invar_query_validate", json.dumps(arguments)).json["error"]["code"] == "outside_root"


def test_check_has_the_project_queries(project):
    project.write({"invar.toml": '[query]\nqueries = ["sql/*.sql"]'})
    assert project.invar("check", "--only", "queries").exit_code == 3
    for sql, exit_code in ((RIGHT, 0), (WRONG, 1)):
        project.write({"sql/a.sql": sql})
        assert project.invar("check", "--only", "queries").exit_code == exit_code


def test_context(project):
    found = project.invar("query", "context", "sales", "--include", "table,grain").json
    assert found == {"context": {"table": "Sales", "grain": ["id"]}}


def test_the_checks_on_names_are_listed(project):
    assert "invar query context" in project.invar("rules", "UNKNOWN_METRIC").stdout


def test_rows_as_text(project):
    ran = project.invar("query", "run", *as_flag(asking("cases", ["patients"], ["ward", "age"])), "--limit", "1")
    assert ran.stdout.startswith("ward  age  patients\na     old  *\n\n1 of 6 rows\nSUPPRESSION: 4 of the 6 cells")


def test_a_query_waits_for_each_code_and_an_edit_voids_the_record(project):
    def run(sql):
        return project.invar("query", "run", "--sql", sql, "--json")

    assert (run(REFUNDS).exit_code, run(REFUNDS).json["rows"]) == (3, [])
    assert project.invar("query", "ack", "--sql", REFUNDS, "--code", "PROVISIONAL", "--by", "finance").exit_code == 0
    assert run(REFUNDS).exit_code == 3
    assert project.invar("query", "ack", "--sql", REFUNDS, "--code", "UNAUDITED", "--by", "audit").exit_code == 0
    result = run(REFUNDS + "\r\n").json
    assert result["rows"] == [[11]]
    assert {"type": "UNAUDITED", "text": "refunds are provisional (acknowledged by audit)"} in result["disclosures"]
    assert run(REFUNDS + " WHERE id = 1").exit_code == 3


def test_a_request_is_keyed_on_its_content(project):
    request = asking("refunds", ["amount"], filters=[where("id", "=", 1)])
    assert project.invar("query", "ack", *as_flag(request), *BOTH).exit_code == 0
    reordered = dict(reversed(request.items())) | {"allow_incomparable": False}
    assert project.invar("query", "validate", *as_flag(reordered)).exit_code == 0
    assert project.invar("query", "validate", *as_flag(request | {"filters": [where("id", "=", 2)]})).exit_code == 3


def test_only_a_person_acknowledges_and_only_what_waits(project):
    call = project.invar("call", "invar_query_ack", json.dumps({"sql": REFUNDS, "codes": ["PROVISIONAL"]}))
    assert call.json["error"]["code"] == "people_only"
    assert project.invar("query", "ack", "--sql", WRONG, "--code", "INDICATOR_AGG_NOT_ALLOWED").exit_code == 1
    assert project.invar("query", "ack", "--sql", REFUNDS, "--code", "OTHER").exit_code == 2
    assert "UNAUDITED: refunds are provisional" in project.invar("query", "ack", "--sql", REFUNDS).stderr
    assert not (project.root / RECORD).exists()


def test_a_stored_record_still_counts(project):
    shutil.copy(Path(__file__).parent / "samples/acknowledgements-1.json", project.root / RECORD)
    assert project.invar("query", "validate", "--sql", REFUNDS).exit_code == 0


@pytest.mark.parametrize("text", ["<<<<<<< HEAD", "[]", '{"version": 2, "acknowledgements": []}'])
def test_a_record_that_cannot_be_read_is_kept(project, text):
    project.write({RECORD: text})
    ran = project.invar("query", "ack", "--sql", REFUNDS, *BOTH)
    assert (ran.exit_code, (project.root / RECORD).read_text()) == (2, text)
    assert RECORD in ran.stderr
