"""Probes on a table of ten million rows, against the time that the engine takes to run the query itself."""

import sqlite3
import sys
import time
from contextlib import closing
from pathlib import Path
from tempfile import TemporaryDirectory

import duckdb

from harness import Row, progress, report
from invar_semantic import SemanticKernel

ROWS, TIMEOUT = 10_000_000, 60
NUMBERS = {
    "sqlite": f"WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < {ROWS})",
    "duckdb": f"WITH n(i) AS (FROM range(1, {ROWS + 1}))",
}
TABLES = (
    "CREATE TABLE events (id INTEGER, tier TEXT, depot_id INTEGER, amount INTEGER, bay TEXT)",
    """INSERT INTO events {} SELECT i, CASE i % 3 WHEN 0 THEN 'gold' ELSE 'basic' END, i % 3, i % 1000,
        CAST(i % 120 AS TEXT) FROM n""",
    "CREATE TABLE depots (number INTEGER, town TEXT)",
    "INSERT INTO depots VALUES (0, 'Ayr'), (1, 'Ely'), (1, 'Rye')",
)
CASES = {
    "A value that is there": ("SELECT COUNT(*) FROM events WHERE tier = 'gold'", None),
    "A near value": ("SELECT COUNT(*) FROM events WHERE tier = 'Gold'", "LITERAL_NO_MATCH"),
    "A value with no near one": ("SELECT COUNT(*) FROM events WHERE tier = 'platinum'", None),
    "A join that repeats rows": (
        "SELECT SUM(e.amount) FROM events e JOIN depots d ON d.number = e.depot_id",
        "JOIN_MULTIPLIES_ROWS",
    ),
    "NOT IN, with no NULL": ("SELECT town FROM depots WHERE number NOT IN (SELECT depot_id FROM events)", None),
    "A tie": ("SELECT id FROM events ORDER BY amount DESC LIMIT 1", "LIMIT_CUTS_TIE"),
    "Numbers as text": ("SELECT MAX(bay) FROM events", "NUMBERS_AS_TEXT"),
}
CODES = {code for _, code in CASES.values()}


def timed(work, *arguments, **options):
    """In CPU seconds, which include the engine's, since both run in this process."""
    start = time.process_time()
    return work(*arguments, **options), time.process_time() - start


def rows(engine, folder):
    progress(f"making {ROWS:,} rows in {engine}")
    file = Path(folder, f"events.{engine}")
    with closing({"sqlite": sqlite3, "duckdb": duckdb}[engine].connect(str(file))) as connection:
        for statement in TABLES:
            connection.execute(statement.format(NUMBERS[engine]))
        connection.commit()
    time.sleep(2)  # until then, a file's stamps prove nothing
    kernel = SemanticKernel.from_database(f"{engine}:///{file}", root=folder)

    def validate(sql, seconds):
        with kernel.connected(probe_timeout=seconds) as connected:
            return connected.validate_sql(sql)

    cut, seconds = timed(validate, CASES["A value with no near one"][0], 0.02)
    is_met = cut.status == "incomplete" and seconds < 1
    yield Row(f"{engine}: stopped at 0.02 s", "", f"{seconds:.2f} s", "", "unchecked, within 1 s", is_met)
    for name, (sql, code) in CASES.items():
        with kernel.backend.snapshot() as snapshot:
            _, query = timed(snapshot.query, sql, timeout=600, max_rows=10)
        (first, cold), (second, warm) = (timed(validate, sql, TIMEOUT) for _ in range(2))
        is_right = all(
            {issue.code for issue in it.issues} & CODES == {code} - {None} and len(it.checks) == 1
            for it in (first, second)
        )
        shown = (f"{query:.2f} s", f"{cold:.2f} s, then {warm:.2f} s", f"{cold / query:.1f}x")
        yield Row(f"{engine}: {name}", *shown, "right; cached in 0.5 s", is_right and warm < 0.5)


def main():
    with TemporaryDirectory() as folder:
        return report("Probes on ten million rows", [row for engine in NUMBERS for row in rows(engine, folder)])


if __name__ == "__main__":
    sys.exit(main())
