"""Putting lines in among others, with the line endings that those have."""

from collections import Counter

from invar_docs.blocks import LINE
from invar_runtime import post, pre


def _keeps_the_rest(result: str, lines: list[str], start: int, end: int) -> bool:
    return result.startswith("".join(lines[:start])) and result.endswith("".join(lines[end:]))


def _runs_no_lines_together(result: str, lines: list[str], start: int, end: int, new: list[str]) -> bool:
    expected = (line.rstrip("\r\n") for line in (*lines[:start], *new, *lines[end:]))
    return [*filter(None, result.replace("\r", "\n").split("\n"))] == [*filter(None, expected)]


@pre(lambda lines, start, end: 0 <= start <= end <= len(lines))
@pre(lambda lines: lines == LINE.findall("".join(lines)), "each line has its own ending")
@pre(lambda new: not any("\r" in line or "\n" in line for line in new))
@post(_keeps_the_rest, _runs_no_lines_together)
def joined(lines: list[str], start: int, end: int, new: list[str]) -> str:
    r"""The text with `new` in place of `lines[start:end]`. One that ended without a line ending still does.

    >>> joined(["a\r\n", "b\r\n", "c"], 1, 2, ["x", "y"]), joined(["a"], 1, 1, ["x"]), joined(["a"], 0, 1, ["x"])
    ('a\r\nx\r\ny\r\nc', 'a\nx', 'x')
    >>> joined(["a\r", "b\n", "c\n"], 1, 1, [""]), joined(["a\r", "b\r", "c\n", "\n", "d\r"], 3, 3, ["x"])
    ('a\r\r\nb\nc\n', 'a\rb\rc\nx\r\n\nd\r')
    """
    head, tail = "".join(lines[:start]), "".join(lines[end:])
    ending = _usual_ending(lines)
    middle = "".join(line + ending for line in new)
    if new and end == len(lines) and lines and not lines[-1].endswith(("\r", "\n")):
        opening = ending if start == len(lines) else ""
        middle = (opening + middle).rstrip("\r\n")
    # Among mixed endings, a CR that meets an LF would make one ending of two.
    if head.endswith("\r") and middle.startswith("\n"):
        middle = "\r" + middle
    if middle.endswith("\r") and tail.startswith("\n"):
        middle += "\n"
    return head + middle + tail


@post(lambda result, lines: result == "\n" or (result and any(line.endswith(result) for line in lines)))
def _usual_ending(lines: list[str]) -> str:
    r"""
    >>> _usual_ending(["a\n", "b\r\n", "c\r\n"]), _usual_ending(["a"])
    ('\r\n', '\n')
    """
    endings = Counter(ending for line in lines if (ending := line[len(line.rstrip("\r\n")) :]))
    return endings.most_common(1)[0][0] if endings else "\n"
