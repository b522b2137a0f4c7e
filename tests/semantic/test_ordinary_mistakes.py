"""The mistakes that show without a database. Each correction is run on seeded data, beside the query that was meant."""

import random
import sqlite3
from collections import Counter

import pytest

from gate_trials import CASES
from invar_core import Rule
from invar_semantic.catalog.loading import load_catalog
from invar_semantic.gate import Gate
from invar_semantic.rules import (
    constant_conditions,
    date_filters,
    domains,
    join_keys,
    missing_joins,
    nulls,
    outer_joins,
    row_limits,
    subqueries,
)

MODULES = (constant_conditions, date_filters, missing_joins, nulls, outer_joins, row_limits, subqueries)
RULES = [rule for module in MODULES for rule in vars(module).values() if isinstance(rule, Rule)]
RULES.append(join_keys.partial_key)
CATALOG = load_catalog(CASES.with_name("depots.yaml"))
GATE = Gate(CATALOG, [*RULES, join_keys.wrong_key, domains.value_outside_domain])

ON = "on o.depot_id = d.id"
LEFT = f"depots d left join orders o {ON}"
INNER = f"depots d join orders o {ON}"
IDS = "select id from orders where"
TIERS = "select id from customers where"
PAIRS = "select d.id, o.id from"
NOT_REFERRERS = f"{TIERS} not exists (select 1 from customers r where r.referrer_id = customers.id)"
JANUARY = [f"{IDS} date(placed_at) like '2024-01-%'", f"{IDS} date(placed_at) between '2024-01-01' and '2024-01-30'"]

# By verdict: the spellings of a mistake, and the queries that its corrections must equal, in their order.
MISTAKES = {
    "block MISSING_JOIN_CONDITION": [
        (
            [
                f"{PAIRS} depots d, orders o",
                f"{PAIRS} depots d cross join orders o",
                f"{PAIRS} orders o join depots d",
                f"{PAIRS} depots d join orders o on 1 = 1",
                f"with o as (select id, depot_id as place from orders) {PAIRS} depots d, o",
            ],
            [f"{PAIRS} {INNER}"],
        ),
        (
            ["select count(*) from depots d, orders o where d.town = 'Ayr' or d.town = 'Ely'"],
            [f"select count(*) from {INNER} where d.town in ('Ayr', 'Ely')"],
        ),
        ([f"{PAIRS} depots d left join orders o on o.total > 15"], [f"{PAIRS} {LEFT} and o.total > 15"]),
        ([f"{PAIRS} depots d, orders o where o.depot_id = d.id and total = 10 or total = 20"], []),
        (
            [f"{TIERS} email in (select customer_email from depots d, orders o where town = 'Ayr')"],
            [f"{TIERS} email in (select customer_email from {INNER} where town = 'Ayr')"],
        ),
        (["select town, total from (select town from depots) d, orders"], []),
    ],
    "warn MISSING_JOIN_CONDITION": [
        ([f"{PAIRS} depots d, orders o where d.id = 1"], [f"{PAIRS} {INNER} where d.id = 1"]),
        (
            ["select 1 from depots, customers", "select 1 from orders, (select town from depots where town = 'Ayr') d"],
            [],
        ),
    ],
    "block JOIN_KEY_MISMATCH": [
        (
            [
                f"{PAIRS} depots d join orders o on d.town = o.depot_id",
                f"{PAIRS} depots d, orders o where o.id = d.id",
                f"{PAIRS} depots d join orders o on d.town = o.total",
            ],
            [f"{PAIRS} {INNER}"],
        ),
        (
            [
                "select 1 from depots d join customers c on d.id = c.id",
                "select 1 from depots join customers using (id)",
                "select 1 from orders a join orders b on a.id = b.depot_id",
                "select 1 from orders where exists (select 1 from payments where order_id = id)",
                "select 1 from depots d join lines l on l.order_id = d.id",
                "select 1 from depots where id not in (select id from orders)",
            ],
            [],
        ),
    ],
    "block PARTIAL_KEY_JOIN": [
        (
            [
                "select r.id, price from returns r join lines l on l.order_id = r.order_id",
                "select r.id, price from lines l, returns r where r.position = l.position",
            ],
            ["select r.id, price from returns r join lines using (order_id, position)"],
        )
    ],
    "warn OUTER_JOIN_UNDONE": [
        (
            [
                f"{PAIRS} {LEFT} where o.total > 15",
                f"{PAIRS} {LEFT} where not (15 >= total)",
                f"{PAIRS} {LEFT} where (total + 1 > 16 or total = 99) and d.id >= 0",
                f"{PAIRS} {LEFT} where total between 16 and 99",
            ],
            [f"{PAIRS} {LEFT} and o.total > 15", f"{PAIRS} {INNER} where o.total > 15"],
        ),
        (
            [f"select d.id, price from {LEFT} join lines l on l.order_id = o.id"],
            [
                f"select d.id, price from {LEFT} left join lines l on l.order_id = o.id",
                f"select d.id, price from {INNER} join lines l on l.order_id = o.id",
            ],
        ),
        ([f"with j as (select d.id, total from {LEFT}) select id from j where total > 15"], []),
        ([f"{PAIRS} orders o right join depots d {ON} where total > 15"], [f"{PAIRS} {INNER} where total > 15"]),
    ],
    "warn COUNT_OF_UNMATCHED_ROW": [
        (
            [f"select d.id, {count} from {LEFT} group by d.id" for count in ("count(*)", "count(d.id)", "sum(1)")]
            + [f"select d.id, count(1) from orders o right join depots d {ON} group by d.id"],
            ["select id, (select count(*) from orders where depot_id = d.id) from depots d"],
        ),
        ([f"with j as (select d.id from {LEFT}) select id, count(*) from j group by id"], []),
    ],
    "block NULL_COMPARISON": [
        (
            [f"{TIERS} {test}" for test in ("tier = null", "null = tier", "tier in (null)", "not tier <> null")],
            [f"{TIERS} tier is null"],
        ),
        ([f"{TIERS} tier != null"], [f"{TIERS} tier is not null"]),
        ([f"{TIERS} tier not in ('gold', null)"], [f"{TIERS} tier <> 'gold'"]),
        (["select case tier when null then 1 end from customers", f"{IDS} total between 1 and null"], []),
    ],
    "warn NULL_COMPARISON": [
        (
            [f"{TIERS} tier in ('gold', null)", f"{TIERS} tier = 'gold' or tier = null"],
            [f"{TIERS} tier is not 'basic'"],
        )
    ],
    "warn NOT_IN_NULLABLE": [
        (
            [
                f"{TIERS} id not in (select referrer_id from customers)",
                f"{TIERS} not (id in (select distinct referrer_id + 0 from customers where id < 0 or email <> ''))",
                f"with r as (select referrer_id as k from customers) {TIERS} id not in (select k from r group by k)",
                f"{TIERS} id not in (select id from customers where id < 0 union select referrer_id from customers)",
            ],
            [NOT_REFERRERS],
        ),
        ([f"{IDS} id not in (select o.id from {LEFT})"], [f"{IDS} depot_id is null"]),
        ([f"{TIERS} id not in (select referrer_id from customers order by 1 limit 2 offset 1)"], []),
    ],
    "block SUBQUERY_READS_OUTER_COLUMN": [
        (
            [
                f"{IDS} depot_id in (select depot_id from lines where quantity > 3)",
                f"{IDS} depot_id in (select orders.depot_id from lines where quantity > 3)",
            ],
            [f"{IDS} id in (select order_id from lines where quantity > 3)"],
        ),
        ([f"{IDS} total = (select max(total) from lines)"], []),
    ],
    "warn SUBQUERY_READS_OUTER_COLUMN": [([f"{IDS} id in (select order_id from lines where total > 3)"], [])],
    "warn END_DATE_DROPS_DAY": [
        (
            [
                f"{IDS} placed_at between '2024-01-01' and '2024-01-31'",
                f"{IDS} placed_at >= '2024-01-01' and placed_at <= '2024-01-31'",
                f"{IDS} placed_at >= '2024-01-01' and date('2024-01-31') >= placed_at",
                f"{IDS} placed_at between '2024-01-01' and date('2024-02-01', '-1 day')",
            ],
            JANUARY,
        ),
        (
            [f"{IDS} placed_at = '2024-01-31'", f"{IDS} placed_at in ('2024-01-31')"],
            [f"{IDS} placed_at like '2024-01-31%'"],
        ),
        (
            [f"{IDS} placed_at not between '2024-01-01' and '2024-01-31'"],
            [f"select id from orders except {query}" for query in JANUARY],
        ),
    ],
    "warn DATE_COMPARED_AS_TEXT": [
        (
            [f"{IDS} placed_at >= '02/01/2024'"],
            [f"{IDS} placed_at >= '2024-02-01'", f"{IDS} placed_at >= '2024-01-02'"],
        ),
        (
            [f"{IDS} placed_at >= '{day}'" for day in ("31.01.2024", "2024/01/31", "2024-1-31", "20240131")]
            + [f"{IDS} placed_at >= date('1/31/2024')", f"{IDS} placed_at >= 20240131"],
            [f"{IDS} placed_at >= '2024-01-31'"],
        ),
        (
            [f"{IDS} date(placed_at) between '02/01/2024' and '31/01/2024'"],
            [f"{IDS} date(placed_at) between '2024-01-02' and '2024-01-31'"],
        ),
        (
            [
                f"{IDS} placed_at > 2023",
                f"{IDS} placed_at >= '2024'",
                f"{IDS} date(placed_at) = '2024-02-30'",
                f"{IDS} strftime('%d/%m/%Y', placed_at) > '02/01/2024'",
                "select id from depots where town < '02/01/2024'",
            ],
            [],
        ),
    ],
    "block DATE_COMPARED_AS_TEXT": [
        ([f"{IDS} strftime('%m', placed_at) = {month}" for month in (1, "'1'")], JANUARY[:1]),
        (
            [
                f"{IDS} strftime('%Y', placed_at) between 2020 and 2023",
                f"{IDS} substr(placed_at, 1, 4) in (2022, 2023)",
            ],
            [f"{IDS} placed_at < '2024-01-01'"],
        ),
        ([f"{IDS} placed_at >= 2024-01-31"], [f"{IDS} placed_at >= '2024-01-31'"]),
        ([f"{IDS} cast(placed_at as date) = '2024-01-31'"], []),
    ],
    "warn LIMIT_WITHOUT_ORDER": [
        (
            [
                "select id from orders limit 1",
                "select id from orders union select id from depots limit 1",
                "select id from (select id from orders limit 2) order by id",
            ],
            [],
        )
    ],
    "block CONDITION_NEVER_HOLDS": [
        (
            [f"{IDS} depot_id = 1 and id >= 0 and depot_id = 2", f"{IDS} 1 = depot_id and depot_id in ('2')"],
            [f"{IDS} depot_id in (1, 2)"],
        ),
        ([f"{IDS} total between 25 and 15"], [f"{IDS} total = 20"]),
        ([f"{IDS} total < 15 and not total <= 25"], [f"{IDS} total <> 20"]),
        (
            [
                "with gold as (select * from customers where tier = 'gold') select id from gold where tier = 'basic'",
                f"{PAIRS} {INNER} where o.id is null",
                f"{PAIRS} {INNER} where o.depot_id is null",
            ],
            [],
        ),
        (
            ["select depot_id from orders group by 1 having count(*) > 3 and count(*) < 2"],
            ["select depot_id from orders group by 1 having count(*) not in (2, 3)"],
        ),
    ],
    "warn CONDITION_NEVER_HOLDS": [
        ([f"{IDS} total = 10 or total between 25 and 15"], [f"{IDS} total in (10, 20)"]),
    ],
    "block CONDITION_ALWAYS_HOLDS": [
        ([f"{IDS} id > 3 and total = 10 or 20 or 30"], [f"{IDS} id > 3 and total in (10, 20, 30)"]),
        ([f"{TIERS} tier = 'gold' or 'basic'"], [f"{TIERS} tier is not null"]),
        (
            [f"{IDS} total <> 10 or total <> 20", f"{IDS} total <> 10 or 20", f"{IDS} 25 < total < 35"],
            [f"{IDS} total = 30"],
        ),
        ([f"{IDS} total = (select max(total) from orders o where depot_id = o.depot_id)"], []),
    ],
    "warn VALUE_OUTSIDE_DOMAIN": [
        (
            [f"{TIERS} tier = 'Gold'", f"{TIERS} id < 0 or tier in ('golden')", f"{TIERS} iif(tier = 'gld', 1, 0)"],
            [f"{TIERS} tier = 'gold'"],
        ),
        ([f"{TIERS} tier = 'silver'", "select price from lines where quantity = 0"], []),
    ],
}

RIGHT = [
    "select total / most from orders, (select max(total) as most from orders) m",
    "select total / floor_area from depots d, orders o where d.id = 1",
    "select town, email from depots d, customers where d.id = 1",
    f"{PAIRS} depots d, orders o where o.depot_id = :depot and o.depot_id = d.id",
    "select total from orders, (select town from depots order by floor_area limit 1) d",
    "select day, town from calendar, depots",
    "select town, n from depots, (select 1 as n union all select 2) v",
    "select town, tier from depots, (select distinct tier from customers) t",
    "select town, email from depots cross join customers",
    f"select 1 from depots d, customers c left join orders o {ON} and o.customer_email = c.email",
    "with s as (select d.id, email from depots d, customers) "
    "select 1 from s left join orders o on o.depot_id = s.id and o.customer_email = s.email",
    "select d.id, sum(case when o.depot_id = d.id then total end) from depots d, orders o group by d.id",
    "select count(distinct o.id), max(d.floor_area) from depots d, orders o",
    f"{PAIRS} depots d, orders o where (d.id = o.depot_id and total > 5) or (d.id = o.depot_id and total < 1)",
    f"{PAIRS} depots d join orders o {ON} or o.depot_id is null",
    f"{PAIRS} depots d join orders o on o.total between d.floor_area and d.floor_area + 5",
    "select 1 from depots a, depots b where a.town = 'Ayr' and b.town = 'Ely'",
    "select 1 from lines l join payments p on p.order_id = l.order_id",
    "select 1 from carriers c join parcels p on p.id = c.id",
    "select 1 from returns r join lines l on l.order_id = r.order_id and l.position = 1",
    "select 1 from returns r join orders o on o.id = r.order_id join lines l on l.order_id = o.id "
    "and l.position = r.position",
    f"{PAIRS} {LEFT} where o.id is null",
    f"{PAIRS} {LEFT} where o.id is not null and total > 15",
    f"{PAIRS} {LEFT} where total > 15 or o.id is null",
    f"{PAIRS} {LEFT} where coalesce(total, 0) < 15 and town = 'Ayr'",
    f"{PAIRS} {LEFT} and total > 15 left join lines l on l.order_id = o.id",
    f"select d.id from depots d left join (orders o join lines l on l.order_id = o.id) {ON}",
    f"with j as (select d.id, total from {LEFT}) select id from j where total > 15 union select id from j",
    f"select d.id from {LEFT} where not exists (select 1 from lines where order_id = o.id)",
    f"select d.id, count(o.id), count(*) from {LEFT} group by d.id",
    f"select d.id from {LEFT} group by d.id having count(*) > 1",
    f"select count(*) from {LEFT} where o.id is null",
    f"select customer_email, count(*) from orders o left join depots d {ON} group by 1",
    f"{TIERS} tier is null or tier is 'gold'",
    f"{TIERS} null is null and null = null",
    f"{TIERS} id not in (select referrer_id from customers where referrer_id > 0)",
    f"{TIERS} id not in (select coalesce(referrer_id, 0) from customers)",
    f"{IDS} id not in (select order_id from lines)",
    f"select id from depots where id not in (select depot_id from {INNER})",
    "select id from orders o where exists (select total from lines where order_id = o.id and total > 5)",
    f"{IDS} total > (select sum(price) from lines where order_id = orders.id)",
    f"{IDS} date(placed_at) between '2024-01-01' and '2024-01-31'",
    f"{IDS} placed_at <= '2024-01-31 23:59:59' and placed_at >= '2024-01' and placed_at < '2024-02-31'",
    f"{IDS} strftime('%Y-%m', placed_at) >= '2024-01' and cast(strftime('%m', placed_at) as integer) = 1",
    "select day from calendar where day between '2024-01-01' and '2024-01-31'",
    f"{IDS} id = 1 limit 1",
    "select count(*) from orders limit 1",
    "select id from orders union select id from depots order by 1 limit 1",
    "select * from (select id from orders order by id) limit 1",
    "select exists (select id from orders limit 1) from depots",
    f"{IDS} 1 = 0 or 1 = 1 and 1",
    f"{IDS} total >= 10 and total <= 10 and total between 10 and 10.5",
    f"{IDS} depot_id in (1, 2) and depot_id <> 1",
    "select 1 from orders a join orders b on a.depot_id = b.depot_id where a.total = 10 and b.total = 20",
    "select id from depots where town = 'Ayr' and town = 'AYR'",
    "select id from depots where town between 'a' and 'B'",
    f"select d.id from {LEFT} and total = 10 where total is null",
    "select k from (select tier as k from customers union all select 'none') where k = 'none'",
]


def seeded(seed):
    """With NULLs, parents that have no children, and times on both sides of each limit."""
    pick = random.Random(seed)
    days = ("2023-12-31", "2024-01-01", "2024-01-15", "2024-01-31", "2024-02-01")
    lines = [(order, position, pick.randint(1, 5), pick.random()) for order in range(9) for position in (1, 2)]
    rows = {
        "customers": [(n, f"{n}@x", ("gold", "basic", None)[n % 3], pick.choice([None, 0, 1])) for n in range(9)],
        "depots": [(n, town, 100) for n, town in enumerate(("Ayr", "Ely", "Rye", "Wye"))],
        "orders": [
            (n, "1@x", pick.choice([None, 0, 1, 2]), pick.choice([10, 20, 30]), f"{days[n % 5]} 09:00:00")
            for n in range(15)
        ],
        "lines": lines,
        "returns": [(n, *pick.choice(lines)[:2]) for n in range(5)],
    }
    types = {"string": "TEXT"}
    database = sqlite3.connect(":memory:")
    for name, product in CATALOG.data_products.items():
        columns = (f"{column} {types.get(it.type, it.type)}" for column, it in product.variables.items())
        database.execute(f"CREATE TABLE {name} ({', '.join(columns)})")
        database.executemany(
            f"INSERT INTO {name} VALUES ({', '.join('?' * len(product.variables))})", rows.get(name, [])
        )
    return database


@pytest.fixture(scope="module")
def answers():
    databases = [seeded(seed) for seed in range(3)]
    yield lambda sql: [Counter(database.execute(sql)) for database in databases]
    for database in databases:
        database.close()


def verdicts(sql, dialect="sqlite"):
    report = GATE.check(sql, dialect)
    assert report.checks[0].outcome != "unchecked" and "failed" not in report.checks[0].detail, report.checks
    return {f"{issue.severity} {issue.code}" for issue in report.issues}


@pytest.mark.parametrize(
    ("verdict", "sql", "meant"),
    [(verdict, sql, meant) for verdict, cases in MISTAKES.items() for spellings, meant in cases for sql in spellings],
)
def test_a_mistake_is_found_and_each_correction_gives_the_answer_that_was_meant(answers, verdict, sql, meant):
    assert verdicts(sql) == {verdict}
    (issue,) = GATE.check(sql, "sqlite").issues
    corrected = [step.params["sql"] for step in issue.remediations if "sql" in step.params]
    assert [answers(query) for query in corrected] == [answers(query) for query in meant], corrected
    assert not any(verdicts(query) for query in corrected)


@pytest.mark.parametrize("sql", RIGHT)
def test_a_right_query_gets_no_issue(sql):
    assert verdicts(sql) == set()


@pytest.mark.parametrize("rule", RULES, ids=lambda rule: rule.name)
def test_examples(rule):
    assert verdicts(rule.bad) == {f"{rule.severity} {rule.name}"}
    assert verdicts(rule.good) == set()


@pytest.mark.parametrize(
    ("dialect", "sql", "expected"),
    [
        ("postgres", f"{IDS} placed_at > '2024/01/31' or placed_at > 'Jan 5 2024'", None),
        ("postgres", f"{IDS} placed_at > '02/01/2024'", "warn DATE_COMPARED_AS_TEXT"),
        ("postgres", f"{IDS} to_char(placed_at, 'DD/MM/YYYY') > '02/01/2024'", "warn DATE_COMPARED_AS_TEXT"),
        ("postgres", f"{IDS} placed_at::text > '1/2/2024'", "warn DATE_COMPARED_AS_TEXT"),
        ("postgres", f"{IDS} placed_at > to_date('02/01/2024', 'DD/MM/YYYY')", None),
        ("postgres", f"{IDS} placed_at::date = date '2024-01-31'", None),
        ("postgres", f"{IDS} placed_at <= date '2024-01-31'", "warn END_DATE_DROPS_DAY"),
        ("postgres", f"{IDS} placed_at <= '9999-12-31'", None),
        ("postgres", f"{IDS} total between symmetric 25 and 15", None),
        ("postgres", f"{TIERS} id <> all (select referrer_id from customers)", "warn NOT_IN_NULLABLE"),
        ("postgres", "select id from orders fetch first 2 rows only", "warn LIMIT_WITHOUT_ORDER"),
        ("postgres", "select 1 from depots d, lateral (select id from orders where depot_id = d.id) o", None),
        ("tsql", "select top 1 id from orders", "warn LIMIT_WITHOUT_ORDER"),
        ("mysql", f"{IDS} date_format(placed_at, '%Y') = 2024", None),
        ("mysql", f"{TIERS} tier = 'Gold'", None),
    ],
)
def test_the_verdict_follows_the_dialect(dialect, sql, expected):
    assert verdicts(sql, dialect) == ({expected} if expected else set())


def test_a_query_with_many_faults_gets_short_messages_and_few_corrections():
    report = GATE.check(f"{IDS} {' or '.join(f'total between {n + 1} and {n} or id <> {n}' for n in range(30))}")
    assert len(report.issues) == 31
    assert max(len(issue.message) for issue in report.issues) < 200
    assert sum("sql" in step.params for issue in report.issues for step in issue.remediations) == 11


def random_condition(pick, depth):
    if depth and pick.random() < 0.7:
        left, right = random_condition(pick, depth - 1), random_condition(pick, depth - 1)
        return f"{pick.choice(['', '', 'not '])}({left} {pick.choice(['and', 'and', 'or'])} {right})"
    column, a, b = pick.choice(["o.total", "o.total", "d.floor_area"]), pick.choice([2, 4, 6]), pick.choice([2, 4, 6])
    sign = pick.choice(["=", "<>", "<", "<=", ">", ">="])
    tests = [f"{sign} {a}", f"{sign} {b}", f"between {a} and {b}", f"in ({a}, {b})", f"not in ({a})", "is null"]
    return f"{column} {pick.choice(tests)}"


def test_what_is_said_of_random_conditions_is_what_sqlite_finds():
    """The tables have every pair of values that the conditions can tell apart, and depots with no order."""
    values, pick, seen = [None, *range(1, 8)], random.Random(0), Counter()
    database = sqlite3.connect(":memory:")
    database.executescript("create table depots (id, floor_area); create table orders (depot_id, total)")
    database.executemany("insert into depots values (?, ?)", enumerate(values * 2))
    database.executemany("insert into orders values (?, ?)", [(n, it) for n in range(len(values)) for it in values])
    for _ in range(250):
        sql = f"select o.depot_id from {LEFT} where {random_condition(pick, 3)}"
        found, rows = verdicts(sql), database.execute(sql).fetchall()
        seen.update(found)
        assert "block CONDITION_NEVER_HOLDS" not in found or not rows, sql
        assert "warn OUTER_JOIN_UNDONE" not in found or (None,) not in rows, sql
    database.close()
    assert seen["block CONDITION_NEVER_HOLDS"] > 20 and seen["warn OUTER_JOIN_UNDONE"] > 20
