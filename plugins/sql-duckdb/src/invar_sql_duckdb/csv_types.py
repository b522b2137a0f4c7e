"""Giving the columns of a CSV file their types. Every row has a say, and an ambiguous column stays text."""

from typing import NamedTuple

from duckdb import DuckDBPyConnection

# A leading zero makes a code, such as a postcode, and no number.
_WHOLE = r"[-+]?(0|[1-9]\d{0,27})"
_CLOCK = r"[ T]\d\d:\d\d(:\d\d(\.\d+)?)?"
_DAY = r"\d{4}-\d\d-\d\d"
# Each shape is a regular expression, and the SQL that reads text of that shape. The first that fits every value wins.
_SHAPES = {
    "integer": (r"[-+]?(0|[1-9]\d{0,17})", "TRY_CAST({} AS BIGINT)"),
    "long integer": (_WHOLE, "TRY_CAST({} AS HUGEINT)"),
    "decimal": (rf"{_WHOLE}(\.\d{{1,9}})?|[-+]?\.\d{{1,9}}", "TRY_CAST({} AS DECIMAL(38, {scale}))"),
    "float": (rf"({_WHOLE}(\.\d*)?|[-+]?\.\d+)([eE][-+]?\d{{1,3}})?", "TRY_CAST({} AS DOUBLE)"),
    "decimal comma": (rf"{_WHOLE}(,\d{{1,9}})?", "TRY_CAST(replace({}, ',', '.') AS DECIMAL(38, {scale}))"),
    "boolean": ("(?i)true|false", "TRY_CAST({} AS BOOLEAN)"),
    "date": (r"\d{4}[-/]\d\d?[-/]\d\d?", "TRY_CAST(replace({}, '/', '-') AS DATE)"),
    "timestamp": (f"{_DAY}({_CLOCK})?", "TRY_CAST({} AS TIMESTAMP)"),
    "zoned": (rf"{_DAY}{_CLOCK}(Z|[-+]\d\d(:?\d\d)?)", "TRY_CAST({} AS TIMESTAMPTZ)"),
    "dotted date": (r"\d\d?\.\d\d?\.\d{4}", "try_strptime({}, '%d.%m.%Y')::DATE"),
    "day first": (r"\d\d?/\d\d?/\d{4}", "try_strptime({}, '%d/%m/%Y')::DATE"),
    "month first": (r"\d\d?/\d\d?/\d{4}", "try_strptime({}, '%m/%d/%Y')::DATE"),
}
_THOUSANDS = r"[-+]?[1-9]\d{0,2}(,\d{3})?|0"
# Numbers and dates in any spelling, which would be put in the wrong order as text.
_QUANTITY = (
    r"[-+\x{2212}(]?[$€£]? ?[1-9][\d.,'/:T\pZ+-]*[%)€]?|0\d?[.,/-]\d.*"
    r"|\d\d?[ -]\pL{3,9}[ -]\d+.*|\pL{3,9} \d\d?, \d{4}.*"
)


class Typed(NamedTuple):
    """`sql` gives the column's values. `doubt` says why one that looks like numbers or dates is text."""

    sql: str
    doubt: str = ""


def typed(connection: DuckDBPyConnection, raw: str, column: str) -> Typed | None:
    """For a text column of the table `raw`. None if it has no value."""
    value = f"nullif(trim({column}), '')"

    def fits(shape: str) -> str:
        pattern, reading = _SHAPES[shape]
        return f"regexp_full_match({value}, '{pattern}') AND {reading.format(value, scale=9)} IS NOT NULL"

    def first_row(condition: str, *parameters: str) -> int | None:
        query = f"SELECT rowid + 1 FROM {raw} WHERE {value} IS NOT NULL AND ({condition}) LIMIT 1"
        return next((row for (row,) in connection.execute(query, parameters).fetchall()), None)

    if not first_row("true"):
        return None
    misfits: dict[str, int] = {}
    for shape, (_, reading) in _SHAPES.items():
        if misfit := first_row(f"NOT ({fits(shape)})"):
            misfits[shape] = misfit
        elif shape == "day first" and not first_row(f"NOT ({fits('month first')})"):
            return Typed(column, "its dates could be day first or month first; write them as 2025-01-31")
        elif shape == "decimal comma" and not first_row(f"NOT regexp_full_match({value}, ?)", _THOUSANDS):
            return Typed(column, "its commas could mark decimals or thousands; write numbers as 1234.5")
        else:
            digits = f"SELECT max(length(regexp_extract({value}, '[.,](\\d+)', 1))) FROM {raw}"
            scale = connection.execute(digits).fetchall()[0][0] if "decimal" in shape else 0
            return Typed(reading.format(value, scale=scale))
    if not first_row(f"regexp_full_match({value}, ?)", _QUANTITY):
        return Typed(column)
    row = max(misfits.values())
    return Typed(column, f"its row {row:,} below the header is no number like 1234.5, nor a date like 2025-01-31")
