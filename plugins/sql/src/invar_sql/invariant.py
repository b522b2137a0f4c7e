"""What must stay true of the data."""

from decimal import Decimal
from typing import Literal

from attrs import field, frozen

from invar_core import Location, Severity
from invar_sql.bounds import Bound, bound, seconds_in, tolerance_in
from invar_sql.settings import DEFAULT_MAX_ROWS, DEFAULT_TIMEOUT
from invar_sql.thresholds import meets, telling_values

Kind = Literal[
    "not_null",
    "unique",
    "accepted_values",
    "relationships",
    "range",
    "expression",
    "pattern",
    "freshness",
    "row_count",
    "totals",
]


@frozen(kw_only=True)
class ShortForm:
    """A common invariant, whose SQL is written once the engine and its tables are known."""

    kind: Kind
    table: str
    columns: tuple[str, ...]
    values: tuple[str | None, ...] = ()
    to: str = ""
    fields: tuple[str, ...] = ()
    where: str = ""

    @property
    def name(self) -> str:
        return "-".join((self.table, *self.columns, self.kind.replace("_", "-")))

    @property
    def description(self) -> str:
        claim = {
            "not_null": "is never NULL",
            "unique": "is unique",
            "accepted_values": "has only the accepted values",
            "relationships": f"always names a row of {self.to}",
        }[self.kind]
        return f"{self.table}({', '.join(self.columns)}) {claim}."


@frozen(kw_only=True)
class ExtendedForm(ShortForm):
    """The forms from `range` on. One that could never fail, or never hold, raises `ValueError`.

    A class of its own, since the text of a `ShortForm` is part of the id under which a weakening is accepted.
    `bounds` are as in "min 5". For `totals`, `columns` and `fields` are the keys, and `sum` and `to_sum` what is added.
    """

    bounds: tuple[str, ...] = ()
    expression: str = ""
    regex: str = ""
    within: str = ""
    sum: str = ""
    to_sum: str = ""
    to_where: str = ""
    tolerance: str = ""

    def __attrs_post_init__(self) -> None:
        if self.kind in ("range", "row_count"):
            self._check_limits()
        if self.kind == "freshness":
            seconds_in(self.within)
        if self.kind == "totals":
            tolerance_in(self.tolerance)
            if len(self.columns) != len(self.fields):
                raise ValueError("`by` must name as many columns of one table as of the other")
            if (self.table, self.sum, self.columns, self.where) == (self.to, self.to_sum, self.fields, self.to_where):
                raise ValueError("`totals` compares a total with itself, so it can never fail")

    def _check_limits(self) -> None:
        lower, upper = self.limits.get("lower"), self.limits.get("upper")
        if not self.bounds or len(self.limits) != len(self.bounds):
            raise ValueError(f"`{self.kind}` needs `min` or `above`, `max` or `below`, or one of each pair")
        if self.kind == "row_count" and any(limit.is_time for limit in self.limits.values()):
            raise ValueError("the bounds of `row_count` are numbers")
        if lower and upper and lower.is_time != upper.is_time:
            raise ValueError("one bound is a number, and the other a time")
        if lower and upper and (lower.value, lower.is_open or upper.is_open) > (upper.value, False):
            raise ValueError(f"no value is within {' and '.join(self.bounds)}")
        if self.kind == "row_count" and lower and not upper and (lower.value, lower.is_open) <= (Decimal(0), False):
            raise ValueError("every table has that many rows, so it can never fail; write `min: 1` for some")

    @property
    def limits(self) -> dict[str, Bound]:
        """By "lower" and "upper"."""
        pairs = (text.split(" ", 1) for text in self.bounds)
        return {"lower" if key in ("min", "above") else "upper": bound(key, text) for key, text in pairs}

    @property
    def gives_one_row(self) -> bool:
        return self.kind in ("freshness", "row_count") or (self.kind == "totals" and not self.columns)

    @property
    def name(self) -> str:
        if self.kind == "expression":
            return f"{self.table}: {' '.join(self.expression.split())}"
        parts = (self.table, " ".join(self.sum.split()), self.to, *self.columns, self.kind.replace("_", "-"))
        return "-".join(filter(None, parts))

    @property
    def description(self) -> str:
        columns, bounds = ", ".join(self.columns), " and ".join(self.bounds)
        bounds = bounds.replace("min ", "at least ").replace("max ", "at most ")
        own, other = (f"the sum of {summed}" if summed else "the number of rows" for summed in (self.sum, self.to_sum))
        scope = f" for each {columns}" * bool(columns) + f", within {self.tolerance}" * bool(self.tolerance)
        claim = {
            "range": f"{self.table}({columns}) is {bounds}",
            "expression": f"In every row of {self.table}, {self.expression}",
            "pattern": f"{self.table}({columns}) matches {self.regex}",
            "freshness": f"The newest {self.table}({columns}) is at most {self.within} old",
            "row_count": f"{self.table} has {bounds} rows",
            "totals": f"In {self.table}, {own} equals {other} in {self.to}{scope}",
        }[self.kind]
        return f"{' '.join(claim.split())}."


@frozen(kw_only=True)
class Invariant:
    """`sql` selects the rows that should not exist. It holds while there are at most `tolerate` of them.

    `fail_if` takes the place of `tolerate`, and `warn_if` is tried after it. With a `measure`, they judge that
    aggregate of the rows instead of their number. A threshold that cannot work raises `ValueError`.

    The evidence has up to `max_rows` of the rows, without the values of the columns in `mask`.
    """

    name: str
    sql: str = ""
    description: str = ""
    severity: Severity = field(default=Severity.BLOCK, converter=Severity)
    tags: tuple[str, ...] = ()
    tolerate: int = 0
    fail_if: str = ""
    warn_if: str = ""
    measure: str = ""
    timeout: float = DEFAULT_TIMEOUT
    max_rows: int = DEFAULT_MAX_ROWS
    mask: tuple[str, ...] = ()
    location: Location | None = None
    short_form: ShortForm | None = None

    def __attrs_post_init__(self) -> None:
        if self.fail_if and self.tolerate:
            raise ValueError("`fail_if` takes the place of `tolerate`; keep one of them")
        if not self.fail_if and (self.warn_if or self.measure):
            raise ValueError(
                f'`{"warn_if" if self.warn_if else "measure"}` needs a `fail_if` beside it, such as "> 10"'
            )
        form = self.short_form
        if isinstance(form, ExtendedForm) and form.gives_one_row and not self.measure and not meets(1, self.threshold):
            raise ValueError(f"`{form.kind}` finds one row at most, so with this threshold it can never fail")
        for condition in filter(None, (self.fail_if, self.warn_if)):
            values = telling_values([condition], is_count=not self.measure)
            if len({meets(value, condition) for value in values}) == 1 and condition == self.fail_if:
                raise ValueError(f"`fail_if: {condition}` gives the same verdict whatever the data")

    @property
    def threshold(self) -> str:
        return self.fail_if or f"> {self.tolerate}"

    def severity_at(self, value: int | Decimal) -> Severity | None:
        """None if it holds with that number of rows, or that value of the measure."""
        if meets(value, self.threshold):
            return self.severity
        if self.warn_if and meets(value, self.warn_if):
            return min(self.severity, Severity.WARN, key=lambda severity: severity.rank)
        return None
