"""Functions that change an object, which a caller may pass for two parameters."""

from dataclasses import dataclass

from invar_runtime import post, pre


@dataclass
class Account:
    cents: int

    @post(lambda self, other, old: self is not other or self.cents == old.self.cents)
    def bad_take_over(self, other: "Account") -> None:
        self.cents += other.cents
        other.cents = 0


@pre(lambda source, cents: 0 <= cents <= source.cents)
@post(lambda source, target, old: source.cents + target.cents == old.source.cents + old.target.cents)
def bad_transfer(source: Account, target: Account, cents: int) -> None:
    source.cents, target.cents = source.cents - cents, target.cents + cents


@pre(lambda source, target, cents: source is not target and 0 <= cents <= source.cents)
@post(lambda source, target, old: source.cents + target.cents == old.source.cents + old.target.cents)
def good_transfer(source: Account, target: Account, cents: int) -> None:
    source.cents, target.cents = source.cents - cents, target.cents + cents


@post(lambda target, old: target == old.source)
def bad_overwrite(target: list[int], *, source: list[int]) -> None:
    target.clear()
    target.extend(source)


@post(lambda names, numbers: len(names) == len(numbers))
def good_with_lists_of_two_types(names: list[str], numbers: list[int]) -> None:
    names.clear()
    names.extend(map(str, numbers))
    names.append("total")
    numbers.append(sum(numbers))
    assert type(names[-1]) is str
