"""What this plugin registers with the host."""

from collections.abc import Iterator

from invar_core import Verifier, hookimpl
from invar_python import SetUp


@hookimpl
def invar_verifiers() -> Iterator[Verifier]:
    summary = "Runs the examples in docstrings."
    plan = "invar_verify_doctest.planning:plan"
    yield Verifier(name="doctest", domain="python", summary=summary, plan=plan, order=20)


@hookimpl
def invar_setups() -> Iterator[SetUp]:
    summary = "Runs doctests with the doctest_global_setup, path and flags in Sphinx's conf.py."
    yield SetUp(name="sphinx", summary=summary, find="invar_verify_doctest.sphinx:find")
