"""What this plugin registers with the host."""

from collections.abc import Iterator

from invar_core import Verifier, hookimpl


@hookimpl
def invar_verifiers() -> Iterator[Verifier]:
    yield Verifier(name="mypy", domain="python", summary="Checks types.", plan="invar_verify_mypy.planning:plan")
