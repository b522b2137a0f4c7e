"""Naming each assertion by its source, so that it has one name in every run."""

import ast
import inspect
from collections.abc import Callable
from functools import cache
from itertools import islice
from types import CodeType
from typing import Any

from invar_agents.assertion_records import AssertionRecord
from invar_agents.plain_asserts import nodes_in


class LabelledRecords(list[AssertionRecord]):
    """An observation's assertions, with the label of the call that made each."""

    def __init__(self) -> None:
        super().__init__()
        self.labels: list[str] = []

    def append(self, record: AssertionRecord) -> None:
        frame = inspect.currentframe()
        while frame and frame.f_globals.get("__name__", "").startswith("invar_agents"):
            frame = frame.f_back
        label = (frame and _call_at(frame.f_code, frame.f_lasti)) or record.name
        if label.startswith("follows_contract("):
            label += f": {record.name}"
        turn, _, _ = record.message.partition(", ")
        self.labels.append(f"{turn}: {label}" if turn.startswith("in turn ") else label)
        super().append(record)


@cache
def plain_asserts_of(test: Callable[..., Any]) -> list[tuple[range, str]]:
    """The lines and the text of each `assert` in the test itself."""
    code = inspect.unwrap(test).__code__
    own = {line for _, _, line in code.co_lines()}
    found = (node for node in nodes_in(code.co_filename) if isinstance(node, ast.Assert) and node.lineno in own)
    return [
        (range(node.lineno, (node.end_lineno or node.lineno) + 1), f"assert {ast.unparse(node.test)}")
        for node in sorted(found, key=lambda node: node.lineno)
    ]


@cache
def _call_at(code: CodeType, offset: int) -> str:
    """In a chain, all the calls start at the same place, so each is known by where it ends."""
    _, line, _, column = next(islice(code.co_positions(), offset // 2, None))
    for node in nodes_in(code.co_filename):
        if isinstance(node, ast.Call) and (node.end_lineno, node.end_col_offset) == (line, column):
            name = getattr(node.func, "attr", None) or ast.unparse(node.func)
            return f"{name}({', '.join(map(ast.unparse, [*node.args, *node.keywords]))})"
    return ""
