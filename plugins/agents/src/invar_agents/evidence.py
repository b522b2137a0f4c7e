"""Why a result may not show all that the agent did or would have done."""

from collections.abc import Iterable

from invar_agents.matching import shown
from invar_agents.result import AgentResult, Part
from invar_agents.values import as_text

EVERY_PART: tuple[Part, ...] = ("calls", "arguments", "replies")
RATE_LIMITED = "the run was stopped by a rate limit (429)"


def why_partial(result: AgentResult, parts: Iterable[Part] = EVERY_PART) -> str:
    """Why something that these parts lack may have happened all the same, or "". Then its absence proves nothing."""
    if result.rate_limited:
        return f"{RATE_LIMITED}."
    causes = list(dict.fromkeys(cause for part in parts for cause in result.why_incomplete(part)))
    return f"the result is incomplete: {'; '.join(causes[:3])}." if causes else ""


def unrecorded_attributes(result: AgentResult) -> set[str]:
    """The attributes of the result, or of its calls, that are empty only because nothing recorded them."""
    calls = result.tool_calls
    recorded = {
        "tool_calls": result.has_trace or bool(calls),
        "args": result.has_arguments or not calls,
        "final_output": result.has_reply,
        "replies": result.has_reply,
    }
    return {name for name, is_recorded in recorded.items() if not is_recorded}


def why_cut_short(result: AgentResult) -> str:
    """The error that stands in place of a reply, or "". What such a run left undone earns no pass."""
    # A recording without content has no reply whatever happened, and its errors may be those of a tool.
    if result.errors and not as_text(result.final_output).strip() and (result.has_reply or not result.tool_calls):
        return f"the agent gave no reply, only an error: {shown(result.errors[0])}"
    return ""
