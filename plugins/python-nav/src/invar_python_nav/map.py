"""`invar map`."""

from inspect import cleandoc
from typing import Any

from attrs import frozen, validators

from invar_core import Context, OperationError, code_fingerprint, digest, parameter
from invar_python import Codebase, read_codebase
from invar_python_nav.sig import Contract, Entry


@frozen
class MapRequest:
    path: str = parameter("A folder or file.", default=".", positional=True, locates_project=True)
    top: int = parameter(
        "How many symbols to list; 0 is all.", default=10, command_default=0, validator=validators.ge(0)
    )


@frozen
class RankedEntry(Entry):
    file: str
    ref_count: int


@frozen
class Map:
    project_root: str
    total_files: int
    total_symbols: int
    symbols: tuple[RankedEntry, ...]
    unchecked: tuple[str, ...]


def run(request: MapRequest, context: Context) -> Map:
    if not (path := context.path(request.path)).exists():
        raise OperationError(
            f"{request.path} does not exist.", "Give a folder or a Python file.", code="file_not_found"
        )
    codebase = read_codebase(context, [path])
    cache = context.cache("map")
    key = digest(codebase.digest, code_fingerprint(run, read_codebase), *codebase.selected)
    if (rows := cache.get("rows", key)) is None:
        cache.put("rows", key, rows := _ranked(codebase))
    entries = tuple(
        RankedEntry(
            name, kind, line, signature, docstring, tuple(Contract(*contract) for contract in contracts), file, count
        )
        for count, file, line, name, kind, signature, docstring, contracts in rows[: request.top or None]
    )
    return Map(str(context.root), len(codebase.selected), len(rows), entries, tuple(codebase.problems.values()))


def _ranked(codebase: Codebase) -> list[tuple[Any, ...]]:
    counts = codebase.reference_counts()
    rows = []
    for path in codebase.selected:
        for definition in codebase.definitions(path):
            if "<locals>" not in definition.name:
                text = (
                    definition.signature,
                    definition.docstring and cleandoc(definition.docstring),
                    definition.contracts,
                )
                rows.append(
                    (
                        counts.get((path, definition.name), 0),
                        path,
                        definition.line,
                        definition.name,
                        definition.kind,
                        *text,
                    )
                )
    return sorted(rows, key=lambda row: (-row[0], row[1], row[2]))


def render(output: Map) -> str:
    head = f"{len(output.symbols)} of {output.total_symbols} symbols in {output.total_files} files, by references"
    lines = [f"{symbol.ref_count} {symbol.file}:{symbol.line} {symbol.name}" for symbol in output.symbols]
    return "\n".join([head, *lines, *(f"unchecked: {reason}" for reason in output.unchecked)])
