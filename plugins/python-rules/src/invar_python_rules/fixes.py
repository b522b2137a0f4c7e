"""The rules' fixes. Each gives no edit unless it is sure to leave behaviour, and every other comment, as they are."""

from __future__ import annotations

import ast
import re
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

from invar_python import Edit

if TYPE_CHECKING:
    from invar_python import Definition, Module

_ESCAPE = re.compile(r"#\s*@(?:invar\s*:\s*allow|shell_orchestration|shell_complexity)\b", re.IGNORECASE)
# Another tool's comment, or a remark, after the reason. "See #12" is part of the reason.
_OTHER_COMMENT = re.compile(r"(?<=\s)#(?!\d)")


def without_escape(line: int, reason: str, lines: Sequence[str]) -> Iterator[Edit]:
    text = lines[line - 1]
    starts = [match.start() for match in _ESCAPE.finditer(text)]
    spans = zip(starts, [*starts[1:], len(text)], strict=True)
    matching = [(start, end) for start, end in spans if text[start:end].rstrip().endswith(reason)]
    if len(matching) != 1:
        return
    [(start, end)] = matching
    if other := _OTHER_COMMENT.search(text, start + 1, end):
        end = other.start()
    following = lines[line].lstrip() if line < len(lines) else ""
    if end < len(text):
        yield Edit(((line, start), (line, end)))
    elif before := text[:start].rstrip():
        yield Edit(((line, len(before)), (line, end)))
    elif not following.startswith("#") or _ESCAPE.match(following):  # or else the reason may go on there
        yield Edit(((line, 0), (line + 1, 0)))


def without_assignment(
    module: Module, function: Definition, statement: ast.Assign | ast.AnnAssign, name: str
) -> Iterator[Edit]:
    """Only of a literal. A computed value may have effects, and is more likely to be missing further down."""
    if not (statement.value and _is_literal(statement.value)):
        return
    first, last = statement.lineno, statement.end_lineno or statement.lineno
    own = module.lines[first - 1 : last]
    beside = own[0].encode()[: statement.col_offset] + own[-1].encode()[statement.end_col_offset :]
    if beside.strip() or any("#" in text for text in own):
        return
    # Another binding decides an object's lifetime, and text may read a local, as in `frame.query("n > @limit")`.
    text = "\n".join(module.lines[function.node.lineno - 1 : function.node.end_lineno])
    if len(re.findall(rf"\b{name}\b", text)) == 1 and _leaves_a_block(function, statement):
        yield Edit(((first, 0), (last + 1, 0)))


def _is_literal(node: ast.expr) -> bool:
    match node:
        case ast.Constant() | ast.Dict([], []) | ast.UnaryOp(ast.USub(), ast.Constant(int() | float())):
            return True
        case ast.Tuple(items) | ast.List(items):
            return all(map(_is_literal, items))
    return False


def _leaves_a_block(function: Definition, statement: ast.stmt) -> bool:
    """Whether other code stays in its block, and no string moves up to become a docstring."""
    blocks = (getattr(node, part, None) for node in ast.walk(function.node) for part in ("body", "orelse", "finalbody"))
    block = next(statements for statements in blocks if isinstance(statements, list) and statement in statements)
    is_code = [not (isinstance(sibling, ast.Expr) and isinstance(sibling.value, ast.Constant)) for sibling in block]
    return sum(is_code) > 1 and (block[0] is not statement or is_code[1])
