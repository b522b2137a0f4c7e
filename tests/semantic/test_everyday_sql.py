"""The idioms of right queries are followed, and what an engine would reject is blocked."""

import sqlite3
from contextlib import closing

import duckdb
import pytest
from attrs import evolve

from gate_trials import CASES, blocks
from invar_semantic import SemanticKernel
from invar_semantic.catalog.loading import load_catalog
from invar_semantic.gate import Gate
from invar_semantic.rules import built_in_rules

PARTIAL = load_catalog(CASES.with_name("shop") / "catalog.yaml")
PRODUCTS = {name: evolve(product, all_columns=True) for name, product in PARTIAL.data_products.items()}
SHOP = Gate(evolve(PARTIAL, data_products=PRODUCTS), built_in_rules())
DRAFT_HEADER = "# A draft. Confirm or correct each entry marked is_guess, then remove the mark."
ITEMS = "orders o join items i on i.order_id = o.order_id"
SERIES = "generate_series(date '2024-01-01', date '2024-02-01', interval"
DAYS = "with recursive days(d) as (select date '2024-01-01' union all select d + 1 from days where d < '2024-02-01')"
TREE = """with recursive tree as (select account_id, 0 as depth from accounts where plan is null
    union all select a.account_id, depth + 1 from accounts a join tree on a.plan = tree.account_id)"""


def codes(report):
    return {issue.code for issue in report.issues}


@pytest.mark.parametrize(
    "sql",
    [
        'select amount from orders where status = "paid"',
        'select amount from orders where "paid" = status or lower(status) in ("new", "status quo")',
        "select amount from orders where status like \"%pa%\" -- 'a note'",
        'select case status when "paid" then "yes" else "no" end from orders',
        'select "orders" as kind, count(*) from orders union all select "items", count(*) from items',
        'select strftime("%Y", ordered_on), replace(status, "x", "y") || " " from orders',
    ],
)
def test_double_quoted_text_is_accepted_and_corrected(sql):
    report = SHOP.check(sql, "sqlite")
    assert (report.status, codes(report)) == ("passed", {"DOUBLE_QUOTED_TEXT"})
    assert report.issues[0].remediations[0].params["sql"] == sql.replace('"', "'")


def test_corrected_text_keeps_its_apostrophes_and_the_quotes_of_columns():
    (issue,) = SHOP.check('select "amount" from orders where "status" = "it\'s"', "sqlite").issues
    assert issue.remediations[0].params["sql"] == "select \"amount\" from orders where \"status\" = 'it''s'"


@pytest.mark.parametrize(
    "sql",
    [
        'select "stauts" from orders',
        'select "stauts" as state from orders',
        "select amount from orders where \"stauts\" = 'paid'",
        "select amount from orders where 'paid' = \"stauts\"",
        'select amount from orders where "stauts" = "paid"',
        'select amount from orders where "stauts" is null',
        'select sum("revenue") from orders',
        'select "revenue" as r from orders',
        'select sum(case when amount > 1 then "revenue" end) from orders',
        'select amount from orders order by "stauts"',
        "select amount from orders where status = `paid`",
    ],
)
def test_a_double_quoted_name_in_a_columns_place_is_a_column(sql):
    assert "UNKNOWN_COLUMN" in codes(SHOP.check(sql, "sqlite"))


@pytest.mark.parametrize(
    ("dialect", "sql"),
    [
        ("postgres", f"select o.order_id from {ITEMS} order by order_id"),
        ("postgres", "select status, count(*) from orders group by 1 order by count desc"),
        ("mysql", f"select o.order_id, sum(qty) from {ITEMS} group by order_id having order_id > 1"),
        ("bigquery", "select status, sum(amount) as amount from orders group by status having amount > 1"),
        ("postgres", "select region from accounts union select status from orders order by region limit 3"),
        (
            "sqlite",
            "select sku from orders o join tickets t on i.order_id = o.order_id"
            " join items i on t.account_id = o.account_id",
        ),
        ("postgres", f"{DAYS} select d, sum(amount) from days left join orders on ordered_on = d group by d"),
        ("postgres", f"{DAYS} select sum(amount) from days join orders on ordered_on = d"),
        ("postgres", f"{TREE} select depth, sum(amount) from tree join orders using (account_id) group by depth"),
        ("sqlite", "with n(i) as (select 1 union all select i + 1 from n where i < 5) select sum(i) from n"),
        ("postgres", "with recursive paid as (select amount from orders) select sum(amount) from paid"),
        ("postgres", "select sum(amount) from generate_series(1, 9) n join orders on order_id = n"),
        ("postgres", "select sum(amount) from (select generate_series(1, 9) n) s join orders on order_id = n"),
        ("postgres", "select t, sum(amount) from orders, unnest(string_to_array(status, ',')) t group by t"),
        ("postgres", "select e.value, n from orders, jsonb_array_elements(status) with ordinality e(value, n)"),
        ("postgres", "select key, value from orders cross join lateral jsonb_each_text(status)"),
        ("sqlite", "select j.value, count(*) from orders, json_each(status) j group by j.value"),
        ("snowflake", "select f.value:name, f.index from orders, lateral flatten(input => status) f"),
        ("spark", "select tag, sum(amount) from orders lateral view explode(status) t as tag group by tag"),
        ("bigquery", "select sum(amount) from orders, unnest(status) p where p.key = 'source'"),
        ("bigquery", "select o.status.code.name, status.label, n from orders o, unnest(o.status) s with offset n"),
        ("postgres", "select j.sku from (orders join items using (order_id)) j"),
        (
            "duckdb",
            "select sum(paid) from (select * exclude (weight)"
            " replace (2 * shipping as shipping) rename (amount as paid) from orders)",
        ),
        ("duckdb", "select sum(qty) from (select amount from orders union all by name select qty from items)"),
        ("duckdb", "select [x + 1 for x in status], list_transform(status, y -> y) from orders"),
        ("sqlite", "select amount, count(*) from orders group by rowid"),
        ("postgres", "select row_to_json(o), count(o.*) over (), user from orders o"),
        ("postgres", "select status, json_agg(order_id), regr_slope(amount, weight) from orders group by 1"),
        ("postgres", "select * from (select status, sum(amount) from orders group by rollup (status)) x"),
        ("postgres", "select *, count(*) from accounts group by 1, 2, 3, 4"),
        ("snowflake", "select to_timestamp(minutes) from tickets"),
        ("postgres", "select * from (select 1) as month(n)"),
        (
            "duckdb",
            "select status from orders o group by 1 having exists (select 1 from items where qty > max(o.order_id))",
        ),
        ("postgres", f"select sum(amount) from {SERIES} '1 day') d left join orders on ordered_on = d::date"),
        ("postgres", "select date(ordered_on), count(*) from orders group by date"),
        ("postgres", "select 1 from orders where exists (select from items)"),
        ("duckdb", "select list_filter(status, x -> x * 2 > 1) from orders"),
        (
            "duckdb",
            "select sum(amount) from orders o asof join balances b on b.account_id = o.account_id"
            " and ordered_on >= day",
        ),
        ("sqlite", "select strftime('%Y', ordered_on) from orders group by strftime('%Y-%m', ordered_on)"),
        ("mysql", "select (select sum(amount) from orders) from dual"),
        ("sqlite", "select region, sum(amount) from orders o join accounts using (account_id) group by o.account_id"),
        ("sqlite", "select status, order_id, max(amount), count(*) from orders group by account_id"),
        ("sqlite", "select status, count(*) from orders where status = 'paid'"),
    ],
)
def test_everyday_sql_is_followed(dialect, sql):
    report = SHOP.check(sql, dialect)
    assert report.status == "passed", report.checks[0].detail


@pytest.mark.parametrize(
    ("code", "dialect", "sql"),
    [
        ("JOIN_FAN_OUT", "postgres", "select sum(amount) from orders, unnest(string_to_array(status, ',')) t"),
        ("JOIN_FAN_OUT", "sqlite", "select sum(amount) from orders, json_each(status)"),
        ("JOIN_FAN_OUT", "bigquery", "select p.kind, sum(amount) from orders, unnest(status) p group by 1"),
        ("JOIN_FAN_OUT", "postgres", "select sum(amount) from (select amount, unnest(status) from orders) x"),
        ("CHASM_TRAP", "postgres", "select sum(amount) from orders, generate_series(1, 3)"),
        ("JOIN_FAN_OUT", "duckdb", f"select sum(qty) from (select * replace (amount as qty) from {ITEMS})"),
        (
            "INDICATOR_AGG_NOT_ALLOWED",
            "sqlite",
            "with c(r, n) as (select ctr, 1 from ads union all select r, n + 1 from c) select avg(r) from c",
        ),
        ("UNKNOWN_COLUMN", "postgres", "select status, count(*) n from orders group by 1 having n > 1"),
        ("UNKNOWN_COLUMN", "postgres", "select region from accounts union select status from orders order by plan"),
        ("UNKNOWN_COLUMN", "duckdb", "select * exclude (revenue) from orders"),
        ("UNKNOWN_COLUMN", "postgres", "select sum(amount) from orders join items using (sku)"),
        ("AMBIGUOUS_COLUMN", "postgres", f"select o.order_id from {ITEMS} group by order_id"),
        ("AMBIGUOUS_COLUMN", "postgres", f"select order_id from (select * from {ITEMS}) x"),
        ("BARE_COLUMN", "postgres", "select status, max(amount) from orders"),
        ("BARE_COLUMN", "sqlite", "select status, min(amount), max(amount) from orders"),
        ("BARE_COLUMN", "sqlite", "select account_id from orders group by account_id having status = 'paid'"),
        ("BARE_COLUMN", "sqlite", "select account_id from orders group by account_id order by amount"),
        ("BARE_COLUMN", "sqlite", "select * from orders group by account_id"),
        ("FOREIGN_FUNCTION", "sqlite", "select order_id from orders where year(ordered_on) = 2024"),
        ("FOREIGN_FUNCTION", "postgres", "select ifnull(status, '') from orders"),
        ("INVALID_SQL", "sqlite", "select extract(year from ordered_on) from orders"),
        ("INVALID_SQL", "postgres", "select status, from orders"),
    ],
)
def test_mistakes_are_blocked_for_their_reason(code, dialect, sql):
    assert code in blocks(SHOP.check(sql, dialect))


@pytest.fixture(scope="module")
def engines():
    with closing(sqlite3.connect(":memory:")) as lite, duckdb.connect() as duck:
        for name, product in PRODUCTS.items():
            for connection in (lite, duck):
                connection.execute(f"create table {name} ({', '.join(f'{it} int' for it in product.variables)})")
        yield {"sqlite": lite, "duckdb": duck}


@pytest.mark.parametrize(
    "sql",
    [
        f"select o.order_id from {ITEMS} order by order_id",
        f"select o.order_id as order_id from {ITEMS} order by order_id",
        f"select o.* from {ITEMS} order by order_id",
        f"select o.order_id from {ITEMS} group by order_id",
        f"select o.order_id as order_id from {ITEMS} where order_id > 1",
        f"select order_id from {ITEMS}",
        f"select order_id from (select * from {ITEMS})",
        "select revenue from orders",
        "select accounts.region from orders",
        "select amount from (select status from orders)",
        "select amount * 2 as a from orders where a > 1",
        "select amount * 2 as a, a + 1 from orders",
        "select status, count(*) n from orders group by 1 having n > 1 order by -n",
        "select status, count(*) n from orders where n > 1 group by 1",
        "select o.status + 1, count(*) from orders o group by (status + 1)",
        "select case when amount > 1 then 1 end, count(*) from orders group by amount > 1",
        "select case status when 1 then 2 end k, random(), sum(count(*)) over () from orders group by k",
        "select status from orders order by count(*)",
        "select max(count(*)) from orders group by status",
        "select order_id from orders where sum(amount) > 5",
        "select order_id from orders where rank() over (order by amount) = 1",
        "select count(*) from orders group by count(*)",
        "select amount from orders order by 2",
        "select sum(amount) from orders group by 3",
        "select amount from orders union all select qty, price from items",
        "select * from orders except select * from items",
        "select 1 from orders where order_id in (select order_id, line from items)",
        "select 1 from orders where (order_id, 1) in (select order_id, line from items)",
        "select sum(*) from orders",
        "select row_number() from orders",
        "select",
        "select sum( from",
        "select 'open",
        "select status from orders group by",
        "select status from orders where status = 1 and",
    ],
)
@pytest.mark.parametrize("dialect", ["sqlite", "duckdb"])
def test_the_gate_blocks_just_what_the_engine_rejects(engines, dialect, sql):
    report = SHOP.check(sql, dialect)
    try:
        engines[dialect].execute(sql)
    except (sqlite3.Error, duckdb.Error):
        assert report.status == "failed"
    else:
        assert report.status == "passed", report.checks[0].detail


@pytest.mark.parametrize(
    ("sql", "hint"),
    [
        ("select amont from orders", "Did you mean 'amount'?"),
        (f"select o.qty from {ITEMS}", "Did you mean 'i.qty'?"),
        (f"select order_id from {ITEMS}", "write o.order_id or i.order_id"),
    ],
)
def test_a_wrong_name_comes_with_the_nearest(sql, hint):
    assert hint in SHOP.check(sql, "postgres").issues[0].message


@pytest.mark.parametrize(
    ("sql", "status"),
    [
        ("select revenue from orders", "incomplete"),
        ("select revenue from (select * from orders) x", "incomplete"),
        ("select * from orders union all select * from items", "incomplete"),
        ("select * from orders order by 9", "passed"),
        ("select revenue from (select amount from orders) x", "failed"),
        ("select accounts.region from orders", "failed"),
    ],
)
def test_a_catalog_that_lists_some_columns_blocks_only_what_it_can_know(sql, status):
    assert Gate(PARTIAL, built_in_rules()).check(sql, "postgres").status == status


@pytest.mark.parametrize(
    ("header", "product", "status"),
    [
        (DRAFT_HEADER, "table: orders", "failed"),
        (DRAFT_HEADER, "table: analytics.orders", "incomplete"),
        (DRAFT_HEADER, "table: orders, all_columns: false", "incomplete"),
        ("", "table: orders", "incomplete"),
        ("", "table: orders, all_columns: true", "failed"),
    ],
)
def test_which_catalogs_list_all_columns(tmp_path, header, product, status):
    text = f"{header}\ndata_products:\n  orders: {{{product}, variables: {{id: {{role: dimension}}}}}}\n"
    (file := tmp_path / "catalog.yaml").write_text(text, encoding="utf-8-sig", newline="\r\n")
    assert Gate(load_catalog(file), built_in_rules()).check("select revenue from orders", "sqlite").status == status


@pytest.mark.parametrize(("dialect", "severity"), [("sqlite", "warn"), ("postgres", "block")])
def test_a_bare_column_of_an_unknown_grain_is_blocked_only_where_it_cannot_run(dialect, severity):
    catalog = evolve(PARTIAL, data_products={"accounts": evolve(PRODUCTS["accounts"], grain=())})
    (issue,) = Gate(catalog, built_in_rules()).check("select region from accounts group by account_id", dialect).issues
    assert (issue.code, issue.severity) == ("BARE_COLUMN", severity)


def test_hours_of_a_series_may_share_a_day():
    sql = f"select sum(amount) from {SERIES} '1 hour') d join orders on ordered_on = d::date"
    assert "POSSIBLE_FAN_OUT" in codes(SHOP.check(sql, "postgres"))


def test_a_name_that_the_engine_may_have_given_is_not_called_made_up():
    assert SHOP.check(f"select order_id_1 from (select * from {ITEMS})", "duckdb").status == "incomplete"


@pytest.mark.parametrize(
    ("sql", "status"),
    [
        ("select added from t", "incomplete"),
        ("select absent from t", "failed"),
        ('select "absent" from t', "failed"),
        ('select id from t where "absent" = 1', "failed"),
        ('select id from t where id <> "absent"', "passed"),
    ],
)
def test_the_database_outranks_an_old_catalog(tmp_path, sql, status):
    with closing(sqlite3.connect(tmp_path / "app.db")) as connection:
        connection.execute("create table t (id, added)")
    product = "{table: t, all_columns: true, variables: {id: {role: dimension}}}"
    (file := tmp_path / "catalog.yaml").write_text(f"data_products: {{t: {product}}}")
    report = SemanticKernel.from_file(file, database=f"sqlite:///{tmp_path}/app.db").validate_sql(sql)
    assert report.status == status
    assert "failed:" not in report.checks[0].detail
