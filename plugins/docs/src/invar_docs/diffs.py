"""One edit as a unified diff."""

import re
from collections.abc import Iterable
from itertools import takewhile

_CONTEXT = 3
_LINE = re.compile(r"[^\n]*\n|[^\n]+")  # as `patch` counts lines


def unified_diff(name: str, old_text: str, new_text: str) -> str:
    """An edit is one stretch of lines, so it needs none of difflib's search, which is quadratic."""
    if old_text == new_text:
        return ""
    old, new = _LINE.findall(old_text), _LINE.findall(new_text)
    head = _shared(old, new)
    tail = _shared(reversed(old[head:]), reversed(new[head:]))
    above, below = old[max(head - _CONTEXT, 0) : head], old[len(old) - tail :][:_CONTEXT]
    removed, added = old[head : len(old) - tail], new[head : len(new) - tail]
    counts = (len(above) + len(changed) + len(below) for changed in (removed, added))
    old_range, new_range = (f"{head - len(above) + bool(count)},{count}" for count in counts)
    body = "".join(
        sign + line + ("" if line.endswith("\n") else "\n\\ No newline at end of file\n")
        for sign, lines in ((" ", above), ("-", removed), ("+", added), (" ", below))
        for line in lines
    )
    return f"--- a/{name}\n+++ b/{name}\n@@ -{old_range} +{new_range} @@\n{body}"


def _shared(old: Iterable[str], new: Iterable[str]) -> int:
    return sum(1 for _ in takewhile(lambda pair: pair[0] == pair[1], zip(old, new, strict=False)))
