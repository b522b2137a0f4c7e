"""What the guard asks of a contract check. The guard's own process imports this, so it imports no engine."""

from attrs import frozen

from invar_python.jobs import SearchRequest
from invar_python.notes import Note

LINES_UNREACHED = "; no input reached some of its lines"


@frozen(kw_only=True)
class Incident:
    """How an earlier try at the job lost its worker: it hung, unless it `is_death`."""

    note: Note
    is_death: bool
    error: str


@frozen(kw_only=True)
class ContractRequest:
    """If it `wants_inputs`, a contract that holds gives its encoded valid inputs as the findings' data."""

    search: SearchRequest
    wants_inputs: bool
    incidents: tuple[Incident, ...] = ()
