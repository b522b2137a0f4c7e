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
    scripts = {word for each in manifests if each.is_file() for word in re.findall(rb"\w:(\w+)", each.read_bytes())}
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
        yield from {each.name: each for each in symbols if "." not in each.name and each.kind != "variable"}.values()


def _referring_zones(codebase: Codebase, symbol: Symbol) -> Iterator[str]:
    for each in codebase.references(symbol):
        if each.path != symbol.path or each.holder.partition(".")[0] != symbol.name:
            yield "tests" if each.holder.startswith("test_") else codebase.zone(each.path)
    # A dotted string, or an attribute of some value, may mean it.
    yield from (
        codebase.zone(each.path) for each in codebase.named(symbol.name) if each.is_unknown or "()" in each.name
    )


def _is_offered(codebase: Codebase, symbol: Symbol) -> bool:
    """Whether a package exports its whole module, or it implements a project's base class, as a backend does."""
    importers = codebase.named(symbol.path.removesuffix(".py").rpartition("/")[2])
    if any(each.is_import and each.module == symbol.path and each.path.endswith("__init__.py") for each in importers):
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
    for path in dict.fromkeys(each.path for each in codebase.named("must_use")):
        for symbol in {each.name: each for each in codebase.symbols(path)}.values():
            if "invar_runtime.must_use" in codebase.decorators(symbol):
                dropped = (each for each in codebase.references(symbol) if each.is_discarded)
                yield from (Finding(each, f"the result of {symbol.name} must be used") for each in dropped)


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

    functions = [each for each in _top_level(codebase) if each.kind == "function"]
    functions = [each for each in functions if not (each.is_stub or each.is_async or _is_registered(codebase, each))]
    with_effects = shortest_chains(functions, look, lambda each: each.name)
    for function in functions:
        if function not in with_effects:
            yield Finding(function, f"{function.name} is in the shell, but does no I/O")
