"""Generated joins, run on generated data: the database shows which of them repeat a row, and the gate must agree."""

import random

import pytest

from gate_trials import GATE, generated_database

# table: its row's identity, a figure, and its other columns
TABLES = {
    "customer": ("{}.customerid", "customerid", ["customerid", "country"]),
    "invoice": ("{}.invoiceid", "total", ["invoiceid", "customerid", "billingcountry"]),
    "invoiceline": ("{}.invoicelineid", "quantity", ["invoicelineid", "invoiceid", "trackid"]),
    "track": ("{}.trackid", "milliseconds", ["trackid", "genreid"]),
    "playlisttrack": ("{0}.playlistid * 100 + {0}.trackid", "playlistid", ["playlistid", "trackid"]),
}
DATABASES = [generated_database(seed) for seed in range(3)]


def joined_table(pick, table, key):
    other = pick.choice(TABLES[table][2])
    return pick.choice(
        [
            f"(select {key}, count(*) n from {table} group by {key})",
            f"(select {key}, count(*) n from {table} group by {key}, {other})",
            f"(select distinct {key} from {table})",
            f"(select {key} from {table} where {other} = 1)",
            f"(select {key} from {table} union all select {key} from {table} where {other} = 1)",
            f"(select {key} from {table} union select {key} from {table})",
            f"(select * from (select {key}, row_number() over (partition by {other}) n from {table}) where n = 1)",
        ]
    )


def generate(pick):
    """The FROM and WHERE of a query, its group key, and the identity and figure of one of its tables."""
    tables = {"t0": pick.choice(list(TABLES))}
    body = f"{tables['t0']} t0"

    def column():
        alias = pick.choice(list(tables))
        return f"{alias}.{pick.choice(TABLES[tables[alias]][2])}"

    for number in range(1, pick.randint(2, 4)):
        alias, left = f"t{number}", column()
        key = left.partition(".")[2]
        table = pick.choice([name for name, (_, _, columns) in TABLES.items() if key in columns])
        written = joined_table(pick, table, key) if pick.random() < 0.35 else table
        if written == table:
            tables[alias] = table
        extra = pick.choice(["", "", "", f" and {column()} = 1", f" and {column()} > 1", f" or {column()} = 1"])
        kind = pick.choice(["join", "join", "join", "left join", "left join", "right join", "full join"])
        body += f" {kind} {written} {alias} on {left} = {alias}.{key}{extra}"
    body += pick.choice(["", "", f" where {column()} = 1", f" where {column()} in (1, 2)"])
    alias = pick.choice(list(tables))
    identity, figure, _ = TABLES[tables[alias]]
    return body, pick.choice(["'all'", column()]), identity.format(alias), f"{alias}.{figure}"


def repeats_a_row(database, body, key, identity):
    sql = f"select 1 from {body} group by {key} having count({identity}) > count(distinct {identity})"
    return database.execute(sql).fetchone() is not None


def skews(database, function, body, key, scope, identity):
    """A mean is skewed unless a group's rows are repeated alike. A count of a group's only row counts its matches.

    Means and counts that are added must not share a row.
    """
    copies = f"select {key} k, count(*) n from {body} group by 1, {identity} having {identity} is not null"
    skewed = "min(n) < max(n)" if function == "avg" else "max(n) > 1 and count(*) > 1"
    if database.execute(f"select 1 from ({copies}) group by k having {skewed}").fetchone():
        return True
    members = f"(select distinct {key} k, {scope} s, {identity} id from {body})"
    return repeats_a_row(database, members, "s", "id")


@pytest.mark.parametrize("seed", range(4))
def test_no_query_counts_a_row_twice_in_silence(seed):
    pick, passed, caught = random.Random(seed), 0, 0
    for _ in range(120):
        body, key, identity, figure = generate(pick)
        function = pick.choice(["sum", "avg", "count"])
        grouped = f"select {key} k, {function}({figure}) v from {body} group by {key}"
        sql, scope = pick.choice(
            [
                (grouped, key),
                (f"with x as (select {key} k, {figure} v from {body}) select {function}(v) from x group by k", key),
                (f"select {function}({figure}) over (partition by {key}) from {body}", key),
                (f"select sum(v) from ({grouped})", "'all'"),
            ]
        )
        report = GATE.check(sql, "sqlite")
        is_disclosed = function == "count" and any(issue.code == "AMBIGUOUS_COUNT" for issue in report.issues)
        status = "disclosed" if is_disclosed else report.status
        repeats = any(repeats_a_row(database, body, scope, identity) for database in DATABASES)
        if repeats and function != "sum":
            repeats = any(skews(database, function, body, key, scope, identity) for database in DATABASES)
        assert status != "incomplete", sql
        assert not (repeats and status == "passed"), sql
        passed += status == "passed"
        caught += repeats
    assert min(passed, caught) > 20


def test_every_repaired_join_gives_the_sum_of_each_row_once():
    pick, repaired = random.Random(0), 0
    for _ in range(100):
        body, key, identity, figure = generate(pick)
        issues = GATE.check(f"select {key}, sum({figure}) from {body} group by 1 order by 1", "sqlite").issues
        if any(issue.code == "CONDITION_NEVER_HOLDS" for issue in issues):
            continue
        for issue in (issue for issue in issues if issue.code != "OUTER_JOIN_UNDONE"):
            sql = issue.remediations[0].params["sql"]
            truth = f"select k, sum(v) from (select distinct {key} k, {identity}, {figure} v from {body}) group by 1"
            assert DATABASES[0].execute(sql).fetchall() == DATABASES[0].execute(f"{truth} order by 1").fetchall(), sql
            assert GATE.check(sql, "sqlite").status == "passed", sql
            repaired += 1
    assert repaired > 25
