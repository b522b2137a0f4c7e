import deal


def is_heap(items: list[int]) -> bool:
    return all(items[(at - 1) // 2] <= items[at] for at in range(1, len(items)))


@deal.pre(lambda heap, item: is_heap(heap))
@deal.post(is_heap)
def pushed(heap: list[int], item: int) -> list[int]:
    items, at = [*heap, item], len(heap)
    while at > 0:
        parent = (at - 1) // 2  # bug: parent = at // 2 if at > 2 else 0
        if items[parent] <= items[at]:
            break
        items[parent], items[at], at = items[at], items[parent], parent
    return items
