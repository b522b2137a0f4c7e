"""What the python plugin gives."""

from collections.abc import Iterator

from invar_core import CheckPart, Comparer, Effect, Operation, ProtocolPart, SettingsTable, hookimpl
from invar_python import hookspecs, uninstalled


@hookimpl
def invar_hookspecs() -> Iterator[object]:
    yield hookspecs


@hookimpl
def invar_settings() -> Iterator[SettingsTable]:
    model = "invar_python.settings:GuardSettings"
    yield SettingsTable(name="guard", model=model, stricter={"*": "any"}, reserved=uninstalled.GUARD_KEYS)
    yield SettingsTable(name="exempt", model="invar_python.settings:Exemptions", stricter={"*": "any"})


@hookimpl
def invar_operations() -> Iterator[Operation]:
    yield Operation(
        name="guard",
        summary="Check Python code: rules, types, doctests and contracts. Run it after every edit.",
        run="invar_python.command:guard",
        effect=Effect.EXECUTE,
        can_watch=True,
    )


@hookimpl
def invar_check_parts() -> Iterator[CheckPart]:
    run, join = "invar_python.command:as_check_part", "invar_python.guard.summary:join_shards"
    yield CheckPart(name="code", summary="invar guard", run=run, order=10, join=join, needs="a Python file")


@hookimpl
def invar_comparers() -> Iterator[Comparer]:
    summary = "Contracts, doctests, escapes, and the guard's settings and baseline."
    yield Comparer(name="code", summary=summary, compare="invar_python.guard.comparing:compare")


@hookimpl
def invar_protocol() -> Iterator[ProtocolPart]:
    summary = (
        "Python: write the contract, then the code, then run `invar guard`. Never weaken a contract to get a pass."
    )
    yield ProtocolPart(name="guard", summary=summary, text="invar_python.protocol:text", order=10)
