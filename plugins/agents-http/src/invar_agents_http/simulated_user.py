"""A user with a goal, played by a model."""

import os

from attrs import field, frozen, validators

from invar_agents import AgentResult
from invar_agents.adapters.base import cannot_converse, check_used_model, parsed_json, pick, wait_for
from invar_agents_http.events import value_at
from invar_agents_http.secrets import Secrets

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
        from invar_agents_http.exchange import post

        token = os.environ.get(self.auth_env_var, "").strip() if self.auth_env_var else ""
        if self.auth_env_var and not (token and token.isascii() and token.isprintable()):
            raise cannot_converse("The simulated user has no usable key.", f"Set {self.auth_env_var}.")
        headers = {"authorization": f"Bearer {token}"} if token else {}
        base, mark, query = self.url.partition("?")
        url = f"{base.rstrip('/')}/chat/completions{mark}{query}"
        reply = wait_for(post(url, {"model": self.model, "messages": messages}, headers, self.timeout))
        body = parsed_json(sent := reply.body.decode(errors="replace"))
        text = value_at(body, "choices.0.message.content") if isinstance(body, dict) else None
        if reply.status != 200 or not (isinstance(text, str) and text.strip()):
            cause = Secrets(url, headers).mask(reply.error or f"HTTP {reply.status}: {sent}")[:300]
            raise cannot_converse(f"The simulated user gave no turn. {cause}", "Check its url, model and key.")
        check_used_model(pick(body, "usage"), self.model)
        return text
