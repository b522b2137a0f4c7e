"""Asking a model at an OpenAI-compatible endpoint."""

import os
import time
from typing import Any

from attrs import field, frozen

from invar_agents.adapters.base import (
    RATE_LIMIT_STATUSES,
    check_used_model,
    parsed_json,
    pick,
    seconds_to_wait,
    wait_for,
)
from invar_agents.grading import current_observation
from invar_agents_http.events import value_at
from invar_agents_http.secrets import Secrets
from invar_core import InvarError

_BUSY = (*RATE_LIMIT_STATUSES, 503)
_PAUSES = (1.0, 4.0)
_SPARE_SECONDS = 0.5


class NoAnswer(InvarError):
    """The model said nothing that can be used. The message holds no credentials."""


@frozen
class Chat:
    """`url` is the API's base. `timeout` is for one answer, with its retries."""

    url: str = field(repr=False)
    model: str
    auth_env_var: str | None = None
    timeout: float = 60.0

    @property
    def address(self) -> str:
        """Where requests go, without credentials."""
        secrets = Secrets(self._endpoint, {})
        return secrets.url + secrets.mask("".join(self._endpoint.partition("?")[1:]))

    @property
    def _endpoint(self) -> str:
        base, mark, query = self.url.partition("?")
        return f"{base.rstrip('/').removesuffix('/chat/completions')}/chat/completions{mark}{query}"

    def masked(self, text: str) -> str:
        """Without this endpoint's credentials, which it may echo."""
        return Secrets(self._endpoint, {"authorization": self._token}).mask(text)

    @property
    def _token(self) -> str:
        return os.environ.get(self.auth_env_var, "").strip() if self.auth_env_var else ""

    def answer(self, messages: list[dict[str, str]], **options: Any) -> str:
        """An option that the model refuses by name, as reasoning models do `temperature`, is dropped."""
        from invar_agents_http.exchange import post

        headers, deadline, pauses = self._headers(), self._deadline(), list(_PAUSES)
        while (left := deadline - time.monotonic()) > 0:
            payload = {"model": self.model, "messages": messages, **options}
            reply = wait_for(post(self._endpoint, payload, headers, round(left, 1)))
            body = parsed_json(sent := reply.body.decode(errors="replace"))
            text = value_at(body, "choices.0.message.content") if isinstance(body, dict) else None
            if reply.status == 200 and isinstance(text, str) and text.strip():
                check_used_model(pick(body, "usage"), self.model)
                return text
            if reply.status == 400 and any(name in sent for name in options):
                options = {name: value for name, value in options.items() if name not in sent}
                continue
            if reply.status in _BUSY and pauses:
                usual, asked = pauses.pop(0), seconds_to_wait(reply.headers.get("retry-after"))
                if time.monotonic() + (pause := usual if asked is None else asked) < deadline:
                    time.sleep(pause)
                    continue
            # The advice that follows a connection error is about an agent.
            cause = reply.error.partition(". ")[0] or f"HTTP {reply.status}: {sent}"
            raise NoAnswer(f"{self.masked(cause)[:300].rstrip('.')}.", "Check its url, model, key and timeout.")
        raise NoAnswer("There was no time left to ask it.", "Raise the test's timeout.")

    def _headers(self) -> dict[str, str]:
        token = self._token
        if self.auth_env_var and not (token and token.isascii() and token.isprintable()):
            raise NoAnswer("It has no usable key.", f"Set {self.auth_env_var}.")
        return {"authorization": f"Bearer {token}"} if token else {}

    def _deadline(self) -> float:
        """Before the run's own, which would count a slow model here as the agent's failure."""
        own, run = time.monotonic() + self.timeout, current_observation()
        return min(own, run.deadline - _SPARE_SECONDS) if run and run.deadline else own
