"""The verdict on a statement, from its text and from its engine. The cases are model-labelled."""

import json
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from databases import ENGINES, temporary_database
from invar_core import Context, Kernel
from invar_sql import Invariant, check_invariants, load_backend
from invar_sql.problems import Cause
from invar_sql.statements import screen

FOLDER = Path(__file__).with_name("cases")
CASES = [json.loads(line) for line in (FOLDER / "statements.jsonl").read_text().splitlines()]
SCHEMA = (FOLDER / "schema.sql").read_text()
POSTGRES_ONLY = """
create sequence seq;
create aggregate my_sum(int)(sfunc=int4pl,stype=int);
create function fix_orders() returns int language sql as 'update orders set total=0 returning id';
"""
CODES = {"ok": [], "never_holds": ["invariant_never_holds"], "writes": ["invariant_not_read_only"]}


@pytest.mark.parametrize("engine", ENGINES)
def test_each_case_gets_its_verdict_with_and_without_the_cache(engine, tmp_path):
    cases = [case for case in CASES if case["dialect"] == engine.replace("mariadb", "mysql")]
    context = Context(kernel=Kernel(tmp_path), base=tmp_path)
    with temporary_database(engine, tmp_path) as database:
        database.run(SCHEMA + (POSTGRES_ONLY if engine == "postgres" else ""))
        invariants = [Invariant(name=case["sql"], sql=case["sql"]) for case in cases]
        for _ in range(2):
            report = check_invariants(invariants, load_backend(context, database.url), context)
            codes = {each.name: [i.code for i in report.issues if i.subject == each.name] for each in invariants}
            assert codes == {case["sql"]: CODES[case["expect"]] for case in cases}
            expected = ["held" if case["expect"] == "ok" else "unchecked" for case in cases]
            assert [check.outcome for check in report.checks] == expected
        assert database.rows("SELECT total FROM orders") == [(10,)]


@pytest.mark.parametrize(
    ("dialect", "sql"),
    [
        ("postgres", "SELECT find_violations()"),
        ("postgres", "SELECT jsonb_array_elements(jsonb_agg(id)) FROM t"),
        ("postgres", "SELECT generate_series(1, count(*)) FROM t"),
        ("postgres", "SELECT count(*) FROM t OFFSET 1"),
        ("postgres", "SELECT count(*) FILTER (WHERE a) OVER () FROM t"),
        ("postgres", "SELECT a, b, count(*) FROM t GROUP BY a, ROLLUP (b)"),
        ("postgres", "SELECT * FROM (SELECT count(*) n FROM t) a JOIN (SELECT count(*) m FROM u) b ON n <> m"),
        ("postgres", "WITH t AS (SELECT count(*) FROM u) SELECT * FROM public.t"),
        ("postgres", "WITH c AS (SELECT 1) SELECT * FROM c, t"),
        ("mysql", "SELECT a, count(*) FROM t GROUP BY a WITH ROLLUP"),
        ("sqlite", "PRAGMA foreign_key_check"),
        ("duckdb", "SELECT *, count(*) FROM t GROUP BY ALL"),
        ("postgres", 'WITH "T" AS (SELECT 1) SELECT * FROM T'),
        ("postgres", "WITH t AS (SELECT 1) SELECT * FROM (WITH T AS (SELECT a FROM u) SELECT * FROM t) x"),
        ("duckdb", "SELECT count(*) FROM t LIMIT 1%"),
        ("mysql", "SELECT count(*) c FROM t /*! HAVING c > 0 */"),
        ("unheard-of", "SELECT a FROM t"),
    ],
)
def test_what_may_be_empty_goes_to_the_engine(dialect, sql):
    assert screen(sql, dialect) is None


@pytest.mark.parametrize(
    "sql",
    [
        "SELECT 1",
        "VALUES (1)",
        "SELECT format('%s bad', to_char(count(*), '999')) FROM t LIMIT 1",
        "SELECT count(*) FROM t FETCH FIRST ROW ONLY",
        "WITH Totals AS (SELECT count(*) FROM t) SELECT * FROM totals",
        "SELECT count(*) FILTER (WHERE a < 0) FROM t",
        "SELECT count(*) > 0 FROM t LIMIT 1",
        "SELECT CASE WHEN sum(a) < 0 THEN 1 END FROM t",
        "SELECT a, count(*) FROM t GROUP BY GROUPING SETS ((a), ())",
        "SELECT * FROM (SELECT count(*) FROM t) a, (SELECT count(*) FROM u) b",
    ],
)
def test_what_always_has_a_row_is_refused(sql):
    assert screen(sql, "postgres").cause == Cause.NEVER_HOLDS


@pytest.mark.parametrize(
    ("sql", "rewrite"),
    [
        ("SELECT count(*) AS n FROM t WHERE a < 0;", "SELECT * FROM t WHERE a < 0"),
        ("SELECT EXISTS (SELECT a FROM t WHERE a < 0)", "SELECT a FROM t WHERE a < 0"),
        ("SELECT sum(a) FROM t", "SELECT SUM(a) FROM t HAVING <what is wrong>"),
    ],
)
def test_a_refusal_has_the_rewrite(sql, rewrite):
    assert screen(sql, "postgres").rewrite == rewrite


@pytest.mark.parametrize("sql", ["-- nothing", ";", "SELECT a FROM t; SELECT b FROM t"])
def test_an_invariant_is_one_statement(sql):
    assert screen(sql, "sqlite").cause == Cause.ERROR


@pytest.mark.parametrize(
    ("engine", "sql", "cause"),
    [
        ("sqlite", '\ufeffSELECT id FROM orders WHERE "totl" IS NULL', "no such column: totl"),
        ("sqlite", "PRAGMA foreign_key_chek", "such as foreign_key_check"),
        ("mysql", 'SELECT id FROM orders WHERE "note" IS NULL', "write `note`"),
        ("mysql", """SELECT id FROM orders WHERE lower("status") IN ('paid')""", "write `status`"),
        ("mysql", 'SELECT id FROM orders WHERE status = "note"', "write `note`"),
        ("postgres", "SELECT 1 FROM orders WHERE id NOT IN (SELECT id FROM orders) ORDER BY 1 USING >", "NOT EXISTS"),
        ("mysql", "SELECT id FROM orders WHERE total > @most", "@most is never set"),
        ("mysql", "SELECT id FROM orders WHERE created_at < 'yesterday'", "may hide rows"),
        ("mysql", "SELECT id FROM orders WHERE created_at < str_to_date('1/2/2030', '%Y-%m-%d')", "may hide rows"),
        ("mysql", 'SELECT id FROM orders WHERE status = "void" OR "void" IN (status, note)', None),
        ("mysql", "SELECT id FROM orders, (SELECT @most := 99) m WHERE total > @most", None),
        ("mysql", "SELECT 1 FROM DUAL", "can never hold"),
        ("mysql", "SELECT 1 FROM DUAL WHERE EXISTS (SELECT 1 FROM bad_rows)", None),
        ("mysql", "SELECT SQL_NO_CACHE id FROM bad_rows", None),
    ],
)
def test_a_mistake_that_the_engine_lets_through_is_no_pass(engine, sql, cause, tmp_path):
    context = Context(kernel=Kernel(tmp_path), base=tmp_path)
    with temporary_database("mariadb" if engine == "mysql" else engine, tmp_path) as database:
        backend = load_backend(context, database.run(SCHEMA).url)
        (check,) = check_invariants([Invariant(name="it", sql=sql)], backend).checks
    assert check.outcome == ("unchecked" if cause else "held")
    assert (cause or "") in check.detail


def _selects(sources):
    return st.builds(
        "SELECT {} AS a FROM {} {} {}".format,
        st.sampled_from(
            ["a", "1", "count(*)", "max(a, 1)", "min(a) + 1", "count(*) OVER ()", "(SELECT max(a) FROM t)"]
        ),
        sources,
        st.sampled_from(["", "", "WHERE a < 0", "GROUP BY a", "GROUP BY a HAVING a < 0"]),
        st.sampled_from(["", "", "LIMIT 0", "LIMIT 1", "LIMIT 1 OFFSET 1"]),
    )


QUERIES = st.recursive(
    _selects(st.just("t")),
    lambda inner: (
        _selects(inner.map("({})".format))
        | st.builds(
            "SELECT a FROM ({}) {} SELECT a FROM ({})".format,
            inner,
            st.sampled_from(["UNION", "EXCEPT", "INTERSECT"]),
            inner,
        )
    ),
    max_leaves=3,
)


@settings(max_examples=150, derandomize=True, deadline=None, database=None)
@given(QUERIES)
def test_a_query_is_refused_exactly_when_it_has_a_row_on_no_data(sql):
    with closing(sqlite3.connect(":memory:")) as empty:
        empty.execute("CREATE TABLE t (a INT)")
        has_a_row = bool(empty.execute(sql).fetchall())
    is_refused = screen(sql, "sqlite") is not None
    is_filtered = any(word in sql for word in ("WHERE", "GROUP", "OFFSET", "EXCEPT", "INTERSECT"))
    assert is_refused == has_a_row or (is_filtered and not is_refused)
