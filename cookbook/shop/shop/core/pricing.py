"""What things cost. Money is in whole cents."""

from dataclasses import dataclass

from invar_runtime import post, pre


@dataclass(frozen=True)
class Line:
    item: str
    unit_cents: int
    quantity: int


@pre(lambda cents, percent: cents >= 0 and 0 <= percent <= 100)
@post(lambda result, cents: 0 <= result <= cents, "a coupon never raises a price")
def discounted(cents: int, percent: int) -> int:
    """The price with a coupon, rounded in the customer's favour.

    >>> discounted(8000, 25)
    6000
    """
    return cents * (100 - percent) // 100


@pre(lambda line: line.unit_cents >= 0 and line.quantity >= 1)
@pre(lambda percent: 0 <= percent <= 100)
@post(lambda result, line: 0 <= result <= line.unit_cents * line.quantity)
def line_price(line: Line, percent: int) -> int:
    """What a line costs, and so what its refund pays.

    >>> line_price(Line("bulb", 400, 3), 25)
    900
    """
    return discounted(line.unit_cents * line.quantity, percent)


@pre(lambda lines: all(line.unit_cents >= 0 and line.quantity >= 1 for line in lines))
@pre(lambda percent: 0 <= percent <= 100)
@post(lambda result, lines: 0 <= result <= sum(line.unit_cents * line.quantity for line in lines))
def order_total(lines: list[Line], percent: int) -> int:
    """Each line is rounded on its own, so that refunding them all pays back exactly the total.

    >>> order_total([Line("lamp", 8000, 1), Line("bulb", 400, 3)], 25)
    6900
    """
    return sum(line_price(line, percent) for line in lines)
