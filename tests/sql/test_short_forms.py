"""Ranges, expressions, patterns, freshness, row counts and totals: one verdict on every engine."""

import json
import random
import re
from datetime import UTC, datetime, timedelta

import pytest

from databases import ENGINES, temporary_database
from invar_core import Kernel, UsageError

DATA = """
CREATE TABLE orders (id INT PRIMARY KEY, total DECIMAL(14, 2), paid DECIMAL(14, 2), ratio FLOAT4, code VARCHAR(20),
    day DATE, made {naive}, sent {zoned}, stamp BIGINT);
INSERT INTO orders VALUES (1, 0.3, 0.3, 0.1, 'AB-12', '2025-01-01', '2025-01-31 23:30:00', NULL, NULL),
    (2, 100, 101, 0.1, 'ab-12', '2025-01-31', '{recent}', '{recent}{utc}', {milliseconds}),
    (3, NULL, 5, NULL, NULL, NULL, NULL, NULL, NULL), (4, 0, 0, 0.1, 'é''%', NULL, NULL, NULL, NULL);
CREATE TABLE items (order_id INT, quantity INT, price FLOAT8);
INSERT INTO items VALUES (1, 1, 0.1), (1, 1, 0.2), (2, 2, 50.005), (2, 1, NULL), (NULL, 1, 7), (9, 1, 1);
CREATE TABLE nothing_yet (id INT, total DECIMAL(14, 2), made {naive});
CREATE TABLE words (id INT PRIMARY KEY, word VARCHAR(20));
"""
WORDS = ["a", "A", "ab", "a\n", "a\nb", "é", "É", "1", "٣", "a b", "a.b", "[", "]", "-", "&", "_", "", "aab1", "{}"]
TYPES = {"postgres": ("TIMESTAMP", "TIMESTAMPTZ", "+00"), "duckdb": ("TIMESTAMP", "TIMESTAMPTZ", "+00")}
BY_ORDER = "sum: total, by: id, equals: {table: items, sum: quantity * price, by: order_id"
# Each rule, with the number of rows that it finds.
RULES = {
    "range: {column: total, min: 0, max: 100}": 0,
    "range: {column: Total, above: 0, below: 1e2}": 2,
    "range: {column: total, max: 0.30}": 1,
    "range: {column: ratio, min: 0.1, max: 0.1}": 0,
    "range: {column: day, min: 2025-01-01, max: 2025-01-31}": 0,
    "range: {column: day, above: 2025-01-01, below: 2025-01-31}": 2,
    "range: {column: made, max: 2025-01-31}, where: id = 1": 0,
    "range: {column: made, max: '2025-02-01T00:29:59+01:00'}, where: id = 1": 1,
    "range: {column: made, max: '2025-02-01T00:30:00+01:00'}, where: id = 1": 0,
    "range: {column: id, max: 2025-01-01}": 4,
    "range: {column: code, min: 0}": None,
    "range: {column: totl, min: 0}": None,
    "expression: paid <= total": 1,
    "expression: paid <= total OR id = 2": 0,
    "expression: paid <= total, where: id <> 2": 0,
    "expression: paid = NULL": None,
    r"pattern: {column: code, regex: '^[A-Z]{2}-\d+$'}": 2,
    "pattern: {column: code, like: 'AB-%'}": 2,
    r"pattern: {column: code, like: '_''\%'}": 2,
    "pattern: {column: id, regex: 1}": 3,
    "freshness: {column: made, within: 3 hours}": 0,
    "freshness: {column: made, within: 1h 30m}": 1,
    "freshness: {column: sent, within: 3h}": 0,
    "freshness: {column: sent, within: 90 minutes}": 1,
    "freshness: {column: stamp, within: 3h}": 0,
    "freshness: {column: stamp, within: 1h}": 1,
    "freshness: {column: day, within: 1 day}": 1,
    "freshness: {column: made, within: 3h}, where: id = 3": 1,
    "row_count: 4": 0,
    "row_count: {min: 5}": 1,
    "row_count: {below: 4}": 1,
    "row_count: {min: 1, max: 2}, where: total > 0": 0,
    f"totals: {{{BY_ORDER}}}}}": 3,
    f"totals: {{{BY_ORDER}}}, tolerance: 0.01}}": 2,
    f"totals: {{{BY_ORDER}, where: order_id < 9}}, tolerance: 0.01%}}": 0,
    f"totals: {{{BY_ORDER}, where: order_id < 9}}, tolerance: 0.009%}}": 1,
    "totals: {sum: total, equals: {table: items, sum: price, where: order_id = 1}}, where: id = 1": 0,
    "totals: {sum: ratio, equals: {table: orders, sum: total, where: id = 1}}": 0,
    "totals: {equals: {table: items}}": 1,
    "totals: {equals: {table: items}, tolerance: 2}": 0,
    "totals: {sum: total, equals: {table: nothing_yet}}": 1,
    "totals: {sum: code, equals: {table: items, sum: price}}": None,
}
ON_AN_EMPTY_TABLE = {
    "range: {column: total, min: 1}": 0,
    "freshness: {column: made, within: 1 week}": 1,
    "row_count: {min: 1}": 1,
    "row_count: 0": 0,
    "totals: {sum: total, equals: {table: orders, where: id = 3}}": 0,
}


@pytest.fixture(scope="module", params=ENGINES)
def filled(request, tmp_path_factory):
    engine = request.param
    naive, zoned, utc = TYPES.get(engine, ("DATETIME", "TIMESTAMP NULL", ""))
    recent = datetime.now(UTC).replace(microsecond=0) - timedelta(hours=2)
    script = DATA.format(
        naive=naive, zoned=zoned, utc=utc, recent=f"{recent:%F %T}", milliseconds=int(recent.timestamp() * 1000)
    )
    script += "INSERT INTO words VALUES " + ", ".join(f"({n}, '{word}')" for n, word in enumerate(WORDS))
    is_mysql = engine in ("mysql", "mariadb")
    with temporary_database(engine, tmp_path_factory.mktemp("data")) as database:
        database.run("SET time_zone = '+00:00';" * is_mysql + script)
        # Sessions are far from UTC, which must change no verdict.
        if engine == "postgres":
            database.run(f"ALTER DATABASE {database.name} SET timezone = 'Asia/Tokyo'")
        if is_mysql:
            database.run("SET GLOBAL time_zone = '+09:00'")
        yield database
        if is_mysql:
            database.run("SET GLOBAL time_zone = 'SYSTEM'")


def report_on(folder, url, entries, top=""):
    lines = (f"  - {{name: r{place}, {entry}}}\n" for place, entry in enumerate(entries))
    (folder / "invariants.yaml").write_text(f"{top}invariants:\n{''.join(lines)}", encoding="utf-8")
    (folder / "invar.toml").write_text(f'[invariants]\ndatabase = "{url}"\nmax_rows = 99\n')
    return Kernel(folder).call("invariants", {})


def found(report):
    """For each invariant, its bad rows, or None if it was not checked."""
    rows = {issue["subject"]: issue["evidence"].get("rows") for issue in report["issues"]}
    return [[] if check["outcome"] == "held" else rows[check["subject"]] for check in report["checks"]]


def test_every_engine_gives_the_same_verdict(filled, tmp_path):
    expected = {f"table: orders, {rule}": count for rule, count in RULES.items()}
    expected |= {f"table: nothing_yet, {rule}": count for rule, count in ON_AN_EMPTY_TABLE.items()}
    for _ in ("read", "from the cache"):
        report = report_on(tmp_path, filled.url, expected)
        counts = [None if rows is None else len(rows) for rows in found(report)]
        details = {check["detail"] for check in report["checks"] if check["outcome"] == "unchecked"}
        assert dict(zip(expected, counts, strict=True)) == expected, details


def test_patterns_match_as_pythons_do(filled, tmp_path):
    atoms = [*"aAbé. -&_", r"\d", r"\w", r"\W", r"\s", r"\.", r"\[", "[^a]", "[]a-c]", r"[\d&&-]", "(a|1)", "[à-ü]"]
    pick = random.Random(1).choice
    patterns = ["^a$", "^a.b$", "^.$", "^$", "{}", "^(?:a|b)+?$"] + [
        pick(["", "^"]) + pick(atoms) + pick(["", "*", "{1,2}", "{,1}"]) + pick(["", *atoms]) + pick(["", "$"])
        for _ in range(40)
    ]
    entries = [f"table: words, pattern: {{column: word, regex: {json.dumps(regex)}}}" for regex in patterns]
    report = report_on(tmp_path, filled.url, entries)
    assert [check["detail"] for check in report["checks"] if check["outcome"] == "unchecked"] == []
    for regex, rows in zip(patterns, found(report), strict=True):
        oracle = re.compile(regex.replace("$", r"\Z").replace("&&", "&"), re.ASCII | re.DOTALL)
        assert sorted(word for _, word in rows) == sorted(word for word in WORDS if not oracle.search(word)), regex


@pytest.mark.parametrize("filled", ["sqlite"], indirect=True)
def test_totals_and_freshness_show_no_masked_value(filled, tmp_path):
    entries = [f"table: orders, totals: {{{BY_ORDER}}}}}", "table: orders, freshness: {column: made, within: 1h}"]
    totals, stale = found(report_on(tmp_path, filled.url, entries, "mask: [price, made]\n"))
    assert [2, 100, "***", "***"] in totals
    assert stale == [["***", "***"]]


@pytest.mark.parametrize(
    ("engine", "kind", "value"), [("sqlite", "REAL", "n/a"), ("postgres", "FLOAT8", "NaN"), ("duckdb", "FLOAT8", "NaN")]
)
def test_what_is_no_number_never_passes(engine, kind, value, tmp_path):
    with temporary_database(engine, tmp_path) as database:
        database.run(f"CREATE TABLE a (n {kind}); CREATE TABLE b (n INT); INSERT INTO a VALUES ('{value}')")
        rules = ["range: {column: n, min: 0}", "totals: {sum: n, equals: {table: b}, tolerance: 1%}"]
        in_range, totals = found(report_on(tmp_path, database.url, [f"table: a, {rule}" for rule in rules]))
    assert len(in_range) == 1
    assert totals != []


@pytest.mark.parametrize(
    ("rule", "cause"),
    [
        ("range: {column: a}", "needs `min`"),
        ("range: {column: a, min: 1, above: 0}", "needs `min`"),
        ("range: {column: a, min: 2, below: 2}", "no value is within"),
        ("range: {column: a, min: '0 OR 1=1'}", "neither a number"),
        ("range: {column: a, min: 1, max: 2025-01-01}", "the other a time"),
        ("range: {column: a, minimum: 1}", "minimum"),
        ("row_count: {min: 0}", "can never fail"),
        ("row_count: {min: 1}, tolerate: 1", "can never fail"),
        ("freshness: {column: a, within: 24}", "no span of time"),
        ("freshness: {column: a, within: 1 month}", "no span of time"),
        ("pattern: {column: a}", "either a `regex` or a `like`"),
        ("pattern: {column: a, regex: '('}", "not a regular expression"),
        (r"pattern: {column: a, regex: '\bx'}", "engines disagree"),
        ("pattern: {column: a, regex: '[[:alpha:]]'}", "engines disagree"),
        ("totals: {sum: a, equals: {table: t}}", "with itself"),
        ("totals: {by: [a, b], equals: {table: u, by: a}}", "as many columns"),
        ("totals: {equals: {table: u}, tolerance: -1}", "neither an amount"),
    ],
)
def test_a_rule_that_cannot_work_is_refused_with_its_line(rule, cause, tmp_path):
    with pytest.raises(UsageError, match=rf"invariants.yaml:2: .*{cause}"):
        report_on(tmp_path, "sqlite:///none.db", [f"table: t, {rule}"])


def test_no_uniqueness_is_suggested_for_a_foreign_key(tmp_path):
    with temporary_database("sqlite", tmp_path) as database:
        database.run(
            "CREATE TABLE customers (id INT PRIMARY KEY, email TEXT UNIQUE, username TEXT);"
            "CREATE TABLE products (sku TEXT PRIMARY KEY);"
            "CREATE TABLE orders (id INT PRIMARY KEY, email TEXT REFERENCES customers (email), sku TEXT)"
        )
        suggestions = Kernel(tmp_path).call("invariants suggest", {"database": database.url})["suggestions"]
    assert [it["invariant"]["name"] for it in suggestions if "unique" in it["invariant"]] == [
        "customers-username-unique"
    ]
