"""What one run spent."""

from collections.abc import Sequence
from typing import Self

from attrs import frozen

from invar_agents.result import AgentResult
from invar_agents.spending.prices import cost_of
from invar_agents.spending.usage import amount


@frozen(kw_only=True)
class Spent:
    """`cost` and `tokens` are what is known, which is all only if `is_priced` and `is_counted` say so."""

    cost: float = 0.0
    tokens: int = 0
    is_priced: bool = True
    is_counted: bool = True
    models: tuple[str, ...] = ()
    unpriced_models: tuple[str, ...] = ()

    @classmethod
    def on(cls, result: AgentResult) -> Self:
        cost, counts = amount(result.cost), [amount(result.input_tokens), amount(result.output_tokens)]
        prices = [(request.model, cost_of(request)) for request in result.usage if request.tokens and cost is None]
        return cls(
            cost=sum(price or 0.0 for _, price in prices) if cost is None else cost,
            tokens=int(sum(count or 0 for count in counts)),
            is_priced=cost is not None,
            is_counted=None not in counts and all(request.tokens for request in result.usage),
            models=tuple(sorted({request.model for request in result.usage} - {""})),
            unpriced_models=tuple(sorted({model for model, price in prices if model and price is None})),
        )

    @classmethod
    def total(cls, parts: Sequence["Spent"]) -> Self:
        return cls(
            cost=sum(part.cost for part in parts),
            tokens=sum(part.tokens for part in parts),
            is_priced=all(part.is_priced for part in parts),
            is_counted=all(part.is_counted for part in parts),
            models=tuple(sorted({model for part in parts for model in part.models})),
            unpriced_models=tuple(sorted({model for part in parts for model in part.unpriced_models})),
        )


UNKNOWN = Spent(is_priced=False, is_counted=False)
