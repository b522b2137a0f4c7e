"""The JSON values in a file of any size, one at a time."""

import gzip
import json
import re
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import Any, TextIO

from attrs import frozen

MAX_CHARACTERS = 64 * 2**20
_CHUNK = 2**16
_TEXT = re.compile(r"\S")
_EVENT_FIELD = re.compile(r"data: ?(?:\[DONE\])?|(?:event|id|retry)?:.*")  # of server-sent events
_TOO_LARGE = f"it is larger than the limit of {MAX_CHARACTERS // 2**20} MiB for one JSON value"


@frozen
class Value:
    """`line` is where it starts. `item` counts from 1 in a list that was taken apart. A `problem` voids it."""

    line: int
    data: Any = None
    item: int = 0
    problem: str = ""


def values_in(file: Path, *, split_list: bool = False) -> Iterator[Value]:
    """A damaged line of JSON Lines costs only that line. In other JSON, nothing after the damage can be read."""
    try:
        opener: Any = gzip.open if file.suffix.lower() == ".gz" else open
        with opener(file, "rt", encoding="utf-8-sig", errors="surrogateescape") as stream:
            head = stream.read(_CHUNK).lstrip()
            stream.seek(0)
            if "\0" in head:
                yield Value(1, problem="it is not UTF-8. Save it as UTF-8")
            elif _has_a_value_a_line(head, file):
                yield from _lines(stream)
            else:
                yield from _Scanner(stream).values(split_list)
    except (OSError, EOFError, ValueError, zlib.error) as error:
        yield Value(0, problem=f"it could not be read: {getattr(error, 'strerror', None) or error}")


def _has_a_value_a_line(head: str, file: Path) -> bool:
    first, _, rest = head.partition("\n")
    if {".jsonl", ".ndjson"} & set(map(str.lower, file.suffixes)):
        return first.strip() not in ("{", "[")
    return bool(_EVENT_FIELD.match(first)) or (bool(rest.strip()) and not _parsed(first, 1).problem)


def _lines(stream: TextIO) -> Iterator[Value]:
    for number, line in enumerate(iter(lambda: stream.readline(MAX_CHARACTERS), ""), 1):
        if len(line) == MAX_CHARACTERS and not line.endswith("\n"):
            while line and not line.endswith("\n"):
                line = stream.readline(_CHUNK)
            yield Value(number, problem=_TOO_LARGE)
            continue
        text = line.lstrip("\ufeff \t")  # files that were joined keep their marks
        if (text := text[field.end() :] if (field := _EVENT_FIELD.match(text)) else text).strip():
            yield _parsed(text, number)


def _parsed(text: str, line: int) -> Value:
    try:
        return Value(line, json.loads(text), problem=_encoding_problem(text))
    except (ValueError, RecursionError) as error:
        return Value(line, problem=_encoding_problem(text) or _syntax_problem(error))


def _encoding_problem(text: str) -> str:
    try:
        text.encode()
    except UnicodeEncodeError:
        return "it is not UTF-8. Save it as UTF-8"
    return ""


def _syntax_problem(error: Exception) -> str:
    return f"it is not valid JSON: {getattr(error, 'msg', error)}".removesuffix(" starting at").removesuffix(" at")


class _Scanner:
    """Values that follow each other, in any layout. Only the text of the current one is held."""

    def __init__(self, stream: TextIO) -> None:
        self._stream, self._text, self._at, self._line = stream, "", 0, 1

    def values(self, split_list: bool) -> Iterator[Value]:
        try:
            if split_list and self._peek() == "[":
                yield from self._items()
            while self._peek():
                yield self._value(0)
        except json.JSONDecodeError as error:
            self._advance(max(error.pos, self._at))
            yield Value(self._line, problem=f"{_syntax_problem(error)}. Nothing after that could be read")
        except (ValueError, RecursionError) as error:
            yield Value(self._line, problem=f"{error}. Nothing after that could be read")

    def _items(self) -> Iterator[Value]:
        self._advance(self._at + 1)
        count = 0
        while (mark := self._peek()) != "]":
            if count and mark != ",":
                raise json.JSONDecodeError("Expecting ',' or ']'", self._text, self._at)
            self._advance(self._at + bool(count))
            yield self._value(count := count + 1)
        self._advance(self._at + 1)

    def _value(self, item: int) -> Value:
        self._peek()
        while True:
            try:
                data, end = json.JSONDecoder().raw_decode(self._text, self._at)
                if end + 2 < len(self._text) or not self._read_more():  # a number may go on, as after "1e+"
                    break
            except json.JSONDecodeError as error:
                # No token spans lines, so more text cannot mend an error that a line break follows.
                if "\n" in self._text[error.pos :] or not self._read_more():
                    raise
        value = Value(self._line, data, item, _encoding_problem(self._text[self._at : end]))
        self._advance(end)
        return value

    def _peek(self) -> str:
        while not (found := _TEXT.search(self._text, self._at)):
            if not self._read_more():
                return ""
        self._advance(found.start())
        return found[0]

    def _advance(self, to: int) -> None:
        self._line += self._text.count("\n", self._at, to)
        self._at = to

    def _read_more(self) -> bool:
        """The text at least doubles, so that a long value is parsed only a few times."""
        if (held := len(self._text) - self._at) > MAX_CHARACTERS:
            raise ValueError(_TOO_LARGE)
        if more := self._stream.read(max(_CHUNK, held)):
            self._text, self._at = self._text[self._at :] + more, 0
        return bool(more)
