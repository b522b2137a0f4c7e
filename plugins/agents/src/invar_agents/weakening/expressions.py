"""Expressions in a form that no renamed variable, moved constant or changed layout alters.

The agent's own code is what a change is meant to edit, and counts by its name alone. Code that judges the result, such
as a predicate, counts with all that it reaches: a digest of that follows its name, after a #.
"""

import ast
import copy
import json
import re
from typing import NamedTuple, cast

from invar_core import digest
from invar_core.weakening.modules import Definition, Module, code_digest, looked_up

MAX_DEPTH = 8
_MAX_NODES = 2000
_BINDERS = (ast.Lambda, ast.ListComp, ast.SetComp, ast.DictComp, ast.GeneratorExp)
_RUNS_AN_AGENT = re.compile(r"(?:^|\.)(?:a?run|run_agent|import_trace|import_messages)$")
_FINGERPRINT = re.compile(r"#[0-9a-f]{12}")


class Scope(NamedTuple):
    module: Module
    variables: dict[str, ast.expr]
    holder: ast.ClassDef | None = None
    conditions: tuple[str, ...] = ()
    depth: int = 0
    bound: int = 0


class _Mark:
    """What a name stands for: a definition of the project's, or the content of a JSON file. Copies share it."""

    def __init__(self, value: object) -> None:
        self.value = value

    def __deepcopy__(self, memo: object) -> "_Mark":
        return self


def meaning_of(node: ast.AST) -> object:
    mark = getattr(node, "mark", None)
    return mark.value if mark else None


def _marked(name: str, meaning: object) -> ast.Name:
    node = ast.Name(name)
    vars(node)["mark"] = _Mark(meaning)
    return node


def _data_file(name: str, content: object) -> ast.Name:
    """It counts by its content."""
    return _marked(f"{name.rpartition('/')[2]}#{digest(json.dumps(content, sort_keys=True))[:12]}", content)


def readable(text: str) -> str:
    return _FINGERPRINT.sub("", text).replace("invar_agents.", "")


def top_level_value(node: ast.expr, module: Module, *, is_judge: bool = False) -> ast.expr:
    """An expression at a module's top level, such as a decorator."""
    value = substituted(node, Scope(module, {}))
    return with_code(value, everywhere=False) if is_judge else value


def binding(scope: Scope, names: list[str]) -> Scope:
    """With variables that a loop or a lambda binds. They are numbered, since their names mean nothing."""
    numbered = {name: ast.Name(f"x{scope.bound + at}") for at, name in enumerate(names, 1)}
    return scope._replace(variables=scope.variables | numbered, bound=scope.bound + len(names))


def without_runs(condition: ast.expr) -> tuple[ast.expr, ast.expr | None]:
    """The condition with the word `result` for each run of an agent in it, and those runs."""
    runs: list[ast.expr] = []

    class Extraction(ast.NodeTransformer):
        def visit_Call(self, call: ast.Call) -> ast.AST:
            if not _RUNS_AN_AGENT.search(ast.unparse(call.func)):
                return self.generic_visit(call)
            runs.append(call)
            return ast.Name("result")

    claim = Extraction().visit(condition)
    return claim, ast.Tuple(runs) if runs[1:] else next(iter(runs), None)


def substituted(node: ast.AST, scope: Scope) -> ast.expr:
    root = copy.deepcopy(node)
    if isinstance(root, ast.Lambda):
        scope = binding(scope, [part.arg for part in ast.walk(root.args) if isinstance(part, ast.arg)])
    elif isinstance(root, _BINDERS):
        targets = (part for loop in getattr(root, "generators", ()) for part in ast.walk(loop.target))
        scope = binding(scope, [part.id for part in targets if isinstance(part, ast.Name)])

    class Substitution(ast.NodeTransformer):
        def visit(self, part: ast.AST) -> ast.AST:
            if part is root or not isinstance(part, _BINDERS):
                visited: ast.AST = super().visit(part)
                return visited
            return substituted(part, scope)

        def visit_arg(self, parameter: ast.arg) -> ast.arg:
            is_lambda = isinstance(root, ast.Lambda)
            return ast.arg(ast.unparse(scope.variables[parameter.arg])) if is_lambda else parameter

        def visit_Name(self, name: ast.Name) -> ast.expr:
            variable = scope.variables.get(name.id)
            if not isinstance(name.ctx, ast.Load):
                return variable if isinstance(variable, ast.Name) else name
            return variable or named(name.id, scope.module.resolve(name.id), scope)

        def visit_Attribute(self, attribute: ast.Attribute) -> ast.AST:
            if (found := looked_up(scope.module, attribute)) and ast.unparse(attribute.value) not in scope.variables:
                return named(attribute.attr, found, scope)
            return self.generic_visit(attribute)

        def visit_Constant(self, constant: ast.Constant) -> ast.expr:
            content = scope.module.data(constant.value)
            return constant if content is None else _data_file(str(constant.value), content)

    return bounded(cast(ast.expr, Substitution().visit(root)))


def named(name: str, found: Definition | Module | str, scope: Scope) -> ast.expr:
    if not isinstance(found, Definition):
        return ast.Name(found if isinstance(found, str) else name)
    value = getattr(found.node, "value", None)
    if value and scope.depth < MAX_DEPTH and (found.module.is_test_code or found.module is scope.module):
        constant = substituted(value, Scope(found.module, {}, depth=scope.depth + 1))
        calls = (ast.unparse(node.func) for node in ast.walk(constant) if isinstance(node, ast.Call))
        if all(call.startswith(("invar_agents", "pytest", "pathlib", "re.")) for call in calls):
            return constant
    # A stand-in that the tests define is another agent than the application's, even under the same name.
    return _marked(getattr(found.node, "name", name) + "#000000000000" * found.module.is_test_code, found)


def with_code(node: ast.expr, *, everywhere: bool) -> ast.expr:
    """With a digest of each definition that it names: anywhere in the project, or else in test code only."""

    def follows(definition: Definition) -> bool:
        if isinstance(definition.node, ast.ClassDef) and not everywhere:
            return False  # most likely an agent, or what one acts on
        return everywhere or definition.module.is_test_code

    class Expansion(ast.NodeTransformer):
        def visit(self, part: ast.AST) -> ast.AST:
            if isinstance(part, ast.Name) and isinstance(definition := meaning_of(part), Definition):
                value = getattr(definition.node, "value", None)
                if not follows(definition):
                    return part
                if isinstance(value, ast.Constant):
                    return value
                return ast.Name(f"{readable(part.id)}#{code_digest(definition, follows)[:12]}")
            if isinstance(part, ast.Call) and _RUNS_AN_AGENT.search(ast.unparse(part.func)):
                return part
            return self.generic_visit(part)

    return cast(ast.expr, Expansion().visit(copy.deepcopy(node)))


def bounded(node: ast.expr) -> ast.expr:
    """Substitution can double an expression's size at every step."""
    is_large = sum(1 for _ in ast.walk(node)) > _MAX_NODES
    return ast.Name(f"value#{digest(ast.unparse(node))[:12]}") if is_large else node
