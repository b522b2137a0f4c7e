"""Rules about what refers to what, across the project."""

from __future__ import annotations

import re
import sys
from collections.abc import Iterator
from functools import lru_cache
from typing import TYPE_CHECKING

from invar_core import Severity
from invar_python import Finding, project_rule
from invar_python_rules.chains import shortest_chains
from invar_python_rules.effects import PURE_METHODS, is_listed, is_surely_pure

if TYPE_CHECKING:
    from invar_python import Codebase, Symbol

_INERT = (
    "invar_runtime.",
    "deal.",
    "icontract.",
    "returns.",
    "functools.",
    "dataclasses.",
    "typing.",
    "attr",
    "contextlib.",
)
_BY_NAME = "A use by a computed name, or from another project"


@project_rule(
    severity=Severity.WARN,
    category="shell",
    zones=["shell"],
    reason="Code that nothing calls is either left over or was never wired in.",
    bad="def greet() -> None:\n    print('hello')",
    good="__all__ = ['greet']\n\ndef greet() -> None:\n    print('hello')",
    next_step="Call it, delete it, or list it in __all__ if it is for other projects.",
    cannot_detect=[_BY_NAME, "A definition that a decorator or a base class may register"],
)
def dead_export(codebase: Codebase) -> Iterator[Finding]:
    """Nothing refers to a public function or class of the shell."""
    for symbol, is_tested in _unused(codebase):
        if not is_tested:
            yield Finding(symbol, f"nothing refers to the {symbol.kind} {symbol.name}")


@project_rule(
    severity=Severity.INFO,
    category="shell",
    zones=["shell"],
    reason="Passing tests make it look finished, though the program never reaches it.",
    bad="def greet() -> None:\n    print('hello')\n\ndef test_greet() -> None:\n    greet()",
    good="def greet() -> None:\n    print('hello')\n\nif __name__ == '__main__':\n    greet()",
    next_step="Call it from the program, delete it with its tests, or list it in __all__.",
    cannot_detect=[_BY_NAME],
)
def test_only_export(codebase: Codebase) -> Iterator[Finding]:
    """Only tests refer to a public function or class of the shell."""
    for symbol, is_tested in _unused(codebase):
        if is_tested:
            yield Finding(symbol, f"only tests refer to the {symbol.kind} {symbol.name}")


@lru_cache(maxsize=1)
def _unused(codebase: Codebase) -> list[tuple[Symbol, bool]]:
    """The exports that the program does not use, and whether tests do."""
    manifests = (codebase.root / name for name in ("pyproject.toml", "setup.cfg"))
    scripts = {
        word for manifest in manifests if manifest.is_file() for word in re.findall(rb"\w:(\w+)", manifest.read_bytes())
    }
    unused = []
    for symbol in _top_level(codebase):
        if symbol.name[0] == "_" or symbol.name == "main" or symbol.name.encode() in scripts:
            continue
        if any(zone != "tests" for zone in _referring_zones(codebase, symbol)) or _is_registered(codebase, symbol):
            continue
        if _is_offered(codebase, symbol):
            continue
        if (zones := set(_referring_zones(codebase.with_tests, symbol))) <= {"tests"}:
            unused.append((symbol, bool(zones)))
    return unused


def _top_level(codebase: Codebase) -> Iterator[Symbol]:
    for path in codebase.selected:
        symbols = codebase.symbols(path) if codebase.zone(path) == "shell" else ()
        yield from {
            symbol.name: symbol for symbol in symbols if "." not in symbol.name and symbol.kind != "variable"
        }.values()


def _referring_zones(codebase: Codebase, symbol: Symbol) -> Iterator[str]:
    for reference in codebase.references(symbol):
        if reference.path != symbol.path or reference.holder.partition(".")[0] != symbol.name:
            yield "tests" if reference.holder.startswith("test_") else codebase.zone(reference.path)
    # A dotted string, or an attribute of some value, may mean it.
    yield from (codebase.zone(use.path) for use in codebase.named(symbol.name) if use.is_unknown or "()" in use.name)


def _is_offered(codebase: Codebase, symbol: Symbol) -> bool:
    """Whether a package exports its whole module, or it implements a project's base class, as a backend does."""
    importers = codebase.named(symbol.path.removesuffix(".py").rpartition("/")[2])
    if any(
        importer.is_import and importer.module == symbol.path and importer.path.endswith("__init__.py")
        for importer in importers
    ):
        return True
    return symbol.kind == "class" and bool(symbol.signature) and not codebase.outside_bases(symbol)


def _is_registered(codebase: Codebase, symbol: Symbol) -> bool:
    libraries = {name.partition(".")[0] for name in codebase.outside_bases(symbol)}
    decorators = zip(codebase.decorators(symbol), codebase.roles(symbol), strict=True)
    is_decorated = not all(role == "wrapper" or name.startswith(_INERT) for name, role in decorators)
    return is_decorated or not libraries <= sys.stdlib_module_names


@project_rule(
    severity=Severity.WARN,
    category="contracts",
    reason="The function's author said that its result matters, as when it carries the error.",
    bad="from invar_runtime import must_use\n\n@must_use('the errors')\ndef check(text): return []\n\ncheck('a')",
    good="from invar_runtime import must_use\n\n@must_use('the errors')\ndef check(text): return []\n\nx = check('a')",
    next_step="Use the result, or assign it to _ to show that it is dropped on purpose.",
    cannot_detect=["A method of a value whose type is not declared", "A result that is assigned and never read"],
)
def must_use_ignored(codebase: Codebase) -> Iterator[Finding]:
    """The result of a @must_use function is thrown away."""
    for path in dict.fromkeys(use.path for use in codebase.named("must_use")):
        for symbol in {defined.name: defined for defined in codebase.symbols(path)}.values():
            if "invar_runtime.must_use" in codebase.decorators(symbol):
                dropped = (reference for reference in codebase.references(symbol) if reference.is_discarded)
                yield from (Finding(reference, f"the result of {symbol.name} must be used") for reference in dropped)


@project_rule(
    severity=Severity.WARN,
    category="shell",
    zones=["shell"],
    reason="Logic in the shell gets no contracts and no search for counterexamples.",
    bad="def net(price: int, tax: int) -> int:\n    return price - tax",
    good="def show(price: int) -> None:\n    print(price)",
    next_step="Move it to the core, or explain it with `# @shell_orchestration: REASON`.",
    cannot_detect=["Methods, and coroutines", "A function that calls anything whose effects are unknown"],
)
def shell_pure_logic(codebase: Codebase) -> Iterator[Finding]:
    """A shell function does no I/O, itself or through what it calls."""

    def look(function: Symbol) -> str | list[Symbol]:
        further: list[Symbol] = []
        for use in codebase.uses(function.path, function.name):
            if (symbol := use.symbol) and is_listed(codebase.dotted(symbol), codebase.settings.purity_impure):
                return use.word
            if symbol and symbol.kind in ("function", "method"):
                if symbol.is_stub or _is_registered(codebase, symbol):
                    return use.word
                further.append(symbol)
            elif symbol and symbol.kind == "class" and not _is_registered(codebase, symbol):
                further += codebase.callees(use)
            elif use.name:
                if not is_surely_pure(use.name) or is_listed(use.name, codebase.settings.purity_impure):
                    return use.word
            elif (use.is_call and (symbol or use.word not in PURE_METHODS)) or (
                symbol and not symbol.name.isupper() and "." not in symbol.name
            ):
                return use.word
        return further

    functions = [symbol for symbol in _top_level(codebase) if symbol.kind == "function"]
    functions = [
        symbol for symbol in functions if not (symbol.is_stub or symbol.is_async or _is_registered(codebase, symbol))
    ]
    with_effects = shortest_chains(functions, look, lambda symbol: symbol.name)
    for function in functions:
        if function not in with_effects:
            yield Finding(function, f"{function.name} is in the shell, but does no I/O")
