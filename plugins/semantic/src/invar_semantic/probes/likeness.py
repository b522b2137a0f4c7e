"""Whether one text is another spelling of a second, or a typing slip for it."""

import re
import unicodedata
from collections.abc import Iterable

_TRUTHS = ({"1", "t", "true", "y", "yes"}, {"0", "f", "false", "n", "no"})
_CODE = re.compile(r"[A-Z]{1,3}")
_PUNCTUATION = re.compile(r"""[\s.,!?'"_\-\u2019]""")
_NUMBER = re.compile(r"\s*[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d{1,3})?\s*")
# Letters that Unicode does not take apart.
_PLAIN = str.maketrans("\u00f8\u0142\u0111\u0131", "oldi")
_SHORTEST_WORD, LONG_WORD = 4, 9


def is_number(text: str) -> bool:
    return bool(_NUMBER.fullmatch(text))


def has_digit(text: str) -> bool:
    return any(letter.isdigit() for letter in text)


def plain(text: str) -> str:
    """Without case, accents, or spaces that do not show.

    >>> plain(" São  Paulo ")
    'sao paulo'
    """
    letters = unicodedata.normalize("NFKD", text.casefold()).translate(_PLAIN)
    return " ".join("".join(letter for letter in letters if not unicodedata.combining(letter)).split())


def respellings(text: str, values: Iterable[str]) -> list[str]:
    """The values that say the same. Punctuation counts in a number and in a short code.

    >>> respellings("in-progress", ["In Progress", "done"]), respellings("AB-", ["AB"]), respellings("N", ["T", "F"])
    (['In Progress'], [], ['F'])
    """
    values, wanted = list(values), _essence(text)
    if not wanted:
        return []
    same = [value for value in values if _essence(value) == wanted]
    # "N" may be north, so it means false only in a column that has both truth values and nothing else.
    truths = [[value for value in values if plain(value) in truth] for truth in _TRUTHS]
    if not same and all(truths) and sum(map(len, truths)) == len(values):
        return next((found for found, truth in zip(truths, _TRUTHS, strict=True) if wanted in truth), [])
    return same


def slips(text: str, values: Iterable[str]) -> list[str]:
    """The values that differ by one letter of one word, or by two inside a long one. A digit is never a slip.

    >>> slips("Carribean", ["Caribbean"]), slips("inactive", ["active"]), slips("Type II", ["Type I"])
    (['Caribbean'], [], [])
    """
    words = plain(text).split()

    def is_slip(value: str) -> bool:
        if len(others := plain(value).split()) != len(words):
            return False
        differing = [pair for pair in zip(words, others, strict=True) if pair[0] != pair[1]]
        if len(differing) != 1 or has_digit("".join(differing[0])):
            return False
        typed, meant = differing[0]
        is_long = min(len(typed), len(meant)) >= LONG_WORD and (typed[0], typed[-1]) == (meant[0], meant[-1])
        return len(meant) >= _SHORTEST_WORD and _within(typed, meant, 2 if is_long else 1)

    return [] if has_digit(text) else list(filter(is_slip, values))


def abbreviations(text: str, values: Iterable[str]) -> list[str]:
    """The values that the text is short for, or that are short for it, where it is written as the column is not.

    >>> abbreviations("United States", ["USA", "UK", "Peru"]), abbreviations("F", ["Female", "Male"])
    (['USA'], ['Female'])
    >>> abbreviations("California", ["CA", "NY"]), abbreviations("Ukraine", ["UK", "Peru"])
    (['CA'], [])
    """
    values = list(values)
    codes = [value for value in values if _CODE.fullmatch(value)]

    def is_short_for(code: str, name: str, *, by_start: bool) -> bool:
        code, words = code.lower(), plain(name).split()
        initials = "".join(word[0] for word in words if word not in ("of", "and", "the"))
        if len(initials) > 1:
            return code.startswith(initials)
        return by_start and bool(words) and words[0].startswith(code)

    if _CODE.fullmatch(text):
        return [it for it in values if it not in codes and is_short_for(text, it, by_start=not codes)]
    return [it for it in codes if is_short_for(it, text, by_start=len(codes) == len(values))]


def is_plain_slip(text: str, value: str) -> bool:
    """Whether a slip is hardly another word: two letters are swapped, or the word is long.

    >>> is_plain_slip("Untied Kingdom", "United Kingdom"), is_plain_slip("John Smyth", "John Smith")
    (True, False)
    """
    pairs = zip(plain(text).split(), plain(value).split(), strict=True)
    return all(
        typed == meant or sorted(typed) == sorted(meant) or len(meant) >= LONG_WORD - 1 for typed, meant in pairs
    )


def _essence(text: str) -> str:
    squeezed = _PUNCTUATION.sub("", plain(text))
    return plain(text) if has_digit(text) or len(squeezed) < _SHORTEST_WORD else squeezed


def _within(first: str, second: str, edits: int) -> bool:
    """An edit adds, drops or changes a letter, or swaps two."""
    same = next((at for at, pair in enumerate(zip(first, second, strict=False)) if pair[0] != pair[1]), None)
    if same is None or not edits:
        return same is None and abs(len(first) - len(second)) <= edits
    first, second = first[same:], second[same:]
    rests = [(first[1:], second), (first, second[1:]), (first[1:], second[1:])]
    if first[:2] == second[1::-1]:
        rests.append((first[2:], second[2:]))
    return any(_within(*rest, edits - 1) for rest in rests)
