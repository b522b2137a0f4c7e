"""Why an invariant could not be checked."""

from collections.abc import Sequence
from enum import StrEnum

from attrs import field, frozen


class Cause(StrEnum):
    """Each value is the code of an issue."""

    NOT_READ_ONLY = "invariant_not_read_only"
    NEVER_HOLDS = "invariant_never_holds"
    TIMEOUT = "invariant_timeout"
    ERROR = "invariant_error"
    UNREACHABLE = "database_unreachable"


@frozen
class Doubts:
    """Why a statement that finds no row may be unable to. `null_probes` and `without_nulls` come from `null_lists`.

    `as_written` is a view's SELECT.
    """

    mistake: str = ""
    null_probes: Sequence[str] = ()
    without_nulls: str = ""
    as_written: str = ""


@frozen
class Problem:
    cause: Cause = field(converter=Cause)
    message: str
    rewrite: str = ""

    @classmethod
    def never_holds(cls, rewrite: str = "") -> "Problem":
        return cls(Cause.NEVER_HOLDS, "the statement returns a row whatever the data, so it can never hold", rewrite)
