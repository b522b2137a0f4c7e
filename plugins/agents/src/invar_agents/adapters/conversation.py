"""Holding a conversation with an agent, one turn after another."""

from collections.abc import Callable, Iterable, Iterator
from inspect import isawaitable
from typing import Any, TypeAlias

from attrs import frozen

from invar_agents import observation
from invar_agents.adapters.waiting import wait_for
from invar_agents.assertion_records import AssertionRecord, BehaviorAssertionError
from invar_agents.evidence import why_cut_short
from invar_agents.result import AgentResult, Gap
from invar_agents.turns import joined
from invar_core import UsageError, describe_exception

MAX_TURNS = 200

Say: TypeAlias = Callable[[Any], AgentResult]
User: TypeAlias = Iterable[Any] | Callable[[AgentResult | None], Any]


@frozen
class Approval:
    """A turn that decides on all the calls that wait for approval. The model is told the `reason` for a refusal."""

    granted: bool = True
    reason: str = "The user refused."


def cannot_converse(cause: str, advice: str) -> UsageError:
    """An error that is not the agent's fault, so that the run is unchecked."""
    return UsageError(cause, advice, code="no_conversation")


def pending_calls(listed: object) -> list[dict[str, Any]]:
    """The requests that wait for approval, as `metadata["pending_tool_calls"]` has them, from names or dicts."""
    return [{"name": call.name, "args": call.args} for call in AgentResult.from_dict({"tool_calls": listed}).tool_calls]


def hold_conversation(say: Say, user: User) -> AgentResult:
    """The run's observation gets one result for all the turns, even after an exception."""
    if isinstance(user, str):
        raise TypeError("Give the user's turns as a list, not as one string.")
    parts: list[AgentResult] = []
    with observation.collecting() as seen:
        announced = 0
        try:
            for turn in (turns := _turns_of(user, parts)):
                announced = len(seen.results)
                _check_fits(turn, parts)
                parts.append(say(turn))
                announced = len(seen.results)
                if parts[-1].rate_limited or (why_cut_short(parts[-1]) and not _waits(parts[-1])):
                    is_cut_short = callable(user) or next(turns, None) is not None
                    break
            else:
                is_cut_short = False
        except BaseException as error:
            parts += seen.results[announced:][-1:]
            if parts:
                partial = joined(parts)
                partial.errors = partial.errors or [describe_exception(error)]
                observation.results_joined(seen.results, partial)
            raise
        if not parts:
            raise cannot_converse("The user said nothing.", "Give the conversation at least one turn.")
        whole = joined(parts)
        if is_cut_short:  # what the agent would have done in the other turns is not known
            whole.gaps.append(Gap(f"the conversation stopped on an error in turn {len(parts)}"))
        observation.results_joined(seen.results, whole)
    return whole


def _turns_of(user: User, parts: list[AgentResult]) -> Iterator[Any]:
    def ask(function: Callable[[AgentResult | None], Any]) -> Any:
        turn = function(joined(parts) if parts else None)
        return wait_for(turn) if isawaitable(turn) else turn

    turns = iter(lambda: ask(user), None) if callable(user) else user
    for number, turn in enumerate(turns, 1):
        if number > MAX_TURNS:
            raise cannot_converse(f"The user went on for more than {MAX_TURNS} turns.", "End the conversation sooner.")
        yield turn


def _waits(result: AgentResult) -> bool:
    return bool(result.metadata.get("pending_tool_calls") or result.metadata.get("is_interrupted"))


def _check_fits(turn: object, parts: list[AgentResult]) -> None:
    waits = bool(parts) and _waits(parts[-1])
    if isinstance(turn, Approval) and not parts:
        raise cannot_converse("A conversation cannot start with an Approval.", "Start with what the user says.")
    if isinstance(turn, Approval) and not waits:
        message = f"expected the agent to wait for approval in turn {len(parts)}; it did not"
        raise BehaviorAssertionError(AssertionRecord("converse", False, message, "missing_approval"), joined(parts))
    if isinstance(turn, str) and waits:
        raise cannot_converse(
            f"The agent waits for approval in turn {len(parts)}.", "Make the next turn Approval() or Approval(False)."
        )
