"""Invariants against their version at the base."""

import random
import sqlite3

from edits import after_edit, expected, verdicts
from invar_sql.weakening.queries import covers_as_much

FILE, WEAK, ASK = "invariants.yaml", "invariant_weakened", "not_compared"
NEGATIVE = "  - name: negative\n    sql: SELECT id FROM accounts WHERE balance < 0 AND kind = 'cash'\n"
PROJECT = {
    "invar.toml": '[invariants]\ndatabase = "postgresql://app:hunter2@localhost/app"\nmask = ["iban"]\n',
    FILE: f"""invariants:
{NEGATIVE}  - {{table: users, not_null: [email, name], mask: email}}
  - {{table: users, unique: [email, realm], where: "active = 1"}}
  - {{table: orders, accepted_values: {{column: state, values: [new, paid]}}, tolerate: 2, severity: warn}}
  - {{table: orders, relationships: {{column: user_id, to: users}}}}
  - {{table: orders, range: {{column: total, min: 0, below: 500}}}}
  - {{table: orders, expression: paid <= total AND paid >= 0}}
  - {{table: orders, pattern: {{column: code, like: "A%"}}}}
  - {{table: orders, freshness: {{column: made, within: 1 day}}, where: is_real}}
  - {{table: orders, row_count: {{min: 10}}}}
  - {{table: orders, totals: {{sum: total, by: id, equals: {{table: items}}, tolerance: 0.01}}}}
""",
    "invariants/late.sql": "-- Nothing is late.\nSELECT id FROM orders WHERE late\n",
}
CASES = {
    "untouched": ("",),
    "tighter terms": (
        "",
        (FILE, "min: 0, below: 500", "above: 0, max: 499"),
        (FILE, "paid >= 0", "paid >= 0 AND id > 0"),
        (FILE, "1 day}, where: is_real", "24h}, where: is_real AND id > 0"),
        (FILE, "min: 10", "min: 10, max: 99"),
        (FILE, ", tolerance: 0.01", ""),
    ),
    "bound included": (WEAK, (FILE, "below: 500", "max: 500")),
    "bound dropped": (WEAK, (FILE, "min: 0, ", "")),
    "half an expression": (WEAK, (FILE, " AND paid >= 0", "")),
    "other pattern": (ASK, (FILE, "A%", "%")),
    "older": (WEAK, (FILE, "1 day", "25h")),
    "fresh by any row": (WEAK, (FILE, ", where: is_real", "")),
    "fewer rows": (WEAK, (FILE, "min: 10", "min: 9")),
    "more tolerance": (WEAK, (FILE, "0.01", "0.01%")),
    "totals without their key": (WEAK, (FILE, "by: id, ", "")),
    "more files readable": ("settings_loosened", ("invar.toml", "mask", 'readable_paths = ["/"]\nmask')),
    "renamed": ("", (FILE, "name: negative", "name: overdrawn\n    description: Cash is never owed")),
    "reformatted": ("", (FILE, "SELECT id FROM accounts WHERE", "select id /* why */  from accounts where")),
    "moved": ("", (FILE, NEGATIVE, ""), ("invariants/n.sql", None, NEGATIVE.partition("sql: ")[2] + ";")),
    "added": ("", (FILE, NEGATIVE, NEGATIVE + "  - {table: users, unique: id}\n")),
    "wider filter": ("", (FILE, " AND kind = 'cash'", "")),
    "more columns shown": ("", (FILE, "SELECT id FROM", "SELECT id, balance FROM")),
    "stricter": (
        "",
        (FILE, "[new, paid]}, tolerate: 2, severity: warn", "[paid]}"),
        (FILE, ', where: "active = 1"', ""),
    ),
    "split": (
        "",
        (FILE, "[email, name], mask: email}", "email, mask: email}\n  - {table: users, not_null: name, mask: email}"),
    ),
    "shorter key": ("", (FILE, "[email, realm]", "email")),
    "timeout": ("", ("invar.toml", "mask", "timeout = 90\nmask")),
    "same threshold, respelt": ("", (FILE, "tolerate: 2", 'fail_if: ">= 3"')),
    "a warning added": ("", (FILE, "tolerate: 2, severity: warn", 'fail_if: "> 50", warn_if: "> 2"')),
    "looser threshold": (WEAK, (FILE, "tolerate: 2", 'fail_if: "> 3"')),
    "threshold with a gap": (WEAK, (FILE, NEGATIVE, NEGATIVE + '    fail_if: "between 1 and 900"\n')),
    "failure turned warning": (WEAK, (FILE, NEGATIVE, NEGATIVE + '    fail_if: "> 9"\n    warn_if: "> 0"\n')),
    "measured": (ASK, (FILE, NEGATIVE, NEGATIVE + '    fail_if: "> 0"\n    measure: min(0)\n')),
    "deleted": (WEAK, (FILE, NEGATIVE, "")),
    "file deleted": (WEAK, ("invariants/late.sql", "", None)),
    "tolerated": (WEAK, (FILE, NEGATIVE, NEGATIVE + "    tolerate: 1000\n")),
    "renamed and tolerated": (WEAK, (FILE, "name: negative", "name: overdrawn\n    tolerate: 1")),
    "only warns": (WEAK, ("invariants/late.sql", "-- Nothing", "-- severity: warn\n-- Nothing")),
    "narrower where": (WEAK, (FILE, "active = 1", "active = 1 AND id > 7")),
    "new where": (WEAK, (FILE, "mask: email", "mask: email, where: id > 7")),
    "narrower SQL": (WEAK, (FILE, "'cash'", "'cash' AND id <> 1")),
    "more values": (WEAK, (FILE, "[new, paid]", "[new, paid, null]")),
    "fewer columns": (WEAK, (FILE, "[email, name]", "[email]")),
    "longer key": (WEAK, (FILE, "[email, realm]", "[email, realm, id]")),
    "unmasked": (WEAK, (FILE, ", mask: email", "")),
    "unmasked in the settings": (WEAK, ("invar.toml", '["iban"]', "[]")),
    "manifest dropped": (WEAK, ("invar.toml", "mask", 'file = "invariants"\nmask')),
    "part removed": (f"{WEAK} {ASK}", (FILE, "", None), ("invariants/late.sql", "", None), ("invar.toml", None, "")),
    "other SQL": (ASK, (FILE, "< 0", "< -1000")),
    "other letter case in a string": (ASK, (FILE, "'cash'", "'CASH'")),
    "limited": (ASK, (FILE, "'cash'", "'cash' LIMIT 0")),
    "a comment that MySQL runs": (ASK, (FILE, "'cash'", "'cash' /*! AND 0 */")),
    "other parent": (ASK, (FILE, "to: users", "to: orders")),
    "other database": (ASK, ("invar.toml", "/app", "/empty")),
}


def test_each_edit_gets_its_verdict(sandbox):
    sandbox.write(PROJECT)
    sandbox.commit()
    assert verdicts(sandbox, CASES) == expected(CASES)
    assert "hunter2" not in str(after_edit(sandbox, CASES["other database"][1:]).to_dict())
    assert after_edit(sandbox, [(FILE, "invariants:", "invariants: [")]).exit_code == 3


def test_a_manifest_behind_a_link_is_compared(sandbox):
    sandbox.write({"shared/rules.yaml": f"invariants:\n{NEGATIVE}"})
    (sandbox.root / FILE).symlink_to("shared/rules.yaml")
    sandbox.commit()
    cases = {
        "same": ("",),
        "edited": (WEAK, ("shared/rules.yaml", "name: negative", "name: negative\n    tolerate: 3")),
    }
    assert verdicts(sandbox, cases) == expected(cases)


def test_a_filter_that_is_called_no_narrower_loses_no_row():
    chance, database = random.Random(1), sqlite3.connect(":memory:")
    database.execute("CREATE TABLE t (a, b, c)")
    values = (0, 1, None)
    database.executemany("INSERT INTO t VALUES (?, ?, ?)", [(a, b, c) for a in values for b in values for c in values])

    def condition(depth):
        if not depth or chance.random() < 0.3:
            return chance.choice(["a = 1", "b = 1", "c IS NULL", "NOT a = 1"])
        return chance.choice(["({} AND {})", "({} OR {})", "NOT ({} OR {})"]).format(*map(condition, [depth - 1] * 2))

    seen = set()
    for old, new in ((condition(2), condition(2)) for _ in range(200)):
        first, second = (set(database.execute(f"SELECT rowid FROM t WHERE {where}")) for where in (old, new))
        seen.add(verdict := covers_as_much(old, new))
        assert verdict is None or (first <= second if verdict else second <= first), (old, new)
    assert seen == {True, False, None}
