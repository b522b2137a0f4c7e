from typing import Iterator, Sequence, Tuple
from icontract import DBC, ensure, require


class Deck(DBC):
    @require(lambda cards: all(card > 0 for card in cards))
    @require(lambda cards: len(set(cards)) == len(cards), "unique cards")
    def __init__(self, cards: Sequence[int]) -> None:
        self.cards = tuple(cards)

    def __len__(self) -> int:
        return len(self.cards)

    def __iter__(self) -> Iterator[int]:
        return iter(self.cards)


@require(lambda one, two: len(one) > 0 and len(two) > 0)
@require(lambda one, two: not set(one).intersection(two))
@ensure(lambda one, two, result: len(result[0]) + len(result[1]) == len(one) + len(two))
def play_round(one: Deck, two: Deck) -> Tuple[Deck, Deck]:
    a, b = one.cards[0], two.cards[0]
    if a > b:
        return Deck(one.cards[1:] + (a, b)), Deck(two.cards[1:])
    return Deck(one.cards[1:]), Deck(two.cards[1:] + (b, a))  # bug: return Deck(one.cards[1:]), Deck(two.cards[1 : len(one) + 2] + (b, a))
