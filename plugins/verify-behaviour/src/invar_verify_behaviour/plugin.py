"""What the verify-behaviour plugin gives."""

from collections.abc import Iterator

from invar_core import ProtocolPart, hookimpl
from invar_python import Audit


@hookimpl
def invar_audits() -> Iterator[Audit]:
    yield Audit(
        name="behaviour",
        summary="Looks for a call on which a changed function behaves otherwise than at a git ref.",
        run="invar_verify_behaviour.audit:run",
        compares=True,
    )


@hookimpl
def invar_protocol() -> Iterator[ProtocolPart]:
    summary = "`invar guard --base HEAD` shows calls that now behave otherwise. Pin each with a test, or restore it."
    yield ProtocolPart(name="behaviour", summary=summary, text="invar_verify_behaviour.protocol:text", order=12)
