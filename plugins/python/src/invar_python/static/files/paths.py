"""Project paths as text with forward slashes, and the patterns that settings match them with. The root is ""."""

import re
from collections.abc import Iterator
from functools import cache

_TOKENS = re.compile(r"(?:\*\*/)+|\*+|\?|\[!?[^\]/]+\]|.", re.DOTALL)


def parent(path: str) -> str:
    return path.rpartition("/")[0]


def join(folder: str, name: str) -> str:
    return f"{folder}/{name}" if folder and name else folder or name


def ancestors(path: str) -> Iterator[str]:
    """The folders that hold `path`, nearest first, ending with the root."""
    while path:
        path = parent(path)
        yield path


def is_within(path: str, folder: str) -> bool:
    return not folder or path == folder or path.startswith(folder + "/")


def normalised(written: str) -> str:
    return "/".join(part for part in written.replace("\\", "/").split("/") if part not in ("", "."))


def matches(path: str, pattern: str, *, anchored: bool = False) -> bool:
    """Whether the pattern names `path` or a folder above it. One without a slash matches at any depth.

    >>> matches("src/app/core/a.py", "**/core/**"), matches("src/a_pb2.py", "*_pb2.py"), matches("src/a.py", "a")
    (True, True, False)
    """
    return bool(pattern) and _compiled(pattern, anchored).match(path + "/") is not None


@cache
def _compiled(pattern: str, anchored: bool) -> re.Pattern[str]:
    glob = normalised(pattern)
    floats = not anchored and "/" not in pattern.replace("\\", "/").rstrip("/")
    body = "".join(map(_translated, _TOKENS.findall(glob.removesuffix("/**") + "/"))) if glob else ""
    return re.compile("(?:.*/)?" + body if floats else body, re.DOTALL)


def _translated(token: str) -> str:
    if token.startswith("*"):
        return "(?:.*/)?" if token.endswith("/") else "[^/]*" if token == "*" else ".*"
    if len(token) > 1:
        from fnmatch import translate

        return translate(token)[:-2]  # without the anchor at its end
    return "[^/]" if token == "?" else re.escape(token)
