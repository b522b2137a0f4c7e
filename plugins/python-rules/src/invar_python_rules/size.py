"""Rules on the length of files and functions."""

from __future__ import annotations

import ast
from collections.abc import Iterator
from typing import TYPE_CHECKING

from invar_core import Severity
from invar_python import Finding, rule

if TYPE_CHECKING:
    from invar_python import Definition, Module

_FILE_LINES = {"core": 500, "shell": 700, "tests": 1000, "other": 600}
_FUNCTION_LINES = {"core": 50, "shell": 100, "tests": 200, "other": 80}


@rule(
    severity=Severity.BLOCK,
    category="size",
    is_style=True,
    reason="A long file usually does several jobs, and has to be read whole to change one of them.",
    bad="""
        # With max_file_lines = 4
        TAX_RATE = 19
        REDUCED_TAX_RATE = 7
        PAGE_WIDTH = 210
        PAGE_HEIGHT = 297
    """,
    good="""
        # With max_file_lines = 4
        TAX_RATE = 19
        REDUCED_TAX_RATE = 7
    """,
    next_step="Split the file by job, or raise max_file_lines.",
)
def file_size(module: Module) -> Iterator[Finding]:
    """A file is longer than its zone's limit."""
    if len(module.lines) > (limit := _file_limit(module)):
        yield Finding(None, f"the file has {len(module.lines)} lines, and the limit is {limit}")


@rule(
    severity=Severity.WARN,
    category="size",
    is_style=True,
    reason="A file is easier to split by job now than in the middle of the change that takes it over the limit.",
    bad="""
        # With max_file_lines = 4
        TAX_RATE = 19
        REDUCED_TAX_RATE = 7
        PAGE_WIDTH = 210
    """,
    good="""
        # With max_file_lines = 4
        TAX_RATE = 19
        REDUCED_TAX_RATE = 7
    """,
    next_step="Split the file by job before adding to it, or raise size_warning_threshold.",
)
def file_size_warning(module: Module) -> Iterator[Finding]:
    """A file is within its limit, but past the share of it that size_warning_threshold gives. 0 turns this off."""
    limit = _file_limit(module)
    if 0 < limit * module.settings.size_warning_threshold < len(module.lines) <= limit:
        yield Finding(None, f"the file has {len(module.lines)} lines, close to the limit of {limit}")


def _file_limit(module: Module) -> int:
    return module.settings.max_file_lines or _FILE_LINES[module.zone]


@rule(
    severity=Severity.WARN,
    category="size",
    is_style=True,
    reason="A long function has more paths than one contract can describe, or a search can cover.",
    bad="""
        # With max_function_lines = 3
        def total(prices: list[int]) -> int:
            cents = 0
            for price in prices:
                cents += price
            return cents
    """,
    good="""
        # With max_function_lines = 3
        def total(prices: list[int]) -> int:
            return sum(prices)
    """,
    next_step="Move a step into a function of its own, or raise max_function_lines.",
)
def function_size(module: Module) -> Iterator[Finding]:
    """A function has more lines of code than its zone's limit. Its docstring, comments and blank lines are free."""
    limit = module.settings.max_function_lines or _FUNCTION_LINES[module.zone]
    for function in module.functions:
        may_be_long = (function.node.end_lineno or 0) - function.node.lineno >= limit
        if may_be_long and (count := _code_lines(module, function)) > limit:
            yield Finding(function.node, f"{function.name} has {count} lines of code, and the limit is {limit}")


def _code_lines(module: Module, function: Definition) -> int:
    node = function.node
    lines = module.lines[node.lineno - 1 : node.end_lineno]
    if ast.get_docstring(node, clean=False) is not None:
        del lines[node.body[0].lineno - node.lineno : (node.body[0].end_lineno or 0) - node.lineno + 1]
    return sum(line.lstrip()[:1] not in ("", "#") for line in lines)
