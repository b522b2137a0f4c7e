"""A finding's fix as JSON data, in which form it is cached and reported."""

import ast
from collections.abc import Sequence
from typing import Any

from invar_python.static.rules.authoring import Edit, Finding, Position

EDITS = "<edits>"
"""The key under which a fix travels in a finding's evidence, until the finding is reported."""
APPLY_FIX = "APPLY_FIX"
"""The action of the remediation that holds a fix."""


def position_in(lines: Sequence[str], line: int, offset: int) -> Position:
    """The parser counts bytes, and an edit counts characters."""
    return line, len(lines[line - 1].encode()[:offset].decode(errors="ignore"))


def span_of(lines: Sequence[str], node: Any) -> tuple[Position, Position]:
    return position_in(lines, node.lineno, node.col_offset), position_in(lines, node.end_lineno, node.end_col_offset)


def fix_as_evidence(finding: Finding, lines: Sequence[str]) -> dict[str, Any]:
    edits = [_as_data(edit, lines) for edit in (finding.fix(lines) if callable(finding.fix) else finding.fix)]
    return {EDITS: edits} if edits else {}


def _as_data(edit: Edit, lines: Sequence[str]) -> dict[str, Any]:
    if not (isinstance(edit, Edit) and isinstance(edit.text, str)):
        raise TypeError(f"its fix holds {edit!r}, not an Edit with a text")
    start, end = span_of(lines, edit.at) if isinstance(edit.at, ast.AST) else edit.at
    for line, column in (start, end):
        width = len(lines[line - 1]) if 0 < line <= len(lines) else 0
        if not (0 < line <= len(lines) + 1 and 0 <= column <= width and start <= end):
            raise ValueError(f"its fix edits from {start} to {end}, which is no part of the file")
    return {"start": [*map(int, start)], "end": [*map(int, end)], "text": edit.text}
