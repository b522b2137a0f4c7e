"""Texts that match a regular expression, written quickly and as people write them.

Hypothesis's `from_regex` supplies the strange ones. It cannot aim at a length or use the code's own words, and it is
too slow for the thousands of lines that a narrow precondition needs.
"""

import importlib
import random
import re
import string
from collections.abc import Sequence
from typing import Any

from invar_python.search import Recipe, Scalar

_parser: Any = importlib.import_module("re._parser")  # the standard library has no public one

_PLAIN = string.ascii_lowercase + string.digits + string.ascii_uppercase + " " + string.punctuation + "\t\n"
_CATEGORIES = {
    f"CATEGORY_{negation}{name}": re.compile(f"\\{letter.upper() if negation else letter}")
    for name, letter in (("DIGIT", "d"), ("SPACE", "s"), ("WORD", "w"))
    for negation in ("", "NOT_")
}
_ONE_LETTER = ("IN", "ANY", "NOT_LITERAL", "LITERAL")
_EXTRA_REPEATS = (0, 0, 0, 1, 1, 1, 2, 2, 3, 4, 6, 9)
_MAX_RANGE = 128
_MAX_REPEATS = 2000
_TRIES = 5


class Matches:
    """`words` are tried wherever a run of letters could spell one."""

    def __init__(self, words: Sequence[str], rng: random.Random) -> None:
        self._words = words
        self._rng = rng
        self._trees: dict[re.Pattern[Any], Any] = {}
        self._alphabets: dict[int, tuple[str, list[str]]] = {}
        self._groups: dict[int, str] = {}
        self._unused: dict[str, list[str]] = {}
        self._manner = ""
        self._missing: int | None = None
        self._repeats_left = 0

    def for_shape(self, shape: Scalar, size: int | None = None) -> Recipe:
        """One for any of the shape's patterns, and if possible for all of them and of the given size."""
        for _ in range(_TRIES):
            text = self.of(self._rng.choice(shape.patterns), size)
            if not shape.fits(text):
                most = shape.min_size + 8 if shape.max_size is None else max(shape.max_size, shape.min_size)
                size = self._rng.randint(shape.min_size, most)
            elif all(pattern.search(text) for pattern in shape.patterns):
                break
        return text

    def of(self, pattern: re.Pattern[Any], size: int | None = None) -> Recipe:
        """Anchors and lookarounds are ignored, so the text may not match after all."""
        if pattern not in self._trees:
            self._trees[pattern] = _parser.parse(pattern.pattern, pattern.flags)
        tree = self._trees[pattern]
        self._groups, self._unused, self._repeats_left = {}, {}, _MAX_REPEATS
        self._manner = self._rng.choice(("any", "any", "few", "ends", "distinct", "one"))
        self._missing = None if size is None else max(size - tree.getwidth()[0], 0)
        text = self._sequence(tree)
        return text if isinstance(pattern.pattern, str) else text.encode("latin-1", "replace")

    def _sequence(self, nodes: Any) -> str:
        return "".join([self._node(node) for node in nodes.data])

    def _node(self, node: Any) -> str:
        operation, value = node
        match operation.name:
            case "LITERAL":
                return chr(value)
            case "IN" | "ANY" | "NOT_LITERAL":
                return self._letter(self._alphabet(node)[0])
            case "BRANCH":
                return self._sequence(self._rng.choice(value[1]))
            case "SUBPATTERN":
                text = self._groups[value[0]] = self._sequence(value[-1])
                return text
            case "ATOMIC_GROUP":
                return self._sequence(value)
            case "GROUPREF":
                return self._groups.get(value, "")
            case "MAX_REPEAT" | "MIN_REPEAT" | "POSSESSIVE_REPEAT":
                return self._repeat(*value)
        return ""

    def _repeat(self, least: int, most: int, nodes: Any) -> str:
        rng = self._rng
        if self._missing is not None:
            width = max(nodes.getwidth()[0], 1)
            extra = min(self._missing // width, most - least)
            self._missing -= extra * width
        else:
            if most > 1 and len(nodes) == 1 and nodes[0][0].name in _ONE_LETTER and rng.random() < 0.25:
                words = self._alphabet(nodes[0])[1]
                if words and least <= len(word := rng.choice(words)) <= most:
                    return word
            extra = rng.randint(0, most - least) if most - least < 10 else rng.choice(_EXTRA_REPEATS)
        count = max(min(least + extra, self._repeats_left), 0)
        self._repeats_left -= count
        return "".join([self._sequence(nodes) for _ in range(count)])

    def _letter(self, alphabet: str) -> str:
        rng = self._rng
        if self._manner == "distinct":
            if not self._unused.get(alphabet):
                self._unused[alphabet] = rng.sample(alphabet[:26], len(alphabet[:26]))
            return self._unused[alphabet].pop()
        if self._manner == "one":
            return self._unused.setdefault(alphabet, [rng.choice(alphabet)])[0]
        if self._manner == "ends":
            return rng.choice((alphabet[0], alphabet[-1], alphabet[-1]))
        return rng.choice(alphabet[:3] if self._manner == "few" else alphabet)

    def _alphabet(self, node: Any) -> tuple[str, list[str]]:
        """The letters that a node takes, and the words that they spell. Its tree is kept, so its id is too."""
        if id(node) not in self._alphabets:
            letters = _letters(node) or "é"
            self._alphabets[id(node)] = letters, [word for word in self._words if set(word) <= set(letters)]
        return self._alphabets[id(node)]


def _letters(node: Any) -> str:
    operation, value = node
    match operation.name:
        case "LITERAL":
            return chr(value)
        case "RANGE":
            return "".join(map(chr, range(value[0], min(value[1] + 1, value[0] + _MAX_RANGE))))
        case "CATEGORY":
            return "".join(_CATEGORIES[value.name].findall(_PLAIN))
        case "NOT_LITERAL":
            return _PLAIN.replace(chr(value), "")
        case "IN":
            listed = "".join(dict.fromkeys("".join(map(_letters, value))))
            is_negated = value[0][0].name == "NEGATE"
            return "".join(letter for letter in _PLAIN if letter not in listed) if is_negated else listed
    return _PLAIN.removesuffix("\n") if operation.name == "ANY" else ""
