"""`invar refs`."""

from importlib.util import decode_source
from itertools import groupby
from operator import itemgetter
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
        raise unknown_symbol(path, name, [symbol.name for symbol in codebase.symbols(path)])
    is_definition = {(use.path, use.line, use.column): False for use in codebase.references(symbol)}
    definitions = (other for other in codebase.symbols(symbol.path) if other.name == symbol.name)
    is_definition |= {(other.path, other.line, other.column): True for other in definitions}
    places = []
    for holder, positions in groupby(sorted(is_definition), key=itemgetter(0)):
        lines = _lines(context.root / holder)
        for _, line, column in positions:
            text = "".join(lines[line - 1 : line]).strip()[:_MAX_CONTEXT]
            places.append(Place(str(context.root / holder), line, column, text, is_definition[holder, line, column]))
    namesakes = codebase.named(symbol.name.rpartition(".")[2]) if "." in symbol.name else []
    unresolved = sum(namesake.is_unknown and not namesake.is_text for namesake in namesakes)
    unchecked = tuple(codebase.problems.values())
    return References(request.target, str(context.root), len(places), tuple(places), unresolved, unchecked)


def _lines(file: Path) -> list[str]:
    data = file.read_bytes()
    try:
        return decode_source(data).split("\n")
    except (SyntaxError, UnicodeDecodeError):  # the parser lets a comment hold any bytes
        return [line.decode(errors="replace") for line in data.splitlines()]


def render(output: References) -> str:
    lines = []
    for file, places in groupby(output.references, key=lambda place: place.file):
        lines.append(file.removeprefix(output.project_root).lstrip("/\\"))
        lines += dict.fromkeys(f"  {place.line}{'*' * place.is_definition} {place.context}" for place in places)
    if output.unresolved:
        lines.append(f"Not listed: {output.unresolved} uses of the same name on values of unknown type.")
    return "\n".join([*lines, *(f"unchecked: {reason}" for reason in output.unchecked)])
