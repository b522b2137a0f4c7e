"""Whether two calls on one input differ, and how much that matters."""

from collections.abc import Iterable, Iterator
from enum import IntEnum
from inspect import Parameter
from typing import NamedTuple

from invar_core import read_signature
from invar_python.search import Verdict, breach_of
from invar_verify_behaviour.live.pair import Pair
from invar_verify_behaviour.live.pictures import Difference, Path, Picture, differences, written
from invar_verify_behaviour.live.sides import PRINTED, RESULT, Call

# These say more of the interpreter's limits, or of the copy of the base, than of the function.
_ABOUT_THE_RUN = (RecursionError, MemoryError)
_ABOUT_THE_COPY = (ImportError, FileNotFoundError)
_OF_A_WRONG_TYPE = (TypeError, AttributeError)


class Rank(IntEnum):
    """The lower, the more a reviewer needs to see it. The names are the evidence's `change`."""

    VALUE = 0
    RAISES = 1
    NO_LONGER_RAISES = 2
    EXCEPTION_TYPE = 3
    WEAKENING = 4  # a value that only a weaker contract allows


class Contrast(NamedTuple):
    rank: Rank
    difference: Difference | None = None


class Variation:
    """What differs from one call of the old version to the next, on one input."""

    def __init__(self) -> None:
        self.is_total = False
        self.paths: set[Path] = set()
        self._unordered: set[Path] = set()

    def learn(self, one: Call, other: Call) -> None:
        self.is_total |= one.error_name != other.error_name
        for difference in differences(one.picture, other.picture):
            shuffled = (
                difference.path[:end]
                for end in range(len(difference.path), 0, -1)
                if _is_shuffled(_at(one.picture, difference.path[:end]), _at(other.picture, difference.path[:end]))
            )
            if path := next(shuffled, None):
                self._unordered.add(path)
            else:
                self.paths.add(difference.path)
        self.is_total |= (f"[{RESULT}]",) in self.paths

    def beyond(self, before: Call, after: Call) -> Iterator[Difference]:
        """The differences that it does not explain, and that the arguments did not have as they came."""
        given = ("call", _by_step(before.given)), ("call", _by_step(after.given))
        ignored = self.paths | {difference.path for difference in differences(*given)}
        for difference in differences(before.picture, after.picture):
            leading = [difference.path[:end] for end in range(1, len(difference.path) + 1)]
            is_reordered = any(
                _is_shuffled(_at(before.picture, path), _at(after.picture, path))
                for path in self._unordered.intersection(leading)
            )
            if ignored.isdisjoint(leading) and not is_reordered:
                yield difference


class Judge:
    """Learns from each pair of calls which exceptions the old version has, since that tells junk from a change."""

    def __init__(self, pair: Pair) -> None:
        self._pair = pair
        self._old_errors: set[str] = set()
        self._agreeing: set[tuple[str, int] | None] = set()
        target = pair.lead.subject.target
        parameters = list(read_signature(target.outer).parameters.values())[target.style != "function" :]
        self._guesses_types = any(parameter.annotation is Parameter.empty for parameter in parameters)
        self.has_other_terms = False

    def contrast(self, before: Call, after: Call, variation: Variation, *, is_known: bool) -> Contrast | Verdict:
        """An input `is_known` if a test or a doctest uses it. With no difference, the verdict says if it was valid."""
        old, new = before.error, after.error
        if old is None and new is None:
            return self._first(variation.beyond(before, after)) or Verdict.PASSED
        if self._is_invalid(old, new):
            return Verdict.REFUSED
        if old is None:
            is_wrong_guess = self._pair.is_guessed and isinstance(new, _OF_A_WRONG_TYPE)
            return Verdict.REFUSED if is_wrong_guess or self._is_left_to_contracts(new) else Contrast(Rank.RAISES)
        self._old_errors.add(before.error_name)
        is_meant = before.refusal is not None
        if new is None:
            is_junk = not (is_meant or is_known) and self._guesses_types and isinstance(old, _OF_A_WRONG_TYPE)
            return Verdict.REFUSED if is_junk else Contrast(Rank.NO_LONGER_RAISES)
        if not is_meant:
            return Verdict.REFUSED
        if before.error_name in (after.camera.name_of(base) for base in type(new).__mro__):
            self._agreeing.add(before.refusal)
            # A call that is refused should leave its arguments as it did, but may get less far with its output.
            left = (found for found in variation.beyond(before, after) if found.path[0][1:-1] not in (RESULT, PRINTED))
            return (self._first(left) if after.refusal else None) or Verdict.EXCUSED
        if self._is_left_to_contracts(new) or not (is_known or self.is_new_exception(before, after)):
            return Verdict.REFUSED
        return Contrast(Rank.EXCEPTION_TYPE)

    def is_new_exception(self, before: Call, after: Call) -> bool:
        """Not if the input is wrong in two ways, and the versions merely notice them in another order."""
        return after.error_name not in self._old_errors or before.refusal not in self._agreeing

    def _first(self, found: Iterable[Difference]) -> Contrast | None:
        return next((Contrast(Rank.VALUE, difference) for difference in found), None)

    def _is_invalid(self, old: BaseException | None, new: BaseException | None) -> bool:
        if isinstance(old, _ABOUT_THE_RUN) or isinstance(new, _ABOUT_THE_RUN):
            return True
        if isinstance(old, _ABOUT_THE_COPY) and not isinstance(new, type(old)):
            return True
        breach = breach_of(old) if old else None
        return bool(breach and breach.kind == "precondition" and self._is_own(breach.function))

    def _is_own(self, function: str) -> bool:
        return function.rpartition(".")[2] in ("", self._pair.old.subject.target.attribute)

    def _is_left_to_contracts(self, new: BaseException | None) -> bool:
        """The contract's own check, and the audit of weakenings, report these, so each is accepted only once."""
        if new and (breach := breach_of(new)):
            is_new = not set(breach.function.split(".")).isdisjoint(self._pair.request.new_terms)
            is_refusal = breach.kind == "precondition" and self._is_own(breach.function)
            self.has_other_terms |= is_refusal or is_new
            return is_new or is_refusal
        old, now = (side.subject.target.contracts for side in (self._pair.old, self._pair.new))
        was_declared = isinstance(new, tuple(map(self._pair.forward.counterpart, old.raises)))
        has_contract = bool(old.preconditions or old.postconditions)
        return has_contract and isinstance(new, tuple(now.raises)) and not was_declared


def _by_step(pictures: dict[str, Picture]) -> dict[str, Picture]:
    return {f"[{name}]": picture for name, picture in pictures.items()}


def _at(picture: Picture, path: Path) -> Picture:
    for step in path:
        content = picture[1]
        if isinstance(content, dict) and step in content:
            picture = content[step]
        elif isinstance(content, list) and step[1:-1].isdecimal() and int(step[1:-1]) < len(content):
            picture = content[int(step[1:-1])]
        else:
            return "missing", None
    return picture


def _is_shuffled(one: Picture, other: Picture) -> bool:
    if not (one[0] == other[0] and isinstance(one[1], list) and isinstance(other[1], list)):
        return False
    return sorted(map(written, one[1])) == sorted(map(written, other[1]))
