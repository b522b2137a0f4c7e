"""What asking the database may never do: write, leak, go stale, lift a block, or pass what it did not check."""

import json
import random
import time
from itertools import product

import pytest

from databases import PASSWORD, database, new_database  # noqa: F401
from invar_core import Kernel, UsageError
from invar_semantic import SemanticKernel
from invar_semantic.probes import literals, parts
from invar_semantic.probes.likeness import slips
from invar_semantic.probes.session import Session
from invar_sql import backend_kit

PEOPLE = """
CREATE TABLE people (id INTEGER PRIMARY KEY, tier VARCHAR(9), illness VARCHAR(20), api_key VARCHAR(20));
INSERT INTO people VALUES (1, 'gold', 'measles', 'opensesame'), (2, 'gold', 'mumps', NULL), (3, 'basic', NULL, NULL);
CREATE VIEW notes AS SELECT id, illness AS remark FROM people;
"""
GOLD = "SELECT COUNT(*) FROM people WHERE tier = 'golds'"
CATALOG = """
version: 1
data_products:
  people:
    table: people
    grain: [id]
    variables: {id: {role: dimension}, tier: {role: dimension}, illness: {role: dimension}}
"""
REQUEST = {
    "data_product_id": "people",
    "measures": ["id"],
    "aggregations": {"id": "COUNT"},
    "filters": [{"variable": "tier", "operator": "=", "value": "Gold"}],
}


@pytest.fixture
def people(new_database):  # noqa: F811
    return new_database("sqlite").run(PEOPLE)


def validate(root, url, sql):
    return Kernel(root).call("query validate", {"sql": sql, "database": url})


def codes(report):
    return {issue["code"] for issue in report["issues"]}


def test_an_answer_is_cached_until_the_data_changes(database, tmp_path, monkeypatch):  # noqa: F811
    monkeypatch.setattr(backend_kit, "_TICK_SECONDS", 0.02)
    asked, rows = [], Session.rows
    monkeypatch.setattr(Session, "rows", lambda *given: asked.append(given[1]) or rows(*given))
    kernel = SemanticKernel.from_database(database.run(PEOPLE).url, root=tmp_path)

    def status():
        time.sleep(0.03)
        asked.clear()
        return kernel.validate_sql("SELECT COUNT(*) FROM people WHERE tier = 'basic'").status

    assert status() == "passed"
    assert asked
    # A server's own housekeeping may count as a write.
    assert database.engine == "mysql" or any(status() == "passed" and not asked for _ in range(5))
    database.run("UPDATE people SET tier = 'basik' WHERE id = 3")
    assert status() == "failed"
    stored = b"".join(file.read_bytes() for file in (tmp_path / ".invar").rglob("*") if file.is_file())
    assert not [text for text in ("basi", "gold", PASSWORD) if text.encode() in stored]


def test_a_file_that_was_just_written_has_no_version(people):
    assert backend_kit.file_version(people.file) is None


def test_a_value_beyond_the_first_rows_is_found(database, tmp_path, monkeypatch):  # noqa: F811
    monkeypatch.setattr(parts, "SAMPLE_ROWS", 1)
    towns = ("Ayr", "São Paulo", "Caribbean", "New York", "Oslo", "Москва")
    database.run(f"CREATE TABLE towns (name VARCHAR(20)); INSERT INTO towns VALUES ({'), ('.join(map(repr, towns))})")
    typed = {"Sao Paulo ": 1, "Carribean": 2, "new-york": 3, "Olso": 4, " москва": 5}
    if database.engine in ("mysql", "mariadb"):
        del typed["Sao Paulo "], typed[" москва"]
    else:
        typed["москва"] = typed.pop(" москва")
    with SemanticKernel.from_database(database.url, root=tmp_path).connected(probe_timeout=60) as kernel:
        # A column of few values is listed, and one of many is searched.
        for few, (text, meant) in product((9, 0), typed.items()):
            monkeypatch.setattr(literals, "_CHEAP_TO_LIST", few)
            [issue] = kernel.validate_sql(f"SELECT 1 FROM towns WHERE name = '{text}'").issues
            assert issue.evidence["near"] == [towns[meant]]
        assert not kernel.validate_sql("SELECT 1 FROM towns WHERE name = 'Lima'").issues


def test_any_one_slip_in_a_word_is_recognised():
    chance = random.Random(0)
    for _ in range(300):
        word = "".join(chance.sample("abcdefghijklm", chance.randint(4, 12)))
        at = chance.randrange(len(word) - 1)
        start, rest = word[:at], word[at:]
        for typed in (start + rest[1:], f"{start}x{rest}", f"{start}x{rest[1:]}", start + rest[1::-1] + rest[2:]):
            assert slips(typed, [word]) == [word]
        assert not slips(f"un{word}", [word])


@pytest.mark.parametrize("engine", ["postgres", "mariadb"])
def test_nothing_of_the_query_is_run(engine, new_database, tmp_path):  # noqa: F811
    made = new_database(engine).run(PEOPLE + "CREATE SEQUENCE tickets")
    sleep, take = (
        ("pg_sleep(600)", "nextval('tickets')") if engine == "postgres" else ("SLEEP(600)", "NEXTVAL(tickets)")
    )
    for sql in (f"SELECT {sleep} FROM people", f"SELECT {take}", "DELETE FROM people", "SELECT 1; DELETE FROM people"):
        validate(tmp_path, made.url, sql)
    assert made.rows(f"SELECT COUNT(*), {take} FROM people") == [(3, 1)]


@pytest.mark.parametrize("engine", ["postgres", "mariadb"])
def test_a_missing_privilege_is_not_the_query_s_fault(engine, new_database, tmp_path):  # noqa: F811
    made = new_database(engine).run(PEOPLE)
    user = f"u{made.name[-12:]}"
    password = "PASSWORD" if engine == "postgres" else "IDENTIFIED BY"
    made.run(f"CREATE USER {user} {password} '{PASSWORD}'; GRANT SELECT ON notes TO {user}")
    (tmp_path / "catalog.yaml").write_text(CATALOG)
    report = validate(tmp_path, made.url.replace("//invar:", f"//{user}:"), GOLD)
    assert (report["status"], codes(report)) == ("incomplete", set())
    assert "denied" in report["checks"][-1]["detail"]


def test_a_database_that_is_not_there_leaves_the_query_unchecked(tmp_path):
    (tmp_path / "catalog.yaml").write_text(CATALOG)
    report = validate(tmp_path, "sqlite:///gone.db", GOLD)
    assert (report["status"], codes(report)) == ("incomplete", set())
    assert not (tmp_path / "gone.db").exists()


def test_a_probe_that_runs_out_is_reported(people, tmp_path):
    (tmp_path / "invar.toml").write_text("[query]\nprobe_timeout = 0.05\n")
    tables = ", ".join(f"people p{number}" for number in range(24))
    on = " AND ".join(f"p{number}.id + p{number + 1}.id > 0" for number in range(23))
    report = validate(tmp_path, people.url, f"SELECT p0.tier FROM {tables} WHERE {on} ORDER BY p0.id + p23.id LIMIT 1")
    assert report["status"] != "passed"
    assert "ran out of time" in report["checks"][-1]["detail"]


def test_a_run_gives_its_rows_and_says_that_a_probe_ran_out(people, tmp_path, monkeypatch):
    monkeypatch.setattr(Session, "rows", lambda *_: (_ for _ in ()).throw(backend_kit.timed_out(1)))
    result = Kernel(tmp_path).call("query run", {"sql": GOLD, "database": people.url})
    assert (result["status"], result["rows"]) == ("incomplete", [[0]])
    assert [disclosure["type"] for disclosure in result["disclosures"]] == ["PROBE_UNFINISHED"]


@pytest.mark.parametrize(
    ("file", "text"),
    [
        ("invar.toml", '[invariants]\nmask = ["people.illness"]'),
        ("invariants/ill.sql", "-- mask: illness\nSELECT * FROM people WHERE id < 0"),
    ],
)
def test_a_report_is_the_same_whatever_a_masked_column_holds(people, tmp_path, file, text):
    (tmp_path / "invariants").mkdir()
    (tmp_path / file).write_text(text)
    queries = [
        "SELECT id FROM people WHERE illness = 'Measles'",
        "SELECT id FROM notes WHERE remark LIKE 'meazl%'",
        "SELECT id FROM people WHERE tier = 'measles'",
        "SELECT id FROM people WHERE illness = 1 OR api_key = 'OpenSesame'",
        "SELECT id FROM notes WHERE remark = 'measles' OR id = 2 ORDER BY id * 0 LIMIT 1",
        "SELECT id FROM people WHERE tier NOT IN (SELECT illness FROM people)",
    ]

    def findings():
        return [validate(tmp_path, people.url, sql)["issues"] for sql in queries]

    before = findings()
    assert "PROBE_WITHHELD" in json.dumps(before[0])
    assert codes(validate(tmp_path, people.url, "SELECT * FROM people ORDER BY tier DESC LIMIT 1")) == {
        "PROBE_WITHHELD"
    }
    people.run("UPDATE people SET illness = 'flu', api_key = 'other'")
    assert findings() == before
    assert "LITERAL_NO_MATCH" in codes(validate(tmp_path, people.url, GOLD))


def test_a_request_s_values_are_probed_unless_it_has_small_cells(people, tmp_path):
    def run():
        return Kernel(tmp_path).call("query run", {"request": REQUEST, "database": people.url})

    (tmp_path / "catalog.yaml").write_text(CATALOG)
    assert codes(run()["validation"]) == {"LITERAL_NO_MATCH"}
    (tmp_path / "catalog.yaml").write_text(CATALOG + "    suppression: {threshold: 5}\n")
    assert codes(run()["validation"]) == {"SMALL_CELL_SUPPRESSION", "PROBE_WITHHELD"}
    assert "gold'" not in json.dumps(validate(tmp_path, people.url, GOLD))


def test_an_empty_table_lifts_no_block(new_database, tmp_path):  # noqa: F811
    made = new_database("sqlite").run("""
        CREATE TABLE orders (id INTEGER PRIMARY KEY, total INTEGER);
        CREATE TABLE lines (id INTEGER PRIMARY KEY, order_id INTEGER REFERENCES orders)""")
    report = validate(tmp_path, made.url, "SELECT SUM(total) FROM orders o JOIN lines l ON l.order_id = o.id")
    assert (report["status"], "JOIN_FAN_OUT" in codes(report)) == ("failed", True)


@pytest.mark.parametrize("setting", ["true", '"sqlite:///{}"'])
def test_invar_check_asks_the_database_of_the_settings(people, tmp_path, monkeypatch, setting):
    monkeypatch.setenv("DATABASE_URL", people.url if setting == "true" else "sqlite:///gone.db")
    (tmp_path / "gold.sql").write_text(GOLD)
    (tmp_path / "invar.toml").write_text(f'[query]\nqueries = ["*.sql"]\ndatabase = {setting.format(people.file.name)}')
    assert codes(Kernel(tmp_path).call("check", {"only": ["queries"]})) == {"LITERAL_NO_MATCH"}


def test_a_run_takes_text_in_double_quotes(people, tmp_path):
    sql = 'SELECT COUNT(*) FROM people WHERE tier = "gold"'
    assert Kernel(tmp_path).call("query run", {"sql": sql, "database": people.url})["rows"] == [[2]]


def test_another_dialect_than_the_database_s_is_refused(people, tmp_path):
    with pytest.raises(UsageError, match="speaks sqlite"):
        SemanticKernel.from_database(people.url, root=tmp_path).validate_sql(GOLD, "postgres")
