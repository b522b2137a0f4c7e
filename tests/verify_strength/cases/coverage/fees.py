"""Model-written. Each line that nothing reaches says so in a comment."""

from helpers import sign

from invar_runtime import invariant, post, pre


@pre(lambda cents: cents >= 0)
@post(lambda result: result >= 0)
def ruled_out(cents: int) -> int:
    if cents < 0:
        cents = -cents  # unreached
        return cents  # unreached
    return cents * sign(cents)


@pre(lambda cents: cents > 0)
def one_way(cents: int) -> int:
    if cents > 0:
        cents += 1
    return cents


@post(lambda result: result >= 0)
def needle(a: int, b: int) -> int:
    if a * 3 + b == 1_000_003 and b > a > 1000:
        return 1
    return 0


def by_doctest(word: str) -> str:
    """
    >>> by_doctest("a")
    'A'
    """
    if not word:
        return "?"  # unreached
    if word == "never":  # pragma: no cover
        return "!"
    return word.upper()


@pre(lambda n: 0 <= n <= 3)
async def waits(n: int) -> int:
    return n


@invariant(lambda self: self.count >= 0)
class Counter:
    def __init__(self) -> None:
        self.count = 0

    def toggle(self) -> None:
        if self.count:
            self.count = 0
        else:
            self.count = 1
