"""A user with a goal, played by a model."""

from attrs import field, frozen, validators

from invar_agents import AgentResult
from invar_agents.adapters.base import cannot_converse
from invar_agents_http.chat import Chat, NoAnswer

END = "[END]"
_ROLE = f"""You play a person who is talking to an assistant. The messages that you get are the assistant's.
Write only what the person says next, briefly. Make up no facts beyond those below, and never act as the assistant.
Once the goal is met, or clearly cannot be, write {END} and nothing else.

The person's goal:
"""


@frozen
class SimulatedUser:
    """`url` is the base of an OpenAI-compatible API. The model sees the goal and the replies, and never the calls."""

    goal: str
    url: str = field(kw_only=True, repr=False, validator=validators.matches_re(r"(?i)https?://.+"))
    model: str = field(kw_only=True)
    auth_env_var: str | None = field(default=None, kw_only=True)
    max_turns: int = field(default=10, kw_only=True, validator=validators.ge(1))
    timeout: float = field(default=60.0, kw_only=True)

    def __call__(self, so_far: AgentResult | None) -> str | None:
        """What the user says next, or None at the end."""
        turns, replies = (so_far.turns, so_far.replies) if so_far else ([], [])
        if len(turns) >= self.max_turns:
            return None
        messages = [{"role": "system", "content": _ROLE + self.goal}, {"role": "user", "content": "How can I help?"}]
        for turn, end in zip(turns, [*(turn.replies_before for turn in turns[1:]), None], strict=False):
            heard = "\n\n".join(reply.text for reply in replies[turn.replies_before : end]) or "(no reply)"
            messages += [{"role": "assistant", "content": turn.said}, {"role": "user", "content": heard}]
        # Words beside the mark, as in "Yes, do it. [END]", still have to reach the agent.
        return self._ask(messages).replace(END, "").strip() or None

    def _ask(self, messages: list[dict[str, str]]) -> str:
        try:
            return Chat(self.url, self.model, self.auth_env_var, self.timeout).answer(messages)
        except NoAnswer as error:
            raise cannot_converse(f"The simulated user gave no turn. {error.message}", error.next_step) from None
