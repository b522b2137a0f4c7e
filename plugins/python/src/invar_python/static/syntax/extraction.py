"""From a parsed module to its facts."""

import ast
import json
from collections.abc import Iterator
from operator import attrgetter

from invar_python.static.facts import CONTRACT_DECORATORS, Facts
from invar_python.static.syntax.calls import passed_types, untyped_functions
from invar_python.static.syntax.module import Module, head_of
from invar_python.static.syntax.scopes import FunctionNode, Index

_CONTRACT_WORDS = {name.partition(".")[2] for name in CONTRACT_DECORATORS}


def facts_of(module: Module) -> Facts:
    index = module._index
    aliases, definitions = _top_level(index)

    def heads(function: FunctionNode | ast.ClassDef) -> list[str]:
        return [name for decorator in function.decorator_list if (name := index.written(head_of(decorator)))]

    returned = {name for function in module.functions for name in module._written_return_types(function.node)}
    return Facts(
        imports=_imports(index),
        stars=index.stars,
        aliases=aliases,
        definitions=definitions,
        functions=[
            (
                function.name,
                function.node.lineno,
                function.node.end_lineno or 0,
                heads(function.node),
                function.is_nested,
            )
            for function in module.functions
        ],
        wrappings=[
            (name, node.lineno, node.end_lineno or 0, [*filter(None, map(index.written, wrappers))], function)
            for name, node, wrappers, function in module._wrappings
        ],
        classes=[
            (
                name,
                node.lineno,
                node.end_lineno or 0,
                heads(node),
                [base for written in node.bases if (base := index.written(written))],
                index.opened_by[node].is_in_function,
            )
            for node, name in module._unique_names.items()
            if isinstance(node, ast.ClassDef) and (node.decorator_list or node.bases)
        ],
        docstrings=[
            (name, node.body[0].lineno)
            for node, name in ((module.tree, ""), *module._unique_names.items())
            if isinstance(node, ast.Module | ast.ClassDef | FunctionNode)
            and ">>>" in (ast.get_docstring(node, clean=False) or "")
        ],
        returned=sorted(name for name in returned if name and not name.startswith("builtins.")),
        untyped=untyped_functions(module),
        passed=json.dumps(passed_types(module)),
    )


def with_imports(facts: Facts, module: Module) -> Facts:
    return {**facts, "imports": _imports(module._index), "stars": module._index.stars}


def _imports(index: Index) -> list[str]:
    return sorted({*(name for name, _ in index.imports), *_imports_by_call(index)})


def _imports_by_call(index: Index) -> Iterator[str]:
    if not any(name.startswith("importlib") for name, _ in index.imports):
        return
    for call in index.by_type[ast.Call]:
        match call.args:
            case [ast.Constant(str(name)), *_] if name and index.written(call.func) == "importlib.import_module":
                yield name


def _top_level(index: Index) -> tuple[dict[str, str], dict[str, list[str]]]:
    aliases: dict[str, str] = {}
    definitions: dict[str, list[str]] = {}
    for name, bindings in index.top.bindings.items():
        value = max(bindings, key=attrgetter("line")).value
        if isinstance(value, str):
            aliases[name] = value
        elif isinstance(value, ast.Name | ast.Attribute | ast.Subscript) and (target := index.written(value)):
            aliases[name] = target
        else:
            definitions[name] = [*dict.fromkeys(_ingredients(index, value))] if isinstance(value, ast.expr) else []
    for holder, ingredient in _ingredients_of_functions(index):
        if ingredient not in definitions.get(holder, [ingredient]):
            definitions[holder].append(ingredient)
    return aliases, definitions


def _ingredients(index: Index, value: ast.expr) -> Iterator[str]:
    """What a value may be a decorator by: `pre` in `pre(...)`, `pre(...)(f)` and `partial(pre, ...)`."""
    pending = [value]
    while pending:
        node = pending.pop()
        if isinstance(node, ast.Lambda):
            pending.append(node.body)
        elif isinstance(node, ast.Call):
            pending += [node.func, *node.args]
        elif (name := index.written(node)) and not name.startswith("builtins."):
            yield name


def _ingredients_of_functions(index: Index) -> Iterator[tuple[str, str]]:
    """For each top-level function, the calls that it returns and the contract decorators that it applies."""
    calls = [node.value for node in index.by_type[ast.Return] if isinstance(node.value, ast.Call)]
    words = {
        name
        for name, bindings in index.top.bindings.items()
        if isinstance(value := bindings[-1].value, str) and value.rpartition(".")[2] in _CONTRACT_WORDS
    } | _CONTRACT_WORDS
    calls += [
        node
        for node in index.by_type[ast.Call]
        if getattr(node.func, "id", None) in words or getattr(node.func, "attr", None) in _CONTRACT_WORDS
    ]
    for call in calls:
        scope = index.scope_of[call]
        while scope.parent and scope.parent is not index.top:
            scope = scope.parent
        if isinstance(scope.node, FunctionNode):
            yield from ((scope.node.name, name) for name in _ingredients(index, call))
