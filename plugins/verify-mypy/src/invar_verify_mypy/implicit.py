"""What mypy gets wrong in a contract's lambda.

The lambda may read the function's parameters without listing them. It may also call the function, or a later one, whose
type mypy can only work out once it has the type of that lambda.
"""

import ast
import re
from collections.abc import Iterator
from pathlib import Path

from invar_verify_mypy.builds import Message
from invar_verify_mypy.predicates import CONTRACT_ATTRIBUTE

_DECORATORS = ("pre", "post")
_UNDEFINED = re.compile(r'Name "(\w+)" is not defined')


def without_implicit_names(path: str, messages: list[Message]) -> list[Message]:
    """In such a lambda mypy takes a parameter for a global or a builtin, so only undefined names are believed."""
    if not messages or b"lambda" not in (source := Path(path).read_bytes()):
        return messages
    names_by_line: dict[int, set[str]] = {}
    tree = ast.parse(source)
    in_decorators = set(_lines_of_decorating_lambdas(tree))
    for predicate, names in _implicit_lambdas(tree):
        for line in range(predicate.lineno, (predicate.end_lineno or predicate.lineno) + 1):
            names_by_line.setdefault(line, set()).update(names)

    def is_real(message: Message) -> bool:
        if message["code"] == "has-type" and message["line"] in in_decorators:
            return False
        if message["line"] not in names_by_line or message["code"] == CONTRACT_ATTRIBUTE.code:
            return True
        undefined = _UNDEFINED.match(message["message"])
        return undefined is not None and undefined[1] not in names_by_line[message["line"]]

    return list(filter(is_real, messages))


def _lines_of_decorating_lambdas(tree: ast.Module) -> Iterator[int]:
    for definition in ast.walk(tree):
        for decorator in getattr(definition, "decorator_list", ()):
            for node in ast.walk(decorator):
                if isinstance(node, ast.Lambda):
                    yield from range(node.lineno, (node.end_lineno or node.lineno) + 1)


def _implicit_lambdas(tree: ast.Module) -> Iterator[tuple[ast.Lambda, set[str]]]:
    nodes = list(ast.walk(tree))
    aliases = {node.asname for node in nodes if isinstance(node, ast.alias) and node.name in _DECORATORS}
    for function in nodes:
        if not isinstance(function, ast.FunctionDef | ast.AsyncFunctionDef):
            continue
        for call in function.decorator_list:
            if isinstance(call, ast.Call) and ast.unparse(call.func).rpartition(".")[2] in {*_DECORATORS, *aliases}:
                for predicate in (argument for argument in call.args if isinstance(argument, ast.Lambda)):
                    read = {node.id for node in ast.walk(predicate.body) if isinstance(node, ast.Name)}
                    if names := read & (_parameters(function.args) - _parameters(predicate.args)):
                        yield predicate, names


def _parameters(arguments: ast.arguments) -> set[str]:
    return {node.arg for node in ast.iter_child_nodes(arguments) if isinstance(node, ast.arg)}
