"""The rows that one aggregate reads: its product, the joins that names call for, and the day on which each counts."""

from collections.abc import Sequence

from attrs import frozen
from sqlglot import exp

from invar_core import nearest
from invar_semantic.catalog.model import Catalog
from invar_semantic.catalog.names import reference_target
from invar_semantic.metrics.definitions import Part, dotted, read_expression
from invar_semantic.metrics.paths import METRIC_TIME, Field, Paths, Route, period_in, words_of
from invar_semantic.metrics.refusals import Unanswerable, invalid
from invar_semantic.metrics.spans import PERIODS, fits_in, period_end, read_span
from invar_semantic.requests.compiling import Binder, column_of, condition_of, period_start, table_of
from invar_semantic.requests.model import Filter
from invar_semantic.requests.selections import counts_years, refusal, spelled

_CALENDAR = "calendar_day"


@frozen
class Asked:
    """What every aggregate of a request shares. `dialect` is None for the SQL that the gate reads."""

    catalog: Catalog
    paths: Paths
    dimensions: Sequence[str]
    filters: Sequence[Filter]
    dialect: str | None
    bind: Binder


@frozen
class Named:
    """`is_time` marks the metric's time, which an offset or a window moves away from the row's own date."""

    field: Field
    period: str | None
    is_time: bool


class Rows:
    """Joins are added as names call for them. `period` is the finest by which the metric's time is grouped."""

    def __init__(self, part: Part, asked: Asked) -> None:
        self._part, self._asked, self._dialect = part, asked, asked.dialect
        self._aliases: dict[Route, str] = {(): part.product}
        self._joins: list[exp.Join] = []
        self._day: exp.Expr | None = None
        self.axes = [self.named(name, to_group=True) for name in asked.dimensions]
        periods = [str(axis.period) for axis in self.axes if axis.is_time]
        self.period = min(periods, key=PERIODS.index, default=None)
        self.is_by_calendar = False
        self._takes_whole_periods = False
        if part.offsets or part.metric.cumulative:
            self._move_in_time()

    def select(self, *columns: exp.Expr) -> exp.Select:
        """Make the columns first, since they add the joins."""
        conditions = self.conditions()
        table = table_of(self._asked.catalog.data_products[self._part.product].table, self._part.product)
        select = exp.select(*columns).from_(table, copy=False)
        select.set("joins", [join.copy() for join in self._joins])
        return select.where(*conditions, copy=False)

    def named(self, name: str, *, to_group: bool = False) -> Named:
        words, part = words_of(name), self._part
        if words[0] == METRIC_TIME and len(words) == 1 + bool(period_in(words)):
            field, period, is_time = self._time(), period_in(words), True
        else:
            field, period = self._asked.paths.find(part.product, name, to_group=to_group)
            is_cut = bool(period or field.stored or part.offsets or part.metric.cumulative)
            is_time = is_cut and not field.route and field.name == spelled(self._time_name(), [field.name])
        if period and field.stored and not fits_in(field.stored, period):
            message = f"{field.product} keeps {field.name} by {field.stored}, which does not divide into {period}s"
            raise Unanswerable(refusal("UNSUPPORTED_DATASET_TIME_GRAIN", message, f"Ask by {field.stored}."))
        return Named(field, period or field.stored or ("day" if is_time else None), is_time)

    def value(self, named: Named, day: exp.Expr | None = None) -> exp.Expr:
        if named.is_time and (day := day or self._day):
            return day.copy() if named.period == "day" else period_start(day, named.period, self._dialect)
        return self._cut(named.field, named.period)

    def stored_value(self, field: Field) -> exp.Expr:
        """The row's own, whatever the offset. The gate reads the column, which has one date in each stored period."""
        return self._cut(field, field.stored if self._dialect else None)

    def conditions(self, day: exp.Expr | None = None) -> list[exp.Expr]:
        """With `day`, only those on the metric's time alone, as conditions on that day."""
        conditions: list[exp.Expr] = []
        if day is None and self._part.offsets and not self.is_by_calendar:  # or such rows would be their own past
            conditions.append(self.stored_value(self._time()).is_(exp.null()).not_())
        for sql in self._part.filters:
            whole = read_expression(sql, self._asked.catalog).unnest()
            for term in list(whole.flatten()) if isinstance(whole, exp.And) else [whole]:
                condition = exp.paren(term)
                names = [(column, self.named(dotted(column))) for column in condition.find_all(exp.Column)]
                if day is None or all(named.is_time for _, named in names):
                    for column, named in names:
                        column.replace(self.value(named, day))
                    conditions.append(condition)
        for test in self._asked.filters:
            if (named := self.named(test.variable)).is_time or day is None:
                value = self.value(named, day or self._day_to_test(test.operator))
                conditions.append(condition_of(value, test, self._asked.bind))
        return conditions

    def expression(self, sql: str, route: Route = ()) -> exp.Expr:
        """Of the columns of the product at the end of the route."""
        name = route[-1].product if route else self._part.product
        variables, alias = self._asked.catalog.data_products[name].variables, self._alias(route)
        if known := spelled(sql, variables):
            return column_of(known, alias)
        found = exp.paren(read_expression(sql, self._asked.catalog))
        for column in list(found.find_all(exp.Column)):
            if (known := spelled(dotted(column), variables)) is None:
                advice = nearest(column.name, variables) or "Add it to the product, or correct the name."
                raise invalid(f"{sql!r} names {dotted(column)!r}, which is not a variable of {name}", advice)
            column.replace(column_of(known, alias))
        return found if isinstance(found.this, exp.Binary | exp.Predicate | exp.Unary) else found.this

    def calendar(self) -> tuple[exp.Table, exp.Column]:
        catalog = self._asked.catalog
        name, column = reference_target(catalog.calendar or "")
        product = catalog.data_products.get(name)
        if not product or (column,) not in product.unique_keys:
            advice = "Set `calendar: product.column` in the catalog, to a table whose grain is that column of dates."
            raise invalid(f"{self._part.name} needs a calendar, a table with one row for each day", advice)
        return table_of(product.table, _CALENDAR), column_of(column, _CALENDAR)

    def day(self) -> Named:
        """The day on which a row counts. For a cumulative metric, a row counts on many."""
        return Named(self._time(), "day", is_time=True)

    def _day_to_test(self, operator: str) -> exp.Expr | None:
        """An offset of whole periods gives the whole earlier period, if a range of days reaches into the later one."""
        if not (self._takes_whole_periods and self._day and operator[0] in "<>"):
            return None
        return (period_end if operator[0] == ">" else period_start)(self._day, str(self.period), self._dialect)

    def _cut(self, field: Field, period: str | None) -> exp.Expr:
        value = self.expression(field.sql, field.route)
        variable = self._asked.catalog.data_products[field.product].variables.get(field.sql)
        is_day = period == "day" and variable and (variable.type or "").lower() == "date"
        return period_start(value, period, self._dialect) if period and not is_day else value

    def _time_name(self) -> str:
        return self._part.metric.time or self._asked.catalog.data_products[self._part.product].time or ""

    def _time(self) -> Field:
        name, product = self._part.product, self._asked.catalog.data_products[self._part.product]
        if (field := self._asked.paths.own(name, self._time_name())) is None:
            advice = f"Name a column of {name} as its `time`, or as the metric's."
            message = f"{self._part.name} has no time column {self._time_name()}".strip()
            raise Unanswerable(refusal("NO_TIME_SUPPORT", message, advice))
        if field.sql == product.time and counts_years(product):
            message = f"{name} keeps {product.time} as a number, not as a date"
            advice = f"Group or filter by {product.time} itself."
            raise Unanswerable(refusal("UNSUPPORTED_DATASET_TIME_GRAIN", message, advice))
        return field

    def _move_in_time(self) -> None:
        """An offset moves each row forward, where every row then lands in the right period.

        Otherwise each day of the calendar looks back for its rows: 29, 30 and 31 March all look to the end of February.
        """
        name, offsets, cumulative = self._part.name, self._part.offsets, self._part.metric.cumulative
        if not self.period:
            if offsets or (cumulative and cumulative.window != "all"):
                message = f"{name} is taken at an offset or over a window, so it needs a period"
                raise invalid(message, "Give time_grain.")
            return
        field = self._time()
        self._takes_whole_periods = not cumulative and all(fits_in(self.period, span.period) for span in offsets)
        own = self._cut(field, field.stored or "day")
        in_months = any(span.is_in_months for span in offsets)
        to_start = any(span.count is None for span in offsets)
        if in_months and self.period == "week" and not (cumulative or to_start):
            raise invalid(f"{name} is offset by months, and no week starts a month before another", "Ask by month.")
        if not (cumulative or to_start or (in_months and self.period == "day")):
            self._day = own
            for span in reversed(offsets):
                self._day = span.after(self._day, self._dialect)
            return
        table, day = self.calendar()
        then: exp.Expr = day
        for span in offsets:
            then = span.before(then, self._dialect)
        if self._takes_whole_periods:
            own = self._cut(field, self.period)
        on: list[exp.Expr] = [own <= then if cumulative else own.eq(then)]
        if cumulative and cumulative.window != "all":
            start = (window := read_span(cumulative.window)).before(then, self._dialect)
            on.append(own >= start if window.count is None else own > start)
        if not cumulative and self.period != "day":
            on.append(day.eq(period_start(day, self.period, self._dialect)))
        self._joins.append(exp.Join(this=table, on=exp.and_(*on)))
        self._day, self.is_by_calendar = day, True

    def _alias(self, route: Route) -> str:
        if route not in self._aliases:
            step = route[-1]
            own = [self.expression(sql, route[:-1]) for sql, _ in step.on]
            alias = self._aliases[route] = f"{step.product}_{len(self._aliases)}"
            on = exp.and_(*(value.eq(column_of(key, alias)) for value, (_, key) in zip(own, step.on, strict=True)))
            table = table_of(self._asked.catalog.data_products[step.product].table, alias)
            self._joins.append(exp.Join(this=table, on=on, side="LEFT"))
        return self._aliases[route]
