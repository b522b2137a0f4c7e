"""Users' text in GitHub's Markdown. Only code keeps GitHub from linking @names, #numbers, hashes and addresses."""

import re

from invar_reports.text import clip, one_line, visible
from invar_runtime import post, pre

_PROSE = re.compile(
    r"-?\d[\d,]*(\.\d+)?%?|(\d[\d,]*(\.\d+)?%? )?[^\W\d_]([^\W_]|[ ,;.'\"()%=?!-]|(?<=[^\W_])_(?=[^\W_])|:(?= ))*(?<! )"
)
_LINKED = re.compile(r"(?i)www\.|\b[a-z]+-\d|\b[0-9a-f]{7,40}\b")
_ONE_SPAN = re.compile(r"(`+)(?!`)(?:(?!\1).)+\1")
_MARKUP = re.compile(r"[`@#<>\[\]*\\&~|$/\n]")


@pre(lambda limit: limit >= 1)
@post(lambda result: not _MARKUP.search(result) or _ONE_SPAN.fullmatch(result))
@post(lambda result, text, limit: text[: limit - 1] in result or not text.isalnum())
def inline(text: str, limit: int) -> str:
    """Plain words stay as they are. Anything else becomes a code span.

    >>> inline("3 rows differ", 20), inline("ask @ann", 20), inline("www.shop.example", 20)
    ('3 rows differ', '`ask @ann`', '`www.shop.example`')
    """
    text = clip(one_line(text), limit)
    return text if _PROSE.fullmatch(text) and not _LINKED.search(text) else code(text, limit)


@pre(lambda limit: limit >= 1)
@post(lambda result: not result or _ONE_SPAN.fullmatch(result))
@post(lambda result, text, limit: text[: limit - 1] in result or not text.isalnum())
def code(text: str, limit: int) -> str:
    """
    >>> code("a`b", 20), code("`a", 20), code("a ", 20), code(" ", 20)
    ('``a`b``', '`` `a ``', '` a  `', '')
    """
    text = _short_ticks(clip(one_line(text), limit))
    if not text.strip():
        return ""
    ticks = "`" * (_longest_ticks(text) + 1)
    padding = " " if {text[0], text[-1]} & {"`", " "} else ""
    return f"{ticks}{padding}{text}{padding}{ticks}"


@pre(lambda limit: limit >= 1)
@post(lambda result: result.startswith("```") and result.count(result.rpartition("\n")[2]) == 2)
@post(lambda result, text, limit: text[: limit - 1] in result or not text.isalnum())
def fenced(text: str, limit: int) -> str:
    r"""
    >>> fenced("a", 20), fenced("```", 20)
    ('```text\na\n```', '````text\n```\n````')
    """
    text = _short_ticks(clip(visible(text), limit))
    ticks = "`" * max(3, _longest_ticks(text) + 1)
    return f"{ticks}text\n{text}\n{ticks}"


@post(lambda result, cells: result.count("|") - result.count("\\|") == max(len(cells), 1) + 1)
def row(cells: list[str]) -> str:
    r"""A pipe ends a cell even inside a code span.

    >>> print(row(["`a|b`", "c"]))
    | `a\|b` | c |
    """
    return "| " + " | ".join(cell.replace("|", "\\|") for cell in cells) + " |"


@post(lambda result, text: "`" * result in text and "`" * (result + 1) not in text)
def _longest_ticks(text: str) -> int:
    """
    >>> _longest_ticks("`a``")
    2
    """
    return max(map(len, re.findall("`+", text)), default=0)


@post(lambda result, text: "`" * 21 not in result and (result == text or "`" * 21 in text))
def _short_ticks(text: str) -> str:
    """Parsers cap the length of a delimiter, and past the cap the text would be live.

    >>> _short_ticks("`" * 30) == "`" * 20 + "…"
    True
    """
    return re.sub("`{21,}", "`" * 20 + "…", text)
