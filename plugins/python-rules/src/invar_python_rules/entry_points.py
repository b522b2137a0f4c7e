"""The rule for routes, commands and tool handlers."""

from __future__ import annotations

import ast
import re
from collections.abc import Iterator
from typing import TYPE_CHECKING

from invar_core import Severity
from invar_python import Finding, rule
from invar_python_rules.roles import statements

if TYPE_CHECKING:
    from invar_python import Definition, Module

_VERBS = ("route", "get", "post", "put", "patch", "delete", "head", "options", "websocket")
_DECORATORS = {
    *(f"{owner}.{verb}" for owner in ("app", "router", "api_router", "bp", "blueprint") for verb in _VERBS),
    *("app.command", "app.callback", "app.middleware", "app.on_event", "click.command", "click.group", "cli.command"),
    *("typer.command", "pytest.fixture", "fixture", "receiver", "admin.register", "middleware", "on_event", "mcp.tool"),
}
_FRAMEWORK_OBJECTS = {
    "Flask": "app",
    "FastAPI": "app",
    "Typer": "app",
    "APIRouter": "router",
    "Blueprint": "bp",
    "FastMCP": "mcp",
}
_MARKER = r"\s*#\s*@shell:entry\b"


@rule(
    severity=Severity.BLOCK,
    category="shell",
    zones=["core", "shell", "other"],
    is_style=True,
    reason="Logic in a route or command can be reached only through its framework, so no contract checks it.",
    bad="""
        # With entry_max_lines = 3
        # @shell:entry
        def main(arguments: list[str]) -> None:
            total = 0
            for argument in arguments:
                total += int(argument)
            print(total)
    """,
    good="""
        # With entry_max_lines = 3
        def total(numbers: list[str]) -> int:
            return sum(map(int, numbers))

        # @shell:entry
        def main(arguments: list[str]) -> None:
            print(total(arguments))
    """,
    next_step="Move the work into a function that it calls, or raise entry_max_lines or entry_point_thresholds.",
    cannot_detect=["A handler that is registered by a call or a table, unless `# @shell:entry` stands above it"],
)
def entry_point_too_thick(module: Module) -> Iterator[Finding]:
    """A route, command or tool handler has more lines of code than its limit. Its signature counts as one."""
    settings = module.settings
    limits = {key.replace(".", "_"): limit for key, limit in settings.entry_point_thresholds.items()}
    lowest = min([settings.entry_max_lines, *limits.values()])
    for function in module.functions:
        node = function.node
        if (node.end_lineno or 0) - node.lineno < lowest or not (kind := entry_kind(module, function)):
            continue
        body = statements(function)
        lines = module.lines[body[0].lineno - 1 : node.end_lineno] if body else []
        count = 1 + sum(line.lstrip()[:1] not in ("", "#") for line in lines)
        if count > (limit := limits.get(kind, settings.entry_max_lines)):
            message = f"the entry point {function.name} has {count} lines of code, and the limit for {kind} is {limit}"
            yield Finding(node, message, evidence={"size": count})


def entry_kind(module: Module, function: Definition) -> str:
    """Its key in entry_point_thresholds, such as "mcp_tool", or "" for a function that is no entry point."""
    node = function.node
    for decorator, resolved, role in zip(node.decorator_list, function.decorators, function.roles, strict=True):
        head = decorator.func if isinstance(decorator, ast.Call) else decorator
        names = [".".join(name.split(".")[-2:]) for name in (resolved, ast.unparse(head))]
        if isinstance(head, ast.Attribute) and isinstance(made := module.value_of(head.value), ast.Call):
            names.append(f"{_FRAMEWORK_OBJECTS.get(module.resolve(made.func).rpartition('.')[2])}.{head.attr}")
        for name in names:
            if name in _DECORATORS:
                return name.replace(".", "_")
        if role == "entry_point":
            return names[1].replace(".", "_")
    line = min(part.lineno for part in (node, *node.decorator_list)) - 1
    while line and module.lines[line - 1].lstrip().startswith("#"):
        line -= 1
    return "shell_entry" if any(re.match(_MARKER, text) for text in module.lines[line : node.lineno]) else ""
