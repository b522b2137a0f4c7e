import json
from pathlib import Path

from returns.result import Failure, Result, Success

from pricing.core.discounts import discounted

__all__ = ["member_price"]


def member_price(price_list: Path, article: str) -> Result[int, Exception]:
    try:
        cents = int(json.loads(price_list.read_text(encoding="utf-8"))[article])
    except (OSError, KeyError, ValueError) as error:
        return Failure(error)
    return Success(discounted(cents, coupon=0, member=5))
