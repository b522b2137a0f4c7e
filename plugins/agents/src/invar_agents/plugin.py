"""What the agents plugin gives."""

from collections.abc import Iterator

from invar_agents import hookspecs
from invar_core import AgentAdapter, Effect, Operation, hookimpl


@hookimpl
def invar_hookspecs() -> Iterator[object]:
    yield hookspecs


@hookimpl
def invar_agent_adapters() -> Iterator[AgentAdapter]:
    summary = "Callables, and objects with `run`."
    yield AgentAdapter(name="python", summary=summary, load="invar_agents.adapters.python:PythonAdapter")


@hookimpl(specname="invar_operations")
def invar_contract_operations() -> Iterator[Operation]:
    home = "invar_agents.contract_commands"
    yield Operation(
        name="agent contract init",
        summary="Write an example contract for an agent.",
        run=f"{home}:init",
        render=f"{home}:render",
        effect=Effect.WRITE,
    )
    yield Operation(
        name="agent contract validate",
        summary="Check that an agent's contract file is well formed. Runs no agent.",
        run=f"{home}:validate",
        effect=Effect.READ,
    )
    yield Operation(
        name="agent generate scenarios",
        summary="Write scenarios, and a test file that runs them, from an agent's contract.",
        run=f"{home}:generate",
        render=f"{home}:render",
        effect=Effect.WRITE,
    )


@hookimpl
def invar_run_watchers() -> Iterator[hookspecs.RunWatcher]:
    yield hookspecs.RunWatcher(
        name="unverified",
        summary="Fails a run whose test collected a failure and never called `verify()`.",
        prepare="invar_agents.unverified:prepare",
        watch="invar_agents.unverified:watch",
    )
