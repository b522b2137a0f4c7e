"""`invar refs`."""

from importlib.util import decode_source
from itertools import groupby
from pathlib import Path

from attrs import frozen

from invar_core import Context, OperationError, UsageError, parameter
from invar_python import read_codebase
from invar_python_nav.targets import split_target, unknown_symbol

_MAX_CONTEXT = 200


@frozen
class RefsRequest:
    target: str = parameter("FILE::Symbol or FILE::Class.method.", positional=True, locates_project=True)


@frozen
class Place:
    file: str
    line: int
    column: int
    context: str
    is_definition: bool


@frozen
class References:
    """`unresolved` counts the uses of the same word on values of unknown type, any of which may be a reference."""

    target: str
    project_root: str
    total: int
    references: tuple[Place, ...]
    unresolved: int
    unchecked: tuple[str, ...]


def run(request: RefsRequest, context: Context) -> References:
    file, name = split_target(request.target, context)
    path = context.relative(file)
    if not name or file.suffix != ".py":
        raise UsageError(f"{request.target} names no Python symbol.", "Give FILE.py::Symbol.")
    codebase = read_codebase(context, [file]).with_tests
    if path in codebase.problems:
        raise OperationError(f"{codebase.problems[path]}.", code="unreadable_file")
    if (symbol := codebase.find(path, name)) is None:
        raise unknown_symbol(path, name, [each.name for each in codebase.symbols(path)])
    found = {(each.path, each.line, each.column): False for each in codebase.references(symbol)}
    found |= {
        (each.path, each.line, each.column): True for each in codebase.symbols(symbol.path) if each.name == symbol.name
    }
    places = []
    for holder, group in groupby(sorted(found), key=lambda each: each[0]):
        lines = _lines(context.root / holder)
        for key in group:
            text = "".join(lines[key[1] - 1 : key[1]]).strip()[:_MAX_CONTEXT]
            places.append(Place(str(context.root / holder), key[1], key[2], text, found[key]))
    namesakes = codebase.named(symbol.name.rpartition(".")[2]) if "." in symbol.name else []
    unresolved = sum(each.is_unknown and not each.is_text for each in namesakes)
    unchecked = tuple(codebase.problems.values())
    return References(request.target, str(context.root), len(places), tuple(places), unresolved, unchecked)


def _lines(file: Path) -> list[str]:
    data = file.read_bytes()
    try:
        return decode_source(data).split("\n")
    except (SyntaxError, UnicodeDecodeError):  # the parser lets a comment hold any bytes
        return [each.decode(errors="replace") for each in data.splitlines()]


def render(output: References) -> str:
    lines = []
    for file, places in groupby(output.references, key=lambda each: each.file):
        lines.append(file.removeprefix(output.project_root).lstrip("/\\"))
        lines += dict.fromkeys(f"  {each.line}{'*' * each.is_definition} {each.context}" for each in places)
    if output.unresolved:
        lines.append(f"Not listed: {output.unresolved} uses of the same name on values of unknown type.")
    return "\n".join([*lines, *(f"unchecked: {each}" for each in output.unchecked)])
