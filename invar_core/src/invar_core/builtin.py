"""The host's own commands, formats and executor. They register through the same hooks as any plugin's."""

from collections.abc import Iterator

from invar_core.descriptors import Comparer, Effect, ExecutorFactory, Operation, Reporter
from invar_core.hookspecs import hookimpl


@hookimpl
def invar_operations() -> Iterator[Operation]:
    for name, module, summary in (
        ("version", "version", "Show the versions of Invar and Python."),
        ("plugins", "plugins", "List the plugins, what each gives, and why one failed to load."),
        ("rules", "rules", "List the static rules, or explain one with its reason and examples."),
        ("tools", "tools", "List the operations that an agent can call, with their JSON schemas."),
    ):
        place = f"invar_core.commands.{module}"
        yield Operation(
            name=name,
            summary=summary,
            run=f"{place}:run",
            render=f"{place}:render",
            effect=Effect.READ,
            is_offered=False,
        )
    yield Operation(
        name="check",
        summary="Run every part that the project has set up, and give one verdict.",
        run="invar_core.commands.check:run",
        effect=Effect.EXECUTE,
        can_watch=True,
    )
    yield Operation(
        name="merge",
        summary="Join stored JSON reports, such as those of shards, into one report with one verdict.",
        run="invar_core.commands.merge:run",
        effect=Effect.READ,
        is_offered=False,
    )
    yield Operation(
        name="accept",
        summary="Record why a contract or check was deliberately weakened, so that --base lets that change pass.",
        run="invar_core.commands.accept:accept",
        render="invar_core.commands.accept:render",
        effect=Effect.EXECUTE,
        people_only=True,
    )


@hookimpl
def invar_comparers() -> Iterator[Comparer]:
    summary = "The settings, and the code of local plugins."
    yield Comparer(name="settings", summary=summary, compare="invar_core.weakening.settings:compare")


@hookimpl
def invar_reporters() -> Iterator[Reporter]:
    yield Reporter(name="text", summary="For reading.", render="invar_core.reporters.text:render", suffixes=(".txt",))
    yield Reporter(
        name="json", summary="The result model.", render="invar_core.reporters.json:render", suffixes=(".json",)
    )


@hookimpl
def invar_executors() -> Iterator[ExecutorFactory]:
    yield ExecutorFactory(name="local", summary="Processes on this machine.", start="invar_core.workers.pool:LocalPool")
