"""One part of a request as a SELECT, with a column for each dimension and one for the value."""

from collections.abc import Mapping, Sequence

from sqlglot import exp

from invar_semantic.catalog.model import Cumulative, Metric, NonAdditive
from invar_semantic.metrics.definitions import Part, with_default
from invar_semantic.metrics.refusals import invalid
from invar_semantic.metrics.rows import Asked, Named, Rows

VALUE = "figure"

_DAY = "key_day"
_FUNCTIONS = {"sum": exp.Sum, "count": exp.Count, "average": exp.Avg, "min": exp.Min, "max": exp.Max}
_WITHOUT_PERCENTILES = ("sqlite", "mysql")


def key_names(count: int) -> list[str]:
    return [f"key_{index}" for index in range(count)]


def aggregate_select(part: Part, asked: Asked) -> exp.Query:
    """Raises `Unanswerable`."""
    rows, metric, names = Rows(part, asked), part.metric, key_names(len(asked.dimensions))
    keys = [rows.value(axis) for axis in rows.axes]
    # Where a calendar is joined, grouping by its day shows the gate that a group holds each row once.
    days = [rows.value(rows.day())] if rows.is_by_calendar else []
    figure = _figure(part, rows, asked.dialect).as_(VALUE)
    ends = _join_to_ends(metric.non_additive, rows) if metric.non_additive else None
    select = rows.select(*map(exp.alias_, keys, names), figure)
    if ends:
        select.append("joins", ends)
    select = _grouped(select, [*keys, *days])
    axes = dict(zip(names, rows.axes, strict=True))
    if is_daily := metric.cumulative and rows.period not in (None, "day"):
        axes[_DAY] = rows.day()
        select.select(rows.value(rows.day()).as_(_DAY), copy=False)
    whole = _in_every_period(select, axes, rows, metric.default) if metric.every_period and rows.period else select
    return _by_period(whole, names, metric.cumulative) if is_daily and metric.cumulative else whole


def _figure(part: Part, rows: Rows, dialect: str | None) -> exp.Expr:
    metric: Metric = part.metric
    value = exp.Star() if metric.sql is None else rows.expression(str(metric.sql))
    if metric.aggregation == "count_distinct":
        return exp.Count(this=exp.Distinct(expressions=[value]))
    if metric.aggregation in _FUNCTIONS:
        return _FUNCTIONS[metric.aggregation](this=value)
    if dialect in _WITHOUT_PERCENTILES:
        raise invalid(f"{part.name} is a {metric.aggregation}, which {dialect} cannot compute", "Use another engine.")
    function = exp.PercentileDisc if metric.aggregation == "discrete_percentile" else exp.PercentileCont
    share = exp.convert(0.5 if metric.percentile is None else metric.percentile)
    return exp.WithinGroup(this=function(this=share), expression=exp.Order(expressions=[exp.Ordered(this=value)]))


def _grouped(select: exp.Select, keys: Sequence[exp.Expr]) -> exp.Select:
    return select.group_by(*(key.copy() for key in dict.fromkeys(keys)), copy=False) if keys else select


def _join_to_ends(rule: NonAdditive, rows: Rows) -> exp.Join:
    """Keeps the rows of the first or last date of each period, among those that the filters leave."""
    over = rows.named(rule.over)
    periods = [axis for axis in rows.axes if axis.is_time or axis.field == over.field]
    keys = [rows.value(named) for named in (*map(rows.named, rule.per), *periods)]
    date, names = rows.stored_value(over.field), key_names(len(keys))
    end = (exp.Max if rule.keep == "last" else exp.Min)(this=date.copy())
    ends = _grouped(rows.select(*map(exp.alias_, keys, names), end.as_("end_date")), keys)
    on = (value.eq(exp.column(name, "ends")) for value, name in zip([*keys, date], [*names, "end_date"], strict=True))
    return exp.Join(this=ends.subquery("ends"), on=exp.and_(*on))


def _by_period(daily: exp.Query, names: Sequence[str], cumulative: Cumulative) -> exp.Select:
    keys, source = [exp.column(name) for name in names], daily.subquery("daily")
    if cumulative.period_value == "average":
        return _grouped(exp.select(*keys, exp.Avg(this=exp.column(VALUE)).as_(VALUE)).from_(source), keys)
    order = exp.Order(expressions=[exp.Ordered(this=exp.column(_DAY), desc=cumulative.period_value == "last")])
    place = exp.Window(this=exp.RowNumber(), partition_by=[key.copy() for key in keys], order=order)
    ranked = exp.select(*names, VALUE, place.as_("place")).from_(source)
    return exp.select(*names, VALUE).from_(ranked.subquery("ranked")).where(exp.column("place").eq(1))


def _in_every_period(select: exp.Select, axes: Mapping[str, Named], rows: Rows, default: float | None) -> exp.Query:
    """The periods that have data stay, also where the calendar does not reach."""
    table, day = rows.calendar()
    periods = {name: rows.value(axis, day) for name, axis in axes.items() if axis.is_time}
    calendar = exp.select(*(value.as_(name) for name, value in periods.items())).from_(table)
    calendar = _grouped(calendar.where(*rows.conditions(day)), list(periods.values()))
    columns = [exp.column(name, "periods" if name in periods else "found") for name in axes]
    figure = with_default(exp.column(VALUE, "found"), default).as_(VALUE)
    on = exp.and_(*(exp.column(name, "periods").eq(exp.column(name, "found")) for name in periods))
    filled = exp.select(*columns, figure).from_(calendar.subquery("periods"))
    filled = filled.join(select.subquery("found"), on, join_type="left")
    if rows.is_by_calendar:
        return filled
    beyond = exp.select(*(exp.column(name, "found") for name in axes), figure.copy()).from_(select.subquery("found"))
    beyond = beyond.join(calendar.subquery("periods"), on.copy(), join_type="left")
    is_unlisted = exp.column(next(iter(periods)), "periods").is_(exp.null())
    return exp.union(filled, beyond.where(is_unlisted), distinct=False)
