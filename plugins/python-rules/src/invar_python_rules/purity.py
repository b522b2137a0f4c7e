"""Rules that keep I/O, the clock and chance out of the core."""

from __future__ import annotations

import ast
from collections.abc import Callable, Iterable, Iterator
from fnmatch import fnmatchcase
from typing import TYPE_CHECKING

from invar_core import Severity
from invar_python import Finding, rule

if TYPE_CHECKING:
    from invar_python import Module

_CLOCKS = ("time", "monotonic", "perf_counter", "process_time", "thread_time", "clock_gettime")
_IMPURE = {
    *("builtins.open", "builtins.print", "builtins.input", "builtins.breakpoint", "io.open", "codecs.open"),
    *("datetime.datetime.now", "datetime.datetime.utcnow", "datetime.datetime.today", "datetime.date.today"),
    *(f"time.{clock}{unit}" for clock in _CLOCKS for unit in ("", "_ns")),
    *("time.sleep", "os.environ", "os.getenv", "os.putenv", "os.urandom", "uuid.uuid1", "uuid.uuid4"),
    *(f"secrets.{name}" for name in ("choice", "randbelow", "randbits", "token_bytes", "token_hex", "token_urlsafe")),
}
_IMPURE_WITHOUT_ARGUMENTS = {"random.Random", "time.localtime", "time.gmtime", "time.ctime", "time.asctime"}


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
    cannot_detect=["I/O that is reached through another module", "An import by a computed name"],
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
    cannot_detect=["A call that is reached through a helper in another file", "A method of an argument"],
)
def impure_call(module: Module) -> Iterator[Finding]:
    """Core code reads the clock, the environment or a random source, or does I/O."""
    settings = module.settings
    for_scripts = _lines_under(module, _is_main_test)
    for node, name in _uses(module) if settings.strict_pure else ():
        is_impure = _is_impure(name, node) or _is_listed(name, settings.purity_impure)
        if is_impure and not _is_listed(name, settings.purity_pure) and node.lineno not in for_scripts:
            yield Finding(node, f"the core uses {name.removeprefix('builtins.')}, which is not pure")


def _uses(module: Module) -> Iterator[tuple[ast.expr, str]]:
    """Every call, and every look into the environment, with its resolved name."""
    yield from ((node, module.resolve(node.func)) for node in module.nodes(ast.Call))
    yield from ((node, "os.environ") for node in module.nodes(ast.Subscript) if module.resolve(node) == "os.environ")


def _is_impure(name: str, node: ast.expr) -> bool:
    if name in _IMPURE_WITHOUT_ARGUMENTS and isinstance(node, ast.Call):
        return not (node.args or node.keywords)
    # In `uuid4().hex.upper()`, only the inner call counts.
    return name in _IMPURE or (name.startswith(("random.", "os.environ.")) and "()" not in name)


def _is_listed(name: str, listed: Iterable[str]) -> bool:
    """An entry is a dotted name or its last parts, a module, or a glob."""
    return any(
        fnmatchcase(f".{name}", f"*.{each}") or name.startswith(f"{each}.") for each in listed if "()" not in name
    )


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
