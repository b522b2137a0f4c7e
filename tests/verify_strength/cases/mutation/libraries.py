"""Model-written functions with other libraries' contracts."""

import deal
import icontract


@deal.pre(lambda n: 0 <= n <= 100)
@deal.ensure(lambda n, result: result == n + n + 1)
def tight_deal(n: int) -> int:
    return 2 * n + 1


@deal.pre(lambda n: 0 <= n <= 100)
@deal.post(lambda result: True)
def loose_deal(n: int) -> int:
    return 2 * n + 1


@deal.example(lambda: tight_deal_example(3) == 7)
@deal.pre(lambda n: 0 <= n <= 100)
def tight_deal_example(n: int) -> int:
    return 2 * n + 1


@icontract.snapshot(lambda items: list(items), name="before")
@icontract.ensure(lambda items, OLD: items == [*OLD.before, 1])
def tight_icontract(items: list[int]) -> None:
    items.append(1)


@icontract.require(lambda n: 0 <= n <= 100)
def loose_icontract(n: int) -> int:
    return 2 * n + 1
