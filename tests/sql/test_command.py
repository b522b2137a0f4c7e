"""`invar invariants` and `invar invariants suggest`, on real databases."""

import json
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from databases import ENGINES, PASSWORD, temporary_database
from invar_core import hookimpl
from invar_dev import TemporaryProject

SCHEMA = """
CREATE TABLE users (id INT PRIMARY KEY, email VARCHAR(50));
CREATE TABLE orders (id INT PRIMARY KEY, user_id INT, status VARCHAR(20), note VARCHAR(20), total INT);
INSERT INTO users VALUES (1, 'ann@example.org'), (2, 'ann@example.org'), (3, NULL), (4, NULL);
INSERT INTO orders VALUES (1, 1, 'paid', 'n', 10), (2, 9, 'lost', NULL, 5), (3, NULL, NULL, 'NULL', -1);
"""
SAMPLE = (Path(__file__).with_name("samples") / "manifest-version-1.yaml").read_text()
SETTINGS = '[tool.invar.invariants]\ndatabase = "sqlite:///app.db"\n'
NEGATIVE = "SELECT id FROM orders WHERE total < 0"
HOLDS = "SELECT id FROM orders WHERE total > 99"
ENDLESS = "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n) SELECT i FROM n WHERE i < 0"


@pytest.fixture
def project(monkeypatch):
    monkeypatch.delenv("DATABASE_URL", raising=False)
    with TemporaryProject({"pyproject.toml": SETTINGS}) as made:
        with closing(sqlite3.connect(made.root / "app.db")) as connection:
            connection.executescript(SCHEMA)
        yield made


def check(project, *entries, arguments=()):
    project.write({"invariants.yaml": json.dumps({"invariants": entries})})
    return project.invar("invariants", "--json", *arguments)


def outcomes(ran):
    return {each["subject"]: each["outcome"] for each in ran.json["checks"]}


def evidence(ran):
    return {each["subject"]: each["evidence"] for each in ran.json["issues"]}


@pytest.mark.parametrize("engine", ENGINES)
def test_the_sample_manifest_and_the_suggestions_on_each_engine(project, engine, tmp_path):
    project.write({"invariants.yaml": SAMPLE})
    with temporary_database(engine, tmp_path) as database:
        database.run(SCHEMA)
        ran = project.invar("invariants", "--json", "--database", database.url)
        suggested = project.invar("invariants", "suggest", "--database", database.url)
        project.write({"invariants.yaml": suggested.stdout})
        adopted = project.invar("invariants", "--json", "--database", database.url)
    assert ran.exit_code == 1
    assert {name: sorted(found["rows"]) for name, found in evidence(ran).items()} == {
        "no-negative-total": [[3, -1]],
        "users-email-not-null": [[3, "***"], [4, "***"]],
        "users-email-unique": [["***", 2]],
        "orders-status-accepted-values": [[2, "lost"]],
        "orders-user_id-relationships": [[2, 9]],
    }
    assert suggested.stdout.count("VIOLATED today (1 row)") == 3
    assert set(outcomes(adopted)) == {"orders-user_id-relationships", "orders-total-not-negative", "users-email-unique"}
    assert set(outcomes(adopted).values()) == {"violated"}


def test_text_shows_the_description_the_rows_and_the_counts(project):
    entries = [{"name": "a", "description": "Notes are real.", "sql": "SELECT id, note FROM orders WHERE id > 1"}]
    check(project, *entries, {"name": "b", "sql": HOLDS}, {"name": "c", "sql": "SELECT nope FROM orders"})
    text = project.invar("invariants").stdout
    for expected in ("a: Notes are real.", "2   NULL\n", '3   "NULL"\n', "1 held, 1 violated, 1 unchecked"):
        assert expected in text


@pytest.mark.parametrize(
    ("entry", "code", "antifailure_code"),
    [
        ({"sql": ENDLESS, "timeout": 0.05}, "invariant_timeout", "AF-AGT-010"),
        ({"sql": "DELETE FROM orders"}, "invariant_not_read_only", "AF-AGT-011"),
        ({"sql": "SELECT count(*) FROM orders", "tolerate": 5}, "invariant_never_holds", None),
        ({"sql": "SELECT nope FROM orders", "severity": "warn"}, "invariant_error", None),
        ({"table": "orders", "not_null": "totl"}, "invariant_error", None),
        ({"table": 'orders"; --', "not_null": "total"}, "invariant_error", None),
    ],
)
def test_what_is_not_checked_never_passes_and_stops_nothing_else(project, entry, code, antifailure_code):
    ran = check(project, {"name": "a", **entry}, {"name": "b", "sql": HOLDS})
    assert (ran.exit_code, outcomes(ran)) == (3, {"a": "unchecked", "b": "held"})
    assert [issue["code"] for issue in ran.json["issues"]] == [code]
    assert evidence(ran)["a"].get("antifailure_code") == antifailure_code


def test_no_invariants_is_no_pass(project):
    assert project.invar("invariants").exit_code == 3
    assert check(project).exit_code == 3


def test_the_row_limit_caps_the_evidence_and_never_the_count(project):
    project.write({"pyproject.toml": SETTINGS + "max_rows = 1\n"})
    everything = "SELECT id FROM orders"
    ran = check(
        project, {"name": "a", "sql": everything, "tolerate": 2}, {"name": "b", "sql": everything, "tolerate": 3}
    )
    assert outcomes(ran) == {"a": "violated", "b": "held"}
    assert (evidence(ran)["a"]["count"], evidence(ran)["a"]["rows"]) == (3, [[1]])


def test_a_warning_neither_fails_nor_holds(project):
    ran = check(project, {"name": "a", "sql": NEGATIVE, "severity": "Warning"}, arguments=["--output", "r.xml"])
    assert (ran.exit_code, ran.json["summary"]["warnings"], outcomes(ran)) == (0, 1, {"a": "warned"})
    assert project.invar("invariants").stdout.splitlines()[-1] == "PASSED: 1 warned."
    junit = (project.root / "r.xml").read_text()
    assert "warned 1 row" in junit and "<skipped" not in junit and "<failure" not in junit


def test_null_is_accepted_only_when_it_is_listed(project):
    def accepted(name, values):
        return {"name": name, "table": "Orders", "accepted_values": {"column": "STATUS", "values": values}}

    ran = check(project, accepted("a", ["paid", "lost", "it's"]), accepted("b", ["paid", None]), accepted("c", [None]))
    assert {name: [row[0] for row in found["rows"]] for name, found in evidence(ran).items()} == {
        "a": [3],
        "b": [2],
        "c": [1, 2],
    }


@pytest.mark.parametrize(
    ("expression", "chosen"),
    [("billing", "ab"), ("BILLING and not slow", "a"), ("(slow or c-1) and not a-1", "bc")],
)
def test_selection_by_name_and_tag(project, expression, chosen):
    tags = {"a": "billing", "b": "billing, slow", "c": []}
    entries = [{"name": f"{name}-1", "sql": HOLDS, "tags": each} for name, each in tags.items()]
    ran = check(project, *entries, arguments=["-k", expression])
    assert "".join(name[0] for name, outcome in outcomes(ran).items() if outcome == "held") == chosen


@pytest.mark.parametrize("expression", ["nothing", "a and", "a (a)", "()", " "])
def test_a_selection_of_nothing_is_an_error(project, expression):
    assert check(project, {"name": "a", "sql": HOLDS}, arguments=["-k", expression]).exit_code == 2


@pytest.mark.parametrize(
    "sql",
    [
        "SELECT * FROM users",
        "SELECT id, EMAIL AS contact FROM users",
        "SELECT *, lower(email) FROM users",
        "SELECT b FROM (SELECT a || '' AS b FROM (SELECT email AS a FROM users))",
        "WITH u(a, b) AS (SELECT * FROM users) SELECT * FROM u",
        "SELECT * FROM (SELECT note FROM orders UNION SELECT email FROM users)",
        "SELECT id, note FROM orders UNION SELECT * FROM users",
        "SELECT * FROM (SELECT lower(email) FROM users)",
        "SELECT id FROM users WHERE json_extract('{}', email) IS NULL",
    ],
)
def test_a_masked_value_stays_masked(project, sql):
    ran = check(project, {"name": "a", "sql": sql, "mask": "users.Email"})
    assert "***" in ran.stdout
    assert "example.org" not in ran.stdout


def test_the_database_comes_from_the_flag_the_settings_or_the_environment(project, monkeypatch):
    monkeypatch.setenv("DATABASE_URL", "sqlite:///typo.db")
    assert check(project, {"name": "a", "sql": HOLDS}, {"name": "b", "sql": HOLDS}).exit_code == 0
    project.write({"pyproject.toml": ""})
    assert project.invar("invariants", "--database", "sqlite:///app.db").exit_code == 0
    ran = project.invar("invariants", "--json")
    assert outcomes(ran) == {"a": "unchecked", "b": "unchecked"}
    assert [issue["code"] for issue in ran.json["issues"]] == ["database_unreachable"]
    assert not (project.root / "typo.db").exists()
    monkeypatch.delenv("DATABASE_URL")
    assert project.invar("invariants", "--json").json["error"]["code"] == "no_database"


@pytest.mark.parametrize("url", ["other://me:hunter2@127.0.0.1/db", "user=me password=hunter2"])
def test_a_url_that_no_backend_serves(project, url):
    ran = check(project, {"name": "a", "sql": HOLDS}, arguments=["--database", url])
    assert ran.exit_code == 2
    assert "hunter2" not in ran.stdout + ran.stderr


def test_a_missing_backend_is_named(project, monkeypatch):
    monkeypatch.setattr("invar_sql_duckdb.plugin.invar_invariant_backends", hookimpl(lambda: ()))
    ran = check(project, {"name": "a", "sql": HOLDS}, arguments=["--database", "duckdb:///app.duckdb"])
    assert "invar-sql-duckdb" in ran.json["error"]["next_step"]


def test_no_password_in_a_refused_login_or_in_the_output_of_a_command(project, tmp_path):
    with temporary_database("postgres", tmp_path) as database:
        database.run(SCHEMA)
        entry = {"name": "a", "sql": HOLDS}
        refused = check(project, entry, arguments=["--database", database.url.replace(PASSWORD, "hunter2")])
        command = f"echo $DATABASE_URL {PASSWORD}; exit 4"
        failed = check(project, entry, arguments=["--database", database.url, "--after", command])
    assert (refused.exit_code, failed.exit_code) == (3, 1)
    assert "hunter2" not in refused.stdout + refused.stderr
    assert PASSWORD not in failed.stdout + failed.stderr
    assert "invar:***@" in failed.stderr


@pytest.mark.parametrize(
    "arguments",
    [
        {"file": "../x.yaml"},
        {"database": "sqlite:///../x.db"},
        {"database": "sqlite:///%2e%2e/x.db"},
        {"after": "true"},
    ],
)
def test_a_tool_stays_in_the_project_and_runs_no_command(project, arguments):
    assert check(project, {"name": "a", "sql": HOLDS}).exit_code == 0
    error = project.invar("call", "invar_invariants", json.dumps(arguments)).json["error"]
    assert error["code"] == ("people_only" if "after" in arguments else "outside_root")


def test_the_data_part_of_check(project):
    project.write({"pyproject.toml": ""})
    assert "not set this part up" in project.invar("check", "--only", "data").stdout
    project.write({"pyproject.toml": SETTINGS, "invariants/negative.sql": NEGATIVE})
    assert outcomes(project.invar("check", "--only", "data", "--json"))["negative"] == "violated"


@pytest.mark.parametrize(
    ("engine", "sql"),
    [
        ("sqlite", "SELECT part.value FROM users, json_each(json_array(email)) part"),
        ("postgres", "SELECT * FROM users, unnest(string_to_array(email, '@')) part"),
        ("postgres", "SELECT pair.* FROM users u, jsonb_each_text(to_jsonb(u)) pair"),
        ("postgres", "SELECT column1 FROM users, LATERAL (VALUES (email)) v"),
        ("duckdb", "SELECT lower(COLUMNS('em.*')) AS x FROM users"),
        ("duckdb", "SELECT #2 AS x FROM users"),
        ("duckdb", "SELECT * FROM (UNPIVOT users ON email INTO NAME k VALUE v)"),
        ("duckdb", "SELECT id FROM users WHERE strptime(email, '%Y') IS NULL"),
        ("duckdb", "SELECT id FROM users WHERE CAST(length(email) * 1001 AS TINYINT) > 0"),
    ],
)
def test_a_masked_value_stays_masked_whatever_the_engine_makes_of_it(project, engine, sql):
    with temporary_database(engine, project.root) as database:
        arguments = ["--database", database.run(SCHEMA).url]
        [issue] = check(project, {"name": "a", "sql": sql, "mask": "email"}, arguments=arguments).json["issues"]
    assert "***" in str(issue)
    assert "example.org" not in str(issue) and "15015" not in str(issue)


def test_a_table_function_of_other_columns_is_not_masked(project):
    sql = "SELECT email, part.value FROM users, json_each(json_array(users.id)) part WHERE users.id = 1"
    [issue] = check(project, {"name": "a", "sql": sql, "mask": "email"}).json["issues"]
    assert issue["evidence"]["rows"] == [["***", 1]]


@pytest.mark.parametrize(
    ("ending", "tolerate", "outcome"),
    [
        ("WHERE note = NULL", 0, "unchecked"),
        ("WHERE NULL != note", 0, "unchecked"),
        ("WHERE status NOT IN ('paid', NULL)", 0, "unchecked"),
        ("WHERE status IN ('void', NULL) OR coalesce(id, NULL) IS NULL", 0, "held"),
        ("LIMIT 0", 0, "unchecked"),
        ("LIMIT 2", 2, "unchecked"),
        ("LIMIT 1, 1", 2, "unchecked"),
        ("LIMIT 3", 2, "violated"),
        ("WHERE id = 1 LIMIT 2", 2, "held"),
        ("WHERE id = (SELECT id FROM users LIMIT 1)", 1, "held"),
    ],
)
def test_what_can_never_fail_is_no_pass(project, ending, tolerate, outcome):
    entry = {"name": "a", "sql": f"SELECT id FROM orders {ending}", "tolerate": tolerate}
    assert outcomes(check(project, entry)) == {"a": outcome}


@pytest.mark.parametrize("flag", [[], ["--file"], ["-k"], ["--timeout"]])
def test_a_url_in_the_wrong_place_is_shown_without_its_password(project, flag):
    ran = check(project, {"name": "a", "sql": HOLDS}, arguments=[*flag, "postgresql://me:hunter2@127.0.0.1/db"])
    assert ran.exit_code == 2
    assert "me:***@" in ran.stdout and "hunter2" not in ran.stdout + ran.stderr


def test_another_engines_file_is_named_as_such(project):
    ran = check(project, {"name": "a", "sql": HOLDS}, arguments=["--database", "duckdb:///app.db"])
    assert "not a DuckDB file" in ran.json["checks"][0]["detail"]


@pytest.mark.parametrize("header", ["/* Users. */\n-- mask: email\n", "/*\n * Users.\n * mask: email\n */\n"])
def test_a_block_comment_is_part_of_the_header(project, header):
    project.write({"invariants/a.sql": f"{header}SELECT email FROM users WHERE id = 1 /* end */"})
    [issue] = project.invar("invariants", "--json").json["issues"]
    assert (issue["message"], issue["evidence"]["rows"]) == ("a: Users.\n1 row.", [["***"]])
    assert issue["location"]["line"] == header.count("\n") + 1


def test_the_first_line_of_a_comment_names_the_invariant_and_its_count(project):
    check(project, {"name": "debts", "sql": NEGATIVE}, arguments=["--output", "comment.md"])
    assert "debts — 1 row." in (project.root / "comment.md").read_text("utf-8").splitlines()[0]
