"""Comparisons of dates that do not select the days that they seem to."""

from __future__ import annotations

import re
from collections.abc import Iterator
from datetime import date, timedelta
from typing import TYPE_CHECKING

from invar_core import Severity
from invar_semantic.rules.declaring import Finding, query_rule
from invar_semantic.rules.remedies import corrector, remedy

if TYPE_CHECKING:
    from invar_core import Remediation
    from invar_semantic.plan.clauses import Side, Test
    from invar_semantic.plan.corrections import Corrector
    from invar_semantic.plan.model import Plan

_ISO = re.compile(r"(\d{4})-(\d\d)-(\d\d)([ T].*)?")
_YEAR_FIRST = re.compile(r"(\d{4})(?:[-/.](\d\d?)[-/.](\d\d?)|(\d\d)(\d\d))([ T].*)?")
_YEAR_LAST = re.compile(r"(\d\d?)[-/.](\d\d?)[-/.](\d{4}|\d\d)([ T].*)?")
_PERIOD = re.compile(r"\d{4}(-\d\d)?")
_PARTS = re.compile(r"%-?\w")
_SORTABLE = ("%Y", "%y", "%m", "%W", "%j", "%d", "%H", "%M", "%S")
_WIDTHS = {"%Y": 4, "%m": 2, "%d": 2, "%H": 2, "%M": 2, "%S": 2, "%W": 2, "%j": 3, "%w": 1}
_USE_ISO = "Write the date as YYYY-MM-DD."

# What is wrong, whether that is certain, and what to do.
_Fault = tuple[str, bool, "tuple[Remediation, ...]"]


@query_rule(
    "END_DATE_DROPS_DAY",
    severity="warn",
    summary="A timestamp is limited by a date, which means that day's first moment.",
    reason="`BETWEEN '2024-01-01' AND '2024-01-31'` ends as the 31st begins, so that day's rows are lost.",
    bad="SELECT SUM(total) FROM orders WHERE placed_at BETWEEN '2024-01-01' AND '2024-01-31'",
    good="SELECT SUM(total) FROM orders WHERE placed_at >= '2024-01-01' AND placed_at < '2024-02-01'",
    next_step="End the range before the next day, with `<`.",
    cannot_detect=("Times of day in a column that the catalog calls a date or a string.",),
)
def end_date(plan: Plan) -> Iterator[Finding]:
    from attrs import evolve

    from invar_semantic.plan.dates import gives_a_day, literal_text

    fix = corrector(plan)
    for select, test in plan.tests:
        if test.operator in (">=", "=") and test.right and test.right.type == "timestamp":
            test = evolve(test, operator=test.operator.replace(">", "<"), left=test.right, right=test.left)
        is_end = test.operator in ("<=", "=") or (test.operator == ">" and test.node.key == "between")
        if not (is_end and test.left.type == "timestamp" and test.right):
            continue
        day = _day(literal_text(test.right.node) or "")
        if not (day or test.right.type == "date" or gives_a_day(test.right.node)):
            continue
        text = select.text(test)
        name = str(day or select.write(test.right.node))
        sql = fix.with_end_before(test, str(day + timedelta(1))) if day and test.node.key != "in" else None
        steps = [
            remedy("INCLUDE_DAY", f"To take in all of {name}, end before the next day.", sql=sql or fix.with_days(test))
        ]
        if test.operator != "=":
            sql = fix.with_end_before(test)
            steps.append(remedy("EXCLUDE_DAY", f"To leave {name} out, end before it.", sql=sql))
        message = f"{test.left.column} has a time of day, so {text} misses what comes after 00:00 on {name}."
        yield Finding(message, {"condition": text}, tuple(steps))


def _day(text: str) -> date | None:
    """The last day that there is has no next one, and stands for no end."""
    found = _ISO.fullmatch(text)
    day = _date(*found.groups()[:3]) if found and not found[4] else None
    return None if day == date.max else day


def _date(year: str, month: str, day: str) -> date | None:
    try:
        return date(int(year), int(month), int(day))
    except ValueError:
        return None


@query_rule(
    "DATE_COMPARED_AS_TEXT",
    severity="warn",
    summary="A date is compared with a text or a number that does not stand for the same date.",
    reason="As text, '2024-01-05' comes after '02/01/2024'. Engines that parse it differ on which is the month.",
    bad="SELECT COUNT(*) FROM orders WHERE placed_at > '02/01/2024'",
    good="SELECT COUNT(*) FROM orders WHERE placed_at > '2024-02-01'",
    next_step=_USE_ISO,
    cannot_detect=("Dates that are stored in another form than YYYY-MM-DD.",),
)
def date_as_text(plan: Plan) -> Iterator[Finding]:
    fix = corrector(plan)
    for select in plan.selects:
        for test in select.tests:
            if test.is_comparison and test.right and (fault := _fault(plan.engine, fix, test, test.right)):
                (reason, is_certain, steps), text = fault, select.text(test)
                yield Finding(
                    f"In {text}, {reason}.", {"condition": text}, steps, Severity.BLOCK if is_certain else None
                )


def _fault(engine: str, fix: Corrector, test: Test, right: Side) -> _Fault | None:
    from invar_semantic.plan import dates

    if engine == "sqlite" and any(dates.is_cast_to_date(side.node) for side in test.sides):
        step = remedy("USE_DATE_FUNCTION", "Use DATE(...) or DATETIME(...).")
        return "SQLite's CAST makes a number of the date, which keeps only its year", True, (step,)
    if pattern := dates.text_format(test.left.node):
        return _formatted(engine, fix, test, right, pattern)
    if test.left.type in ("date", "timestamp") or dates.gives_a_day(test.left.node):
        if unquoted := dates.unquoted_date(right.node):
            steps = _iso_readings(fix, right, unquoted)
            return "the date has no quotes, so it is worked out as a number", True, steps
        if isinstance(right.literal, str):
            return _against_text(engine, fix, test, right, right.literal)
        # A larger number may be a Unix time or a Julian day, as SQLite can store.
        if isinstance(right.literal, int) and 1000 <= right.literal <= 9999:
            step = remedy("USE_RANGE", "Compare with the first day of that year, or of the next, as YYYY-MM-DD.")
            return f"a date is compared with the number {right.literal}, not with that year", False, (step,)
    elif test.left.type == "string" and test.is_ordering and _YEAR_LAST.fullmatch(str(right.literal)):
        step = remedy("CONVERT_TO_DATE", "Convert the column to a date, and write the other as YYYY-MM-DD.")
        return f"{test.left.column} is text, and texts that end with the year do not sort as dates do", False, (step,)
    return None


def _against_text(engine: str, fix: Corrector, test: Test, right: Side, text: str) -> _Fault | None:
    is_textual = engine == "sqlite"
    if found := _ISO.fullmatch(text):
        # As text, '2024-02-31' is a sound end of February. MySQL has a date of zeros.
        if _date(*found.groups()[:3]) or (is_textual and test.is_ordering) or text.startswith("0000"):
            return None
        return f"there is no day {text[:10]}", False, (remedy("USE_ISO_DATE", "Name a day that exists."),)
    if _PERIOD.fullmatch(text):
        # A lone year becomes a number beside a column of dates, and so sorts before all of them.
        is_prefix = is_textual and test.operator in (">=", "<") and ("-" in text or not test.left.column)
        step = remedy("USE_RANGE", "Compare with the first day of that period, or of the next, as YYYY-MM-DD.")
        return None if is_prefix else (f"{text!r} is no whole date, and does not stand for that period", False, (step,))
    if is_textual and re.search(r"\d", text):
        return f"SQLite compares {text!r} as text, and it is no ISO date", False, _iso_readings(fix, right, text)
    if _YEAR_LAST.fullmatch(text):
        reason = f"{text!r} is no ISO date, so the engine and its settings decide which day it is, if any"
        return reason, False, _iso_readings(fix, right, text)
    return None


def _iso_readings(fix: Corrector, side: Side, text: str) -> tuple[Remediation, ...]:
    days, time = [], None
    if found := _YEAR_FIRST.fullmatch(text):
        days, time = [_date(found[1], found[2] or found[4], found[3] or found[5])], found[6]
    elif (found := _YEAR_LAST.fullmatch(text)) and len(found[3]) == 4:
        days, time = [_date(found[3], found[1], found[2]), _date(found[3], found[2], found[1])], found[4]
    return tuple(
        remedy(
            "USE_ISO_DATE",
            f"If you mean {day.day} {day:%B %Y}, write {day}.",
            sql=fix.with_literal(side, f"{day}{time or ''}"),
        )
        for day in dict.fromkeys(days)
        if day
    )


def _formatted(engine: str, fix: Corrector, test: Test, right: Side, pattern: str) -> _Fault | None:
    """The left side is a date written as text, as STRFTIME and TO_CHAR write it."""
    parts, value = _PARTS.findall(pattern), right.literal
    width = _WIDTHS.get(pattern)
    if value is not None and width and str(value).isdecimal():
        is_number = engine == "sqlite" and not isinstance(value, str)
        if is_number or (isinstance(value, str) and len(value) < width and pattern != "%Y"):
            padded = str(value).zfill(width)
            reason = "a text is compared with a number" if is_number else f"the text has {width} digits"
            step = remedy("USE_TEXT", f"Compare with '{padded}'.", sql=fix.with_literal(right, padded))
            return f"{reason}, so {value!r} does not stand for '{padded}'", True, (step,)
    if (
        test.is_ordering
        and len(parts) > 1
        and set(parts) <= set(_SORTABLE)
        and parts != sorted(parts, key=_SORTABLE.index)
    ):
        step = remedy("COMPARE_DATES", "Compare the dates themselves, or write the year first.")
        return f"texts of the form {pattern} do not sort as their dates do", False, (step,)
    return None
