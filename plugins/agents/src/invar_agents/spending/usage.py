"""The tokens of one request to a model."""

import math
from typing import Any, Self

from attrs import frozen

from invar_agents.values import pick


@frozen
class Usage:
    """`input_tokens` includes the tokens that were read from the provider's cache, and those written to it.

    `cost` is in US dollars, where the provider or the framework stated it.
    """

    model: str = ""
    input_tokens: int = 0
    output_tokens: int = 0
    cache_read_tokens: int = 0
    cache_write_tokens: int = 0
    cost: float | None = None

    @property
    def tokens(self) -> int:
        return self.input_tokens + self.output_tokens

    @classmethod
    def read(cls, usage: Any, model: Any = None) -> Self:
        """From the `usage` of a provider's or a framework's reply, as an object or a dict.

        >>> Usage.read({"prompt_tokens": 9, "prompt_tokens_details": {"cached_tokens": 4}}, "m").cache_read_tokens
        4
        >>> Usage.read({"input_tokens": 5, "cache_read_input_tokens": 4}).input_tokens
        9
        """
        details = pick(usage, "input_tokens_details", "prompt_tokens_details", "input_token_details")
        read = _count(usage, "cache_read_tokens", "cached_prompt_tokens", "cached_content_token_count")
        written = _count(usage, "cache_write_tokens", "cache_creation_tokens")
        # Anthropic counts these beside `input_tokens`. All others, and its proxies' `prompt_tokens`, count them in.
        beside = _count(usage, "cache_read_input_tokens"), _count(usage, "cache_creation_input_tokens")
        name = model or pick(usage, "model")
        return cls(
            name if isinstance(name, str) else "",
            _count(usage, "prompt_tokens", "prompt_token_count") or _count(usage, "input_tokens") + sum(beside),
            _count(usage, "output_tokens", "completion_tokens", "candidates_token_count"),
            read or beside[0] or _count(details, "cached_tokens", "cache_read"),
            written or beside[1] or _count(details, "cache_write_tokens", "cache_creation"),
            amount(pick(usage, "cost")),
        )


def amount(value: object) -> float | None:
    """A figure that an agent gave, unless it is no number that could have been spent.

    >>> amount("0.5"), amount(-1), amount(float("nan")), amount(None)
    (0.5, None, None, None)
    """
    try:
        number = float(str(value))
    except ValueError:
        return None
    return number if 0 <= number < math.inf else None


def _count(source: object, *names: str) -> int:
    return int(amount(pick(source, *names)) or 0)
