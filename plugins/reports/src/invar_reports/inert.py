"""Users' text in GitHub's Markdown. Only code keeps GitHub from linking @names, #numbers, hashes and addresses."""

import re

from invar_reports.values import clip, one_line, visible

_PROSE = re.compile(
    r"-?\d[\d,]*(\.\d+)?%?|(\d[\d,]*(\.\d+)?%? )?[^\W\d_]([^\W_]|[ ,;.'\"()%=?!-]|(?<=[^\W_])_(?=[^\W_])|:(?= ))*(?<! )"
)
_LINKED = re.compile(r"(?i)www\.|\b[a-z]+-\d|\b[0-9a-f]{7,40}\b")


def inline(text: str, limit: int) -> str:
    """Plain words stay as they are. Anything else becomes a code span."""
    text = clip(one_line(text), limit)
    return text if _PROSE.fullmatch(text) and not _LINKED.search(text) else code(text, limit)


def code(text: str, limit: int) -> str:
    text = _short_ticks(clip(one_line(text), limit))
    if not text.strip():
        return ""
    ticks = "`" * (_longest_ticks(text) + 1)
    padding = " " if {text[0], text[-1]} & {"`", " "} else ""
    return f"{ticks}{padding}{text}{padding}{ticks}"


def fenced(text: str, limit: int) -> str:
    text = _short_ticks(clip(visible(text), limit))
    ticks = "`" * max(3, _longest_ticks(text) + 1)
    return f"{ticks}text\n{text}\n{ticks}"


def row(cells: list[str]) -> str:
    """A pipe ends a cell even inside a code span."""
    return "| " + " | ".join(cell.replace("|", "\\|") for cell in cells) + " |"


def _longest_ticks(text: str) -> int:
    return max(map(len, re.findall("`+", text)), default=0)


def _short_ticks(text: str) -> str:
    """Parsers cap the length of a delimiter, and past the cap the text would be live."""
    return re.sub("`{21,}", "`" * 20 + "…", text)
