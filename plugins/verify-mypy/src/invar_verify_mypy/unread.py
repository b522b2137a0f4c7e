"""The code in a file that mypy passes over in silence, so that its silence is not taken for a pass."""

import ast
import re
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress

from mypy.errors import Errors
from mypy.fastparse import ASTConverter
from mypy.options import Options
from mypy.reachability import ALWAYS_FALSE, ALWAYS_TRUE, MYPY_FALSE, MYPY_TRUE, infer_condition_value

_Function = ast.FunctionDef | ast.AsyncFunctionDef
_SIGNATURE_COMMENT = re.compile(rb"#\s*type:\s*\(")
_TRUTH = {ALWAYS_TRUE: True, MYPY_TRUE: True, ALWAYS_FALSE: False, MYPY_FALSE: False}
_EXITS = ("sys.exit", "exit", "quit", "os._exit")
_MAX_NAMED = 5
_UNANNOTATED = "for lack of annotations (add them, or set mypy's check_untyped_defs)"
_OPTED_OUT = "because of @no_type_check"
_UNREACHABLE = "which it takes for unreachable on this platform and version of Python"


def unread_code(source: bytes, options: Options) -> str:
    """What mypy does not read and why, or "". `options` are those in force for this file."""
    tree = ast.parse(source)
    with suppress(SyntaxError):  # a misplaced type comment, which mypy reports
        tree = ast.parse(source, type_comments=True) if _SIGNATURE_COMMENT.search(source) else tree
    by_reason = defaultdict(list)
    for name, reason in _Walk(tree, options).block(tree.body, "", is_reached=True):
        by_reason[reason].append(name)
    return "; ".join(f"{_listed(list(dict.fromkeys(names)))}, {reason}" for reason, names in by_reason.items())


def _listed(names: list[str]) -> str:
    more = f" and {len(names) - _MAX_NAMED} more" if len(names) > _MAX_NAMED else ""
    return ", ".join(names[:_MAX_NAMED]) + more


class _Walk:
    def __init__(self, tree: ast.Module, options: Options) -> None:
        self._tree, self._options = tree, options
        self._converter = ASTConverter(options, False, Errors(options), strip_function_bodies=False, path="<condition>")
        imported = (alias for node in tree.body if isinstance(node, ast.ImportFrom) for alias in node.names)
        self._opt_outs = {"no_type_check", *(alias.asname for alias in imported if alias.name == "no_type_check")}

    def block(self, body: list[ast.stmt], prefix: str, *, is_reached: bool) -> Iterator[tuple[str, str]]:
        for statement, following in zip(body, [*body[1:], None], strict=False):
            yield from self._statement(statement, prefix, is_reached=is_reached)
            if is_reached and following and self._ends(statement):
                is_reached = False
                if body is self._tree.body:
                    yield f"everything from line {following.lineno}", _UNREACHABLE
                    return

    def _statement(self, node: ast.AST, prefix: str, *, is_reached: bool) -> Iterator[tuple[str, str]]:
        if isinstance(node, _Function):
            if not (reason := self._why_unread(node) if is_reached else _UNREACHABLE):
                yield from self.block(node.body, f"{prefix}{node.name}.", is_reached=True)
            elif not all(map(_is_filler, node.body)):
                yield prefix + node.name, reason
        elif isinstance(node, ast.ClassDef):
            yield from self.block(node.body, f"{prefix}{node.name}.", is_reached=is_reached)
        elif isinstance(node, ast.If):
            truth = self._truth(node.test)
            yield from self.block(node.body, prefix, is_reached=is_reached and truth is not False)
            yield from self.block(node.orelse, prefix, is_reached=is_reached and truth is not True)
        elif not is_reached and prefix and _computes(node):
            yield f"part of {prefix.removesuffix('.')}", _UNREACHABLE
        else:
            for child in ast.iter_child_nodes(node):
                if isinstance(child, ast.stmt | ast.ExceptHandler | ast.match_case):
                    yield from self._statement(child, prefix, is_reached=is_reached)

    def _why_unread(self, function: _Function) -> str:
        if any(ast.unparse(decorator).rpartition(".")[2] in self._opt_outs for decorator in function.decorator_list):
            return _OPTED_OUT
        parameters = (node for node in ast.iter_child_nodes(function.args) if isinstance(node, ast.arg))
        is_typed = function.returns or function.type_comment or any(parameter.annotation for parameter in parameters)
        if not (is_typed or self._options.check_untyped_defs):
            return _UNANNOTATED
        # As when it opens with `assert sys.platform == "win32"`.
        first, *rest = [statement for statement in function.body if not _is_filler(statement)] or [ast.Pass()]
        return _UNREACHABLE if rest and isinstance(first, ast.If | ast.Assert) and self._ends(first) else ""

    def _ends(self, statement: ast.stmt) -> bool:
        """Whether mypy takes what follows the statement for unreachable."""
        match statement:
            case ast.Raise() | ast.Return():
                return True
            case ast.Expr(ast.Call(function)):
                return isinstance(function, ast.Name | ast.Attribute) and ast.unparse(function) in _EXITS
            case ast.Assert(test):
                return self._truth(test) is False
            case ast.If(test, body, orelse) if (truth := self._truth(test)) is not None:
                return any(map(self._ends, body if truth else orelse))
        return False

    def _truth(self, test: ast.expr) -> bool | None:
        """What mypy makes of a condition before it knows any types, as of `sys.platform == "win32"`."""
        if isinstance(test, ast.Constant):
            return bool(test.value)
        return _TRUTH.get(infer_condition_value(self._converter.visit(test), self._options))


def _computes(statement: ast.AST) -> bool:
    """False for what only bows out, as a branch for another platform often does."""
    match statement:
        case ast.Return(value) | ast.Expr(ast.Yield(value)):
            return not isinstance(value, ast.Constant | None)
    return not (isinstance(statement, ast.Raise | ast.Import | ast.ImportFrom) or _is_filler(statement))


def _is_filler(statement: ast.AST) -> bool:
    return isinstance(statement, ast.Pass) or (
        isinstance(statement, ast.Expr) and isinstance(statement.value, ast.Constant)
    )
