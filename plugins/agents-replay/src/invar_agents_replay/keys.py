"""The providers' keys, without which an SDK refuses to make a client."""

import os
import re
from collections.abc import Iterable

from invar_agents_replay.traffic import Request
from invar_core import names_a_secret

_PLACEHOLDER = "no-key-q7Zx"
_FOR_MODELS_ONLY = re.compile(
    r"(?:(?:AZURE_)?OPENAI|ANTHROPIC|GEMINI|MISTRAL|GROQ|COHERE|CO|DEEPSEEK|XAI|OPENROUTER|TOGETHER|FIREWORKS|CEREBRAS)"
    r"_(?:API_KEY|AUTH_TOKEN)"
)
_SHORTEST = 4


def variables_used(requests: Iterable[Request]) -> tuple[str, ...]:
    """Those whose values were sent, and those of other providers, whose clients may be made and never used."""
    sent = {
        word
        for request in requests
        for text in (request.url.partition("?")[2], *request.headers.values())
        for word in (text, *re.split(r"[\s=/&]", text))
        if len(word) >= _SHORTEST
    }
    names = {name for name, value in os.environ.items() if value and _FOR_MODELS_ONLY.fullmatch(name)}
    names |= {name for name, value in os.environ.items() if value in sent and _may_hold_a_key(name)}
    return tuple(sorted(names | ({"AWS_SECRET_ACCESS_KEY"} if "AWS_ACCESS_KEY_ID" in names else set())))


def placeholders(recorded: Iterable[str]) -> dict[str, str]:
    """A real key is replaced too, so that a child process cannot spend it. One that a tool may share is left."""
    missing = [name for name in recorded if _may_hold_a_key(name) and not os.environ.get(name)]
    return dict.fromkeys([*missing, *filter(_FOR_MODELS_ONLY.fullmatch, os.environ)], _PLACEHOLDER)


def _may_hold_a_key(name: str) -> bool:
    return name.isidentifier() and (names_a_secret(name) or bool(re.search("(?:KEY|TOKEN)(?:_|$)", name.upper())))
