"""`invar invariants` beside psql, and its peak memory when five million rows break an invariant."""

import json
import os
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from harness import OUR_BIN, ROOT, RUNS, Row, median_seconds, progress, report, run

sys.path.append(str(ROOT / "tests/support"))
from databases import ENGINES, postgres_bin, temporary_database

INVARIANTS, ORDERS, VIOLATIONS = 50, 1_000_000, 5_000_000
PSQL_RATIO, PEAK_MB = 1.3, 150
# Each holds, and needs the whole table.
CONDITIONS = ("total < -{}", "quantity > 100 + {}", "status = 'lost-{}'", "user_id + {} < 0", "shipped < placed - {}")
SERIES = {
    "sqlite": "(WITH RECURSIVE s (n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM s WHERE n < {}) SELECT n FROM s) s",
    "postgres": "generate_series(1, {}) s (n)",
    "duckdb": "generate_series(1, {}) s (n)",
    "mariadb": "(SELECT CAST(seq AS SIGNED) AS n FROM seq_1_to_{}) s",
}
# A child's peak starts from the size of its parent, so a small process stands between this one and the command.
MEASURE = """
import resource, subprocess, sys
subprocess.run(sys.argv[1:])
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss, file=sys.stderr)
"""


def write_manifest(folder, statements):
    entries = [
        f"- name: rule-{number}\n  timeout: 600\n  sql: {json.dumps(sql)}\n" for number, sql in enumerate(statements)
    ]
    (folder / "invariants.yaml").write_text("invariants:\n" + "".join(entries))


def beside_psql(folder):
    progress("50 invariants on PostgreSQL")
    statements = [f"SELECT id FROM orders WHERE {CONDITIONS[n % 5].format(n)}" for n in range(INVARIANTS)]
    write_manifest(folder, statements)
    (folder / "all.psql").write_text(";\n".join(statements))
    with temporary_database("postgres", folder) as database:
        database.run(f"""
            CREATE TABLE orders AS SELECT n AS id, n % 5000 AS user_id, (n % 900 / 7.0)::numeric(8, 2) AS total,
                n % 9 AS quantity, 'state-' || n % 4 AS status, DATE '2024-01-01' + n % 300 AS placed,
                DATE '2024-01-03' + n % 300 AS shipped
            FROM generate_series(1, {ORDERS}) n""").run("VACUUM ANALYZE orders")
        psql, ours = [], []
        for _ in range(RUNS):
            psql.append(run(postgres_bin(), "psql", "-Xv", "ON_ERROR_STOP=1", "-fall.psql", database.url, cwd=folder))
            ours.append(run(OUR_BIN, "invar", "invariants", "--database", database.url, "--json", cwd=folder))
    assert psql[0].stdout.count("(0 rows)") == json.loads(ours[0].stdout)["summary"]["held"] == INVARIANTS
    baseline, seconds = median_seconds(psql), median_seconds(ours)
    shown = (f"{baseline:.2f} s", f"{seconds:.2f} s", f"{seconds / baseline:.2f}x", f"at most {PSQL_RATIO}x psql")
    return Row("50 invariants, a million rows", *shown, seconds / baseline <= PSQL_RATIO)


def peak_memory(folder, engine):
    progress(f"five million violating rows on {engine}")
    write_manifest(folder, ["SELECT id, balance FROM accounts WHERE balance < 0"])
    with temporary_database(engine, folder) as database:
        database.run(f"CREATE TABLE accounts AS SELECT n AS id, -n AS balance FROM {SERIES[engine].format(VIOLATIONS)}")
        command = [sys.executable, "-c", MEASURE, OUR_BIN / "invar", "invariants", "--json"]
        done = subprocess.run(
            command, cwd=folder, env=os.environ | {"DATABASE_URL": database.url}, capture_output=True, text=True
        )
    [issue] = json.loads(done.stdout)["issues"]
    assert issue["evidence"].get("count") == VIOLATIONS, issue
    megabytes = int(done.stderr.split()[-1]) * 1024 / 1e6
    return Row(f"Peak memory, {engine}", "", f"{megabytes:.0f} MB", "", f"under {PEAK_MB} MB", megabytes < PEAK_MB)


if __name__ == "__main__":
    with TemporaryDirectory() as scratch:
        rows = [
            beside_psql(Path(scratch)),
            *(peak_memory(Path(scratch), engine) for engine in ENGINES if engine != "mysql"),
        ]
    sys.exit(report("SQL invariants", rows))
