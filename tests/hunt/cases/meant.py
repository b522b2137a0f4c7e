import os
from pathlib import Path


def refuses(n: int) -> int:
    return _checked(n)


def _checked(n: int) -> int:
    if n < 0:
        raise IndexError("negative")
    return n


def documented(text: str) -> str:
    """Raises IndexError for empty text."""
    return text[0]


def asserts(n: int) -> int:
    assert n > 0
    return n


def converts(text: str) -> int:
    return int(text)


def at(text: str, index: int) -> str:
    return text[index]


def _private(text: str) -> str:
    return text[0]


def untyped(text="a"):
    return text[0]


def trim(text: str) -> str:
    return text.strip()


def wipes(n: int) -> None:
    Path("keep.txt").unlink()


def dies(n: int) -> None:
    os.abort()
