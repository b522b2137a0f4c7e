import json
import uuid
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass

from invar_runtime import agrees_with, idempotent, order_independent, post, pre, raises, round_trip


def unescape(text: str) -> str:
    return text.replace("%20", " ")


@round_trip(unescape)
def escape(text: str) -> str:  # -> law_broken unescape(escape('%20')) returned ' ', where '%20' was put in
    return text.replace(" ", "%20")


@round_trip(unescape, when=lambda text: "%" not in text)
def escape_plain(text: str) -> str:
    return text.replace(" ", "%20")


@round_trip(unescape, when=lambda text: len(text) < 0)
def escape_nothing(text: str) -> str:  # -> unchecked no input put @round_trip(unescape) to the test
    return text


@round_trip(lambda text: parse(text))
def show(number: int) -> str:  # -> law_broken parse(show(-1)) broke the precondition text.isdecimal() of parse
    return str(number)


@pre(lambda number: number >= 0)
@round_trip(lambda text: parse(text))
def show_count(number: int) -> str:
    return str(number)


@pre(lambda text: text.isdecimal())
def parse(text: str) -> int:
    return int(text[:200])


def unshift(shifted: int, key: int) -> int:
    return shifted - key


@round_trip(unshift)
def shift(number: int, key: int = 3) -> int:
    return number + key


@round_trip(unshift, of="number")
def shift_far(key: int, number: int) -> int:  # -> law_broken unshift(shift_far(1, 0), 1) returned 1
    return number + 2 * key


@round_trip(lambda result, number: number)
def peeking(number: int) -> int:  # -> unchecked no value for the parameter `number`
    return 0


@round_trip(json.loads)
def dump(table: dict[int, int]) -> str:  # -> law_broken json.loads(dump({0: 0})) returned {'0': 0}
    return json.dumps(table)


@round_trip(list.copy)
def drained(items: list[int]) -> list[int]:
    return [items.pop(0) for _ in range(len(items))]


@round_trip(lambda doubled: (number // 2 for number in doubled))
def double(numbers: Iterable[int]) -> Iterator[int]:
    for number in numbers:
        yield 2 * number


async def decrement(number: int) -> int:
    return abs(number - 1)


@round_trip(decrement)
async def increment(number: int) -> int:  # -> law_broken returned 1, where -1 was put in
    return number + 1


@dataclass
class Point:
    x: int
    y: int

    @round_trip(lambda pair: Point(*pair))
    def pair(self) -> tuple[int, int]:
        return self.x, self.y

    @round_trip(lambda pair: Point(*pair))
    def flipped(self) -> tuple[int, int]:  # -> law_broken Point(*Point(
        return self.y, self.x


class Ticket:
    def __init__(self, number: int | None = None) -> None:
        self.number = uuid.uuid4().int if number is None else number

    @round_trip(lambda text: Ticket(int(text)))
    def text(self) -> str:
        return str(self.number)


@round_trip(lambda numbers: [number + 1 for number in numbers])
def collected(numbers: Iterator[int]) -> list[int]:  # -> law_broken
    return list(numbers)


@idempotent
def applied(number: int, change: Callable[[int], int]) -> int:  # -> law_broken
    return change(number) + number


@idempotent
def squeeze(text: str) -> str:  # -> law_broken squeeze(squeeze('   ')) returned ' ', but squeeze('   ') returned '  '
    return text.replace("  ", " ")


@idempotent(of="number")
def clamp(top: int, number: int) -> int:
    return min(top, number)


@idempotent
def same_float(number: float) -> float:
    return number + 0.0


@idempotent(of="numbr")
def misspelt(number: int) -> int:  # -> unchecked `numbr`, which is no parameter
    return number


@agrees_with(list.sort)
def in_place(items: list[int]) -> None:  # -> unchecked a result other than None
    items.reverse()


@agrees_with(sorted)
def arranged(items: list[int], reverse: bool = False) -> list[int]:  # -> law_broken but sorted([0, 0], reverse=False)
    return sorted(set(items), reverse=reverse)


@pre(lambda n: 0 <= n < 2000)
def slow_total(n: int) -> int:
    return sum(range(n + 1))


@agrees_with(slow_total)
def total(n: int) -> int:
    return n * (n + 1) // 2


@raises(ValueError)
@agrees_with(abs)
def size(n: int) -> int:  # -> law_broken size(7) raised ValueError
    if n == 7:
        raise ValueError("unlucky")
    return abs(n)


@pre(lambda number: 0 <= number <= 1e6)
@agrees_with(lambda number: [number / 10], tolerance=1e-9)
def tenth(number: float) -> list[float]:
    return [number * 0.1]


@pre(lambda number: 0 <= number <= 1e6)
@agrees_with(lambda number: [number / 10])
def exact_tenth(number: float) -> list[float]:  # -> law_broken
    return [number * 0.1]


@order_independent
def longest(words: list[str]) -> str:  # -> law_broken which breaks @order_independent
    return max(words, key=len, default="")


@order_independent
def last_of_three(*numbers: int) -> int:  # -> law_broken
    return numbers[2] if len(numbers) > 2 else 0


@post(lambda result: result >= 0)
@order_independent
def spread(numbers: list[int]) -> int:
    return max(numbers, default=0) - min(numbers, default=0)


@order_independent(of=("a", "b"))
def minus(a: int, b: int) -> int:  # -> law_broken
    return a - b


@order_independent(of=("a", "b"))
def distance(a: int, b: int) -> int:
    return abs(a - b)


@pre(lambda low, high: low <= high)
@order_independent(of=("low", "high"))
def width(low: int, high: int) -> int:  # -> unchecked no input put
    return high - low


@order_independent
def plus(a: int, b: int) -> int:  # -> unchecked To swap two arguments
    return a + b


@post(lambda result, text: unwrap(result) == text)
@round_trip(lambda text: unwrap(text))
def wrap(text: str) -> str:
    return "<" + text + ">"


@post(lambda result, text: not (text.startswith("<") and text.endswith(">")) or wrap(result) == text)
@round_trip(wrap, when=lambda text: text.startswith("<") and text.endswith(">"))
def unwrap(text: str) -> str:
    return text[1:-1]
