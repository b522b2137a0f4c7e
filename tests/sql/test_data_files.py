"""Parquet and CSV files as data sources, directly and behind a DuckDB view."""

import gzip
from datetime import date, datetime
from decimal import Decimal
from pathlib import Path

import duckdb
import pytest

from invar_core import Kernel, UsageError
from invar_sql import DatabaseUrl, QueryFailed
from invar_sql_duckdb.backend import DuckDBBackend

CLEAN = 'id,zip,name,amount,day\n1,01234,Zoë,-1.5,2025-01-31\n2,99999,#b,10.25,2025-02-01\n3,,"c, d",,\n'
ROWS = (
    (1, "01234", "Zoë", Decimal("-1.5"), date(2025, 1, 31)),
    (2, "99999", "#b", Decimal("10.25"), date(2025, 2, 1)),
    (3, None, "c, d", None, None),
)
EUROPEAN = "id;zip;name;amount;day\n1;01234;Zoë;-1,5;31.01.2025\n2;99999;#b;10,25;01.02.2025\n3;;c, d;;\n"
AS_SAVED = [
    CLEAN,
    "\ufeff" + CLEAN.replace("\n", "\r\n"),
    CLEAN.replace("\n", "\r"),
    CLEAN.replace("\n", "\r\n", 2).rstrip(),
    "\n,,,,\n" + CLEAN.replace("\n", "\n\n,,,,\n"),
    CLEAN.replace("\n", ",,\n"),
    CLEAN.replace("2025-01-31", "1/31/2025").replace("2025-02-01", "2/1/2025"),
    "sep=;\n" + EUROPEAN,
    EUROPEAN.replace(";", "\t"),
]


@pytest.fixture(autouse=True)
def here(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("invar.toml").touch()


def save(name, content):
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    if name.endswith(".parquet"):
        duckdb.connect().execute(f"COPY ({content}) TO '{name}'").close()
    else:
        Path(name).write_bytes(content if isinstance(content, bytes) else content.encode())


def opened(path, *readable):
    return DuckDBBackend(
        DatabaseUrl(f"duckdb:///{path}", readable=tuple(map(Path.cwd().joinpath, readable)))
    ).snapshot()


def rows(snapshot, sql):
    return snapshot.query(sql, timeout=30, max_rows=99).rows


def check(url, entries):
    save("invariants.yaml", f"invariants: [{entries}]")
    return Kernel(Path.cwd()).call("invariants", {"database": url})


def test_a_csv_file_reads_the_same_however_it_was_saved():
    for place, text in enumerate(AS_SAVED):
        save(f"data/t{place}.csv", text)
    save("data/Packed one.CSV.gz", gzip.compress(CLEAN.encode()))
    save("data/single.csv", "n\n1\n\n2\n\n")
    save("data/unfilled.csv", "n,day\n")
    save("data/lines.csv", 'n,note\n1,"a\r\n""b""\nc"\n')
    with opened("data") as snapshot:
        for table in ["packed_one", *(f"t{place}" for place in range(len(AS_SAVED)))]:
            assert rows(snapshot, f"SELECT id, zip, name, amount, day FROM {table}") == ROWS, table
        assert rows(snapshot, "FROM single") == ((1,), (None,), (2,))
        assert rows(snapshot, "FROM unfilled WHERE n < 0 OR day < '2025-01-01'") == ()
        assert rows(snapshot, "FROM lines") == ((1, 'a\r\n"b"\nc'),)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("a,b\n1,2\n\nsecret,4,5\n", r"t.csv:4: this row has 3 field"),
        ("a,b\n1,2\nsecret\n", r"t.csv:3: this row has 1 field"),
        ("Report\na;b\n1;2\n", "remove any title"),
        ("Report,,\na,b,c\n1,2,3\n", "remove any title"),
        ('a,b\n1,"secret\n2,y\n', "t.csv:2: .*Close each double quote"),
        ("a,b\n1,é\n".encode("cp1252"), "not in UTF-8"),
        ("a,b\n1,2\n".encode("utf-16"), "not in UTF-8"),
        ("1,secret\n2,b\n", "names the columns"),
        ("a,A\n1,2\n", "name of an earlier one"),
        ("", "is empty"),
    ],
)
def test_a_csv_file_that_would_lose_a_row_is_refused(content, cause):
    save("t.csv", content)
    with pytest.raises(QueryFailed, match=cause) as refusal, opened("t.csv"):
        pass
    assert "secret" not in str(refusal.value)


def test_a_pattern_tests_the_files_own_text():
    save("t.csv", "id,day,price,phone\n1,31/01/2025,5,+4912345678\n2,28/02/2025,3.50,+4412345678\n3,,7,\n")
    report = check(
        "duckdb:///t.csv",
        r"{table: t, pattern: {column: day, regex: '^\d{4}-'}}, {table: t, pattern: {column: phone, regex: '^\+'}},"
        r"{table: t, where: price < 6, mask: [phone], pattern: {column: price, regex: '\.\d\d$'}}",
    )
    assert [it["outcome"] for it in report["checks"]] == ["violated", "held", "violated"]
    assert report["issues"][-1]["evidence"]["rows"] == [["1", "31/01/2025", "5", "***"]]
    with opened("t.csv") as snapshot:
        assert [table.name for table in snapshot.tables()] == ["t"]
        assert rows(snapshot, "SELECT id FROM t WHERE phone LIKE '+49%'") == ((1,),)


def test_a_column_that_stays_text_says_why():
    save("t.csv", "n,day,price\n" + '5,01/02/2025,"1,234"\n' * 30_000 + "n/a,03/02/2025,7\n")
    report = check(
        "duckdb:///t.csv",
        "{table: t, range: {column: n, min: 0}}, {name: sum, sql: FROM t WHERE n + 1 < 0},"
        "{table: t, expression: day > '2020-01-01'}, {table: t, range: {column: price, min: 0}},"
        "{table: t, row_count: 30001}, {table: t, pattern: {column: n, regex: '^[0-9]+$'}}",
    )
    assert [it["outcome"] for it in report["checks"]] == ["unchecked"] * 4 + ["held", "violated"]
    for it, cause in zip(report["checks"], ["row 30,001", "row 30,001", "month first", "thousands"], strict=False):
        assert cause in it["detail"]


def test_local_spellings_are_read_unless_they_are_ambiguous():
    save(
        "t.csv",
        "a;b;c;d;e;f;zip\n1,234.5;1.234,5;31.01.2025 9:05;1/31/2025 9:05 PM;1.234;1984;01234\n"
        "7;7;;;7;Emma;12345\n;;;;;Ulysses;\n",
    )
    with opened("t.csv") as snapshot:
        morning, evening = datetime(2025, 1, 31, 9, 5), datetime(2025, 1, 31, 21, 5)
        assert rows(snapshot, "SELECT a, b, c, d FROM t")[0] == (Decimal("1234.5"), Decimal("1234.5"), morning, evening)
        assert rows(snapshot, "SELECT max(f), min(zip) FROM t") == (("Ulysses", "01234"),)
        with pytest.raises(QueryFailed, match="decimals or for thousands"):
            rows(snapshot, "FROM t WHERE e > 100")


def test_folders_partitions_and_globs_make_tables():
    save("lake/orders/year=2024/a.parquet", "SELECT 1 AS id")
    save("lake/orders/year=2025/a.parquet", "SELECT 2 AS id, 'x' AS added")
    save("lake/visits/day=2025-01-01/a.csv", "id,n\n1,2\n")
    save("lake/visits/day=2025-01-02/a.csv", "n;id\n4;3\n")
    save("lake/events/part-0.parquet", "SELECT 1 AS id")
    save("lake/events/part-1.parquet", "SELECT 2 AS id")
    save("lake/it [1].parquet", "SELECT 7 AS id")
    save("lake/it 1.parquet", "SELECT 8 AS id")
    save("lake/events/_SUCCESS", "")
    with opened("lake") as snapshot:
        assert [table.name for table in snapshot.tables()] == ["events", "it_1", "it_1_", "orders", "visits"]
        assert rows(snapshot, "SELECT id, added, year FROM orders ORDER BY id") == ((1, None, 2024), (2, "x", 2025))
        assert rows(snapshot, "FROM visits") == ((1, 2, date(2025, 1, 1)), (3, 4, date(2025, 1, 2)))
        assert rows(snapshot, "FROM it_1_") == ((7,),)
        save("lake/events/part-1.parquet", "SELECT 3 AS id, 4 AS more")
        with pytest.raises(QueryFailed, match="changed during the run"):
            rows(snapshot, "FROM orders")
    for path, table in [
        ("lake/orders", "orders"),
        ("lake/orders/*/*.parquet", "orders"),
        ("lake/events/part-*", "events"),
    ]:
        with opened(path) as snapshot:
            assert rows(snapshot, f"SELECT count(*) FROM {table}") == ((2,),)


@pytest.mark.parametrize("source", ["data", "lake.duckdb"])
@pytest.mark.parametrize("readable", ["more", "more/*.parquet", "more/m.parquet"])
def test_only_named_paths_are_read_and_none_is_written(source, readable):
    for name in ("data/o.parquet", "more/m.parquet", "more-private/p.parquet", ".tmp/p.parquet"):
        save(name, "SELECT 1 AS id")
    Path("more/link.parquet").symlink_to("../more-private/p.parquet")
    duckdb.connect("lake.duckdb").close()
    before = {file: file.read_bytes() for file in Path().rglob("*") if file.is_file()}
    with opened(source, readable) as snapshot, opened(source, readable):
        assert rows(snapshot, "FROM 'more/m.parquet'") == ((1,),)
        for path in ("more-private/p", "more/../more-private/p", "more/link", ".tmp/p", "*/p"):
            with pytest.raises(QueryFailed, match="readable_paths"):
                rows(snapshot, f"FROM read_parquet('{path}.parquet')")
        for sql in (
            "COPY (SELECT 2) TO 'more/m.parquet'",
            "SELECT 1; COPY (SELECT 2) TO 'data/o.parquet'",
            "FROM enable_logging(storage = 'file', storage_path = 'more/log.csv')",
            "FROM enable_profiling(format = 'json', save_location = 'more/m.parquet')",
            "SET enable_external_access = true",
        ):
            with pytest.raises(QueryFailed):
                rows(snapshot, sql)
    assert {file: file.read_bytes() for file in Path().rglob("*") if file.is_file()} == before


def test_a_link_out_of_a_named_folder_is_refused():
    save("private/p.csv", "a\n1\n")
    save("data/o.csv", "a\n1\n")
    Path("data/p.csv").symlink_to("../private/p.csv")
    for path in ("data", "data/*.csv", "d*/../../*/private/p.csv"):
        with pytest.raises(QueryFailed, match=r"readable_paths|after a wildcard"), opened(path):
            pass
    with opened("data", "private") as snapshot:
        assert rows(snapshot, "FROM p") == ((1,),)


def test_a_view_reads_the_files_that_the_settings_name():
    save("data/o.parquet", "SELECT 1 AS id, -5 AS amount")
    duckdb.connect("lake.duckdb").execute("CREATE VIEW orders AS FROM read_parquet('data/*.parquet')").close()
    rule = "{name: n, sql: SELECT * FROM orders WHERE amount < 0}"
    assert "readable_paths" in check("duckdb:///lake.duckdb", rule)["checks"][0]["detail"]
    for readable in ("data", "data/*.parquet"):
        save("invar.toml", f'[invariants]\nreadable_paths = ["{readable}"]')
        assert check("duckdb:///lake.duckdb", rule)["issues"][0]["evidence"]["rows"] == [[1, -5]]
    backend = DuckDBBackend(DatabaseUrl("duckdb:///lake.duckdb", readable=(Path.cwd() / "data",)))
    with backend.branch() as url, DuckDBBackend(url).snapshot() as snapshot:
        assert rows(snapshot, "FROM orders") == ((1, -5),)
        assert snapshot.version() is None


def test_files_serve_suggestions_masks_and_queries():
    save("data/orders.csv", "id,customer_id,email,amount\n1,9,a@example.org,-5\n")
    save("data/customers.parquet", "SELECT 1 AS id")
    call, source = Kernel(Path.cwd()).call, {"database": "duckdb:///data"}
    outcomes = {it["invariant"]["name"]: it["outcome"] for it in call("invariants suggest", source)["suggestions"]}
    assert outcomes["orders-customer_id-relationships"] == outcomes["orders-amount-not-negative"] == "violated"
    report = check("duckdb:///data", "{table: orders, expression: amount > 0, mask: email}")
    assert report["issues"][0]["evidence"]["rows"] == [[1, 9, "***", -5]]
    with pytest.raises(UsageError, match="cannot be branched"), DuckDBBackend(DatabaseUrl("duckdb:///data")).branch():
        pass
