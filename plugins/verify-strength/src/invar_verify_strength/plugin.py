"""What the verify-strength plugin gives."""

from collections.abc import Iterator

from invar_core import Comparer, ProtocolPart, SettingsTable, hookimpl
from invar_python import Audit


@hookimpl
def invar_audits() -> Iterator[Audit]:
    yield Audit(
        name="weakening",
        summary="Compares each contract and check with its version at a git ref.",
        run="invar_verify_strength.weakening.audit:run",
        compares=True,
    )
    yield Audit(
        name="mutation",
        summary="Also plant bugs in each function, and see whether its checks notice.",
        run="invar_verify_strength.mutation.audit:run",
        is_enabled="invar_verify_strength.settings:is_mutation_enabled",
    )
    yield Audit(
        name="coverage",
        summary="Also measure which branches the doctests and valid inputs reach.",
        run="invar_verify_strength.coverage.audit:run",
    )


@hookimpl
def invar_settings() -> Iterator[SettingsTable]:
    model = "invar_verify_strength.settings:MutationSettings"
    yield SettingsTable(name="mutation", inside="guard", model=model, stricter={"*": "any"})


@hookimpl
def invar_comparers() -> Iterator[Comparer]:
    yield Comparer(
        name="mutation", summary="The setting mutation_enabled.", compare="invar_verify_strength.settings:compare"
    )


@hookimpl
def invar_protocol() -> Iterator[ProtocolPart]:
    summary = "Before you finish, run `invar guard --base HEAD`. Restore any check that it says you weakened."
    yield ProtocolPart(
        name="weakening", summary=summary, text="invar_verify_strength.weakening.protocol:text", order=11
    )
