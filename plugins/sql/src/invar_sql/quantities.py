"""The SQL of the short forms that compare numbers and times, written so that every engine agrees."""

import re
from typing import NamedTuple

from invar_sql.accepted_values import MOMENT, NUMBER, as_number, is_single
from invar_sql.backend import QueryFailed, Refusal
from invar_sql.bounds import seconds_in, tolerance_in
from invar_sql.invariant import ExtendedForm

_NOW = {
    "sqlite": "(julianday('now') - 2440587.5) * 86400",
    "postgres": "extract(epoch FROM statement_timestamp())",
    "duckdb": "epoch(now())",
    "mysql": "unix_timestamp()",
}
# Unix time since 1973, in seconds or milliseconds. Any other number, such as 20250131, is no time at all.
_FROM_NUMBER = "CASE WHEN {0} BETWEEN 1e8 AND 1e11 THEN {0} WHEN {0} BETWEEN 1e11 AND 1e14 THEN {0} / 1000.0 END"
_PLACES = 6


class Operand(NamedTuple):
    """A column, or an expression, whose `type` is then ""."""

    sql: str
    type: str = ""
    note: str = ""

    def refused(self, needed: str) -> QueryFailed:
        reason = f", since {self.note}" * bool(self.note)
        return QueryFailed(Refusal.SQL_ERROR, f"this rule needs {needed}, and {self.sql} is {self.type}{reason}")


class Side(NamedTuple):
    """One of the two tables of `totals`. `source` is its FROM clause, with any WHERE."""

    summed: Operand
    keys: list[str]
    source: str


def out_of_range(form: ExtendedForm, column: Operand, dialect: str) -> str:
    """A condition. What is no number or no time at all, such as NaN, or text in SQLite, is out of any range."""
    is_time = any(limit.is_time for limit in form.limits.values())
    compared = _seconds(column, dialect) if is_time else _numeric(column, dialect).sql
    tests = []
    for end, limit in form.limits.items():
        number = f"{limit.value:f}" if is_time else as_number(f"{limit.value:f}", column.type, dialect)
        tests.append(f"{compared} {'<' if end == 'lower' else '>'}{'=' * limit.is_open} {number}")
    if is_time:
        tests.append(f"{column.sql} IS NOT NULL AND {compared} IS NULL")
    elif dialect == "sqlite":
        tests.append(f"typeof({compared}) IN ('text', 'blob')")
    elif dialect in ("postgres", "duckdb") and "int" not in column.type.lower():
        tests.append(f"CAST({compared} AS FLOAT8) = CAST('NaN' AS FLOAT8)")
    return " OR ".join(tests)


def wrong_count(form: ExtendedForm, source: str) -> str:
    tests = " OR ".join(
        f"row_count {'<' if end == 'lower' else '>'}{'=' * limit.is_open} {limit.value:f}"
        for end, limit in form.limits.items()
    )
    return f"SELECT row_count FROM (SELECT count(*) AS row_count {source}) AS counted WHERE {tests}"


def stale(form: ExtendedForm, column: Operand, source: str, dialect: str) -> str:
    seconds = _seconds(column, dialect)
    newest = f"SELECT max({column.sql}) AS newest, {_NOW[dialect]} - max({seconds}) AS age {source}"
    is_stale = f"age IS NULL OR age > {seconds_in(form.within):f}"
    return f"SELECT newest, round(age) AS age_in_seconds FROM ({newest}) AS latest WHERE {is_stale}"


def unequal_totals(form: ExtendedForm, sides: tuple[Side, Side], key_names: list[str], dialect: str) -> str:
    """The rows of both tables are put under one another and grouped, so a key that one lacks, or a NULL key, counts.

    The sums are taken as decimals. SQLite has none, and adds the whole parts apart from the fractions, so that the
    error of floating point does not grow with the total.
    """
    keys = [f"key_{place}" for place in range(len(key_names))]

    def rows(side: Side, name: str) -> str:
        amount = _exact(_numeric(side.summed, dialect), dialect)
        amounts = [f"{amount if it == name else 0} AS {it}" for it in ("own", "other")]
        named = [f"{column} AS {key}" for column, key in zip(side.keys, keys, strict=True)]
        return f"SELECT {', '.join([*named, *amounts])} {side.source}"

    own, other = "coalesce(sum(own), 0)", "coalesce(sum(other), 0)"
    difference, unreadable = f"{own} - {other}", " OR difference = 'NaN'" * (dialect == "postgres")
    if dialect == "sqlite":
        signed = "(coalesce(own, 0) - coalesce(other, 0))"
        whole = f"CAST({signed} AS INTEGER)"
        is_text = "max(typeof(own) IN ('text', 'blob') OR typeof(other) IN ('text', 'blob'))"
        difference = f"CASE WHEN {is_text} THEN NULL ELSE coalesce(sum({whole}), 0) + total({signed} - {whole}) END"
        unreadable = " OR difference IS NULL"
    outputs = ", ".join([*keys, f"{own} AS total", f"{other} AS other_total"])
    grouped = (
        f"SELECT {outputs}, round({difference}, {_PLACES}) AS difference "
        f"FROM ({rows(sides[0], 'own')} UNION ALL {rows(sides[1], 'other')}) AS both_tables"
        + f" GROUP BY {', '.join(keys)}"
        * bool(keys)
    )
    amount, share = tolerance_in(form.tolerance)
    allowed = f"round(round(abs(total), {_PLACES}) * {share:f}, {_PLACES})" if share else f"{amount:f}"
    shown = [f"{key} AS {name}" for key, name in zip(keys, key_names, strict=True)]
    shown += [f"round({name}, {_PLACES}) AS {name}" for name in ("total", "other_total")]
    return (
        f"SELECT {', '.join(shown)}, difference FROM ({grouped}) AS totals "
        f"WHERE abs(difference) > {allowed}{unreadable}"
    )


def _exact(operand: Operand, dialect: str) -> str:
    if dialect == "sqlite":
        return operand.sql
    # By way of its text, a single-precision 0.1 stays 0.1.
    text = "CHAR" if dialect == "mysql" else "TEXT"
    value = f"CAST({operand.sql} AS {text})" if is_single(operand.type, dialect) else operand.sql
    return f"CAST({value} AS DECIMAL(38, 12))"


def _numeric(operand: Operand, dialect: str) -> Operand:
    """Engines would compare text with a number each in its own way."""
    if dialect == "postgres" and operand.type == "money":
        return Operand(f"CAST({operand.sql} AS NUMERIC)", "numeric")
    if re.search("(?i)char|clob|text|^enum", operand.type) or MOMENT.match(operand.type):
        raise operand.refused("numbers")
    return operand


def _seconds(column: Operand, dialect: str) -> str:
    """Since 1970, whatever the session's time zone. A time that is stored with no zone is taken to be in UTC."""
    sql, kind = column.sql, column.type.lower()
    if dialect == "sqlite":
        from_text = f"round((julianday({sql}) - 2440587.5) * 86400, 3)"
        # It would also read a bare time of day, a number and 'now'.
        return (
            f"CASE WHEN {sql} GLOB '[0-9][0-9][0-9][0-9]-*' THEN {from_text} "
            f"WHEN typeof({sql}) IN ('integer', 'real') THEN {_FROM_NUMBER.format(sql)} END"
        )
    if dialect not in _NOW:
        raise QueryFailed(Refusal.SQL_ERROR, f"times cannot be compared on {dialect}; write the rule with `sql`")
    if NUMBER.match(kind) and not kind.startswith("year"):
        return _FROM_NUMBER.format(sql)
    if not kind.startswith(("date", "timestamp", '"null"')):
        raise column.refused("dates or timestamps")
    if dialect == "mysql":
        has_zone = kind.startswith("timestamp")
        return f"unix_timestamp({sql})" if has_zone else f"timestampdiff(MICROSECOND, '1970-01-01', {sql}) * 0.000001"
    if dialect == "duckdb":
        return f"epoch({'CAST(NULL AS DATE)' if 'null' in kind else sql})"
    return f"extract(epoch FROM {sql})"
