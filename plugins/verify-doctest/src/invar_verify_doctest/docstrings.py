"""Docstrings as the source has them, so that no decorator can hide one."""

import ast
from functools import cache
from importlib.util import decode_source
from pathlib import Path
from typing import NamedTuple


class Docstring(NamedTuple):
    """`prompts` gives the file's line for each line of `text`, counted from 0, that has a prompt."""

    text: str
    prompts: dict[int, int]


@cache
def docstrings_by_line(path: str) -> dict[int, Docstring]:
    source = decode_source(Path(path).read_bytes())
    lines = source.split("\n")
    found = {}
    for node in ast.walk(ast.parse(source)):
        match node:
            case ast.Expr(value=ast.Constant(value=str(text)) as literal) if ">>>" in text:
                found[node.lineno] = found[literal.lineno] = Docstring(text, _prompts(text, literal, lines))
    return found


def _prompts(text: str, literal: ast.expr, lines: list[str]) -> dict[int, int]:
    # Escapes and continued lines shift the text against the file, so the prompts are paired in order.
    last = literal.end_lineno or literal.lineno
    in_text = [index for index, line in enumerate(text.split("\n")) if ">>>" in line]
    in_file = [number for number in range(literal.lineno, last + 1) if ">>>" in lines[number - 1]]
    if len(in_text) != len(in_file):
        in_file = [min(literal.lineno + index, last) for index in in_text]
    return dict(zip(in_text, in_file, strict=True))
