"""Comparisons of dates that do not select the days that they seem to."""

from __future__ import annotations

import re
from collections.abc import Hashable, Iterator
from datetime import date, timedelta
from typing import TYPE_CHECKING, NamedTuple

from invar_core import Severity
from invar_semantic.rules.declaring import Finding, query_rule
from invar_semantic.rules.remedies import corrector, remedy

if TYPE_CHECKING:
    from invar_core import Remediation
    from invar_semantic.catalog.model import Value
    from invar_semantic.plan.clauses import Side, Test
    from invar_semantic.plan.corrections import Corrector
    from invar_semantic.plan.model import Plan

_ISO = re.compile(r"(\d{4})-(\d\d)-(\d\d)([ T].*)?")
_YEAR_FIRST = re.compile(r"(\d{4})(?:[-/.](\d\d?)[-/.](\d\d?)|(\d\d)(\d\d))([ T].*)?")
_YEAR_LAST = re.compile(r"(\d\d?)[-/.](\d\d?)[-/.](\d{4}|\d\d)([ T].*)?")
_PERIOD = re.compile(r"\d{4}(-\d\d)?")
_LIKES = ("like", "not like")
# A slash, a month's name, or a year after the day and the month.
_NO_ISO_PATTERN = re.compile(r"/|[A-Za-z]{3}|[-.]\d{4}%?$")
_PARTS = re.compile(r"%-?\w")
_SORTABLE = ("%Y", "%y", "%m", "%W", "%j", "%d", "%H", "%M", "%S")
_WIDTHS = {"%m": 2, "%d": 2, "%H": 2, "%M": 2, "%S": 2, "%W": 2, "%j": 3, "%w": 1}
_USE_ISO = "Write the date as YYYY-MM-DD."
_USE_RANGE = "Compare with the first day of that period, or of the next, as YYYY-MM-DD."
_MAX_NAMED = 3


class _Fault(NamedTuple):
    """`texts` are what the literal may be meant as: with its month first, and with its day first."""

    reason: str
    advice: str
    texts: tuple[str, str] = ("", "")
    is_certain: bool = False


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
        by_value: dict[Hashable, list[Test]] = {}
        for test in select.tests:
            if (test.is_comparison or test.operator in _LIKES) and test.left.key:
                by_value.setdefault(test.left.key, []).append(test)
        for tests in by_value.values():
            faults = [
                (test, fault) for test in tests if test.right and (fault := _fault(plan.engine, test, test.right))
            ]
            if faults:
                test, fault = max(faults, key=lambda found: found[1].is_certain)
                text = select.text(test)
                steps = _readings(fix, faults) or (remedy("REWRITE_QUERY", fault.advice),)
                severity = Severity.BLOCK if fault.is_certain else None
                yield Finding(f"In {text}, {fault.reason}.", {"condition": text}, steps, severity)


def _readings(fix: Corrector, faults: list[tuple[Test, _Fault]]) -> tuple[Remediation, ...]:
    """All the literals of one value are corrected together, and read in one order of day and month."""
    fixable = [(test.right, fault.texts) for test, fault in faults if test.right and any(fault.texts)]
    readings = dict.fromkeys(zip(*(texts for _, texts in fixable), strict=True))
    return tuple(
        remedy(
            "USE_ISO_DATE",
            f"If you mean {' and '.join(f'{text!r}' for text in texts[:_MAX_NAMED])}, write that.",
            sql=fix.with_literals([(side, text) for (side, _), text in zip(fixable, texts, strict=True)]),
        )
        for texts in readings
        if all(texts)
    )


def _fault(engine: str, test: Test, right: Side) -> _Fault | None:
    from invar_semantic.plan import dates

    left, text = test.left, dates.literal_text(right.node)
    if test.operator in _LIKES:
        return _against_pattern(text or "") if left.type in ("date", "timestamp") else None
    if engine == "sqlite" and any(dates.is_cast_to_date(side.node) for side in test.sides):
        reason = "SQLite's CAST makes a number of the date, which keeps only its year"
        return _Fault(reason, "Use DATE(...) or DATETIME(...).", is_certain=True)
    if pattern := dates.text_format(left.node):
        return _formatted(engine, test, right.literal, pattern)
    has_date = len(left.columns) == 1 and left.columns[0].variable.type in ("date", "timestamp")
    if has_date and left.node.key == "substring":
        return _formatted(engine, test, right.literal, "")
    if left.type in ("date", "timestamp") or dates.gives_a_day(left.node):
        if unquoted := dates.unquoted_date(right.node):
            return _Fault("the date has no quotes, so it is worked out as a number", _USE_ISO, _iso(unquoted), True)
        return _against_number(engine, right.literal) if text is None else _against_text(engine, test, text)
    if test.is_ordering and _YEAR_LAST.fullmatch(text or "") and right.literal and (left.type == "string" or has_date):
        reason = f"{left.columns[0]} is compared as text, and texts that end with the year do not sort as dates do"
        return _Fault(reason, "Compare it as a date, and write the other as YYYY-MM-DD.")
    return None


def _against_pattern(pattern: str) -> _Fault | None:
    if not _NO_ISO_PATTERN.search(pattern):
        return None
    return _Fault(f"a date is written as YYYY-MM-DD, which {pattern!r} never matches", _USE_RANGE)


def _against_number(engine: str, number: Value | None) -> _Fault | None:
    """Any other number may be a Unix time or a Julian day, as SQLite can store. MySQL reads 20240131 as a date."""
    if isinstance(number, int) and 1000 <= number <= 9999:
        return _Fault(f"a date is compared with the number {number}, not with that year", _USE_RANGE)
    if isinstance(number, int) and engine != "mysql" and any(days := _iso(str(number))):
        return _Fault(f"a date is compared with the number {number}, not with that day", _USE_ISO, days)
    return None


def _against_text(engine: str, test: Test, text: str) -> _Fault | None:
    is_textual = engine == "sqlite"
    if found := _ISO.fullmatch(text):
        # As text, '2024-02-31' is a sound end of February. MySQL has a date of zeros.
        if _date(*found.groups()[:3]) or (is_textual and test.is_ordering) or text.startswith("0000"):
            return None
        return _Fault(f"there is no day {text[:10]}", "Name a day that exists.")
    if _PERIOD.fullmatch(text):
        # A lone year becomes a number beside a column of dates, and so sorts before all of them.
        is_prefix = is_textual and test.operator in (">=", "<") and ("-" in text or not test.left.column)
        return None if is_prefix else _Fault(f"{text!r} is no whole date, and does not mean that period", _USE_RANGE)
    if is_textual and re.search(r"\d", text):
        return _Fault(f"{text!r} is no ISO date, so SQLite takes it for mere text", _USE_ISO, _iso(text))
    if _YEAR_LAST.fullmatch(text):
        reason = f"{text!r} is no ISO date, so the engine and its settings decide which day it is, if any"
        return _Fault(reason, _USE_ISO, _iso(text))
    return None


def _iso(text: str) -> tuple[str, str]:
    """A date in ISO form, if its month comes before its day, and if after. It is "" where there is no such day."""
    if found := _YEAR_FIRST.fullmatch(text):
        days, time = [_date(found[1], found[2] or found[4], found[3] or found[5])] * 2, found[6]
    elif (found := _YEAR_LAST.fullmatch(text)) and len(found[3]) == 4:
        days, time = [_date(found[3], found[1], found[2]), _date(found[3], found[2], found[1])], found[4]
    else:
        return "", ""
    month_first, day_first = (f"{day}{time or ''}" if day else "" for day in days)
    return month_first, day_first


def _formatted(engine: str, test: Test, value: Value | None, pattern: str) -> _Fault | None:
    """The left side is a date written as text, as STRFTIME and TO_CHAR write it. `pattern` is "" if it is unknown."""
    padded = str(value).zfill(_WIDTHS.get(pattern, 0))
    if padded.isdecimal():
        is_number = engine == "sqlite" and not isinstance(value, str)
        if is_number or (isinstance(value, str) and value != padded):
            reason = "a text is compared with a number" if is_number else f"the text has {len(padded)} digits"
            is_whole = pattern in _WIDTHS or len(padded) > 1
            texts = (padded, padded) if is_whole else ("", "")
            return _Fault(f"{reason}, so {value!r} does not stand for '{padded}'", "Compare with a text.", texts, True)
    parts = _PARTS.findall(pattern)
    if test.is_ordering and set(parts) <= set(_SORTABLE) and parts != sorted(parts, key=_SORTABLE.index):
        advice = "Compare the dates themselves, or write the year first."
        return _Fault(f"texts of the form {pattern} do not sort as their dates do", advice)
    return None
