"""The types of what a file's calls pass, for functions whose parameters have no annotations."""

import ast
import re
import sys
from collections import defaultdict
from collections.abc import Iterable

from invar_python.static.facts import CALLED
from invar_python.static.syntax.module import Module
from invar_python.static.syntax.scopes import FunctionNode, parameters_of

_MAX_CALLS = 12
_MAX_DEPTH = 4
_MAX_ITEMS = 8
_CLASS = re.compile(r"(.*[.:])?_?[A-Z]\w*|datetime\.\w+|builtins\.(int|float|str|bytes|bool)")
_EXPECTS_FAILURE = re.compile("raises|Raises|suppress")
_VAGUE = re.compile(r"object$|typing\.(Any|Optional|Union)\b")
_UNKNOWN = "?"
_DISPLAYS = {ast.List: "list", ast.Set: "set"}


def untyped_functions(module: Module) -> list[str]:
    return [
        function.name
        for function in module.functions
        if any(
            not parameter.annotation and parameter.arg not in ("self", "cls")
            for parameter in parameters_of(function.node.args)
        )
    ]


def passed_types(module: Module) -> dict[str, list[dict[str, str]]]:
    """By the written name of the callee, each call's annotations by position or keyword. "" is an unknown one.

    A call that is expected to fail shows nothing of what its callee takes.
    """
    doubtful = {
        line for body in _guarded_bodies(module) for line in range(body[0].lineno, (body[-1].end_lineno or 0) + 1)
    }
    found: dict[str, list[dict[str, str]]] = defaultdict(list)
    for call in module.nodes(ast.Call):
        callee = _callee(module, call) if (call.args or call.keywords) and call.lineno not in doubtful else ""
        if (
            not callee
            or callee.partition(".")[0] in sys.stdlib_module_names
            or len(found.get(callee, ())) == _MAX_CALLS
        ):
            continue
        if any(isinstance(argument, ast.Starred) for argument in call.args) or not all(
            word.arg for word in call.keywords
        ):
            continue
        given = (*enumerate(call.args), *((keyword.arg, keyword.value) for keyword in call.keywords))
        types = {str(place): _type_of(module, argument, 0) for place, argument in given}
        if any(types.values()) and types not in found[callee]:
            found[callee].append(types)
    return found


def _guarded_bodies(module: Module) -> Iterable[list[ast.stmt]]:
    yield from (node.body for node in module.nodes(ast.Try) if node.handlers)
    for node in module.nodes(ast.With):
        functions = (getattr(item.context_expr, "func", None) for item in node.items)
        if any(_EXPECTS_FAILURE.search(getattr(name, "attr", getattr(name, "id", ""))) for name in functions):
            yield node.body


def _callee(module: Module, call: ast.Call) -> str:
    match call.func:
        case ast.Attribute(ast.Name("self" | "cls"), method):
            owner = module._index.scope_of[call].parent
            return f":{owner.name}{CALLED}.{method}" if owner and isinstance(owner.node, ast.ClassDef) else ""
    return module._index.written(call.func)


def _type_of(module: Module, node: ast.AST, depth: int) -> str:
    def union(nodes: Iterable[ast.expr | None]) -> str:
        types = {_type_of(module, item, depth + 1) if item else "" for item in nodes}
        return "" if "" in types else " | ".join(sorted(types))

    match node if depth < _MAX_DEPTH else None:
        case ast.Constant(value) | ast.UnaryOp(ast.USub(), ast.Constant(value)):
            return "None" if value is None else type(value).__name__
        case ast.JoinedStr():
            return "str"
        case ast.List(items) | ast.Set(items) if inner := union(items[:_MAX_ITEMS]):
            return f"{_DISPLAYS[type(node)]}[{inner}]"
        case ast.Tuple(items) if inner := union(items[:_MAX_ITEMS]):
            return f"tuple[{', '.join(union([item]) for item in items) if len(items) <= 3 else f'{inner}, ...'}]"
        case ast.Dict(keys, values) if (key := union(keys[:_MAX_ITEMS])) and (inner := union(values[:_MAX_ITEMS])):
            return f"dict[{key}, {inner}]"
        case ast.Call(function):
            written = module._index.written(function)
            return "int" if written == "builtins.len" else _named(written) if _CLASS.fullmatch(written) else ""
        case ast.Name() as name:
            return _type_of_variable(module, name, depth)
    return ""


def _type_of_variable(module: Module, name: ast.Name, depth: int) -> str:
    """Only one that is bound once has a certain type."""
    found = module._index.lookup(name)
    if not found or len(found[0].bindings[name.id]) > 1:
        return ""
    scope, binding = found
    if isinstance(binding.value, ast.expr):
        return _type_of(module, binding.value, depth + 1)
    if not isinstance(scope.node, FunctionNode):
        return ""
    arguments = scope.node.args
    parameters = (*arguments.posonlyargs, *arguments.args, *arguments.kwonlyargs)
    annotation = next((parameter.annotation for parameter in parameters if parameter.arg == name.id), None)
    # The caller may have tested for None, or for one member of any other union.
    match annotation:
        case ast.BinOp(left, _, ast.Constant(None)):
            annotation = left
    text = _annotation(module, annotation) if annotation and not isinstance(annotation, ast.BinOp) else ""
    return "" if _UNKNOWN in text or _VAGUE.match(text) else text


def _annotation(module: Module, node: ast.expr) -> str:
    match node:
        case ast.Subscript(generic, arguments):
            return f"{_annotation(module, generic)}[{_annotation(module, arguments)}]"
        case ast.Tuple(items):
            return ", ".join(_annotation(module, item) for item in items)
        case ast.BinOp(left, _, right):
            return f"{_annotation(module, left)} | {_annotation(module, right)}"
        case ast.Constant(value) if value is None or value is ...:
            return ast.unparse(node)
    return _named(module._index.written(node)) or _UNKNOWN


def _named(written: str) -> str:
    """A name that the callee's module may know: a full dotted one, or else its last word."""
    return re.sub(r"^(builtins\.|[:?.](.*\.)?)", "", written)
