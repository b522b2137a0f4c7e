"""The ways to write a call and its outcome as a doctest, from the most telling to the most durable."""

import ast
import os
import re
import sys
import traceback
from collections.abc import Iterator
from pathlib import Path

_MAX_OUTPUT = 400
_MAX_LINES = 10
_MIN_LOCAL_TEXT = 8  # shorter values, such as "1" or "true", turn up by chance
_ADDRESS = re.compile(r"\bat 0x[0-9a-fA-F]+")
_TRACEBACK = "Traceback (most recent call last):\n    ...\n"


def for_result(call: str, printed: str, result: object) -> Iterator[str]:
    shown = _repr(result)
    forms = []
    if not _has_set(shown):
        forms.append((call, "" if result is None else f"{shown}\n"))
    elif _is_lasting(shown):
        if isinstance(result, set | frozenset) and {*map(type, result)} in ({str}, {int}, {bytes}):
            forms.append((f"sorted({call})", f"{sorted(result)!r}\n"))
        if "\n" not in shown:
            forms.append((f"{call} == {shown}", "True\n"))
    if type(result) in (str, bytes, list, tuple, dict, set, frozenset):
        forms.append((f"len({call})", f"{len(result)}\n"))  # type: ignore[arg-type]
    forms.append((f"type({call}).__name__", f"{type(result).__name__!r}\n"))
    for source, output in forms:
        if _is_lasting(printed + output):
            yield f">>> {source}\n" + re.sub(r"(?m)^\n", "<BLANKLINE>\n", printed + output)


def for_exception(call: str, error: BaseException) -> Iterator[str]:
    described = traceback.format_exception_only(error)[-1]
    if _is_lasting(described) and described.count("\n") == 1:
        yield f">>> {call}\n{_TRACEBACK}{described}"
    yield f">>> {call}  # doctest: +IGNORE_EXCEPTION_DETAIL\n{_TRACEBACK}{type(error).__name__}\n"


def _repr(result: object) -> str:
    try:
        return repr(result)
    except Exception:
        return object.__repr__(result)


def _is_lasting(output: str) -> bool:
    """Whether it is short, is the same elsewhere, survives an editor, and cannot be taken for doctest's syntax."""
    lines = output.split("\n")
    if len(output) > _MAX_OUTPUT or len(lines) > _MAX_LINES + 1 or _is_local(output):
        return False
    return all(
        line.isprintable() and line == line.rstrip() and not line.lstrip().startswith((">>>", "...")) for line in lines
    )


def _is_local(output: str) -> bool:
    """Whether it holds an address, a path of this machine, or an environment variable's value, which may be secret."""
    values = (value for value in os.environ.values() if len(value) >= _MIN_LOCAL_TEXT)
    texts = (str(Path.cwd()), sys.prefix, sys.base_prefix, *values)
    return bool(_ADDRESS.search(output)) or any(text in output or repr(text)[1:-1] in output for text in texts)


def _has_set(shown: str) -> bool:
    """Whether it shows a set, whose order may differ in the next process."""
    try:
        return any(
            isinstance(node, ast.Set) and len(node.elts) > 1 for node in ast.walk(ast.parse(shown[:_MAX_OUTPUT]))
        )
    except (SyntaxError, ValueError):
        return bool(re.search(r"\{[^:{}]*,", shown[:_MAX_OUTPUT]))
