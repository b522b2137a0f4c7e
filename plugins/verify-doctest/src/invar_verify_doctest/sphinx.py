"""The doctest set-up in Sphinx's conf.py. That file is read and not run, since it needs the documentation's tools."""

import ast
import os
import re
from collections.abc import Callable, Mapping
from pathlib import Path
from textwrap import dedent
from types import ModuleType
from typing import Any

from invar_python import Preparation, Project

_PLACES = ("docs", "doc", "docs/source", "doc/source", "docs/src", "doc/en", "documentation")
_DEFAULT_FLAGS = ("ELLIPSIS", "IGNORE_EXCEPTION_DETAIL")
# The others make a comparison stricter, and would fail an example that passes under pytest.
_LENIENT_FLAGS = re.compile(r"ELLIPSIS|IGNORE_EXCEPTION_DETAIL|NORMALIZE_WHITESPACE")


def find(project: Project, _folder: str) -> Preparation | None:
    root = project.context.root
    path = next((f"{place}/conf.py" for place in _PLACES if (root / place / "conf.py").is_file()), None)
    if path is None or not (settings := _doctest_settings(root / path)):
        return None
    code = dedent("".join(_texts(settings.get("doctest_global_setup"))))
    flags = settings.get("doctest_default_flags")
    folders = ((root / path).parent / folder for folder in _texts(settings.get("doctest_path")))
    return Preparation(
        name=path,
        roots=tuple(Path(os.path.relpath(folder, root)).as_posix() for folder in folders),
        start=f"{__name__}:start" if code else "",
        data={"code": code},
        doctest_flags=tuple(_LENIENT_FLAGS.findall(ast.unparse(flags))) if flags else _DEFAULT_FLAGS,
        order=40,
    )


def start(data: Mapping[str, str]) -> Callable[[ModuleType, str | None, dict[str, Any]], None]:
    def enter(_module: ModuleType, owner: str | None, names: dict[str, Any]) -> None:
        if owner is not None:
            added: dict[str, Any] = {}
            exec(compile(data["code"], "<doctest_global_setup>", "exec"), added)
            names.update(added | names)  # under pytest, an example would see the module's own

    return enter


def _doctest_settings(file: Path) -> dict[str, ast.expr]:
    source = file.read_bytes()
    try:
        statements = ast.parse(source).body if b"doctest_" in source else []
    except (SyntaxError, ValueError):  # Sphinx cannot read it either
        return {}
    found = {}
    for statement in statements:
        match statement:
            case ast.Assign([ast.Name(name)], value) | ast.AnnAssign(ast.Name(name), _, ast.expr() as value):
                found[name] = value
    return {name: value for name, value in found.items() if name.startswith("doctest_")}


def _texts(node: ast.expr | None) -> list[str]:
    """Those that are written out, alone, in a list, or in a call such as `dedent`."""
    match node:
        case ast.Constant(str(text)):
            return [text]
        case ast.List(items) | ast.Tuple(items) | ast.Call(args=[_] as items):
            return [text for item in items for text in _texts(item)]
    return []
