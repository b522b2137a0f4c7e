"""Queries of the kinds that an analytics agent writes. The labels in queries.jsonl are model-labelled."""

import json
import random

import duckdb
import pytest
from attrs import evolve

from gate_trials import CASES, CATALOG, GATE, blocks
from invar_semantic.catalog.loading import load_catalog
from invar_semantic.gate import Gate
from invar_semantic.rules import built_in_rules

FOLDER = CASES.with_name("shop")
SHOP = Gate(load_catalog(FOLDER / "catalog.yaml"), built_in_rules())
QUERIES = [json.loads(line) for line in (FOLDER / "queries.jsonl").read_text().splitlines()]
ITEMS = "orders join items using (order_id)"
EACH = "partition by account_id order by"
WHOLE = "rows between unbounded preceding and unbounded following"


@pytest.mark.parametrize("case", QUERIES, ids=range(len(QUERIES)))
def test_labelled_queries(case):
    report = (SHOP if case["catalog"] == "shop" else GATE).check(case["sql"], case["dialect"])
    assert report.status == ("passed" if case["correct"] else "failed"), case["sql"]


@pytest.mark.parametrize(
    ("code", "dialect", "sql"),
    [
        ("OVERLAPPING_TOTALS", None, f"select sum(r) from (select sum(amount) over ({EACH} order_id) r from orders)"),
        ("OVERLAPPING_TOTALS", None, "select sum(n) from (select count(*) over (order by day) n from ads)"),
        (
            "OVERLAPPING_TOTALS",
            None,
            "select sum(n) from (select count(*) n from orders group by status union all select count(*) from orders)",
        ),
        ("JOIN_FAN_OUT", None, f"select sum(f) from (select first_value(amount) over ({EACH} order_id) f from orders)"),
        ("JOIN_FAN_OUT", None, f"select sum(f) from (select last_value(amount) over ({EACH} 1 {WHOLE}) f from orders)"),
        ("CHASM_TRAP", "clickhouse", "select sum(amount) from orders, (select sku from items limit 1 by sku) v"),
        ("CHASM_TRAP", "tsql", "select sum(amount) from orders, (select top 1 percent sku from items) v"),
        ("CHASM_TRAP", None, "select sum(amount) from orders join (values (1, 1), (1, 2)) v(a, b) on a = account_id"),
        ("CHASM_TRAP", None, "select sum(amount) from orders join (select 1 a union all select 1) v on a = account_id"),
        ("INTEGER_DIVISION", "tsql", "select avg(case when status = 'paid' then 1 else 0 end) from orders"),
        ("INTEGER_DIVISION", "postgres", "select row_number() over (order by amount) / count(*) over () from orders"),
        ("INTEGER_DIVISION", "postgres", "select sum(clicks % 10) / count(*) from ads"),
        ("INTEGER_DIVISION", "tsql", "select sum(datediff(day, ordered_on, getdate())) / count(*) from orders"),
        ("SEMI_ADDITIVE_TIME_ROLLUP", None, f"select sum(m) from (select lag(mrr) over ({EACH} day) m from balances)"),
        ("SEMI_ADDITIVE_TIME_ROLLUP", None, "select sum(people) from headcounts group by date_trunc('year', month)"),
        ("SEMI_ADDITIVE_TIME_ROLLUP", None, "select sum(people) from headcounts group by extract(month from month)"),
    ],
)
def test_wrong_queries_are_blocked_for_their_reason(code, dialect, sql):
    assert code in blocks(SHOP.check(sql, dialect))


@pytest.mark.parametrize(
    "sql",
    [
        f"select sum(d) from (select mrr - coalesce(lag(mrr) over ({EACH} day), 0) d from balances) x",
        f"select sum(m) from (select distinct account_id, first_value(mrr) over ({EACH} day desc) m from balances) x",
        f"select sum(m) from (select distinct account_id, last_value(mrr) over ({EACH} day {WHOLE}) m from balances) x",
        f"select sum(r) from (select sum(amount) over ({EACH} order_id) r,"
        f" row_number() over ({EACH} order_id desc) n from orders) x where n = 1",
        "select sum(mrr) from balances group by date_trunc('day', day)",
        "select sum(mrr) from balances where day::date = '2024-03-31'",
        "select sum(mrr) from balances where day >= '2024-03-31' and day < '2024-04-01'",
        "select sum(mrr) from balances where day = last_day(day) group by to_char(day, 'YYYY-MM')",
        "select sum(mrr) from balances where extract(day from day) = 1 group by date_trunc('month', day)",
        "select sum(mrr) from balances where day in (select max(day) from balances group by date_trunc('month', day))"
        " group by date_trunc('month', day)",
        "select sum(people) from headcounts group by date_trunc('month', month)",
        "select sum(people) from headcounts group by extract(year from month), extract(month from month)",
        "select sum(people) from headcounts where month between '2024-03-01' and '2024-03-31'",
        "select sum(amount) from orders join (values ('paid', 1), ('refunded', 2)) v(s, n) on s = status",
        "select sum(amount) from orders join (select 'paid' s union all select 'refunded') v on s = status",
        "select sum(amount) from orders, (select sku from items order by qty fetch first 1 rows only) v",
        "select sum(amount) from (select * from orders except select * from orders where status = 'paid') x",
        "select sum(amount) from orders group by grouping sets ((status, account_id), (status))",
        "select account_id, json_agg(amount), avg(1) from orders group by 1",
        f"select sum(qty * price * (1 - shipping / amount)) from {ITEMS}",
    ],
)
def test_right_queries_pass(sql):
    report = SHOP.check(sql, "postgres")
    assert (report.status, report.issues) == ("passed", ()), report.checks[0].detail


@pytest.mark.parametrize(
    ("dialect", "sql", "reason"),
    [
        ("duckdb", f"select sum(columns('amount')) from {ITEMS}", "does not name its column"),
        ("duckdb", f"select sum(#5) from {ITEMS}", "does not name its column"),
        ("snowflake", f"select sum(identifier('amount')) from {ITEMS}", "does not name its column"),
        ("snowflake", f"select sum($5) from {ITEMS}", "does not name its column"),
        ("postgres", "select total_revenue(2024)", "from no table"),
        ("postgres", "select sum(amount) from orders tablesample system (1)", "TABLESAMPLE"),
        ("postgres", "select sum(s) from (select sum(amount) s from orders group by rollup (status)) x", "ROLLUP"),
        ("postgres", "select sum(amount) from orders join items using (sku)", "USING"),
        ("postgres", "select " + ", ".join(f"x{n}" for n in range(30)) + " from orders", "further columns"),
        (
            "postgres",
            "select sum(amount) from (select amount from orders where status = 'paid'"
            " union all select amount from orders where account_id = 1) x",
            "may hold the same rows",
        ),
    ],
)
def test_what_cannot_be_followed_is_unchecked(dialect, sql, reason):
    report = SHOP.check(sql, dialect)
    assert report.status == "incomplete"
    assert reason in report.checks[0].detail


def test_a_fan_out_in_a_cte_names_the_table_that_causes_it():
    (issue,) = SHOP.check(f"with base as (select * from {ITEMS}) select sum(amount) from base").issues
    assert issue.evidence["repeated_by"] == ["items"]


def test_the_key_of_a_level_makes_a_join_to_that_level_safe():
    product = CATALOG.data_products["unemployment"]
    keyed = evolve(product, levels=evolve(product.levels, keys={"state": ("state", "year")}))
    gate = Gate(evolve(CATALOG, data_products={"unemployment": keyed}), built_in_rules())
    sql = (
        "select sum(c.employed) from unemp c join unemp s on s.state = c.state and s.year = c.year and s.level = '{}'"
        " where c.level = 'county' and c.year = 2019"
    )
    assert gate.check(sql.format("state")).status == "passed"
    assert gate.check(sql.format("county")).status == GATE.check(sql.format("state")).status == "failed"


@pytest.mark.parametrize(
    ("dialect", "sql", "repaired"),
    [
        ("trino", "select clicks / views from ads", "SELECT 1.0e0 * clicks / views FROM ads"),
        ("tsql", "select avg(qty) from items", "SELECT AVG(1.0 * qty) FROM items"),
        ("duckdb", "select avg(spend / nullif(clicks, 5)) from ads", None),
        ("duckdb", "select avg(case when campaign = 'a' then spend end / clicks) from ads", None),
        ("duckdb", "select avg(spend / clicks / views) from ads", None),
        ("duckdb", "select avg(r / 2) from (select spend / clicks r from ads)", None),
    ],
)
def test_a_repair_is_offered_only_where_it_is_right(dialect, sql, repaired):
    assert SHOP.check(sql, dialect).issues[0].remediations[0].params.get("sql") == repaired


def test_no_sum_of_a_stock_that_passes_spans_two_days():
    periods = [f"date_trunc('{grain}', day)" for grain in ("day", "week", "month", "quarter", "year")]
    periods += [f"extract({part} from day)" for part in ("day", "month", "quarter", "year")]
    periods += ["strftime(day, '%Y-%m')", "strftime(day, '%m-%d')", "strftime(day, '%Y-%m-%d')", "last_day(day)"]
    tests = [f"day in (select max(day) from balances group by {period})" for period in periods[1:7]]
    tests += ["day = last_day(day)", "day = date_trunc('month', day)", "day = date_trunc('week', day)", "true"]
    tests += ["extract(day from day) = 1", "extract(month from day) = 2", "extract(year from day) = 2024"]
    tests += [f"day >= '2024-02-01' and day {end}" for end in ("< '2024-02-02'", "<= '2024-02-02'", "< '2024-03-02'")]
    database = duckdb.connect()
    database.execute("create table balances as select date '2023-01-01' + range::int as day from range(730)")
    pick, passed = random.Random(0), 0
    for _ in range(250):
        keys = ", ".join(pick.sample(periods, pick.randint(1, 2)))
        body = f"from balances where {' and '.join(pick.sample(tests, pick.randint(1, 2)))} group by {keys}"
        if SHOP.check(f"select sum(mrr) {body}", "duckdb").status == "passed":
            assert not database.execute(f"select 1 {body} having count(*) > 1").fetchall(), body
            passed += 1
    assert 60 < passed < 200
