"""Thresholds on the number of rows, and on a measure of them."""

import json
import random

import pytest

from databases import temporary_database
from invar_core import Kernel, UsageError
from invar_sql import Invariant
from invar_sql.weakening.comparer import weakened

DATA = "CREATE TABLE debts (id INT, owed DECIMAL(8, 2), who VARCHAR(9)); "
DATA += "INSERT INTO debts VALUES (1, 7001.5, 'Ann'), (2, 20, 'Bo'), (3, NULL, 'Cy');"
ALL, NONE = "SELECT * FROM debts; -- all three", "SELECT * FROM debts WHERE id > 9"
CASES = {
    "fails": ("violated", {"sql": ALL, "fail_if": "> 2", "warn_if": "> 0"}),
    "warns": ("warned", {"sql": ALL, "fail_if": "> 3", "warn_if": ">=3"}),
    "below-both": ("held", {"sql": ALL, "fail_if": "> 9", "warn_if": "> 3"}),
    "only-warns": ("warned", {"sql": ALL, "fail_if": "between 1 and 3", "severity": "warn"}),
    "too-few": ("violated", {"sql": NONE, "fail_if": "= 0"}),
    "enough": ("held", {"sql": "SELECT id FROM debts LIMIT 1", "fail_if": "< 1"}),
    "limited": ("unchecked", {"sql": "SELECT id FROM debts LIMIT 2", "fail_if": "> 2"}),
    "sum": ("violated", {"sql": ALL, "measure": "sum(owed)", "fail_if": "> 7021.49"}),
    "sum-at-bound": ("held", {"sql": ALL, "measure": "sum(owed)", "fail_if": "> 7021.5"}),
    "sum-of-none": ("held", {"sql": NONE, "measure": "sum(owed)", "fail_if": "!= 0"}),
    "one-row": ("held", {"sql": "SELECT count(*) - 3 AS gap FROM debts", "measure": "max(gap)", "fail_if": "!= 0"}),
    "null": ("unchecked", {"sql": "SELECT * FROM debts WHERE id = 3", "measure": "sum(owed)", "fail_if": "!= 0"}),
    "text": ("unchecked", {"sql": ALL, "measure": "max(who)", "fail_if": "!= 0"}),
    "no-aggregate": ("unchecked", {"sql": ALL, "measure": "id - 1", "fail_if": "!= 0"}),
    "short-form": ("warned", {"table": "debts", "not_null": "owed", "fail_if": "> 1", "warn_if": "> 0"}),
    "masked": ("violated", {"sql": ALL, "measure": "max(owed)", "fail_if": "> 0", "mask": "owed"}),
}


def check(folder, entries, database="sqlite:///none.db"):
    (folder / "invariants.yaml").write_text(json.dumps({"invariants": entries}))
    return Kernel(folder).call("invariants", {"database": database})


@pytest.mark.parametrize("engine", ["sqlite", "duckdb"])
def test_thresholds_decide_the_outcome(tmp_path, engine):
    with temporary_database(engine, tmp_path) as database:
        database.run(DATA)
        report = check(tmp_path, [{"name": name, **entry} for name, (_, entry) in CASES.items()], database.url)
    assert {it["subject"]: it["outcome"] for it in report["checks"]} == {name: it[0] for name, it in CASES.items()}
    issues = {issue["subject"]: issue for issue in report["issues"]}
    assert issues["sum"]["evidence"]["measured"] == 7021.5
    assert "0 rows; it fails if = 0" in issues["too-few"]["message"]
    assert "001.5" not in json.dumps([issues["masked"], report["checks"][-1]["detail"]])


@pytest.mark.parametrize(
    ("keys", "words"),
    [
        ({"fail_if": "10"}, "is no threshold"),
        ({"fail_if": "> 1", "warn_if": "many"}, "is no threshold"),
        ({"fail_if": "< 0"}, "same verdict whatever the data"),
        ({"fail_if": "> 1", "tolerate": 2}, "keep one"),
        ({"warn_if": "> 1"}, "needs a `fail_if`"),
        ({"measure": "sum(a)"}, "needs a `fail_if`"),
    ],
)
def test_a_threshold_that_cannot_work_is_refused(tmp_path, keys, words):
    with pytest.raises(UsageError, match=words):
        check(tmp_path, [{"name": "a", "sql": ALL, **keys}])


def test_a_threshold_is_weakened_exactly_if_some_count_is_judged_more_mildly():
    chance = random.Random(7)

    def condition():
        low = chance.randint(1, 6)
        return chance.choice([f"> {low}", f">= {low}", f"< {low}", f"!= {low}", f"between {low} and {low + 3}"])

    def rank(invariant, count):
        return severity.rank if (severity := invariant.severity_at(count)) else -1

    for _ in range(200):
        old, new = (Invariant(name="a", sql=ALL, fail_if=condition(), warn_if=condition()) for _ in range(2))
        assert any(weakened([old], [new])) == any(rank(new, count) < rank(old, count) for count in range(12))


def test_a_wider_query_is_no_stricter_where_too_few_rows_fail():
    old, new = (Invariant(name="a", sql=sql, fail_if="= 0") for sql in (NONE, "SELECT * FROM debts"))
    assert [change.code for change in weakened([old], [new])] == ["not_compared"]
