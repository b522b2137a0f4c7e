"""`invar map`."""

from attrs import asdict, frozen, validators

from invar_core import Context, OperationError, code_fingerprint, digest, parameter
from invar_python import Codebase, Symbol, read_codebase
from invar_python_nav.sig import Entry, entry_of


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
    entries = tuple(_ranked_entry(count, Symbol(*fields)) for count, fields in rows[: request.top or None])
    return Map(str(context.root), len(codebase.selected), len(rows), entries, tuple(codebase.problems.values()))


def _ranked(codebase: Codebase) -> list[tuple[int, Symbol]]:
    """Each definition with its number of references, the most used first."""
    counts = codebase.reference_counts()
    symbols = (symbol for path in codebase.selected for symbol in codebase.definitions(path))
    rows = [(counts.get((symbol.path, symbol.name), 0), symbol) for symbol in symbols if "<locals>" not in symbol.name]
    return sorted(rows, key=lambda row: _rank(*row))


def _rank(count: int, symbol: Symbol) -> tuple[int, str, int]:
    return -count, symbol.path, symbol.line


def _ranked_entry(count: int, symbol: Symbol) -> RankedEntry:
    return RankedEntry(**asdict(entry_of(symbol), recurse=False), file=symbol.path, ref_count=count)


def render(output: Map) -> str:
    head = f"{len(output.symbols)} of {output.total_symbols} symbols in {output.total_files} files, by references"
    lines = [f"{symbol.ref_count} {symbol.file}:{symbol.line} {symbol.name}" for symbol in output.symbols]
    return "\n".join([head, *lines, *(f"unchecked: {reason}" for reason in output.unchecked)])
