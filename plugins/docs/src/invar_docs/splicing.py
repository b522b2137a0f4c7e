"""Putting new text in place of some lines, so that the rest of the document still means what it did."""

from collections.abc import Sequence
from itertools import takewhile

from attrs import evolve, frozen

from invar_core import OperationError
from invar_docs.blocks import Block, blocks_of, is_blank, split_lines
from invar_docs.document import Document, Section
from invar_docs.endings import joined

_KINDS = {"fence": "code fence", "html_block": "HTML block", "front_matter": "front matter"}


@frozen
class Spliced:
    lines: list[str]
    first_new_line: int


def replaced(document: Document, section: Section, text: str, *, keep_heading: bool) -> Spliced:
    """The blank lines around the old text stay, unless the new text brings its own."""
    new = _bare_lines(text)
    if keep_heading and (repeated := _repeated_heading(new, section.heading)):
        new = new[repeated.end :]
    start, end = section.heading.end if keep_heading else section.start, section.own_end
    if new and not is_blank(new[0]):
        margin = _blank_run(document.lines[start:end])
        start += margin if start + margin < end else min(margin, 1)
    if not (new and is_blank(new[-1])) and (new or keep_heading):
        end -= _blank_run(document.lines[start:end][::-1])
    return _splice(document, start, end, new)


def inserted(document: Document, line: int, text: str) -> Spliced:
    return _splice(document, line, line, _bare_lines(text))


def deleted(document: Document, start: int, end: int) -> Spliced:
    return _splice(document, start, end, [])


def _splice(document: Document, start: int, end: int, new: list[str]) -> Spliced:
    """Blank lines are added only where the text would otherwise run into a neighbour."""
    own = blocks_of([f"{line}\n" for line in new], starts_file=start == 0)
    before = [block for block in document.blocks if block.start < start]
    after = [block for block in document.blocks if block.start >= end]
    for above, below in ((0, 0), (0, 1), (1, 0), (1, 1)):
        lines = split_lines(joined(document.lines, start, end, [""] * above + new + [""] * below))
        found = set(blocks_of(lines))
        kept = {*before, *_moved(after, start + above + len(new) + below - end)}
        headings = {block for block in (*kept, *_moved(own, start + above)) if block.level}
        if kept <= found and headings == {block for block in found if block.level}:
            return Spliced(lines, start + above)
    raise _refusal(document, before, _moved(own, start + 1), found)


def _refusal(document: Document, before: list[Block], own: list[Block], found: set[Block]) -> OperationError:
    if changed := next((block for block in before if block not in found), None):
        kind = _KINDS.get(changed.kind, "text")
        cause = f"it would run into the {kind} at line {changed.start + 1}"
    elif own and own[-1].kind in _KINDS:
        cause = f"the new text leaves its last {_KINDS[own[-1].kind]} open"
    else:
        cause = "a heading would become part of a list or of front matter"
    return OperationError(
        f"The edit would change how the rest of {document.name} is read: {cause}.",
        "Nothing was changed. Close what is open, or start headings at the margin.",
        code="unsafe_edit",
    )


def _bare_lines(text: str) -> list[str]:
    return [line.rstrip("\r\n") for line in split_lines(text.removeprefix("\ufeff"))]


def _repeated_heading(new: list[str], heading: Block) -> Block | None:
    """Text that was read, changed and sent back still starts with its heading."""
    blocks = blocks_of([f"{line}\n" for line in new], starts_file=False)
    return blocks[0] if blocks and (blocks[0].level, blocks[0].title) == (heading.level, heading.title) else None


def _blank_run(lines: Sequence[str]) -> int:
    return sum(1 for _ in takewhile(is_blank, lines))


def _moved(blocks: list[Block], by: int) -> list[Block]:
    return [evolve(block, start=block.start + by, end=block.end + by) for block in blocks]
