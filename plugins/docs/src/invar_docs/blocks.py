"""Markdown's lines and blocks, as a CommonMark parser sees them."""

import re
from collections.abc import Sequence

from attrs import frozen
from markdown_it import MarkdownIt
from markdown_it.rules_block import StateBlock

from invar_core import UsageError

MAX_BYTES = 8 * 2**20
MAX_LINES = 200_000
MAX_NESTING = 64

# Not `str.splitlines`, which also breaks at form feeds and U+2028.
LINE = re.compile(r"[^\r\n]*(?:\r\n?|\n)|[^\r\n]+")
_FRONT_MATTER_ENDS = {"---": ("---", "..."), "+++": ("+++",)}
_LEAVES = {"heading_open", "paragraph_open", "table_open", "fence", "code_block", "html_block", "hr", "definition"}
_OPTIONS = {"maxNesting": MAX_NESTING + 3, "inline_definitions": True}
_PARSER = MarkdownIt("commonmark", _OPTIONS).enable("table").disable(["inline", "text_join"])


def _count_step(state: StateBlock, line: int, _end: int, _silent: bool) -> bool:
    """A rule that matches nothing. It bounds the parser's look-ahead, which some runs of lines make quadratic."""
    state.env["steps_left"] -= 1
    if state.env["steps_left"] < 0:
        message = f"The blocks above line {line + 1} run on for too long without a blank line."
        raise UsageError(message, "Put blank lines between them.", code="too_large")
    return False


_PARSER.block.ruler.before("table", "count_step", _count_step, {"alt": ["paragraph", "reference", "blockquote"]})


@frozen
class Block:
    """Lines count from 0, and `end` is past the last. `level` is 0 unless the block is a section's heading."""

    kind: str
    start: int
    end: int
    level: int = 0
    title: str = ""


def split_lines(text: str) -> list[str]:
    """The lines, each with its own ending."""
    if max(text.count("\n"), text.count("\r")) > MAX_LINES:
        raise UsageError(f"The text has more than the limit of {MAX_LINES:,} lines.", "Split it.", code="too_large")
    return LINE.findall(text)


def is_blank(line: str) -> bool:
    return not line.strip(" \t\r\n")


def blocks_of(lines: Sequence[str], *, starts_file: bool = True) -> list[Block]:
    """The blocks that hold text, in order. Lists and quotes appear as the blocks inside them."""
    skipped = _front_matter_length(lines) if starts_file else 0
    blocks = [Block("front_matter", 0, skipped)] if skipped else []
    tokens = _PARSER.parse("\n" * skipped + "".join(lines[skipped:]), {"steps_left": 100_000 + 10 * len(lines)})
    for index, token in enumerate(tokens):
        if token.map is None:
            continue
        start, end = token.map
        # The parser silently skips what lies past its own limit.
        if token.level > MAX_NESTING:
            message = f"Line {start + 1} nests quotes and lists deeper than the limit of {MAX_NESTING}."
            raise UsageError(message, "Flatten them.", code="too_deep")
        if token.type == "heading_open" and token.level == 0:
            title = " ".join(part.strip() for part in tokens[index + 1].content.split("\n"))
            blocks.append(Block("heading", start, end, int(token.tag[1]), title))
        elif token.type in _LEAVES:
            while end > start + 1 and is_blank(lines[end - 1]):
                end -= 1
            blocks.append(Block(token.type, start, end))
    return blocks


def _front_matter_length(lines: Sequence[str]) -> int:
    """Both marks stand alone at the margin: an indented `---` is part of a YAML value."""
    if lines and (ends := _FRONT_MATTER_ENDS.get(lines[0].rstrip())):
        return next((index + 1 for index in range(1, len(lines)) if lines[index].rstrip() in ends), 0)
    return 0
