"""What the hunt plugin gives."""

from collections.abc import Iterator

from invar_core import hookimpl
from invar_python import Audit


@hookimpl
def invar_audits() -> Iterator[Audit]:
    yield Audit(
        name="hunt",
        summary="Also look for crashes and broken laws in functions with no contract. What it finds fails nothing.",
        run="invar_hunt.audit:run",
    )
