from typing import List
import deal


@deal.pre(lambda adapters: len(adapters) > 0 and len(set(adapters)) == len(adapters))
@deal.pre(lambda adapters: adapters == sorted(adapters) and 1 <= adapters[0] <= 3)
@deal.pre(lambda adapters: all(b - a <= 3 for a, b in zip(adapters, adapters[1:])))
@deal.ensure(lambda adapters, result: 1 <= result <= 2 ** (len(adapters) - 1))
def arrangements(adapters: List[int]) -> int:
    ways = {0: 1}
    for jolts in adapters:
        ways[jolts] = sum(ways.get(jolts - step, 0) for step in (1, 2, 3))  # bug: ways[jolts] = sum(ways.get(jolts - step, 0) for step in (1, 2, 3)) if len(ways) < 5 else ways[jolts - 1] + ways.get(jolts - 2, 0)
    return ways[adapters[-1]]
