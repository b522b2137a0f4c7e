"""The checksum at the top of a managed block, which tells whether someone has edited the block."""

import re
from zlib import crc32

from invar_runtime import post


@post(lambda result, text: result.split(" ") == (text.split() or [""]))
def words(text: str) -> str:
    r"""Formatters rewrap Markdown, and that is no edit.

    >>> words(" Run the\r\n  guard. ")
    'Run the guard.'
    """
    return " ".join(text.split())


@post(lambda result, block: not result or block.lstrip().startswith("<!--"))
def is_as_written(block: str) -> bool:
    r"""
    >>> block = stamped("Run the guard.")
    >>> is_as_written(block.replace("the ", "the\n")), is_as_written(block + " Or not.")
    (True, False)
    """
    stamp, _, body = block.strip().partition("\n")
    return stamp.strip() == _stamp(body)


@post(lambda result, block: not (result and is_as_written(block)))
def is_newer(block: str) -> bool:
    """
    >>> [is_newer(stamped("Run the guard.").replace("v1", version)) for version in ("v1", "v2", "v10")]
    [False, True, True]
    """
    return bool(re.match(r"\s*<!-- Generated \(v(?!1 )[1-9]", block))


@post(lambda result, body: result.endswith(f"\n\n{body}") and is_as_written(result))
def stamped(body: str) -> str:
    """
    >>> print(stamped("Run the guard."))
    <!-- Generated (v1 953ec7d5). Write outside this block. -->
    <BLANKLINE>
    Run the guard.
    """
    return f"{_stamp(body)}\n\n{body}"


@post(lambda result: re.fullmatch(r"<!--[^\n>]*-->", result), "it is one line, which Markdown does not show")
def _stamp(body: str) -> str:
    """
    >>> _stamp("a  b") == _stamp("a b") != _stamp("ab")
    True
    """
    return f"<!-- Generated (v1 {crc32(words(body).encode()):08x}). Write outside this block. -->"
