"""Invariants in pytest. Each project in cases/in_tests names the tests that are to fail."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

from databases import PASSWORD, new_database  # noqa: F401
from requirements import installed

CASES = Path(__file__).parent / "cases/in_tests"
MANIFEST = "invariants:\n  - name: no-negative-balance\n    sql: SELECT id FROM wallet WHERE balance < 0\n"
TESTS = """
    import sqlite3
    import pytest

    @pytest.fixture
    def db():
        return sqlite3.connect(":memory:").execute("CREATE TABLE wallet (id, balance)").connection

    def test_pure():
        pass

    def test_holds(db):
        db.execute("INSERT INTO wallet VALUES (1, 5)")
"""


def run_pytest(folder, *arguments, plugins=(), **variables):
    """Only the plugins that are named are loaded, which is most of pytest's start."""
    loaded = [f"-p{name}" for name in ("invar_sql", *plugins)]
    command = [sys.executable, "-m", "pytest", "--disable-plugin-autoload", *loaded, "-rA", *arguments]
    environment = os.environ | {"PYTEST_ADDOPTS": "", "COLUMNS": "200"} | variables
    return subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True, timeout=600)


def run_case(name, folder, *arguments, **options):
    """The text of each failure, and the summary, once it is seen that just the right tests failed."""
    shutil.copytree(CASES / name, folder / name)
    output = run_pytest(folder / name, *arguments, **options).stdout
    outcomes = re.findall(r"(?m)^(PASSED|FAILED|ERROR|SKIPPED) \S+?::(\S+)", output)
    assert len(outcomes) == int(re.search(r"(\d+) items", output)[1]), output
    assert outcomes == [("FAILED" if "breaks" in test else "PASSED", test) for _, test in outcomes], output
    failures = dict(re.findall(r"(?ms)^_+ (\S+) _+$(.*?)(?=^_+ |^=+ )", output))
    for test, text in failures.items():
        assert ("The test broke the invariant" in text) == ("breaks" in test), output
    assert PASSWORD not in output
    return failures, re.search(r"(?s)= invariants =+\n(.*?)\n=", output)[1]


def test_django_on_postgres_and_a_second_database(tmp_path, new_database):  # noqa: F811
    installed("pytest_django")
    failures, summary = run_case(
        "django_shop", tmp_path, plugins=["django"], TEST_DATABASE=new_database("postgres").url
    )
    assert re.search(r"\*\*\* +-5", failures["test_breaks_with_db"])
    assert "example.org" not in "".join([*failures.values(), summary])
    assert "Django's database 'log'" in failures["test_breaks_the_second_database"]
    assert "its own failure" in failures["RolledBack.test_breaks_and_fails_anyway"]
    again = failures["BadTestData.test_breaks_again"]
    assert "1 newly bad, 1 already bad" in again and "-13" in again and "-12" not in again
    assert summary.count("VIOLATED before test_shop.py::BadTestData::") == 1 and "-12" in summary
    assert "test_aborts: Django's database 'default' was not checked" in summary
    assert "UNCHECKED" not in summary
    assert summary.endswith("2 invariants checked, in 16 of 19 tests.")


def test_sqlalchemy_on_every_driver(tmp_path, new_database):  # noqa: F811
    installed("sqlalchemy")
    url = new_database("postgres").url
    _, summary = run_case("alchemy", tmp_path, "--invar-invariants", plugins=["anyio"], TEST_DATABASE=url)
    note, count = summary.splitlines()
    assert "test_does_not_flush[sqlite]: a session ended with changes that it had not flushed" in note
    assert count == "1 invariant checked, in 38 of 38 tests."


def test_plain_connections_with_the_fixture_under_xdist(tmp_path):
    _, summary = run_case("plain", tmp_path, "-n1", "-W", "error::pytest.PytestWarning", plugins=["xdist"])
    assert "WARNING for test_plain.py::test_holds[sqlite3], test_plain.py::test_holds[duckdb]" in summary
    assert "VIOLATED" not in summary and "UNCHECKED" not in summary
    assert not (tmp_path / "plain/.invar").exists()


def test_only_a_run_that_checked_everything_passes(sandbox):
    sandbox.write({"pytest.ini": "[pytest]\ninvar_invariants = true\n", "test_it.py": TESTS})

    def ends(code, text, *arguments):
        done = run_pytest(sandbox.root, *arguments)
        assert done.returncode == code and text in done.stdout and "failed" not in done.stdout, done.stdout
        return done.stdout

    ends(3, "There is no invariant to check")
    sandbox.write({"invariants.yaml": f"{MANIFEST}  - {{name: typo, sql: SELECT id FROM walet WHERE id < 0}}\n"})
    ends(3, "no test was checked", "-k", "pure")
    ends(0, "1 invariant checked, in 1 of 2 tests.", "-o", "invar_invariants_select=not typo")
    endless = "WITH RECURSIVE s (n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM s) SELECT n FROM s WHERE n < 0"
    with (sandbox.root / "invariants.yaml").open("a") as manifest:
        manifest.write(f"  - name: slow\n    timeout: 0.05\n    sql: {endless}\n")
    more = {"closes(db)": "db.close()", "asks(invariants)": "pass", "later(db)": "pass"}
    sandbox.write({"test_it.py": TESTS + "".join(f"    def test_{test}: {body}\n" for test, body in more.items())})
    output = ends(3, "UNCHECKED in every test: typo: no such table: walet")
    assert "test_holds: slow: no answer within 0.05 s" in output
    assert "test_later: slow: it ran out of time 3 times in a row" in output
    assert "test_closes: it closed its sqlite3 connection" in output
    assert "test_asks: it asks for the fixture, but no connection was found" in output
    sandbox.write({"test_it.py": TESTS.replace("(id, balance)", "AS SELECT 1 AS id, -5 AS balance")})
    ends(1, "VIOLATED before test_it.py::test_holds began, so no test is blamed")


def test_the_fixture_may_be_asked_for_in_the_body(sandbox):
    late = TESTS.replace("test_holds(db):", "test_late(db, request):\n        request.getfixturevalue('invariants')")
    done = run_pytest(sandbox.write({"invariants.yaml": MANIFEST, "test_it.py": late.replace("5)", "-5)")}).root)
    assert "FAILED test_it.py::test_late" in done.stdout and "1 failed, 1 passed" in done.stdout, done.stdout


def test_thresholds_decide_which_test_fails(sandbox):
    manifest = MANIFEST + """    fail_if: "> 1"\n    warn_if: "> 0"\n"""
    manifest += """  - {name: some-wallet, sql: SELECT id FROM wallet, fail_if: "= 0"}\n"""
    changes = {"one": "INSERT INTO wallet VALUES (2, -1)", "two": "INSERT INTO wallet VALUES (2, -1), (3, -1)"}
    tests = TESTS.replace("(id, balance)", "AS SELECT 1 AS id, 5 AS balance")
    for name, sql in (changes | {"none": "DELETE FROM wallet"}).items():
        tests += f"    def test_{name}(db): db.execute({sql!r})\n"
    done = run_pytest(sandbox.write({"invariants.yaml": manifest, "test_it.py": tests}).root, "--invar-invariants")
    assert re.findall(r"(?m)^FAILED \S+?::(\S+)", done.stdout) == ["test_two", "test_none"], done.stdout
    assert "WARNING for test_it.py::test_one" in done.stdout


def test_a_skip_or_an_xfail_hides_no_rows(sandbox):
    tests = """
    def test_skips(db):
        db.execute("INSERT INTO wallet VALUES (71, -5)")
        pytest.skip()

    @pytest.mark.xfail
    def test_fails_as_expected(db):
        db.execute("INSERT INTO wallet VALUES (72, -5)")
        raise KeyError

    @pytest.mark.xfail
    def test_was_repaired(db):
        db.execute("INSERT INTO wallet VALUES (73, -5)")
    """
    sandbox.write({"invariants.yaml": MANIFEST, "test_it.py": TESTS + tests})
    done = run_pytest(sandbox.root, "--invar-invariants")
    assert done.returncode == 1 and "FAILED test_it.py::test_was_repaired" in done.stdout, done.stdout
    assert re.findall(r"(?s)WARNING for test_it.py::(\w+).*?\b(7\d)\n", done.stdout) == [
        ("test_skips", "71"),
        ("test_fails_as_expected", "72"),
    ]


def test_it_imports_nothing_when_unused(sandbox):
    test = """
        import sys
        import pytest

        @pytest.fixture
        def invariants():
            return "a project's own"

        def test_it(invariants):
            assert [name for name in sys.modules if name.startswith(("invar", "sqlalchemy"))] == []
    """
    done = run_pytest(sandbox.write({"test_it.py": test}).root)
    assert done.returncode == 0 and "= invariants =" not in done.stdout, done.stdout
