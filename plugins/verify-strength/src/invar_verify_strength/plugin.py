"""What the verify-strength plugin gives."""

from collections.abc import Iterator

from invar_core import ProtocolPart, hookimpl
from invar_python import Audit


@hookimpl
def invar_audits() -> Iterator[Audit]:
    for name, summary in (
        ("weakening", "Compares each contract and check with its version at a git ref."),
        ("mutation", "Plants bugs in each function, and sees whether its contract and doctests notice."),
        ("coverage", "Measures the branches that doctests and valid inputs reach."),
    ):
        yield Audit(name=name, summary=summary, run=f"invar_verify_strength.{name}.audit:run")


@hookimpl
def invar_protocol() -> Iterator[ProtocolPart]:
    summary = "Before you finish, run `invar guard --base HEAD`. Restore any check that it says you weakened."
    yield ProtocolPart(
        name="weakening", summary=summary, text="invar_verify_strength.weakening.protocol:text", order=11
    )
