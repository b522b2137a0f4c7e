"""What must stay true of the data."""

from typing import Literal

from attrs import field, frozen

from invar_core import Location, Severity
from invar_sql.settings import DEFAULT_MAX_ROWS, DEFAULT_TIMEOUT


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

    The evidence has up to `max_rows` of the rows, without the values of the columns in `mask`.
    """

    name: str
    sql: str = ""
    description: str = ""
    severity: Severity = field(default=Severity.BLOCK, converter=Severity)
    tags: tuple[str, ...] = ()
    tolerate: int = 0
    timeout: float = DEFAULT_TIMEOUT
    max_rows: int = DEFAULT_MAX_ROWS
    mask: tuple[str, ...] = ()
    location: Location | None = None
    short_form: ShortForm | None = None
