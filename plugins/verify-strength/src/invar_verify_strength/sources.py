"""A file's functions and docstrings as its source has them, parsed once for each worker."""

import ast
from functools import cache
from importlib.util import decode_source
from pathlib import Path
from typing import NamedTuple

FunctionNode = ast.FunctionDef | ast.AsyncFunctionDef


class Definition(NamedTuple):
    """`owner` is the innermost class around it, or "" for none."""

    node: FunctionNode
    owner: str


class Source:
    """`definitions` and `docstrings` are by line. Functions inside functions are parts of those, and are not listed.

    `saved` is the file's content, which `text` has without a BOM and with plain line endings.
    """

    def __init__(self, text: str, saved: bytes = b"") -> None:
        self.lines = text.split("\n")
        self.saved = saved or text.encode()
        self.definitions: dict[int, Definition] = {}
        self.docstrings: dict[int, str] = {}
        self._collect(ast.parse(text), "", is_nested=False)

    def _collect(self, parent: ast.AST, owner: str, *, is_nested: bool) -> None:
        for node in ast.iter_child_nodes(parent):
            match node:
                case ast.Expr(value=ast.Constant(value=str(text)) as literal):
                    self.docstrings[node.lineno] = self.docstrings[literal.lineno] = text
                case ast.FunctionDef() | ast.AsyncFunctionDef():
                    if not is_nested:
                        self.definitions[node.lineno] = Definition(node, owner)
                    self._collect(node, owner, is_nested=True)
                case ast.ClassDef():
                    self._collect(node, node.name, is_nested=is_nested)
                case ast.stmt() | ast.ExceptHandler() | ast.match_case():
                    self._collect(node, owner, is_nested=is_nested)


@cache
def source_of(path: str) -> Source:
    saved = Path(path).read_bytes()
    return Source(decode_source(saved), saved)
