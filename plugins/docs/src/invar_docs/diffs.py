"""One edit as a unified diff."""

import re
from collections.abc import Sequence
from itertools import takewhile

from invar_runtime import post

_CONTEXT = 3
_NO_NEWLINE = "\n\\ No newline at end of file\n"
_LINE = re.compile(r"[^\n]*\n|[^\n]+")  # as `patch` counts lines


def _patches(result: str, old_text: str, new_text: str) -> bool:
    """Whether the hunk, put in at the line that it names, turns the old text into the new."""
    if not result:
        return old_text == new_text
    header, _, body = result.rpartition("\n@@ -")[2].partition("\n")
    lines = [line.removesuffix(_NO_NEWLINE) for line in re.findall(r".*\n(?:\\.*\n)?", body)]
    removed, added = ([line[1:] for line in lines if line[0] != sign] for sign in "+-")
    old, start = _LINE.findall(old_text), max(int(header.partition(",")[0]) - 1, 0)
    end = start + len(removed)
    return old[start:end] == removed and "".join([*old[:start], *added, *old[end:]]) == new_text


@post(_patches)
def unified_diff(name: str, old_text: str, new_text: str) -> str:
    r"""An edit is one stretch of lines, so it needs none of difflib's search, which is quadratic.

    >>> print(unified_diff("a.md", "1\n2\n3\n4\n5\n6", "1\n2\n3\n4\nfive\n6"), end="")
    --- a/a.md
    +++ b/a.md
    @@ -2,5 +2,5 @@
     2
     3
     4
    -5
    +five
     6
    \ No newline at end of file
    """
    if old_text == new_text:
        return ""
    old, new = _LINE.findall(old_text), _LINE.findall(new_text)
    head = _shared(old, new)
    tail = _shared(old[head:][::-1], new[head:][::-1])
    above, below = old[max(head - _CONTEXT, 0) : head], old[len(old) - tail :][:_CONTEXT]
    removed, added = old[head : len(old) - tail], new[head : len(new) - tail]
    counts = (len(above) + len(changed) + len(below) for changed in (removed, added))
    old_range, new_range = (f"{head - len(above) + bool(count)},{count}" for count in counts)
    body = "".join(
        sign + line + ("" if line.endswith("\n") else _NO_NEWLINE)
        for sign, lines in ((" ", above), ("-", removed), ("+", added), (" ", below))
        for line in lines
    )
    return f"--- a/{name}\n+++ b/{name}\n@@ -{old_range} +{new_range} @@\n{body}"


@post(lambda result, old, new: list(old[:result]) == list(new[:result]))
@post(lambda result, old, new: result == min(len(old), len(new)) or old[result] != new[result])
def _shared(old: Sequence[str], new: Sequence[str]) -> int:
    """
    >>> _shared(["a", "b", "c"], ["a", "x", "c"])
    1
    """
    return sum(1 for _ in takewhile(lambda pair: pair[0] == pair[1], zip(old, new, strict=False)))
