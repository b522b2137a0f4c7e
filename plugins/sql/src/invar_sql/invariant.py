"""What must stay true of the data."""

from decimal import Decimal
from typing import Literal

from attrs import field, frozen

from invar_core import Location, Severity
from invar_sql.settings import DEFAULT_MAX_ROWS, DEFAULT_TIMEOUT
from invar_sql.thresholds import meets, telling_values


@frozen(kw_only=True)
class ShortForm:
    """A common invariant, whose SQL is written once the engine and its tables are known."""

    kind: Literal["not_null", "unique", "accepted_values", "relationships"]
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
