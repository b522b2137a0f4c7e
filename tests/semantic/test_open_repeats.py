"""Counts, undeclared keys and means of ratios: what is blocked, what is disclosed, and what the repairs answer."""

import random
import sqlite3

import pytest
from attrs import evolve

from gate_trials import GATE, generated_database
from invar_semantic.catalog.loading import load_catalog
from invar_semantic.gate import Gate
from invar_semantic.rules import built_in_rules

CATALOG = """
data_products:
  depots:
    table: depots
    grain: [id]
    variables: {id: &key {role: dimension}, name: *key, code: *key, town: *key, area: &figure {role: measure}}
  orders:
    table: orders
    grain: [id]
    references: {depot_id: depots.id, carrier: carriers.code}
    variables:
      {id: *key, depot_id: *key, carrier: *key, zone: *key, customer_name: *key, day: *key, shipping: *figure,
       total: {role: measure, unit: USD}, rating: &guess {role: measure, is_guess: true}, weight: *guess}
  lines:
    table: lines
    grain: [id]
    references: {order_id: orders.id, product_id: products.id}
    variables:
      {id: *key, order_id: *key, product_id: *key, item_name: *key, quantity: {role: measure, unit: pieces},
       amount: *figure}
  products: {table: products, grain: [id], variables: {id: *key, name: *key, price: *figure, stock: *figure}}
  tags:
    table: tags
    grain: [id]
    references: {order_id: orders.id}
    variables: {id: *key, order_id: *key, tag_name: *key, colour: *key}
  visits: {table: visits, grain: [id], references: {code: depots.code}, variables: {id: *key, code: *key, fee: *figure}}
  carriers: {table: carriers, variables: {code: *key, name: *key}}
  zones: {table: zones, variables: {zone: *key, region: *key, fx_rate: *figure}}
"""
LINES = "orders o join lines l on l.order_id = o.id"
DEPOTS = "depots d join orders o on o.depot_id = d.id"
TAGS = "orders o join tags t on t.order_id = o.id"
SOLD = "orders where id in (select order_id from lines)"
VISITS = "visits v join depots d on d.code = v.code"
ZONES = "orders o join zones z on z.zone = o.zone"
OWN = {"JOIN_FAN_OUT", "CHASM_TRAP", "DISTINCT_DROPS_VALUES", "OVERLAPPING_TOTALS", "AMBIGUOUS_COUNT", "UNKNOWN_GRAIN"}
OWN |= {"POSSIBLE_FAN_OUT", "AVERAGE_OF_RATIOS", "AVERAGE_OF_AVERAGES", "RATES_ADDED", "UNSAFE_ONE_TO_MANY_JOIN"}

VERDICTS = {
    "passed": [
        f"select d.town, count(d.id) from {DEPOTS} group by d.id",
        f"select count(d.id) from {DEPOTS} where d.name = 'Ayr'",
        f"select count(*) as line_count, count(l.id) from {LINES}",
        f"select count(*) from {TAGS} where t.tag_name = 'gift'",
        "select count(*) from orders o left join depots d on d.id = o.depot_id",
        f"select o.zone from {LINES} join tags t on t.order_id = o.id group by 1 having count(o.id) > 0",
        f"select sum(case when quantity > 1 then 1 else 0 end) >= 1 from {LINES} join tags t on t.order_id = o.id",
        f"select o.zone, avg(total), sum(total) / count(*) from {ZONES} group by z.zone",
        "select town, sum(sold / area) from"
        f" (select d.town, d.area, sum(o.total) sold from {DEPOTS} group by d.town, d.area) t group by town, area",
        "select sum(price * n) from (select price, count(*) n from products group by price) t",
        "select sum(p.price * l.quantity) from lines l join products p on p.id = l.product_id",
        f"select sum(o.shipping * l.amount / o.total) from {LINES}",
        "select exp(avg(ln(total) - ln(shipping))) from orders",
    ],
    "passed warn:AMBIGUOUS_COUNT": [
        f"select count(*) from {LINES}",
        f"select count(o.id) from {LINES}",
        f"select count(d.id) from {VISITS}",
        "select count(*) - count(l.id) from orders o left join lines l on l.order_id = o.id",
        f"select count(o.id) from {LINES} join zones z on z.zone = o.zone",
        f"select sum(case when o.total > 100 then 1 end) from {LINES}",
        f"select avg(case when o.total > 100 then 1.0 else 0 end) from {LINES}",
        f"select count(*) from {LINES} group by o.customer_name",
        f"select count(*) from {DEPOTS} where d.name like 'A%'",
        f"with x (a) as (select o.id from {LINES}) select count(*) from x",
        "select count(a.id) from orders a join orders b on a.zone = b.zone and a.id < b.id",
        f"select sum(n) from (select count(o.id) n from {LINES} group by l.id) t",
    ],
    "failed block:UNSAFE_ONE_TO_MANY_JOIN": [f"select 1.0 * count(l.id) / count(o.id) from {LINES}"],
    "failed block:JOIN_FAN_OUT": [
        f"select o.zone, count(*) as order_count from {LINES} group by 1",
        f"select sum(case when o.total > 100 then 1 end) as big_orders from {LINES}",
        "select count(o.id) from orders o left join lines l on l.order_id = o.id and l.quantity > 1",
        f"select sum(o.total * l.quantity) from {LINES}",
        f"select sum(o.total) from {LINES} group by l.item_name",
        f"select sum(d.area) from {VISITS}",
        f"select sum(o.total) from {LINES} where l.product_id = 3",
        f"select sum(o.total) from {TAGS} where t.colour = 'red'",
        f"select sum(o.total) from {TAGS} where t.tag_name is not null",
        f"select avg(o.total) from {LINES} group by l.product_id",
        f"select sum(o.total) from {LINES} join zones z on z.zone = o.zone",
        "select sum(p.stock) from lines l join products p on p.id = l.product_id",
    ],
    "failed block:CHASM_TRAP": [
        f"select count(*) from (select o.id from {LINES} join tags t on t.order_id = o.id) x",
        f"select count(o.id) from {LINES} join tags t on t.order_id = o.id group by o.id",
        f"select count(*) > 1 from {LINES} join tags t on t.order_id = o.id",
        "select avg(o.total) from orders o join tags t on t.colour = o.zone and t.id < o.id group by o.zone",
    ],
    "failed block:DISTINCT_DROPS_VALUES": ["select sum(area) from (select area from depots group by town, area) t"],
    "passed warn:POSSIBLE_FAN_OUT": [
        f"select t.tag_name, sum(o.total) from {TAGS} group by 1",
        f"select sum(o.total) from {TAGS} where lower(t.tag_name) like '%gift%'",
        f"select d.name, avg(d.area) from {DEPOTS} group by 1",
        f"select sum(v.fee), count(v.id) from {VISITS}",
        "select sum(area) from (select area from depots group by name, area) t",
        "select sum(p.price) from lines l join products p on p.id = l.product_id",
        f"select sum(o.shipping * l.quantity) from {LINES}",
        "select sum(total) from (select total, parts_of(zone) from orders) t",
    ],
    "passed warn:UNKNOWN_GRAIN": [
        "select c.name, sum(o.total) from orders o join carriers c on c.code = o.carrier group by 1",
        f"select z.region, avg(o.total) from {ZONES} group by 1",
        f"select z.region, count(o.id) from {ZONES} group by 1",
    ],
    "incomplete warn:UNKNOWN_GRAIN": [f"select z.region, sum(o.total) from {ZONES} group by 1"],
    "passed warn:AVERAGE_OF_RATIOS": [
        "select avg(rating / weight) from orders",
        f"select avg(l.amount / o.total) from {LINES}",
        f"select sum(l.amount / o.total) from {LINES}",
    ],
    "failed block:AVERAGE_OF_RATIOS": [
        "select sum(rating / weight) from orders",
        "select avg(total / shipping) from orders",
        "select avg(exp(ln(total) - ln(shipping))) from orders",
        "select avg(power(10, d)) from (select log(total) - log(shipping) d from orders) t",
    ],
    "passed warn:AVERAGE_OF_AVERAGES": ["select avg(r) from (select avg(rating) r from orders group by depot_id) t"],
    "failed block:AVERAGE_OF_AVERAGES": ["select avg(r) from (select avg(rating) r from orders group by day) t"],
    "passed warn:RATES_ADDED": [
        "select (a.total / a.shipping + b.total / b.shipping) / 2 from orders a join orders b on b.id = a.id + 1",
        "select (avg(total) filter (where zone = 'a') + avg(total) filter (where zone = 'b')) * 0.5 from orders",
    ],
}


@pytest.fixture(scope="module")
def gate(tmp_path_factory):
    file = tmp_path_factory.mktemp("shop") / "catalog.yaml"
    file.write_text(CATALOG)
    return Gate(load_catalog(file), built_in_rules())


def verdict(report):
    issues = sorted({f"{issue.severity}:{issue.code}" for issue in report.issues if issue.code in OWN})
    return " ".join([str(report.status), *issues])


@pytest.mark.parametrize(("expected", "sql"), [(key, sql) for key, queries in VERDICTS.items() for sql in queries])
def test_verdicts(gate, expected, sql):
    report = gate.check(sql, "duckdb")
    assert verdict(report) == expected, report.checks[0].detail


def test_an_unknown_grain_is_named_as_the_reason(gate):
    report = gate.check(f"select sum(o.total) from {ZONES}", "sqlite")
    assert report.checks[0].detail.startswith("zones has no grain")
    assert not any("many-to-many" in issue.message for issue in report.issues)


def test_the_mean_of_two_stored_rates_is_disclosed():
    pair = "unemp a join unemp b on a.year = b.year where a.fips = '010' and b.fips = '011'"
    mean, gap = (f"select (a.unemployment_rate {sign} b.unemployment_rate) / 2 from {pair}" for sign in "+-")
    assert (verdict(GATE.check(mean)), verdict(GATE.check(gap))) == ("passed warn:RATES_ADDED", "passed")


def test_a_count_of_a_parent_in_its_own_group_is_never_repaired_to_one(gate):
    report = gate.check(f"select count(o.id) from {LINES} join tags t on t.order_id = o.id group by o.id", "sqlite")
    assert not any(step.params.get("sql") for issue in report.issues for step in issue.remediations)


# alias: the table, its key, a column to group or filter by, and its joins to earlier aliases
SCHEMA = {
    "c": ("customer", "c.customerid", "c.country", {"i": "i.customerid = c.customerid"}),
    "i": ("invoice", "i.invoiceid", "i.billingcountry", {"l": "l.invoiceid = i.invoiceid"}),
    "l": ("invoiceline", "l.invoicelineid", "l.quantity", {"t": "l.trackid = t.trackid"}),
    "t": ("track", "t.trackid", "t.genreid", {"p": "p.trackid = t.trackid"}),
    "p": ("playlisttrack", "p.trackid", "p.playlistid", {}),
}


def random_join(pick):
    """Some neighbouring tables, the conditions between them, a filter and a group key."""
    start = pick.randrange(4)
    aliases = list(SCHEMA)[start : start + pick.randint(2, 4)]
    links = [link for alias in aliases for other, link in SCHEMA[alias][3].items() if other in aliases]
    columns = [column for alias in aliases for column in SCHEMA[alias][1:3]]
    condition = pick.choice(["1 = 1", f"{pick.choice(columns)} = 1", f"{pick.choice(columns)} > 1"])
    return aliases, links, condition, pick.choice(["'all'", *columns])


def from_clause(pick, aliases, links):
    tables = [f"{SCHEMA[alias][0]} {alias}" for alias in aliases]
    if pick.random() < 0.3:
        return f"{', '.join(pick.sample(tables, len(tables)))} where {' and '.join(links)} and"
    if pick.random() < 0.5:
        tables, links = tables[::-1], links[::-1]
    return " ".join(
        [tables[0], *(f"join {table} on {link}" for table, link in zip(tables[1:], links, strict=True)), "where"]
    )


def spelling(pick, aliases, links, condition, key):
    counted = SCHEMA[pick.choice(aliases)][1]
    body = f"{from_clause(pick, aliases, links)} {condition}"
    count = pick.choice(
        ["count(*)", "count(1)", "count({})", "sum(1)", "sum(case when {} is not null then 1 else 0 end)"]
    )
    inner, outer = f"select {key} k, {counted} v from {body}", f"select k, {count.format('v')} from"
    return pick.choice(
        [
            f"select {key}, {count.format(counted)} from {body} group by 1 order by 1",
            f"with x as ({inner}) {outer} x group by k order by 1",
            f"{outer} ({inner}) x group by k order by 1",
        ]
    )


def test_spellings_of_one_count_get_one_verdict():
    pick, database, seen = random.Random(0), generated_database(0), set()
    for _ in range(60):
        query = random_join(pick)
        spellings = [spelling(pick, *query) for _ in range(5)]
        assert len({tuple(database.execute(sql)) for sql in spellings}) == 1, spellings
        statuses = {sql: str(GATE.check(sql, "sqlite").status) for sql in spellings}
        assert len(set(statuses.values())) == 1, statuses
        seen.update(statuses.values())
    assert seen == {"passed", "failed"}


def test_each_reading_of_an_open_count_gives_its_own_number():
    pick, database, tried = random.Random(1), generated_database(1), {"COUNT_MANY_SIDE": 0, "COUNT_EACH_ONCE": 0}
    keys = {"customer": "c.customerid", "invoice": "i.invoiceid", "track": "t.trackid"}
    keys["playlist_track"] = "p.playlistid * 100 + p.trackid"
    for _ in range(120):
        aliases, links, condition, key = query = random_join(pick)
        sql = spelling(pick, *query)
        issues = [issue for issue in GATE.check(sql, "sqlite").issues if issue.code == "AMBIGUOUS_COUNT"]
        for step in (step for issue in issues for step in issue.remediations if "sql" in step.params):
            truth = sql
            if step.action == "COUNT_EACH_ONCE":
                count = f"count(distinct {keys[step.params['data_product']]})"
                truth = (
                    f"select {key}, {count} from {from_clause(pick, aliases, links)} {condition} group by 1 order by 1"
                )
            repaired = step.params["sql"]
            assert database.execute(repaired).fetchall() == database.execute(truth).fetchall(), (sql, repaired)
            assert verdict(GATE.check(repaired, "sqlite")) == "passed", (sql, repaired)
            tried[step.action] += 1
    assert min(tried.values()) > 15


@pytest.mark.parametrize(
    ("sql", "truth"),
    [
        (f"select count(*) as orders from {LINES}", "select count(distinct order_id) from lines"),
        (
            f"select sum(case when l.quantity > 1 then 1 else 0 end) as orders from {LINES}",
            "select count(distinct order_id) from lines where quantity > 1",
        ),
        ("select count(*) from orders o left join lines l on l.order_id = o.id", "select count(*) from orders"),
        (
            f"select count(o.zone) as orders from {LINES}",
            "select count(zone) from orders where id in (select order_id from lines)",
        ),
        *(
            (f"select 1.0 * sum(o.total) / {count} from {LINES}", f"select avg(total) from {SOLD}")
            for count in ("count(o.id)", "count(*)")
        ),
        (f"select sum(o.total), count(*) as orders from {LINES}", f"select sum(total), count(*) from {SOLD}"),
        # These are right as they stand, and stay so.
        (f"select t.tag_name, sum(o.total) from {TAGS} group by 1 order by 1", None),
        (f"select d.name, avg(d.area) from {DEPOTS} group by 1 order by 1", None),
    ],
)
def test_the_first_repair_gives_the_true_number(gate, sql, truth):
    pick, database = random.Random(2), sqlite3.connect(":memory:")
    tables = {
        "depots (id, name, area)": [(n, f"depot {n}", pick.choice([10, 20])) for n in range(4)],
        "orders (id, depot_id, zone, total)": [(n, n % 3, n % 4 or None, pick.choice([5, 8])) for n in range(12)],
        "lines (id, order_id, quantity)": [(n, pick.randrange(9), pick.randint(1, 2)) for n in range(25)],
        "tags (id, order_id, tag_name)": [(n, n // 2, "ab"[n % 2]) for n in range(15)],
    }
    for table, rows in tables.items():
        database.execute(f"create table {table}")
        database.executemany(f"insert into {table} values ({', '.join('?' * len(rows[0]))})", rows)
    steps = [step for issue in gate.check(sql, "sqlite").issues if issue.code in OWN for step in issue.remediations]
    repaired = next(step.params["sql"] for step in steps if "sql" in step.params)
    assert database.execute(repaired).fetchall() == database.execute(truth or sql).fetchall(), repaired
    assert verdict(gate.check(repaired, "sqlite")) == "passed", repaired


def test_a_count_beside_a_repeated_total_is_offered_both_ways():
    database, lines = generated_database(0), "invoice i join invoiceline l on l.invoiceid = i.invoiceid"
    steps = GATE.check(f"select count(*), sum(total) from {lines}", "sqlite").issues[0].remediations
    counts = [database.execute(step.params["sql"]).fetchone()[0] for step in steps]
    assert counts == list(database.execute("select count(distinct invoiceid), count(*) from invoiceline").fetchone())


def test_the_repair_of_a_division_leaves_buckets_alone():
    report = GATE.check("select labor_force / 1000, unemployed / labor_force from unemp", "sqlite")
    assert report.issues[0].remediations[0].params["sql"].startswith("SELECT labor_force / 1000, 1.0 * unemployed")


@pytest.mark.parametrize(("column", "codes"), [("id", ["JOIN_KEY_MISMATCH"]), ("order_id", [])])
def test_a_join_of_two_own_keys_is_disclosed_without_references(gate, column, codes):
    catalog = gate.plan("select 1").catalog
    products = {name: evolve(product, references={}) for name, product in catalog.data_products.items()}
    unlinked = Gate(evolve(catalog, data_products=products), built_in_rules())
    report = unlinked.check(f"select sum(quantity) from orders o join lines l on l.{column} = o.id")
    assert (report.status, [issue.code for issue in report.issues]) == ("passed", codes)
