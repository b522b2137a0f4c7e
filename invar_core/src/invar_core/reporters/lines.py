"""Styled lines of text, which print plainly or in colour."""

import json
import re
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, TypeAlias

Span: TypeAlias = tuple[str, str]
"""Text and its rich style."""
Line: TypeAlias = list[Span]

_CONTROL = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]")
# The first character of `::error::` at the start of a line, and of `##[error]`, `##vso[` or `##teamcity[` anywhere.
_CI_COMMAND = re.compile(r"(?m)^[^\S\n]*:(?=:)|#(?=#[a-z]{0,8}\[)")
_MAX_CELL = 100


def printable(text: str) -> str:
    r"""Users' text with escapes for what would move the cursor, break XML, or be a command to a CI runner.

    >>> print(printable("\x1b[31m red\n  ::error::no ##[group]"))
    \x1b[31m red
      \x3a:error::no \x23#[group]
    """
    text = _CONTROL.sub(lambda match: match[0].encode("unicode_escape").decode(), text)
    return _CI_COMMAND.sub(lambda match: f"{match[0][:-1]}\\x{ord(match[0][-1]):x}", text)


def plain(lines: Iterable[Line]) -> str:
    return "\n".join(printable("".join(text for text, _ in line)).rstrip() for line in lines)


def grid(columns: Sequence[Any], rows: Iterable[Sequence[Any]], indent: str = "") -> Iterator[Line]:
    cells = [[_cell(value) for value in row] for row in (columns, *rows)]
    widths = [max(len(row[index]) for row in cells if index < len(row)) for index in range(len(columns))]
    for number, row in enumerate(cells):
        text = "  ".join(cell.ljust(width) for cell, width in zip(row, widths, strict=False))
        yield [(indent + text, "" if number else "bold")]


def _cell(value: Any) -> str:
    if value is None:
        return "NULL"
    # Text is quoted where it could be taken for something else, as "NULL" could.
    is_bare = isinstance(value, str) and value.isprintable() and value == value.strip() and value.upper() != "NULL"
    text = value if is_bare else json.dumps(value, ensure_ascii=False, default=str)
    return str(text if len(text) <= _MAX_CELL else text[: _MAX_CELL - 1] + "…")
