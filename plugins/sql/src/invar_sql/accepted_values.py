"""The condition of `accepted_values`. The column's type says how a value is read, so that every engine agrees."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from decimal import Decimal

from sqlglot import exp

_BOOLEAN = re.compile(r"(?i)bool(ean)?$")
NUMBER = re.compile(
    r"(?i)(u?(tiny|small|medium|big|huge|unsigned big )?int(eger|\d+)?|dec(imal)?|numeric|number|real|double|float\d*"
    r"|year|bit(?=\())\b[^\[]*$"
)
MOMENT = re.compile(r"(?i)(date|time)[^\[]*$")
# The engine reads text for these, and compares what it stands for.
_READ_BY_ENGINE = re.compile(r"(?i)(uuid|interval|inet|cidr|macaddr|money|jsonb)\b")
_TRUTHS = dict.fromkeys(("true", "yes", "on", "t", "y", "1"), True)
_TRUTHS |= dict.fromkeys(("false", "no", "off", "f", "n", "0"), False)
# Exact, whatever the collation says of letter case, accents and trailing spaces.
_EXACT_TEXT = {
    "sqlite": "{} COLLATE BINARY",
    "postgres": 'CAST({} AS TEXT) COLLATE "C"',
    "duckdb": 'CAST({} AS VARCHAR) COLLATE "C"',
    "mysql": "CAST(CONVERT({} USING utf8mb4) AS BINARY)",
}


def other_value(column: str, column_type: str, values: Sequence[str], dialect: str) -> str:
    """SQL that is true where `column` holds neither NULL nor one of `values`, which are as the user wrote them."""
    texts = [exp.Literal.string(value).sql(dialect) for value in values]
    truths = [_TRUTHS[value.lower()] for value in values if value.lower() in _TRUTHS]
    numbers = [*_numbers(values), *(str(int(truth)) for truth in truths)]
    is_number = bool(NUMBER.match(column_type)) and (dialect, column_type[:3]) != ("postgres", "bit")
    compared, accepted = _EXACT_TEXT.get(dialect, "{}").format(column), texts
    if dialect == "sqlite" and MOMENT.match(column_type):
        compared, *accepted = (f"coalesce(strftime('%Y-%m-%d %H:%M:%f', {it}), {it})" for it in (column, *texts))
    elif dialect == "sqlite" and not re.search("(?i)char|clob|text", column_type):
        accepted = [*numbers, *texts]  # such a column holds whatever it was given
    elif _BOOLEAN.match(column_type):
        compared, accepted = column, [str(truth).upper() for truth in truths]
    elif is_number:
        compared, accepted = column, [as_number(number, column_type, dialect) for number in numbers]
    elif MOMENT.match(column_type) or _READ_BY_ENGINE.match(column_type):
        compared = column
    return f"{compared} NOT IN ({', '.join(dict.fromkeys(accepted))})" if accepted else f"{column} IS NOT NULL"


def is_single(column_type: str, dialect: str) -> bool:
    return dialect != "sqlite" and bool(re.match(r"(?i)real|float\b", column_type))


def as_number(number: str, column_type: str, dialect: str) -> str:
    """To compare with such a column. As a double, a single-precision 0.1 is another number."""
    single = "REAL" if dialect == "postgres" else "FLOAT"
    return f"CAST({number} AS {single})" if is_single(column_type, dialect) else number


def _numbers(values: Sequence[str]) -> Iterator[str]:
    """
    >>> list(_numbers(["01", "1.10", "0x1F", "1_000", "12:30", "NaN"]))
    ['1', '1.10', '31', '1000']
    """
    for value in values:
        with suppress(ValueError, ArithmeticError):
            number = Decimal(int(value, 0) if value.lower().startswith(("0x", "0o", "0b")) else value)
            if number.is_finite():
                yield str(number)
