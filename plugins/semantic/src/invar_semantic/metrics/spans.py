"""Offsets and windows, and the date arithmetic that they need in each engine."""

import re
from typing import get_args

import sqlglot
from attrs import frozen
from sqlglot import exp

from invar_semantic.catalog.model import TimeGrain
from invar_semantic.metrics.refusals import invalid
from invar_semantic.requests.compiling import period_start

PERIODS: tuple[str, ...] = get_args(TimeGrain)

_LENGTHS = {
    "day": (1, "day"),
    "week": (7, "day"),
    "month": (1, "month"),
    "quarter": (3, "month"),
    "year": (12, "month"),
}


@frozen
class Span:
    """`count` periods. Without a count, it reaches back to the start of the period."""

    period: str
    count: int | None = None

    @property
    def is_in_months(self) -> bool:
        return bool(self.count) and _LENGTHS[self.period][1] == "month"

    def before(self, day: exp.Expr, dialect: str | None) -> exp.Expr:
        if self.count is None:
            return period_start(day, self.period, dialect)
        return Span(self.period, -self.count).after(day, dialect)

    def after(self, day: exp.Expr, dialect: str | None) -> exp.Expr:
        """A day that the other month lacks becomes its last."""
        length, unit = _LENGTHS[self.period]
        count = length * (self.count or 0)
        if dialect == "sqlite":
            sql = f"DATE(t, '{count} {unit}s')"
            if unit == "month":  # SQLite would spill into the next month
                sql = f"MIN({sql}, DATE(t, 'start of month', '{count + 1} months', '-1 day'))"
            template = sqlglot.parse_one(sql, dialect)
        else:
            sign = "-" if count < 0 else "+"
            template = sqlglot.parse_one(f"CAST(t {sign} INTERVAL '{abs(count)} {unit}' AS DATE)", "postgres")
        return template.transform(lambda node: day.copy() if isinstance(node, exp.Column) else node)


def period_end(day: exp.Expr, period: str, dialect: str | None) -> exp.Expr:
    return Span("day", 1).before(Span(period, 1).after(period_start(day, period, dialect), dialect), dialect)


def read_span(text: str) -> Span:
    """Raises `Unanswerable`.

    >>> read_span("2 Weeks"), read_span("start of year")
    (Span(period='week', count=2), Span(period='year', count=None))
    """
    found = re.fullmatch(rf"(?:([0-9]{{1,4}})|start of) ({'|'.join(PERIODS)})s?", " ".join(text.lower().split()))
    if not found:
        advice = f"Write such as `7 days` or `start of month`, with one of: {', '.join(PERIODS)}."
        raise invalid(f"{text!r} is not a span of whole days", advice)
    return Span(found[2], int(found[1]) if found[1] else None)


def fits_in(stored: str, period: str) -> bool:
    """Whether a period is made of whole stored ones.

    >>> fits_in("month", "year"), fits_in("week", "month")
    (True, False)
    """
    return stored == period or (stored != "week" and PERIODS.index(stored) < PERIODS.index(period))
