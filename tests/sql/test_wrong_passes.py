"""Invariants that find no row because they cannot, and values that each engine would read in its own way."""

import json

import pytest

from databases import ENGINES, temporary_database
from invar_core import Kernel, UsageError

DATA = """
CREATE TABLE riders (id INT PRIMARY KEY, name VARCHAR(20), email VARCHAR(40));
CREATE TABLE trips (trip_no INT PRIMARY KEY, rider_id INT, fare INT);
CREATE TABLE stops (id INT, trip INT, rider INT);
INSERT INTO riders VALUES (1, 'Ann', 'ann@example.org'), (2, 'Bo', 'bo@example.org');
INSERT INTO trips VALUES (1, 1, 5), (2, 99, -5);
INSERT INTO stops VALUES (1, 1, 1), (2, NULL, 1), (3, 1, 2), (4, NULL, 99);
CREATE VIEW contacts AS SELECT id, email AS contact FROM riders;
CREATE VIEW cards (card_no, line) AS SELECT id, lower(contact) FROM contacts;
CREATE VIEW people (a, b, c) AS SELECT * FROM riders;
CREATE VIEW unstopped (n) AS SELECT trip_no FROM trips WHERE trip_no NOT IN (SELECT trip FROM stops);
CREATE VIEW late AS SELECT n FROM unstopped;
CREATE VIEW missed AS SELECT fare FROM trips WHERE trip_no NOT IN (SELECT trip FROM stops WHERE rider = trips.rider_id);
CREATE VIEW strangers AS SELECT trip_no FROM trips WHERE rider_id NOT IN (SELECT rider FROM stops);
CREATE VIEW lost AS SELECT fare FROM trips WHERE rider_id NOT IN (SELECT rider FROM stops WHERE rider = trips.rider_id);
CREATE TABLE members (active BOOLEAN, word VARCHAR(9), amount DECIMAL(5, 2), n INT, ratio FLOAT4, joined DATE);
INSERT INTO members VALUES (true, 'NO', 1.1, 1, 0.1, '2025-01-01'), (false, '01', 2, 8, 0.1, '2025-01-01'),
    (true, 'true', 2, 8, 0.1, '2025-01-01'), (true, '1.10', 2, 8, 0.1, '2025-01-01'), (true, 'é ', 2, 8, 0.1, NULL);
"""
ONE_FUNCTION = {
    "postgres": "CREATE FUNCTION reach(n INT) RETURNS TEXT LANGUAGE sql AS 'SELECT email FROM riders WHERE id = n'",
    "duckdb": "CREATE MACRO reach(n) AS (SELECT email FROM riders r WHERE r.id = n)",
    "mysql": "CREATE FUNCTION reach(n INT) RETURNS TEXT RETURN (SELECT email FROM riders WHERE id = n)",
}


@pytest.fixture(scope="module", params=ENGINES)
def filled(request, tmp_path_factory):
    with temporary_database(request.param, tmp_path_factory.mktemp("data")) as database:
        yield database.run(DATA + ONE_FUNCTION.get(request.param.replace("mariadb", "mysql"), ""))


on_sqlite = pytest.mark.parametrize("filled", ["sqlite"], indirect=True)


@pytest.fixture
def check(filled, tmp_path, monkeypatch):
    def run(text, name="invariants.yaml"):
        (tmp_path / name).write_bytes(text.encode())
        monkeypatch.setenv("DATABASE_URL", filled.url)
        return Kernel(tmp_path).call("invariants", {"file": name})

    return run


def manifest(statements, **keys):
    return json.dumps({"invariants": [{"name": sql, "sql": sql} for sql in statements], **keys})


def outcomes(report):
    return {check["subject"]: check["outcome"] for check in report["checks"]}


def test_a_null_in_a_subquery_hides_nothing(check):
    trips = "SELECT trip_no FROM trips WHERE "
    expected = {
        trips + "trip_no NOT IN (SELECT trip FROM stops)": "violated",
        trips + "NOT (fare > 99 OR trip_no IN (SELECT trip FROM stops))": "violated",
        trips + "trip_no NOT IN (SELECT trip FROM stops UNION SELECT 7)": "violated",
        trips + "trip_no NOT IN (SELECT max(trip) FROM stops GROUP BY id)": "violated",
        trips + "trip_no NOT IN (SELECT trip FROM stops WHERE rider = trips.rider_id)": "violated",
        trips + "(trip_no, rider_id) NOT IN (SELECT trip, rider FROM stops)": "violated",
        trips + "trip_no NOT IN (SELECT * FROM (SELECT trip FROM stops) s)": "violated",
        f"WITH s AS (SELECT trip FROM stops) {trips} fare > 0 AND trip_no NOT IN (SELECT trip FROM s)": "unchecked",
        trips + "fare > 0 AND trip_no NOT IN (SELECT trip FROM stops WHERE rider = trips.rider_id)": "held",
        trips + "rider_id NOT IN (SELECT rider FROM stops)": "held",
        trips + "fare < 0 AND trip_no IN (SELECT trip FROM stops)": "held",
    }
    report = check(manifest(expected))
    assert outcomes(report) == expected
    assert {str(issue["evidence"].get("rows")) for issue in report["issues"]} == {"[[2]]", "None"}
    [advised] = [issue for issue in report["issues"] if issue["code"] == "invariant_error"]
    assert check(manifest([advised["remediations"][0]["params"]["sql"]]))["status"] == "passed"


def test_a_null_in_the_subquery_of_a_view_is_no_pass(check):
    views = dict.fromkeys(("unstopped", "late", "missed"), "unchecked") | dict.fromkeys(("strangers", "lost"), "held")
    expected = {f"SELECT * FROM {view}": outcome for view, outcome in views.items()}
    for _ in ("parsed", "from the cache"):
        report = check(manifest(expected))
        assert outcomes(report) == expected
        assert sum("in the view unstopped, its subquery gives a NULL" in c["detail"] for c in report["checks"]) == 2


@pytest.mark.parametrize("filled", ["postgres"], indirect=True)
def test_all_is_as_blind_as_not_in(check):
    tests = ("trip_no <> ALL", "trip_no > ALL", "NOT trip_no = ANY")
    report = check(manifest(f"SELECT trip_no FROM trips WHERE {test} (SELECT trip FROM stops)" for test in tests))
    assert set(outcomes(report).values()) == {"violated"}


def test_a_column_of_the_wrong_table_is_no_pass(check):
    trips = "SELECT trip_no FROM trips t WHERE "
    wrong = [
        trips + "rider_id NOT IN (SELECT rider_id FROM riders)",
        trips + "rider_id NOT IN (SELECT rider_id FROM riders UNION SELECT 7)",
        trips + "NOT EXISTS (SELECT 1 FROM riders WHERE rider_id = t.rider_id)",
        trips + "NOT EXISTS (SELECT 1 FROM riders r WHERE r.id = r.id)",
        trips + "NOT EXISTS (SELECT 1 FROM riders WHERE rider_id > 0)",
        trips + "fare <> (SELECT fare FROM riders WHERE id = t.rider_id)",
        f"WITH known AS (SELECT * FROM riders) {trips} rider_id NOT IN (SELECT rider_id FROM known)",
        "SELECT name FROM riders WHERE NOT EXISTS (SELECT 1 FROM stops WHERE rider = id)",
        "SELECT t.trip_no FROM trips t LEFT JOIN riders r ON r.id = r.id WHERE r.id IS NULL",
    ]
    right = [
        trips + "fare > 0 AND NOT EXISTS (SELECT 1 FROM riders WHERE id = rider_id)",
        trips + "fare > 0 AND NOT EXISTS (SELECT 1 FROM riders WHERE id = rider_id AND fare > 1)",
        trips + "fare > (SELECT max(fare) FROM trips)",
        trips + "fare > (SELECT id * fare FROM riders WHERE id = rider_id)",
        trips + "EXISTS (SELECT 1 FROM trips u WHERE u.rider_id = t.rider_id AND u.trip_no <> t.trip_no)",
        trips + "rider_id NOT IN (SELECT rider_id FROM (SELECT rider AS rider_id FROM stops) s)",
    ]
    report = check(manifest([*wrong, *right]))
    assert outcomes(report) == dict.fromkeys(wrong, "unchecked") | dict.fromkeys(right, "held")
    assert "riders has no column rider_id" in report["checks"][0]["detail"]


@on_sqlite
@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
@pytest.mark.parametrize("style", [">\n      {}", ">- # folded\n      {}", "{}", '"{}"', "'{}'", "&a |\n      {}"])
def test_a_comment_ends_with_its_line(check, style, line_end):
    condition = "fare > 1000 -- too dear\n      OR fare < 0 -- a refund"
    text = f"""invariants:
  - name: a
    sql: {style.format(f"SELECT trip_no FROM trips WHERE {condition}")}
  - table: trips
    where: {style.format(condition).replace("&a", "&b")}
    accepted_values: {{column: rider_id, values: [1]}}
"""
    assert list(outcomes(check(text.replace("\n", line_end))).values()) == ["violated", "violated"]


def test_accepted_values_are_read_by_the_columns_type(check):
    bad_rows = {
        "active, values: [true, false]": 0,
        "active, values: [yes, 0]": 0,
        "active, values: [true, maybe]": 1,
        "word, values: [NO, 01, true, 1.10, 'é ']": 0,
        "word, values: [no, 1, True, 1.1, é]": 5,
        "word, values: [0]": 5,
        "amount, values: [1.10, '2']": 0,
        "n, values: [01, 08, many]": 0,
        "n, values: [1.5, 8]": 1,
        "ratio, values: [0.1]": 0,
        "joined, values: [2025-01-01, null]": 0,
        "joined, values: [2025-01-02, ~]": 4,
    }
    entry = '- {{name: "{0}", table: members, accepted_values: {{column: {0}}}}}\n'
    report = check("".join(map(entry.format, bad_rows)))
    found = {issue["subject"]: issue["evidence"].get("count", issue["message"]) for issue in report["issues"]}
    assert found == {values: count for values, count in bad_rows.items() if count}


def test_a_mask_follows_views_and_functions(check, filled):
    shown = {
        "SELECT * FROM contacts WHERE id = 1": [1, "***"],
        "SELECT card_no, upper(line) AS x FROM cards WHERE card_no = 1": [1, "***"],
        "SELECT c FROM people WHERE a = 1": ["***"],
        "SELECT id, name FROM riders WHERE id = 1": [1, "Ann"],
    }
    if filled.engine != "sqlite":
        shown["SELECT trip_no, reach(rider_id) AS x FROM trips WHERE fare > 0"] = [1, "***"]
    report = check(manifest(shown, mask=["email"]))
    assert {issue["subject"]: issue["evidence"]["rows"][0] for issue in report["issues"]} == shown


@on_sqlite
def test_a_mask_that_matches_nothing_hides_everything(check):
    violation, warning = check(manifest(["SELECT id, email FROM riders WHERE id = 1"], mask=["emial"]))["issues"]
    assert violation["evidence"]["rows"] == [["***", "***"]]
    assert warning["code"] == "mask_unmatched" and "'email'" in warning["message"]


@on_sqlite
@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.sql", "{}\n-- mask: email"),
        ("a.sql", "{}; /* Mask: [riders.email] */"),
        ("a.sql", "-- Riders. mask: email\n{}"),
        ("a.sql", "-- maks = email\n{}"),
        ("a.sql", "-- mask email\n{}"),
        ("a.sql", "-- mask: ['email']\n{}"),
        ("a.yaml", "- name: a\n  sql: |\n    -- mask: email\n    {}"),
        ("a.yaml", "- name: a\n  sql: {}\n  description: |\n    Riders.\n    mask: [email]"),
        ("antifailure.yaml", "mask: [email]\ninvariants:\n- name: a\n  sql: {}"),
    ],
)
def test_a_mask_in_another_place_still_masks(check, name, text):
    [issue] = check(text.format("SELECT id, email FROM riders WHERE id = 1"), name)["issues"]
    assert issue["evidence"]["rows"] == [[1, "***"]]


@on_sqlite
def test_a_mask_that_would_cover_nothing_is_refused(check, tmp_path):
    with pytest.raises(UsageError, match="covers only this file"):
        check("mask: [email]")
    (tmp_path / "invar.toml").write_text('[invariant]\nmask = ["email"]')
    with pytest.raises(UsageError, match="would hide nothing"):
        check(manifest(["SELECT email FROM riders"]))
