"""Rules that keep I/O, the clock and chance out of the core."""

from __future__ import annotations

import ast
from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING

from invar_core import Severity
from invar_python import Finding, across_files, rule
from invar_python_rules.chains import import_chains, impure_chains
from invar_python_rules.effects import is_impure, is_listed

if TYPE_CHECKING:
    from invar_python import Module


@across_files(import_chains)
@rule(
    severity=Severity.BLOCK,
    category="purity",
    zones=["core"],
    reason="Core code is called with generated inputs, so it must not touch files, processes or the network.",
    bad="""
        from pathlib import Path

        def word_count(path: str) -> int:
            return len(Path(path).read_text().split())
    """,
    good="""
        def word_count(text: str) -> int:
            return len(text.split())
    """,
    next_step="Do the I/O in the shell and pass its result in, or change forbidden_imports.",
    cannot_detect=[
        "What a module outside the shell imports for itself; impure_call follows the calls into it",
        "An import by a computed name",
    ],
)
def forbidden_import(module: Module) -> Iterator[Finding]:
    """A core file imports a module of forbidden_imports."""
    for_types = _lines_under(module, lambda test: module.resolve(test).endswith(".TYPE_CHECKING"))
    found = {
        (node, forbidden): None
        for name, node in module.imports
        for forbidden in module.settings.forbidden_imports
        if f"{name}.".startswith(f"{forbidden}.") and node.lineno not in for_types
    }
    for node, forbidden in found:
        yield Finding(node, f"the core imports {forbidden}")


@across_files(impure_chains)
@rule(
    severity=Severity.BLOCK,
    category="purity",
    zones=["core"],
    reason="A result that depends on the clock, chance or the outside world cannot be reproduced from its arguments.",
    bad="""
        from datetime import date

        def is_overdue(due: date) -> bool:
            return due < date.today()
    """,
    good="""
        from datetime import date

        def is_overdue(due: date, today: date) -> bool:
            return due < today
    """,
    next_step="Make the call in the shell and pass its value in, or list the name in purity_pure.",
    needs_acceptance="that setting",
    cannot_detect=["A helper that is passed as a value", "A method of an argument without an annotation"],
)
def impure_call(module: Module) -> Iterator[Finding]:
    """Core code reads the clock, the environment or a random source, or does I/O."""
    settings = module.settings
    for_scripts = _lines_under(module, _is_main_test)
    for node, name in _uses(module) if settings.strict_pure else ():
        has_arguments = isinstance(node, ast.Call) and bool(node.args or node.keywords)
        is_found = is_impure(name, has_arguments=has_arguments) or is_listed(name, settings.purity_impure)
        if is_found and not is_listed(name, settings.purity_pure) and node.lineno not in for_scripts:
            yield Finding(node, f"the core uses {name.removeprefix('builtins.')}, which is not pure")


def _uses(module: Module) -> Iterator[tuple[ast.expr, str]]:
    """Every call, and every look into the environment, with its resolved name."""
    yield from ((node, module.resolve(node.func)) for node in module.nodes(ast.Call))
    yield from ((node, "os.environ") for node in module.nodes(ast.Subscript) if module.resolve(node) == "os.environ")


def _lines_under(module: Module, is_wanted: Callable[[ast.expr], bool]) -> set[int]:
    """The lines in the body of each `if` whose test is wanted."""
    return {
        line
        for node in module.nodes(ast.If)
        if is_wanted(node.test)
        for line in range(node.lineno, (node.body[-1].end_lineno or 0) + 1)
    }


def _is_main_test(test: ast.expr) -> bool:
    match test:
        case ast.Compare(ast.Name("__name__"), [ast.Eq()], [ast.Constant("__main__")]):
            return True
    return False
