"""Which period an expression cuts a date to, and when a period leaves only one of a product's dates."""

from datetime import date, timedelta

from sqlglot import exp

from invar_semantic.catalog.model import Value
from invar_semantic.plan.lineage import Trace, Traced
from invar_semantic.plan.model import Column

_PARTS = {exp.Year: "year", exp.Quarter: "quarter", exp.Month: "month", exp.Week: "week", exp.Day: "day"}
_FORMAT_GRAINS = {"%S": "second", "%M": "minute", "%H": "hour", "%d": "day", "%j": "day", "%W": "week", "%m": "month"}
_PERIOD_FORMATS = {"%Y": "year", "%Y%m": "month", "%Y%m01": "month", "%Y%m%d": "day"}
_TRUNCATIONS = (exp.DateTrunc, exp.TimestampTrunc, exp.DatetimeTrunc)
_CONVERSIONS = (exp.Date, exp.TsOrDsToDate, exp.TsOrDsToTimestamp, exp.TsOrDsToDatetime)


def time_grain(node: exp.Expr) -> str | None:
    """The finest part of a date that the expression keeps."""
    if isinstance(node, _TRUNCATIONS):
        return node.text("unit").lower()
    if isinstance(node, exp.Extract):
        return node.name.lower()
    if isinstance(node, exp.TimeToStr):
        pattern = node.text("format")
        return next((grain for code, grain in _FORMAT_GRAINS.items() if code in pattern), "year")
    return next((grain for kind, grain in _PARTS.items() if isinstance(node, kind)), None)


def leaves_a_date_as_it_is(node: exp.Expr, values: list[Traced]) -> bool:
    is_conversion = isinstance(node, _CONVERSIONS) or (isinstance(node, exp.Cast) and node.to.is_type("date"))
    if not is_conversion or len(values) != 1 or not values[0].origins:
        return False
    return all(_is_date(column) for column in values[0].origins)


def learn_period(trace: Trace, node: exp.Expr, attribute: int, values: list[Traced]) -> None:
    """All the ways to write one period of one date settle each other."""
    moving = [value for value in values if not value.is_constant]
    if len(moving) != 1:
        return
    (value,), facts = moving, trace.facts
    if grain := _whole_period(node):
        facts.equate([attribute], [_period(trace, value, grain)])
    elif isinstance(node, (exp.Extract, *_PARTS)) and (part := time_grain(node)) in ("month", "quarter", "day"):
        within = _period(trace, value, "month" if part == "day" else "year")
        facts.add([attribute, within], _period(trace, value, str(part)))


def learn_extreme(trace: Trace, result: int, value: Traced, keys: list[int]) -> None:
    """The last date of a month is in that month."""
    settled = trace.facts.closure(keys)
    shared = {grain: period for grain, period in trace.periods.get(value.attribute, {}).items() if period in settled}
    if shared:
        trace.periods[result] = shared


def learn_equal(trace: Trace, left: Traced, right: Traced) -> None:
    for ours, theirs in ((left, right), (right, left)):
        for grain, period in list(trace.periods.get(theirs.attribute, {}).items()):
            trace.facts.equate([_period(trace, ours, grain)], [period])


def learn_range(trace: Trace, value: Traced, low: Value, high: Value, *, is_high_included: bool) -> None:
    """A range of dates that lies within one day, month or year fixes that period."""
    if len(value.origins) != 1 or not _is_date(value.origins[0]):
        return
    try:
        first, last = date.fromisoformat(str(low)), date.fromisoformat(str(high)) - timedelta(not is_high_included)
    except (ValueError, OverflowError):
        return
    for grain, length in (("day", 10), ("month", 7), ("year", 4)):
        if first.isoformat()[:length] == last.isoformat()[:length]:
            trace.facts.add((), _period(trace, value, grain))


def _whole_period(node: exp.Expr) -> str | None:
    """Unlike the number of a month, these tell the months of different years apart."""
    if node.args.get("zone"):
        return None
    if isinstance(node, exp.LastDay):
        return None if node.args.get("unit") else "month"
    if isinstance(node, exp.TimeToStr):
        return _PERIOD_FORMATS.get(node.text("format").replace("-", ""))
    grain = time_grain(node)
    return grain if isinstance(node, _TRUNCATIONS) or grain == "year" else None


def _period(trace: Trace, value: Traced, grain: str) -> int:
    facts = trace.facts
    period = facts.computed(("period", grain), [value.attribute])
    trace.periods.setdefault(value.attribute, {}).setdefault(grain, period)
    if len(value.origins) == 1 and trace.attributes[column := value.origins[0]] == value.attribute:
        product = column.source.definition
        if grain == "day" and _is_date(column):
            facts.add([period], value.attribute)
        elif column.name == product.time and grain == product.stored_period:
            entity = [trace.attributes[Column(column.source, key)] for key in product.grain if key != product.time]
            facts.add([period, *entity], value.attribute)
    return period


def _is_date(column: Column) -> bool:
    return (column.variable.type or "").lower() == "date"


def literal_text(node: exp.Expr) -> str | None:
    """The text of a literal, also where it is given a type, as in `DATE '2024-01-31'`."""
    while isinstance(node, (exp.Cast, exp.Paren, exp.DateStrToDate, *_CONVERSIONS)):
        if node.args.get("zone") or node.args.get("format") or node.expressions:
            return None
        node = node.this
    return node.name if node.is_string else None


def gives_a_day(node: exp.Expr) -> bool:
    """Whether an expression is a date with no time of day."""
    if isinstance(node, exp.Anonymous):
        return node.name.upper() == "DATE"  # SQLite's, with modifiers
    return isinstance(node, exp.Date | exp.LastDay | exp.CurrentDate) or (
        isinstance(node, exp.Cast) and node.to.is_type("date")
    )


def is_cast_to_date(node: exp.Expr) -> bool:
    return isinstance(node, exp.Cast) and node.to.is_type("date", "datetime", "timestamp")


def text_format(node: exp.Expr) -> str | None:
    """The pattern, in strftime's codes, with which an expression writes a date as text."""
    return node.text("format") if isinstance(node, exp.TimeToStr) else None


def unquoted_date(node: exp.Expr) -> str | None:
    """The text of `2024-01-31` or `31/01/2024`, which without quotes is arithmetic."""
    if isinstance(node, exp.Sub | exp.Div) and type(node.this) is type(node):
        parts = [node.this.this, node.this.expression, node.expression]
        if all(part.is_int for part in parts) and any(len(part.name) == 4 for part in parts):
            return "-".join(part.name for part in parts)
    return None
