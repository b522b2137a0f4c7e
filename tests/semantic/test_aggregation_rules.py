import json
import subprocess
import sys

import pytest
from attrs import evolve

from gate_trials import CASES, CATALOG, GATE, blocks, generated_database
from invar_core import UsageError
from invar_semantic.catalog.model import Policy, RulePolicy
from invar_semantic.gate import Gate
from invar_semantic.rules import Finding, built_in_rules, query_rule

KNOWN = [json.loads(line) for line in (CASES / "queries.jsonl").read_text().splitlines()]
LINES = "invoice i join invoiceline l on l.invoiceid = i.invoiceid"
ANY_LINES = "invoice i left join invoiceline l on l.invoiceid = i.invoiceid"
LISTS = "track t join playlisttrack p on p.trackid = t.trackid"
COUNTIES = "unemp where level = 'county' and year = 2019"
NATION = "unemp where level = 'nation'"

WRONG = {
    "JOIN_FAN_OUT": [
        'SELECT SUM("I"."TOTAL") FROM "Invoice" "I" JOIN InvoiceLine USING (INVOICEID)',
        "select sum(total) from ((select * from invoice) i join invoiceline l on l.invoiceid = i.invoiceid)",
        "select sum(total) from invoice natural join invoiceline",
        f"select avg(i.total) from {LINES}",
        f"select sum(i.total * l.quantity) from {LINES}",
        f"select sum(v) from (select l.unitprice * 1.0 * i.total v from {LINES})",
        f"select sum(i.total) from {LINES} group by i.invoiceid",
        f"select sum(total) from {ANY_LINES} where l.quantity is null",
        f"select sum(total) from {ANY_LINES} where l.invoicelineid is not null",
        f"select sum(total) from {ANY_LINES} where l.invoicelineid is null or total > 3",
        f"select sum(total) from {ANY_LINES} left join track t on t.trackid = l.trackid where t.trackid is null",
        f"select count(i.invoiceid) as invoices from {LINES}",
        "select country, count(*) from customer left join invoice using (customerid) group by country",
        f"select total(i.total) from {LINES}",
        f"select sum(i.total + l.unitprice) from {LINES}",
        f"select sum(case when l.quantity > 1 then i.total else 0 end) from {LINES}",
        f"select sum(i.total) over (partition by i.customerid) from {LINES}",
        f"select l.trackid, round(sum(coalesce(i.total, 0)), 2) from ({LINES}) group by 1",
        f"select customerid from {LINES} group by 1 having sum(total) > 5",
        f"select 1 from customer where exists (select sum(total) from {LINES})",
        f"with x(t) as (select total from {LINES}), y as (select * from x) select sum(t) from y",
        "select sum(i.total) from invoice i left join invoiceline l on l.invoiceid = i.invoiceid",
        "select sum(s) from (select sum(total) over (partition by customerid) s from invoice)",
        "select sum((select total from invoice i where i.invoiceid = l.invoiceid)) from invoiceline l",
        "select sum(i.total) from invoice i join (select invoiceid, trackid from invoiceline group by 1, 2) x"
        " using (invoiceid)",
    ],
    "CHASM_TRAP": [
        f"select count(*) from {LISTS} join invoiceline l on l.trackid = t.trackid",
        "select sum(i.total) from invoice i join customer c on c.customerid = i.customerid or c.country = 'A'",
        "select sum(i.total) from invoice i join customer c on c.country = i.billingcountry",
    ],
    "UNSAFE_ONE_TO_MANY_JOIN": [
        f"select sum(i.total) / sum(l.quantity) from {LINES}",
        f"select 100.0 * sum(l.unitprice) / nullif(sum(i.total) / 100, 0) from {LINES}",
        f"select sum(i.total) / count(*) from {LINES}",
    ],
    "JOIN_KEY_MISMATCH": [
        "select sum(i.total) from invoice i join invoiceline l on l.invoicelineid = i.invoiceid",
        "select sum(i.total) from customer c, invoice i where c.customerid = i.invoiceid",
        "select sum(l.quantity) from invoiceline l join invoice i on i.invoiceid = l.trackid",
        "with l as (select invoicelineid k from invoiceline) select sum(total) from invoice join l on k = invoiceid",
        "select sum(total) from invoice where invoiceid in (select invoicelineid from invoiceline)",
        "select count(*) from invoice i join playlisttrack p on p.trackid = i.customerid",
    ],
    "DISTINCT_DROPS_VALUES": [
        f"select sum(total) from (select distinct i.total from {LINES})",
        "select sum(total) from (select total from invoice union select unitprice from invoiceline)",
    ],
    "OVERLAPPING_TOTALS": [
        f"select sum(t) from (select max(i.total) t from {LINES} group by i.invoiceid, l.trackid)",
        f"select sum(t) from (select avg(i.total) t from {LINES} group by i.invoiceid, l.trackid)",
        f"select sum(ms) from (select sum(milliseconds) ms from {LISTS} group by playlistid)",
        "select sum(n) from (select count(distinct customerid) n from invoice group by billingcountry)",
        "select sum(total) from (select total from invoice union all select total from invoice where total > 3)",
    ],
    "INDICATOR_AGG_NOT_ALLOWED": [
        f"select sum(unemployment_rate * labor_force) / count(*) from {COUNTIES}",
        f"select sum(unemployment_rate * employed) / sum(employed) from {COUNTIES}",
        f"select avg(round(unemployment_rate / 100, 1)) over () from {COUNTIES}",
        f"select avg(r) from (select unemployment_rate r from {COUNTIES} union all select 1.5)",
    ],
    "AVERAGE_OF_RATIOS": [
        f"select avg(unemployed * (1.0 / labor_force)) from {COUNTIES}",
        f"select avg(unemployed * power(labor_force, -1)) from {COUNTIES}",
        f"select sum(100 * pow(labor_force, -(1.0)) * unemployed) from {COUNTIES}",
        f"select avg(unemployed * power(labor_force, -2)) from {COUNTIES}",
        f"with c as (select * from {COUNTIES})"
        " select avg(1.0 * a.unemployed / b.labor_force) from c a join c b using (fips)",
        f"select avg(r) from (select 1.0 * sum(unemployed) / sum(labor_force) r from {COUNTIES} group by state)",
        "select avg(r) from (select sum(total) / count(*) r from invoice group by customerid)",
    ],
    "AVERAGE_OF_AVERAGES": ["select avg(a) from (select avg(total) a from invoice group by customerid)"],
    "SEMI_ADDITIVE_TIME_ROLLUP": [
        f"select sum(case year when 2018 then employed when 2019 then employed end) from {NATION}",
        f"select sum(labor_force) from {NATION} and year in (2018, 2019)",
        f"select sum(labor_force) from {NATION} and (year = 2018 or state = 'US')",
        f"select sum(labor_force) from {NATION} group by year / 10",
        f"select sum(labor_force) over (order by year) from {NATION}",
        f"select sum(n) from (select year, sum(labor_force) n from {NATION} group by year)",
        f"select sum(labor_force) from (select * from {NATION} and year = 2018 union all select * from {COUNTIES})",
        "select sum(labor_force) from unemp u left join customer c on c.customerid = 1 and u.year = 2019"
        " where level = 'nation'",
        "select sum(labor_force) from unemp u where level = 'nation' and not exists (select 1 where u.year = 2019)",
    ],
    "MIXED_LEVELS": [
        "select state, sum(employed) from unemp where year = 2019 and level <> 'nation' group by state",
        "select sum(employed) from unemp where year = 2019 group by rollup (level)",
        "select sum(n) from (select level, sum(employed) n from unemp where year = 2019 group by level)",
    ],
    "INTEGER_DIVISION": [
        "select cast(unemployed / labor_force as real) from unemp",
        "select 100 * sum(case when total > 3 then 1 else 0 end) / count(*) from invoice",
        "select cast(unemployed as numeric) / labor_force from unemp",
    ],
    "UNIT_MISMATCH": [
        "select sum(unitprice * quantity) - max(milliseconds) from invoiceline join track using (trackid)"
    ],
}

RIGHT = [
    f"select sum(r * n) / sum(n) from (select unemployed * power(labor_force, -1) r, labor_force n from {COUNTIES})",
    "select avg(total * power(10, -2)), avg(power(total, 2)) from invoice",
    f"select sum(l.quantity) from {LINES} and l.invoicelineid = i.invoiceid",
    "select sum(a.total) from invoice a join invoice b on b.invoiceid = a.invoiceid - 1",
    *(
        f"select sum({share}) from {LINES}"
        " join (select invoiceid, sum(quantity) q from invoiceline group by 1) n on n.invoiceid = i.invoiceid"
        for share in ("total * quantity / q", "total * quantity * (1.0 / q)", "total / q * quantity")
    ),
    f"select sum(t) from (select avg(i.total) t from {LINES} group by i.invoiceid)",
    f"select sum(total) from {ANY_LINES} where l.invoicelineid is null",
    f"select sum(total) from {ANY_LINES} where l.invoiceid is null",
    f"select sum(case year when 2018 then -employed when 2019 then employed end) from {NATION}",
    "select sum(employed) from unemp where lower(level) = 'state' and cast(year as text) = '2019'",
    f"select sum(employed) from {NATION} and (year = 2019 and state = 'A' or year = 2019 and state = 'B')",
    f"select count(*) as lines, min(i.total), count(distinct i.customerid), count(l.trackid) from {LINES}",
    f"select sum(i.total) from {LINES} where l.invoicelineid = 3",
    f"select playlistid, sum(milliseconds) from {LISTS} group by playlistid",
    f"select sum(milliseconds) from {LISTS} where playlistid = ?",
    f"select avg(ms) from (select sum(milliseconds) ms from {LISTS} group by playlistid)",
    f"select sum(total) from (select distinct i.invoiceid, i.total from {LINES})",
    f"select sum(t) from (select max(i.total) t from {LINES} group by i.invoiceid)",
    f"select sum(total) from (select total, row_number() over (partition by i.invoiceid) n from {LINES}) where n = 1",
    "select sum(total) from invoice i where exists (select 1 from invoiceline l where l.invoiceid = i.invoiceid)",
    "select sum(total) from invoice where invoiceid in (select invoiceid from invoiceline)",
    "select sum((select sum(quantity) from invoiceline l where l.invoiceid = i.invoiceid)) from invoice i",
    "select country, sum(quantity) from customer left join invoice using (customerid)"
    " left join invoiceline using (invoiceid) group by country",
    "select billingcountry c, sum(total) s, sum(total) / sum(sum(total)) over () from invoice group by c order by s",
    "select sum(total) / (select sum(total) from invoice) from invoice group by customerid",
    "select sum(a * n) / sum(n) from (select avg(total) a, count(*) n from invoice group by customerid)",
    "select sum(n) from (select count(distinct invoiceid) n from invoice group by customerid)",
    "select sum(total) from (select * from invoice where total < 3 union all select * from invoice where total >= 3)",
    f"select sum(r * labor_force) / sum(labor_force) from (select unemployment_rate r, labor_force from {COUNTIES})",
    "select sum(r * n) / sum(n) from"
    f" (select 1.0 * unemployed / nullif(labor_force, 0) r, labor_force n from {COUNTIES})",
    "select country, count(invoiceid) from customer left join invoice using (customerid) group by country",
    "select sum(s) over (order by s) from"
    " (select sum(total) / sum(sum(total)) over () s from invoice group by customerid)",
    f"select case when employed > (select sum(employed) from {COUNTIES}) then 1 end from unemp",
    "select sum(q), sum(total) from invoice i,"
    " lateral (select sum(quantity) q from invoiceline l where l.invoiceid = i.invoiceid) x",
    "select fips, year, avg(unemployment_rate) from unemp group by fips, year",
    f"select avg(labor_force), max(employed) from {NATION}",
    f"select sum(labor_force) from {NATION} and year = (select max(year) from unemp)",
    f"select sum(labor_force) from {NATION} and (fips, year) in (select fips, max(year) from unemp group by fips)",
    "select sum(employed) from unemp u where level = 'state'"
    " and year = (select max(year) from unemp v where v.fips = u.fips)",
    f"select sum(case year when 2019 then employed end) - sum(employed) filter (where year = 2018) from {NATION}",
    "select sum(employed) from unemp where year between 2019 and 2019 and level not in ('state', 'nation')",
    "select level, year, sum(employed) from unemp group by 1, 2",
    f"select year, sum(employed) from (select * from {COUNTIES} union all"
    " select * from unemp where level = 'county' and year = 2018) group by year",
    "select sum(a.employed - b.employed) from unemp a join unemp b on a.fips = b.fips and b.year = a.year - 1"
    " where a.year = 2019 and a.level = 'state'",
    "select year / 10 * 10, cast(unemployed as real) / labor_force from unemp",
    "\ufeff-- a; comment\r\nselect 'drop table; x', count(*) from invoice; -- done",
]

REPAIRS = [
    (f"select sum(i.total) from {LINES}", "select sum(total) from invoice where invoiceid in sold"),
    (f"select sum(distinct i.total) from {LINES}", "select sum(total) from invoice where invoiceid in sold"),
    (
        f"with x as (select i.total from {LINES}) select avg(total) from x",
        "select avg(total) from invoice where invoiceid in sold",
    ),
    (
        f"select billingcountry, sum(total) t, sum(quantity) from {LINES} group by 1 having sum(total) > 0 order by 1",
        "select billingcountry, sum(total), sum((select sum(quantity) from invoiceline l where l.invoiceid ="
        " i.invoiceid)) from invoice i where invoiceid in sold group by 1 order by 1",
    ),
    (
        f"select sum(unitprice * quantity) from {LISTS} join invoiceline l on l.trackid = t.trackid",
        "select sum(unitprice * quantity) from invoiceline where trackid in (select trackid from playlisttrack)",
    ),
    *(
        (
            wrong,
            "select sum(total) from invoice where invoiceid in (select invoiceid from invoiceline where quantity > 1)",
        )
        for wrong in (
            f"select sum(case when quantity > 1 then total else 0 end) from {LINES}",
            f"select sum(total * (quantity > 1)) from {LINES}",
            f"with x as (select case when quantity > 1 then total end v from {LINES}) select sum(v) from x",
        )
    ),
    *(
        (wrong, f"select 100.0 * sum(unemployed) / sum(labor_force) from {COUNTIES}")
        for wrong in (
            f"select avg(unemployment_rate) from {COUNTIES}",
            f"with x as (select unemployment_rate r from {COUNTIES}) select sum(r) from x",
            "select avg(unemployment_rate) filter (where year = 2019) from unemp where level = 'county'",
            f"select avg(100.0 * unemployed / labor_force) from {COUNTIES}",
            f"select avg(1.0 * unemployed / nullif(labor_force, 0) * 100) from {COUNTIES}",
            f"select avg(1000.0 * unemployed / labor_force / 10) from {COUNTIES}",
            f"select sum(unemployed) / sum(labor_force) * 100 from {COUNTIES}",
        )
    ),
]


def gate_with(variable, **changes):
    product = CATALOG.data_products["unemployment"]
    variables = {**product.variables, variable: evolve(product.variables[variable], **changes)}
    products = {"unemployment": evolve(product, variables=variables)}
    return Gate(evolve(CATALOG, data_products=products), built_in_rules())


@pytest.mark.parametrize("dialect", ["sqlite", "postgres", None])
@pytest.mark.parametrize("case", KNOWN, ids=lambda case: case["name"])
def test_known_queries(case, dialect):
    assert GATE.check(case["sql"], dialect).status == ("passed" if case["correct"] else "failed")


@pytest.mark.parametrize(("code", "sql"), [(code, sql) for code, queries in WRONG.items() for sql in queries])
def test_wrong_queries_are_blocked_for_their_reason(code, sql):
    report = GATE.check(sql, "sqlite")
    assert code in blocks(report), report.checks[0].detail


@pytest.mark.parametrize("sql", RIGHT)
def test_right_queries_pass(sql):
    report = GATE.check(sql, "postgres" if " lateral " in sql else "sqlite")
    assert (report.status, report.issues) == ("passed", ()), report.checks[0].detail


@pytest.mark.parametrize(("wrong", "truth"), REPAIRS)
def test_a_repair_passes_and_gives_the_true_number(wrong, truth):
    database = generated_database(1)
    database.execute("create view sold as select invoiceid from invoiceline")
    repaired = GATE.check(wrong, "sqlite").issues[0].remediations[0].params["sql"]
    expected = [pytest.approx(row) for row in database.execute(truth)]
    assert database.execute(wrong).fetchall() != expected
    assert database.execute(repaired).fetchall() == expected
    assert GATE.check(repaired, "sqlite").status == "passed", repaired


@pytest.mark.parametrize(
    ("sql", "reason"),
    [
        ("", "0 statements"),
        ("select 1; select 2", "2 statements"),
        ("select sum(total) from {{ ref('invoice') }} x y", "cannot be parsed"),
        ("delete from invoice", "read-only"),
        ("select * into copy from invoice", "read-only"),
        ("with x as (delete from invoice returning *) select * from x", "read-only"),
        ("select sum(total) from invoices", "table invoices"),
        ("select sum(totl) from invoice", "column totl"),
        ("select geomean(total) from invoice", "GEOMEAN"),
        ("select regr_count(total, invoiceid) from invoice", "REGR_COUNT"),
        ("select sum(total) from invoice, regions(1, 3)", "no table of the catalog"),
        pytest.param("select " + "(" * 500 + "1" + ")" * 500, "nested", id="deep"),
        pytest.param("select 1" + " " * 200_000, "longer than", id="long"),
        pytest.param(
            "with c0 as (select 1 a)"
            + "".join(f", c{n + 1} as (select x.a from c{n} x, c{n} y)" for n in range(25))
            + " select * from c25",
            "more than 500",
            id="doubling",
        ),
    ],
)
def test_what_cannot_be_followed_is_unchecked(sql, reason):
    report = GATE.check(sql, "postgres")
    assert report.status == "incomplete"
    assert reason in report.checks[0].detail


def test_a_multiplied_total_has_no_mechanical_repair():
    (issue,) = GATE.check(f"select sum(i.total * l.quantity) from {LINES}").issues
    assert not issue.remediations[0].params.get("sql")


@pytest.mark.parametrize(("test", "status"), [("is null", "passed"), ("is not null", "failed"), ("notnull", "failed")])
def test_an_anti_join_in_postgres(test, status):
    assert GATE.check(f"select sum(total) from {ANY_LINES} where l.invoiceid {test}", "postgres").status == status


def test_the_stated_limits_can_be_reached():
    nested = "select sum(total) from " + "(select * from " * 30 + "invoice" + ") x" * 30
    assert GATE.check(nested).status == "passed"
    assert GATE.check("select total" + " + 1" * 200 + " from invoice").status == "passed"


def test_an_unknown_dialect_is_a_usage_error():
    with pytest.raises(UsageError, match="not a SQL dialect"):
        GATE.check("select 1", "postgress")


@pytest.mark.parametrize("dialect", ["duckdb", "mysql", "bigquery"])
def test_integers_divide_exactly_in_some_dialects(dialect):
    assert GATE.check("select unemployed / labor_force from unemp", dialect).status == "passed"


def test_an_indicator_without_parts_asks_for_them():
    gate = gate_with("unemployment_rate", numerator=None, denominator=None)
    (issue,) = gate.check(f"select avg(unemployment_rate) from {COUNTIES}").issues
    assert (
        issue.evidence.items() >= {"variable": "unemployment_rate", "role": "INDICATOR", "aggregation": "AVG"}.items()
    )
    assert issue.remediations[0].action == "DEFINE_NUMERATOR_DENOMINATOR"


def test_indicator_policies():
    listed = gate_with("unemployment_rate", policy=Policy.ALLOW_LIST, allowed_aggregations=("mean",))
    assert listed.check(f"select avg(unemployment_rate) from {COUNTIES}").status == "passed"
    assert listed.check(f"select sum(unemployment_rate) from {COUNTIES}").status == "failed"
    never = gate_with("unemployment_rate", policy=Policy.NOT_AGGREGATABLE)
    assert never.check(f"select sum(unemployment_rate * labor_force) from {COUNTIES}").status == "failed"


def test_a_forbidden_rollup():
    gate = gate_with("employed", rollup="forbid")
    report = gate.check(f"select avg(employed) from {COUNTIES}")
    assert blocks(report) == {"FORBIDDEN_ADDITIVITY_ROLLUP", "ILLEGAL_GEO_ROLLUP"}
    assert gate.check(f"select fips, sum(employed) from {COUNTIES} group by fips").status == "passed"


def test_a_key_joined_to_an_undeclared_column_is_only_a_warning_that_names_the_reference():
    (issue,) = GATE.check("select sum(quantity) from invoiceline l join track t on t.trackid = l.quantity").issues
    assert (issue.code, issue.severity) == ("JOIN_KEY_MISMATCH", "warn")
    assert issue.remediations[0].description == "Join on invoice_line.TrackId = track.TrackId."


def test_a_repeated_total_in_other_units_is_no_ratio():
    assert blocks(GATE.check(f"select sum(i.total) / 100.0 from {LINES}")) == {"JOIN_FAN_OUT"}


def test_a_rate_pooled_over_periods_is_only_a_warning():
    report = GATE.check(f"select 100.0 * sum(unemployed) / sum(labor_force) from {NATION}")
    assert {(issue.code, issue.severity) for issue in report.issues} == {("SEMI_ADDITIVE_TIME_ROLLUP", "warn")}


@pytest.mark.parametrize(
    ("policy", "severities"),
    [
        (RulePolicy(), ["warn"]),
        (RulePolicy(pack="core"), []),
        (RulePolicy(pack="regulated"), ["block"]),
        (RulePolicy(strict=True), ["block"]),
        (RulePolicy(severities={"CAVEAT": "off"}), []),
        (RulePolicy(severities={"caveat": "block"}), ["block"]),
        (RulePolicy(pack="core", severities={"CAVEAT": "ack"}), ["ack"]),
    ],
)
def test_packs_severities_and_strict_mode(policy, severities):
    texts = dict.fromkeys(["summary", "reason", "bad", "good", "next_step"], "")

    @query_rule("CAVEAT", severity="warn", pack="standard", regulated_severity="block", **texts)
    def caveat(plan):
        yield Finding("Take care.")

    report = Gate(evolve(CATALOG, rules=policy), [caveat]).check("select 1")
    assert [issue.severity for issue in report.issues] == severities


def test_a_rule_that_raises_leaves_the_query_unchecked():
    @query_rule("BROKEN", summary="", reason="", bad="", good="", next_step="")
    def broken(plan):
        yield Finding(plan.request["absent"])

    report = Gate(CATALOG, [broken]).check("select 1", request={})
    assert (report.status, report.checks[0].detail) == ("incomplete", "the rule BROKEN failed: KeyError: 'absent'")


def test_listing_the_rules_does_not_import_sqlglot():
    code = "import sys, invar_semantic.rules as r; print(bool(list(r.built_in_rules())), 'sqlglot' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).split() == ["True", "False"]
