"""Giving the columns of a CSV file their types. Every row has a say, and an ambiguous column stays text."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from duckdb import DuckDBPyConnection

# A leading zero makes a code, such as a postcode, and no number.
_WHOLE = r"[-+]?(0|[1-9]\d{0,27})"
_PHONE = r"\+\d{7,15}"
_CLOCK = r"[ T]\d\d:\d\d(:\d\d(\.\d+)?)?"
_DAY = r"\d{4}-\d\d-\d\d"
_LOCAL_DAYS = {"dotted": "%d.%m.%Y", "day first": "%d/%m/%Y", "month first": "%m/%d/%Y", "year first": "%Y/%m/%d"}
_LOCAL_CLOCKS = ("", " %H:%M", " %H:%M:%S", " %I:%M %p", " %I:%M:%S %p")


def _local_times() -> Iterator[tuple[str, tuple[str, str]]]:
    for name, day in _LOCAL_DAYS.items():
        pattern = re.sub("%[dm]", r"\\d\\d?", day).replace("%Y", r"\d{4}")
        yield name, (pattern, f"try_strptime({{}}, '{day}')::DATE")
        formats = [day + clock for clock in _LOCAL_CLOCKS]
        yield f"{name} with time", (f"{pattern}( .*)?", f"try_strptime({{}}, {formats})")


# Each shape is a regular expression, and the SQL that reads text of that shape. The first that fits every value wins.
_SHAPES = {
    "integer": (r"[-+]?(0|[1-9]\d{0,17})", "TRY_CAST({} AS BIGINT)"),
    "long integer": (_WHOLE, "TRY_CAST({} AS HUGEINT)"),
    "decimal": (rf"{_WHOLE}(\.\d{{1,9}})?|[-+]?\.\d{{1,9}}", "TRY_CAST({} AS DECIMAL(38, {scale}))"),
    "float": (rf"({_WHOLE}(\.\d*)?|[-+]?\.\d+)([eE][-+]?\d{{1,3}})?", "TRY_CAST({} AS DOUBLE)"),
    "decimal comma": (rf"{_WHOLE}(,\d{{1,9}})?", "TRY_CAST(replace({}, ',', '.') AS DECIMAL(38, {scale}))"),
    "decimal, grouped by commas": (
        r"[-+]?(0|[1-9]\d{0,2}(,\d{3}){0,8})(\.\d{1,9})?",
        "TRY_CAST(replace({}, ',', '') AS DECIMAL(38, {scale}))",
    ),
    "decimal comma, grouped by points": (
        r"[-+]?(0|[1-9]\d{0,2}(\.\d{3}){0,8})(,\d{1,9})?",
        "TRY_CAST(replace(replace({}, '.', ''), ',', '.') AS DECIMAL(38, {scale}))",
    ),
    "boolean": ("(?i)true|false", "TRY_CAST({} AS BOOLEAN)"),
    "date": (_DAY, "TRY_CAST({} AS DATE)"),
    "timestamp": (f"{_DAY}({_CLOCK})?", "TRY_CAST({} AS TIMESTAMP)"),
    "zoned": (rf"{_DAY}{_CLOCK}(Z|[-+]\d\d(:?\d\d)?)", "TRY_CAST({} AS TIMESTAMPTZ)"),
    **dict(_local_times()),
}
# For a shape, another that may fit the same values and read them differently.
_RIVALS = {
    "decimal": "decimal comma, grouped by points",
    "decimal comma": "decimal, grouped by commas",
    "day first": "month first",
    "day first with time": "month first with time",
}
_TWO_NUMBERS = "a mark in its numbers could stand for decimals or for thousands; write them as 1234.5"
_TWO_DATES = "its dates could be day first or month first; write them as 2025-01-31"
# Numbers and dates in any spelling, which would be put in the wrong order as text.
_QUANTITY = (
    r"[-+\x{2212}(]?[$€£]? ?[1-9][\d.,'/:T\pZ+-]*[%)€]?|0\d?[.,/-]\d.*|0"
    r"|\d\d?[ -]\pL{3,9}[ -]\d+.*|\pL{3,9} \d\d?, \d{4}.*"
)


class Typed(NamedTuple):
    """`sql` gives the column's values. `doubt` says why one that looks like numbers or dates is text."""

    sql: str
    doubt: str = ""


def typed(connection: DuckDBPyConnection, raw: str, column: str, *, has_semicolons: bool) -> Typed | None:
    """For a text column of the table `raw`. None if it has no value. Semicolons are a sign that 1.234 may be 1234."""
    value = f"nullif(trim({column}), '')"

    def fits(shape: str) -> str:
        pattern, reading = _SHAPES[shape]
        return f"regexp_full_match({value}, '{pattern}') AND {reading.format(value, scale=9)} IS NOT NULL"

    def first_row(condition: str) -> int | None:
        query = f"SELECT rowid + 1 FROM {raw} WHERE {value} IS NOT NULL AND ({condition}) LIMIT 1"
        return next((row for (row,) in connection.execute(query).fetchall()), None)

    def answer(aggregate: str, *parameters: str) -> object:
        return connection.execute(f"SELECT {aggregate} FROM {raw}", parameters).fetchall()[0][0]

    if not first_row("true"):
        return None
    if not first_row(f"NOT regexp_full_match({value}, '{_PHONE}')"):
        return Typed(column)
    misfits: dict[str, int] = {}
    for shape, (_, reading) in _SHAPES.items():
        if misfit := first_row(f"NOT ({fits(shape)})"):
            misfits[shape] = misfit
            continue
        rival = _RIVALS.get(shape) if has_semicolons or shape != "decimal" else None
        if rival and not first_row(f"NOT ({fits(rival)})"):
            return Typed(column, _TWO_NUMBERS if "decimal" in shape else _TWO_DATES)
        mark = "," if shape.startswith("decimal comma") else "."
        scale = answer(f"max(length(split_part({value}, '{mark}', 2)))") if "decimal" in shape else 0
        return Typed(reading.format(value, scale=scale))
    is_code = not first_row(f"NOT regexp_full_match({value}, '\\d+')") and answer(
        f"count(DISTINCT length({value})) = 1"
    )
    quantities = f"count(DISTINCT {value}) FILTER (regexp_full_match({value}, ?))"
    if is_code or answer(f"2 * {quantities} < count(DISTINCT {value})", _QUANTITY):
        return Typed(column)
    row = max(misfits.values())
    return Typed(column, f"its row {row:,} below the header is no number like 1234.5, nor a date like 2025-01-31")
