"""`invar sig`."""

from inspect import cleandoc

from attrs import frozen

from invar_core import Context, parameter
from invar_python import Symbol, read_symbols
from invar_python_nav.targets import split_target, unknown_symbol


@frozen
class SigRequest:
    target: str = parameter("FILE, FILE::Symbol or FILE::Class.method.", positional=True, locates_project=True)


@frozen
class Contract:
    kind: str
    expression: str


@frozen
class Entry:
    name: str
    kind: str
    line: int
    signature: str
    docstring: str | None
    contracts: tuple[Contract, ...]


@frozen
class Signatures:
    file: str
    symbols: tuple[Entry, ...]


def run(request: SigRequest, context: Context) -> Signatures:
    file, name = split_target(request.target, context)
    path = context.relative(file)
    symbols = [symbol for symbol in read_symbols(file, path) if "<locals>" not in symbol.name]
    wanted = [symbol for symbol in symbols if not name or f"{symbol.name}.".startswith(f"{name}.")]
    if name and not wanted:
        raise unknown_symbol(path, name, [symbol.name for symbol in symbols])
    return Signatures(path, tuple(map(entry_of, wanted)))


def entry_of(symbol: Symbol) -> Entry:
    contracts = tuple(Contract(*contract) for contract in symbol.contracts)
    docstring = symbol.docstring and cleandoc(symbol.docstring)
    return Entry(symbol.name, symbol.kind, symbol.line, symbol.signature, docstring, contracts)


def render(output: Signatures) -> str:
    lines = []
    for symbol in output.symbols:
        summary = (symbol.docstring or "").partition("\n")[0]
        head = f"{symbol.line} {'class ' if symbol.kind == 'class' else ''}{symbol.name}{symbol.signature}"
        lines.append(f"{head}  # {summary}" if summary else head)
        lines += [f"  {contract.kind}: {contract.expression}" for contract in symbol.contracts]
    return "\n".join(lines) or f"{output.file} has no functions or classes."
