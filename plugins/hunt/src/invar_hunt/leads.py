"""What the audit asks of a worker, and gets back. The guard's own process imports this, so it imports no engine."""

from attrs import frozen

from invar_python import SearchRequest

KIND = "hunt"
CRASH, BROKEN_LAW, LIKELY_LAW = "likely_crash", "likely_law_broken", "likely_law"


@frozen
class HuntRequest:
    """One that `keeps_small` leaves large numbers out, since one of them hung a worker."""

    search: SearchRequest
    keeps_small: bool = False


@frozen(kw_only=True)
class Lead:
    """A finding that nobody's promise backs. The higher its `score`, the likelier it is a bug, for these `reasons`.

    Leads with one `cause` are one finding. `contract` has the decorators that would keep it checked.
    """

    code: str
    message: str
    call: str
    cause: str
    score: int
    reasons: list[str]
    contract: list[str]
    file: str = ""
    line: int = 0
