"""What this plugin registers with the host."""

from collections.abc import Iterator

from invar_core import Verifier, hookimpl


@hookimpl
def invar_verifiers() -> Iterator[Verifier]:
    summary = "Runs the examples in docstrings."
    plan = "invar_verify_doctest.planning:plan"
    yield Verifier(name="doctest", domain="python", summary=summary, plan=plan, order=20)
