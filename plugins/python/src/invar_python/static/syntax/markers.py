"""Finding a file's escape comments, and the lines that each one covers."""

import ast
import io
import re
import tokenize
from bisect import bisect_left
from collections.abc import Iterator

from invar_python.static.facts import Marker
from invar_python.static.syntax.module import Module

_HINT = re.compile(r"@(?:invar\s*:\s*allow|shell_orchestration|shell_complexity)\b", re.IGNORECASE)
_MARKER = re.compile(
    r"#\s*@(?:invar\s*:\s*allow\b[\s:]*(?P<rule>[\w.-]*)|(?P<short>shell_orchestration|shell_complexity)\b)",
    re.IGNORECASE,
)
_DEFINITIONS = (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef)

_Definition = ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef


def markers_of(module: Module) -> list[Marker]:
    text = "\n".join(module.lines) + "\n"
    if not _HINT.search(text):
        return []
    statements = _Statements(module.tree)
    markers: list[Marker] = []
    for token in tokenize.generate_tokens(io.StringIO(text).readline):
        if token.type != tokenize.COMMENT or not (found := list(_MARKER.finditer(token.string))):
            continue
        line, column = token.start
        target = statements.target_of(line, column, is_alone=not module.lines[line - 1][:column].strip())
        symbol, spans = (module.symbol_at(target), _spans(target)) if target else ("", [])
        for match, end in zip(found, [*(group.start() for group in found[1:]), None], strict=True):
            rest = token.string[match.end() : end].strip()
            # Without the colon, `allow a, b: why` would have the reason ", b: why".
            reason = rest[1:].strip() if rest.startswith(":") and any(map(str.isalnum, rest)) else ""
            markers.append((line, f"@{match['short']}" if match["short"] else match["rule"], reason, symbol, spans))
    return markers


class _Statements:
    def __init__(self, tree: ast.Module) -> None:
        self._all = sorted((node for node in ast.walk(tree) if isinstance(node, ast.stmt)), key=_start)
        self._starts = [_start(node) for node in self._all]
        self._holder = {line: node for node in self._all for line in range(_start(node), _header_end(node) + 1)}
        # On the line of `def f(): pass`, the definition wins.
        self._holder |= {node.lineno: node for node in self._all if isinstance(node, _DEFINITIONS)}
        self._opened_by = {
            node.body[1]: node
            for node in self._all
            if isinstance(node, _DEFINITIONS) and len(node.body) > 1 and ast.get_docstring(node) is not None
        }

    def target_of(self, line: int, column: int, *, is_alone: bool) -> ast.stmt | None:
        holder = self._holder.get(line)
        position = bisect_left(self._starts, line)
        following = self._all[position] if position < len(self._all) else None
        if not is_alone or following is None:
            return holder
        if holder and following not in getattr(holder, "body", ())[:1]:
            return holder
        if isinstance(holder, _DEFINITIONS) and column <= holder.col_offset:  # among the decorators
            return holder
        if column > following.col_offset:  # it ends a block, and is not about what comes after that
            return holder
        if isinstance(following, _DEFINITIONS):
            return following
        return holder if isinstance(holder, _DEFINITIONS) else self._opened_by.get(following, following)


def _start(node: ast.stmt) -> int:
    return min([node.lineno, *(decorator.lineno for decorator in getattr(node, "decorator_list", ()))])


def _end(node: ast.stmt) -> int:
    return node.end_lineno or node.lineno


def _header_end(node: ast.stmt) -> int:
    body = getattr(node, "body", None)
    return max(node.lineno, _start(body[0]) - 1) if body else _end(node)


def _spans(node: ast.stmt) -> list[tuple[int, int]]:
    """A function covers what is nested in it. A class or a block leaves out the definitions that it holds."""
    inner = [] if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef) else sorted(_held(node), key=_start)
    firsts = [_start(node), *(_end(child) + 1 for child in inner)]
    return list(zip(firsts, [*(_start(child) - 1 for child in inner), _end(node)], strict=True))


def _held(node: ast.AST) -> Iterator[_Definition]:
    for child in ast.iter_child_nodes(node):
        if isinstance(child, _DEFINITIONS):
            yield child
        elif not isinstance(child, ast.expr):
            yield from _held(child)
