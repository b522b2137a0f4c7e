"""Agent tests that were written, but that collection would pass over in silence."""

import ast
import inspect
from collections.abc import Iterable, Iterator
from pathlib import Path
from types import ModuleType

from invar_agents.testing import declared_in, definition_of

MISNAMED_CLASS = "its class is not collected. Start the class's name with Test"
MISNAMED_FILE = "its file is not collected. Name the file test_*.py or *_test.py, or import the test into such a file"


def shadowed_tests(module: ModuleType) -> dict[str, str]:
    """The tests that were declared while the module was imported and that no name in it leads to, with the reason."""
    reached = {id(definition_of(member)) for member in _members(vars(module).values(), module, set())}
    return {
        function.__qualname__.replace("<locals>.", "").replace(".", "::"): (
            f"the agent test at line {function.__code__.co_firstlineno} cannot run: a later definition takes its "
            "name, or a function or decorator hides it. Give each test a name of its own at the top of the file"
        )
        for marked, function in declared_in(module)
        if id(definition_of(marked)) not in reached
    }


def _members(values: Iterable[object], module: ModuleType, visited: set[int]) -> Iterator[object]:
    # By type(), since a proxy in a test module may do anything when it is asked for its class.
    for value in list(values):
        yield value.__func__ if isinstance(value, staticmethod | classmethod) else value
        for owner in getattr(value, "__mro__", ()) if issubclass(type(value), type) else ():
            if id(owner) not in visited and owner.__module__ == module.__name__:
                visited.add(id(owner))
                yield from _members(vars(owner).values(), module, visited)


def origin_of(function: object) -> str:
    """Where a collected test was written, which differs from where it was found if it is imported or inherited."""
    code = getattr(inspect.unwrap(function), "__code__", None) if callable(function) else None
    return origin(Path(code.co_filename), code.co_qualname.replace(".", "::")) if code else ""


def origin(file: Path, name: str) -> str:
    return f"{file.resolve()}::{name}"


def written_tests(file: Path) -> list[str]:
    """The names of the agent tests in a file, found without importing it."""
    try:
        source = file.read_bytes()
        tree = ast.parse(source if b"agent_test" in source else b"")
    except OSError:
        return []
    except (SyntaxError, ValueError, RecursionError):
        return ["(unreadable)"] if b"@agent_test" in source else []
    markers = {"agent_test"}
    for node in ast.walk(tree):
        if isinstance(node, ast.alias) and node.name == "agent_test":
            markers.add(node.asname or node.name)
    return list(dict.fromkeys(_marked_under(tree, markers)))


def _marked_under(scope: ast.AST, markers: set[str]) -> Iterator[str]:
    def is_marker(node: ast.expr) -> bool:
        callee = node.func if isinstance(node, ast.Call) else node
        return getattr(callee, "attr", getattr(callee, "id", None)) in markers

    for node in ast.iter_child_nodes(scope):
        if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef):
            yield from [node.name] if any(map(is_marker, node.decorator_list)) else []
        elif isinstance(node, ast.ClassDef):
            yield from (f"{node.name}::{name}" for name in _marked_under(node, markers))
        elif isinstance(node, ast.Assign) and is_marker(node.value):  # twice = agent_test(runs=2)
            markers.update(target.id for target in node.targets if isinstance(target, ast.Name))
        elif not isinstance(node, ast.expr):
            yield from _marked_under(node, markers)
