"""A file's bytes, edited so that all that no edit touches stays as it is."""

import ast
import difflib
import io
import re
import tokenize
from collections.abc import Iterable
from functools import cached_property
from typing import NamedTuple

from invar_python.static.files.parsing import text_of, undisturbed
from invar_python.static.rules.authoring import Position

_ENDING = re.compile(r"\r\n|\r|\n")
_LAST_ENDING = re.compile(r"(\r\n|\r|\n)\Z")


class Unfixable(Exception):
    """The text says why, as the end of a sentence."""


class Replacement(NamedTuple):
    start: Position
    end: Position
    text: str

    def collides_with(self, other: "Replacement") -> bool:
        """Two insertions at one place have no right order. The same replacement twice is made once."""
        is_same_place = (self.start, self.end) == (other.start, other.end)
        return self != other and (is_same_place or (self.start < other.end and other.start < self.end))


class Source:
    """`lines` are those that rules see."""

    def __init__(self, data: bytes) -> None:
        self.data = data
        head = b"\n".join(data.splitlines()[:2]).decode(errors="replace").encode()
        self.encoding, _ = tokenize.detect_encoding(io.BytesIO(head).readline)
        self._text = data.decode(self.encoding, "surrogateescape")
        self.lines = _ENDING.split(self._text)
        self._endings = _ENDING.findall(self._text)
        self._starts = [0, *(ending.end() for ending in _ENDING.finditer(self._text)), len(self._text)]

    @cached_property
    def tree(self) -> ast.Module:
        with undisturbed():
            return ast.parse(self.data)

    @cached_property
    def tokens(self) -> list[tokenize.TokenInfo]:
        with undisturbed():
            return list(tokenize.generate_tokens(io.StringIO(text_of(self.data)).readline))

    def edited(self, replacements: Iterable[Replacement]) -> "Source":
        """Raises `Unfixable`, unless the result is valid Python in the same encoding."""
        if self._text.encode(self.encoding, "surrogateescape") != self.data:
            raise Unfixable(f"other text would change in {self.encoding}. Save the file as UTF-8")
        parts, done = [], 0
        for start, end, text in sorted(set(replacements)):
            ending = self._endings[min(start[0], len(self._endings)) - 1] if self._endings else "\n"
            if self.lines[-1] and start[0] > len(self.lines):
                text = "\n" + text
            parts += [self._text[done : self._offset(start)], _ENDING.sub(ending, text)]
            done = self._offset(end)
        text = "".join([*parts, self._text[done:]])
        try:
            result = Source(
                (_LAST_ENDING.sub("", text) if self.lines[-1] else text).encode(self.encoding, "surrogateescape")
            )
            result.tree  # noqa: B018
            with undisturbed():  # the parser alone accepts a stray `return`
                compile(result.data, "<fixed>", "exec", dont_inherit=True)
        except UnicodeEncodeError:
            raise Unfixable(f"its text cannot be written in {self.encoding}. Save the file as UTF-8") from None
        except (SyntaxError, ValueError, RecursionError, MemoryError):
            raise Unfixable("the file would not be valid Python") from None
        if result.encoding != self.encoding:
            raise Unfixable("it would change the file's encoding")
        return result

    def _offset(self, position: Position) -> int:
        return self._starts[position[0] - 1] + position[1]


def patch(path: str, old: Source, new: Source) -> str:
    """A unified diff with the file's own line endings and BOM, as `git apply` needs it."""
    texts = (version.data.decode(version.encoding.removesuffix("-sig"), "replace") for version in (old, new))
    return _diff(path, *texts)


def readable_diff(path: str, old: Source, new: Source) -> str:
    return _diff(path, text_of(old.data), text_of(new.data)).removesuffix("\n")


def _diff(path: str, old: str, new: str) -> str:
    before, after = (io.StringIO(version, newline="\n").readlines() for version in (old, new))
    lines = difflib.unified_diff(before, after, f"a/{path}", f"b/{path}")
    return "".join(line if line.endswith("\n") else f"{line}\n\\ No newline at end of file\n" for line in lines)
