"""What the agents-http plugin gives."""

from collections.abc import Iterator

from invar_core import AgentAdapter, Comparer, Effect, Operation, hookimpl


@hookimpl
def invar_agent_adapters() -> Iterator[AgentAdapter]:
    yield AgentAdapter(
        name="http", summary="An agent behind an HTTP endpoint.", load="invar_agents_http.adapter:HttpAdapter"
    )


@hookimpl
def invar_operations() -> Iterator[Operation]:
    yield Operation(
        name="agent judge",
        summary="Measure how well a rubric judge agrees with your own labels. Requests may cost money.",
        run="invar_agents_http.judge.agreement:measure",
        effect=Effect.EXECUTE,
        is_offered=False,
    )


@hookimpl
def invar_comparers() -> Iterator[Comparer]:
    summary = "A rubric judge's kept verdicts."
    yield Comparer(name="verdicts", summary=summary, compare="invar_agents_http.judge.comparer:compare")
