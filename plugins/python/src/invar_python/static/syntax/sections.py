"""A file cut into what matters to all who import it, and what matters only to those who use one function.

The second kind is the body of a function or method, the examples in its docstring, and the bodies of the lambdas in
its decorators. All else is the file's interface: other statements, signatures, decorators, and a docstring's prose,
which libraries read as help. Blank lines and comments between statements belong to neither.
"""

import ast
import re
from bisect import bisect_right
from collections.abc import Iterator

from attrs import frozen

from invar_core import digest
from invar_python.static.files.parsing import text_of, undisturbed

_Function = ast.FunctionDef | ast.AsyncFunctionDef
_EXAMPLES = re.compile(r"^[ \t]*>>>.*(?:\n.*\S.*)*", re.MULTILINE)
_INTROSPECTION = re.compile(r"lineno|getsource|getdoc|\.__doc__")


@frozen
class Section:
    """A statement of a module or class. If it `is_introspective`, it may depend on other code's text or position."""

    line: int
    digest: str
    is_function: bool
    is_introspective: bool


@frozen
class Sections:
    """Two versions of a file with the same `interface` have the same sections, in the same order."""

    interface: str
    all: tuple[Section, ...]

    def index_at(self, line: int) -> int:
        return max(bisect_right(self.all, line, key=lambda section: section.line) - 1, 0)


@undisturbed()
def sections_of(source: bytes) -> Sections | None:
    """None if it cannot be parsed, or is empty."""
    try:
        found = list(_sections(ast.parse(source).body, text_of(source).split("\n")))
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return None
    return Sections(digest(*(part for _, part in found)), tuple(section for section, _ in found)) if found else None


def _sections(statements: list[ast.stmt], lines: list[str]) -> Iterator[tuple[Section, str]]:
    """Each with its part of the interface."""
    for statement in statements:
        first, last = _first_line(statement), statement.end_lineno
        if isinstance(statement, ast.ClassDef):
            last = max(statement.lineno, _first_line(statement.body[0]) - 1)
        text = "\n".join(lines[first - 1 : last])
        section = Section(first, digest(text), isinstance(statement, _Function), bool(_INTROSPECTION.search(text)))
        if isinstance(statement, _Function):
            yield section, _header(statement, is_generator="yield" in text and any(map(_yields, statement.body)))
        else:
            yield section, f"{statement.col_offset} {text}"
        if isinstance(statement, ast.ClassDef):
            yield from _sections(statement.body, lines)


def _first_line(statement: ast.stmt) -> int:
    return min(node.lineno for node in (statement, *getattr(statement, "decorator_list", ())))


def _header(function: _Function, *, is_generator: bool) -> str:
    """It takes the function apart. A generator counts as such because calling one runs none of its body."""
    prose = list(filter(None, _EXAMPLES.sub("", ast.get_docstring(function) or "").splitlines()))
    function.body = []
    for node in (node for decorator in function.decorator_list for node in ast.walk(decorator)):
        if isinstance(node, ast.Lambda):
            node.body = ast.Constant(None)
    return f"{function.col_offset} {is_generator} {ast.dump(function)} {prose}"


def _yields(node: ast.AST) -> bool:
    if isinstance(node, _Function | ast.Lambda):
        return False
    return isinstance(node, ast.Yield | ast.YieldFrom) or any(map(_yields, ast.iter_child_nodes(node)))
