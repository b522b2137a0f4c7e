"""What a grader of conversations is built from. This module is public."""

from pathlib import Path

from invar_agents.cases.files import rows_of
from invar_agents.evidence import why_cut_short, why_partial
from invar_agents.masking import TraceMasker
from invar_agents.observation import current as current_observation
from invar_agents.result import AgentResult
from invar_agents.statistics import wilson
from invar_agents.transcripts import exchanged
from invar_agents.turns import with_earlier
from invar_core import TranscriptStep

__all__ = ["current_observation", "masked_result", "rows_of", "steps_of", "why_not_whole", "wilson"]


def masked_result(result: AgentResult, root: Path, max_text: int) -> AgentResult:
    """A copy without secrets, fit to leave the machine. A text is cut after `max_text` characters."""
    return AgentResult.from_dict(TraceMasker(root, max_text).data(result))


def steps_of(result: AgentResult) -> tuple[list[TranscriptStep], list[TranscriptStep]]:
    """The turns, replies and calls of the history that the result continued, and then its own."""
    return exchanged(with_earlier(result.earlier), {}) if result.earlier else [], exchanged(result, {})


def why_not_whole(result: AgentResult) -> str:
    """Why the result may not show all that the agent said and did, or ""."""
    return why_partial(result) or why_cut_short(result) or ("" if result.has_reply else "no reply was recorded.")
