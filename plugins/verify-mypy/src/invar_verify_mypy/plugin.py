"""What this plugin registers with the host."""

from collections.abc import Iterator

from invar_core import SettingsTable, Verifier, hookimpl


@hookimpl
def invar_verifiers() -> Iterator[Verifier]:
    plan = "invar_verify_mypy.planning:plan"
    yield Verifier(name="mypy", domain="python", summary="Checks types.", plan=plan, order=10)


@hookimpl
def invar_settings() -> Iterator[SettingsTable]:
    yield SettingsTable(name="mypy", inside="guard", model="invar_verify_mypy.planning:Limits", stricter={"*": "any"})
