"""From tokens to US dollars: the project's own prices, and else the list that comes with genai-prices."""

import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from invar_agents.result import AgentResult
from invar_agents.settings import AgentSettings, Price
from invar_agents.spending.usage import Usage
from invar_core import Context, Report, from_plain, to_plain

_own_prices: dict[str, Price] = {}


def prepare(context: Context) -> dict[str, Any] | None:
    """With `watch`, the run watcher that takes the project's prices to the process of a run."""
    return {model: to_plain(price) for model, price in context.settings("agents", AgentSettings).prices.items()} or None


@contextmanager
def watch(prices: dict[str, Any], _observation: object) -> Iterator[Callable[[], Report]]:
    _own_prices.update({model.lower(): from_plain(price, Price) for model, price in prices.items()})
    try:
        yield lambda: Report(files_checked=1)
    finally:
        _own_prices.clear()


def add_cost(result: AgentResult) -> AgentResult:
    """Fill in the tokens and the cost from `usage`. The cost stays unknown unless every request has a price."""
    if not (tokens := sum(request.tokens for request in result.usage)):
        return result
    if result.input_tokens is None and result.output_tokens is None:
        result.input_tokens = sum(request.input_tokens for request in result.usage)
        result.output_tokens = tokens - result.input_tokens
    if result.cost is None and tokens >= (result.input_tokens or 0) + (result.output_tokens or 0):
        costs = [cost for request in result.usage if (cost := cost_of(request)) is not None]
        result.cost = sum(costs) if len(costs) == len(result.usage) else None
    return result


def cost_of(request: Usage) -> float | None:
    if not request.tokens:  # frameworks give zeros when the model reported nothing
        return None
    if price := _own_prices.get(request.model.lower()):
        return _at(price, request)
    return request.cost or (_listed(request) if request.model else None)


def _at(price: Price, request: Usage) -> float:
    cached = (request.cache_read_tokens, price.cache_read), (request.cache_write_tokens, price.cache_write)
    fresh = max(0, request.input_tokens - request.cache_read_tokens - request.cache_write_tokens)
    parts = (fresh, price.input), (request.output_tokens, price.output), *cached
    return sum(count * (price.input if rate is None else rate) for count, rate in parts) / 1_000_000


def _listed(request: Usage) -> float | None:
    """`calc_price` reads the installed list. The library fetches only in `UpdatePrices`, which is never started."""
    import genai_prices

    usage = genai_prices.Usage(
        input_tokens=request.input_tokens,
        output_tokens=request.output_tokens,
        cache_read_tokens=request.cache_read_tokens,
        cache_write_tokens=request.cache_write_tokens,
    )
    name = request.model.removeprefix("litellm/").removeprefix("models/")
    # Bedrock's names read "us.anthropic.claude-…". "litellm" takes the provider from "anthropic/…", or from the name.
    provider = "aws" if re.match(r"[a-z]+\.[a-z]", name) else "litellm"
    try:
        total = genai_prices.calc_price(usage, name, provider_id=provider).total_price
    except (LookupError, ValueError):  # an unknown model, or counts that do not add up
        return None
    return float(total) or None  # the list also has models without a price
