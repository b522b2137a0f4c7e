"""The names that a module imports only for type checkers. Its annotations use them, so inputs need them."""

import ast
import linecache
from contextlib import suppress
from copy import copy
from functools import cache
from typing import Any

_FLAG = "TYPE_CHECKING"


class TypeCheckingNames(dict[str, Any]):
    """Each is imported when it is first asked for. The module has loaded by then, so an import cycle does no harm."""

    def __init__(self, module: dict[str, Any]) -> None:
        super().__init__()
        self._module = module

    def __missing__(self, name: str) -> Any:
        for imported in _statements(self._module.get("__file__") or ""):
            if statement := _binding(name, copy(imported)):
                with suppress(ImportError):  # such as a module that is only a stub
                    exec(compile(ast.Module([statement], []), "<TYPE_CHECKING>", "exec"), dict(self._module), self)
        if name not in self:
            raise KeyError(name)
        return self[name]


@cache
def _statements(file: str) -> list[ast.stmt]:
    source = "".join(linecache.getlines(file))
    blocks = (node for node in (ast.parse(source).body if _FLAG in source else ()) if isinstance(node, ast.If))
    return [
        statement for block in blocks if ast.unparse(block.test).rpartition(".")[2] == _FLAG for statement in block.body
    ]


def _binding(name: str, statement: ast.stmt) -> ast.stmt | None:
    """The statement, if it gives the name a value. An import is cut down to that name."""
    match statement:
        case ast.Import() | ast.ImportFrom():
            statement.names = [alias for alias in statement.names if (alias.asname or alias.name).split(".")[0] == name]
            return statement if statement.names else None
        case ast.Assign(targets=[ast.Name(bound)]) if bound == name:
            return statement
        case ast.AnnAssign(target=ast.Name(bound) as target, value=ast.expr() as value) if bound == name:
            return ast.copy_location(ast.Assign([target], value), statement)
    return None
