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
    symbols = [each for each in read_symbols(file, path) if "<locals>" not in each.name]
    wanted = [each for each in symbols if not name or f"{each.name}.".startswith(f"{name}.")]
    if name and not wanted:
        raise unknown_symbol(path, name, [each.name for each in symbols])
    return Signatures(path, tuple(map(_entry, wanted)))


def _entry(symbol: Symbol) -> Entry:
    contracts = tuple(Contract(*each) for each in symbol.contracts)
    docstring = symbol.docstring and cleandoc(symbol.docstring)
    return Entry(symbol.name, symbol.kind, symbol.line, symbol.signature, docstring, contracts)


def render(output: Signatures) -> str:
    lines = []
    for each in output.symbols:
        summary = (each.docstring or "").partition("\n")[0]
        head = f"{each.line} {'class ' if each.kind == 'class' else ''}{each.name}{each.signature}"
        lines.append(f"{head}  # {summary}" if summary else head)
        lines += [f"  {contract.kind}: {contract.expression}" for contract in each.contracts]
    return "\n".join(lines) or f"{output.file} has no functions or classes."
