"""Runs an agent that stands behind an HTTP endpoint."""

import json
import math
import os
from collections.abc import Callable, Mapping
from typing import Any, Self
from uuid import uuid4

from invar_agents import AgentResult, Approval, Gap, Reply, Usage
from invar_agents.adapters.base import (
    RATE_LIMIT_STATUSES,
    BaseAdapter,
    Say,
    agent_finished,
    as_text,
    cannot_converse,
    looks_failed,
    pending_calls,
    pick,
    seconds_to_wait,
    wait_for,
)
from invar_agents_http.events import Stream, value_at
from invar_agents_http.injecting import asked_for, take_injected
from invar_agents_http.secrets import Secrets

MAX_DEPTH = 100


class BadReply(ValueError):
    """The endpoint answered, but not with what an agent did."""


class HttpAdapter(BaseAdapter):
    """Sends one POST for each run, and never repeats it. Whatever goes wrong is in the result's `errors`."""

    def __init__(
        self,
        url: str,
        *,
        request_key: str = "input",
        request_extra: Mapping[str, Any] | None = None,
        response_output_key: str = "output",
        response_tools_key: str | None = "tool_calls",
        response_steps_key: str | None = "steps",
        response_latency_key: str | None = "latency",
        response_cost_key: str | None = "cost",
        conversation_key: str = "conversation_id",
        response_conversation_key: str | None = "",
        history_key: str | None = None,
        approval_key: str = "approval",
        inject_key: str | None = None,
        headers: Mapping[str, str] | None = None,
        auth_env_var: str | None = None,
        timeout: float = 30.0,
        failed: Callable[[Any], bool] = looks_failed,
    ) -> None:
        super().__init__(failed=failed)
        self.url, self.timeout = url.strip(), timeout
        self.request_key, self.request_extra = request_key, dict(request_extra or {})
        self.response_output_key, self.response_tools_key = response_output_key, response_tools_key
        self.response_steps_key, self.response_latency_key = response_steps_key, response_latency_key
        self.response_cost_key, self.inject_key = response_cost_key, inject_key
        self.conversation_key, self.history_key = conversation_key, history_key
        self.approval_key = approval_key
        self.response_conversation_key = (
            conversation_key if response_conversation_key == "" else response_conversation_key
        )
        self._headers = {name.lower(): value.strip() for name, value in (headers or {}).items()}
        token = os.environ.get(auth_env_var, "").strip() if auth_env_var else ""
        if token:
            self._headers["authorization"] = f"Bearer {token}"
        self._empty_variable = None if token else auth_env_var
        if not self.url.lower().startswith(("http://", "https://")):
            raise ValueError("The agent's URL must start with http:// or https://.")
        for name, value in self._headers.items():
            if not (value.isascii() and value.isprintable()):
                raise ValueError(f"The {name} header holds a line break or a character outside ASCII. Remove it.")
        self._secrets = Secrets(self.url, self._headers)

    @classmethod
    def from_env(
        cls, *, url_env_var: str = "INVARIUM_HTTP_URL", auth_env_var: str | None = "INVARIUM_HTTP_TOKEN", **kwargs: Any
    ) -> Self:
        if not (url := os.environ.get(url_env_var, "").strip()):
            raise ValueError(f"{url_env_var} is not set. Set it to the agent's URL.")
        return cls(url, auth_env_var=auth_env_var, **kwargs)

    def run(self, agent: Any, prompt: str | None = None) -> AgentResult:
        """The endpoint is the agent, so `run(prompt)` and `run(None, prompt)` both work."""
        return self.run_input(agent if prompt is None else prompt)

    def run_input(self, input_text: str) -> AgentResult:
        return self._exchange(input_text, {})

    def converse(self, agent: Any, user: Any = None, **options: Any) -> AgentResult:
        """As with `run`, the agent may be left out."""
        return super().converse(None, agent if user is None else user, **options)

    async def aconverse(self, agent: Any, user: Any = None, **options: Any) -> AgentResult:
        return await super().aconverse(agent, user, **options)

    def open_conversation(self, agent: Any) -> Say:
        """Each request carries the messages so far, or else the conversation's id."""
        history: list[dict[str, str]] = []
        known_id = self.request_extra.get(self.conversation_key)
        if known_id is None and self.response_conversation_key is None:
            known_id = str(uuid4())

        def say(prompt: object) -> AgentResult:
            nonlocal known_id
            if not isinstance(prompt, str | Approval):
                raise cannot_converse("A web service takes text or an Approval.", "Give each turn as one.")
            if history and known_id is None and not self.history_key:
                raise cannot_converse(
                    f"The reply has no {self.response_conversation_key!r}, so the next turn would start afresh.",
                    "Set conversation_key or history_key, or response_conversation_key=None to send an id of Invar's.",
                )
            more: dict[str, Any] = {} if known_id is None else {self.conversation_key: known_id}
            if isinstance(prompt, Approval):
                reason = None if prompt.granted else prompt.reason
                more[self.approval_key] = {"granted": prompt.granted, "reason": reason}
                prompt = ""
            else:
                history.append({"role": "user", "content": prompt})
            result = self._exchange(prompt, more | ({self.history_key: history} if self.history_key else {}))
            history.extend({"role": "assistant", "content": reply.text} for reply in result.all_replies())
            known_id = result.metadata.get("conversation_id", known_id)
            return result

        return say

    def _exchange(self, input_text: str, more: Mapping[str, Any]) -> AgentResult:
        from invar_agents_http.exchange import post

        payload = {self.request_key: input_text, **self.request_extra, **more, **asked_for(self.inject_key)}
        reply = wait_for(post(self.url, payload, self._headers, self.timeout))
        if reply.error:
            result = self._failure(input_text, reply.error)
        elif not 200 <= reply.status < 300:
            excerpt = self._secrets.mask(reply.body.decode(errors="replace"))[:500].strip()
            unset = self._empty_variable and reply.status in (401, 403)
            advice = f" No token was sent, because {self._empty_variable} is not set." if unset else ""
            result = self._failure(input_text, f"HTTP {reply.status}: {excerpt or reply.reason}{advice}")
            wait = seconds_to_wait(reply.headers.get("retry-after"))
            if reply.status in RATE_LIMIT_STATUSES or (reply.status == 503 and wait is not None):
                result.rate_limited, result.retry_after = True, wait
        elif reply.headers.get("content-type", "").lower().startswith("text/event-stream"):
            is_framed = "content-length" in reply.headers or "transfer-encoding" in reply.headers
            result = self._read_stream(input_text, reply.body, is_framed=is_framed)
        else:
            try:
                result = self.normalize(input_text, json.loads(reply.body))
            except (ValueError, RecursionError) as error:
                result = self._failure(input_text, f"JSON parse error: {error}")
        if result.latency is None:
            result.latency = reply.seconds
        take_injected(agent_finished(result))
        return result

    def normalize(self, prompt: str, raw_result: Any) -> AgentResult:
        try:
            return self._read(prompt, self._masked(raw_result, MAX_DEPTH))
        except BadReply as error:
            return self._failure(prompt, f"Bad reply: {error}")

    def _read_stream(self, prompt: str, body: bytes, *, is_framed: bool) -> AgentResult:
        figures = self.response_steps_key, self.response_latency_key, self.response_cost_key
        stream = Stream(self.response_output_key, self.response_tools_key, (*figures, self.response_conversation_key))
        try:
            stream.read(body, is_framed=is_framed)
        except (ValueError, RecursionError) as error:
            return self._failure(prompt, f"Bad reply: the stream of events cannot be read: {error}.")
        if stream.gaps:  # the reply may be in what was not understood
            stream.body.setdefault(self.response_output_key, None)
        result = self.normalize(prompt, stream.body)
        result.gaps[:0] = [Gap(self._secrets.mask(gap.cause)) for gap in stream.gaps]
        result.replies = [Reply(self._secrets.mask(reply.text), reply.calls_before) for reply in stream.replies]
        if "".join(reply.text for reply in result.replies) != result.final_output:
            result.replies = result.all_replies()
        return result

    def _read(self, prompt: str, body: object) -> AgentResult:
        if not isinstance(body, dict):
            raise BadReply(f"it must be a JSON object, not {type(body).__name__}.")
        entries = value_at(body, self.response_tools_key)
        if not isinstance(entries, list | None):
            raise BadReply(f"{self.response_tools_key!r} must be a list, not {type(entries).__name__}.")
        told = AgentResult.from_dict({"tool_calls": list(map(_call, entries or ()))})
        calls, output, tools = told.tool_calls, value_at(body, self.response_output_key), body.get("available_tools")
        if pending := pending_calls(list(map(_call, _listed(body.get("pending_tool_calls"))))):
            output = "" if output is None else output
        errors = [as_text(error) for key in ("error", "errors") for error in _listed(body.get(key))]
        if output is None and self.response_output_key not in body and not errors:
            keys = ", ".join(list(body)[:20]) or "none"
            errors = [f"Bad reply: it has no {self.response_output_key!r}. Set response_output_key. Its keys: {keys}."]
        listed = value_at(body, self.response_steps_key)
        steps = len(listed) if isinstance(listed, list) else _number(body, self.response_steps_key)
        usage = body.get("usage")
        tokens = pick(usage, "input_tokens", "prompt_tokens"), pick(usage, "output_tokens", "completion_tokens")
        result = AgentResult(
            prompt,
            as_text(output),
            tool_calls=calls,
            steps=len(calls) if steps is None else int(steps),
            errors=errors,
            latency=_number(body, self.response_latency_key),
            cost=_number(body, self.response_cost_key),
            metadata={"http_url": self._secrets.url},
            input_tokens=tokens[0] if isinstance(tokens[0], int) else None,
            output_tokens=tokens[1] if isinstance(tokens[1], int) else None,
            usage=[Usage.read(usage, body.get("model"))] if usage else [],
            has_trace=entries is not None,
            has_arguments=told.has_arguments,
            has_reply=output is not None or bool(errors),
            is_structured=isinstance(output, dict),
            available_tools=list(map(str, tools)) if isinstance(tools, list) else None,
            gaps=told.gaps + _gaps_in(output, key=self.response_output_key, has_errors=bool(errors)),
        )
        if (conversation := value_at(body, self.response_conversation_key)) not in (None, ""):
            result.metadata["conversation_id"] = conversation
        if pending:
            result.metadata["pending_tool_calls"] = pending
        result.replies = result.all_replies()
        return self.judged(result)

    def _failure(self, prompt: str, message: str) -> AgentResult:
        errors = [self._secrets.mask(message)]
        return AgentResult(prompt, "", errors=errors, metadata={"http_url": self._secrets.url}, has_trace=False)

    def _masked(self, value: object, room: int) -> Any:
        if room < 0:
            raise BadReply(f"it is nested more than {MAX_DEPTH} deep.")
        if isinstance(value, dict):
            return {self._secrets.mask(key): self._masked(item, room - 1) for key, item in value.items()}
        if isinstance(value, list):
            return [self._masked(item, room - 1) for item in value]
        return self._secrets.mask(value) if isinstance(value, str) else value


def _listed(value: object) -> list[Any]:
    return value if isinstance(value, list) else [value] if value else []


def _number(body: dict[Any, Any], key: str | None) -> float | None:
    if (value := value_at(body, key)) is None:
        return None
    try:
        number = float(value)
    except (TypeError, ValueError, OverflowError):
        number = math.nan
    if not 0 <= number < math.inf:
        raise BadReply(f"{key!r} must be a number that is not negative, and is {as_text(value)[:50]!r}.")
    return number


def _call(entry: object) -> Any:
    if not isinstance(entry, str | dict):
        raise BadReply(f"a tool call must be a name or an object, not {type(entry).__name__}.")
    return entry if isinstance(entry, str) else {"success": True, **entry}  # the adapter's rule judges its output


def _gaps_in(output: object, *, key: str, has_errors: bool) -> list[Gap]:
    if output is None:
        return [] if has_errors else [Gap(f"the endpoint's {key!r} is null", "replies")]
    # Content blocks are read as their text, which leaves out any others.
    if not isinstance(output, list) or as_text(output).startswith("[{"):
        return []
    kinds = {str(pick(block, "type")) for block in output if isinstance(block, dict) and not pick(block, "text")}
    return [
        Gap(f"{key!r} has a block of the type {kind!r}") for kind in sorted(kinds - {"text", "thinking", "reasoning"})
    ]
