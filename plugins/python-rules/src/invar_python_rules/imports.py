"""Rules on where imports stand, and on test libraries outside tests."""

from __future__ import annotations

import ast
import re
from collections.abc import Iterator
from typing import TYPE_CHECKING

from invar_core import Severity
from invar_python import Finding, rule

if TYPE_CHECKING:
    from invar_python import Module

_FAKES = (
    *("unittest.mock.", "mock.", "pytest_mock.", "flexmock.", "mockito.", "faker.", "mimesis.", "model_bakery."),
    *("polyfactory.", "freezegun.", "time_machine.", "requests_mock.", "respx.", "httpretty.", "aioresponses."),
    *("moto.", "mongomock.", "fakeredis.", "pyfakefs.", "vcr."),
)
# Projects give these names to modules of their own, so the library is known by what is used of it.
_FAKES_BY_USE = {
    "factory": r"factory\.(Factory|Faker|SubFactory|Sequence|LazyAttribute|django|alchemy|fuzzy)\b",
    "responses": r"responses\.(activate|add|RequestsMock)\b",
}
_TEST_SUPPORT = r"(^|/)(testing|test_?utils?|test_?helpers?|pytest_\w+)(/|\.py$)"


@rule(
    severity=Severity.WARN,
    category="purity",
    zones=["core"],
    reason="An import inside a function hides a dependency, and runs another module's code in the middle of a call.",
    bad="""
        def diagonal(side: float) -> float:
            import math

            return side * math.sqrt(2)
    """,
    good="""
        import math

        def diagonal(side: float) -> float:
            return side * math.sqrt(2)
    """,
    next_step="Move the import to the top of the file. If that makes a cycle, move what both files need to a third.",
    cannot_detect=["An import by a computed name"],
)
def internal_import(module: Module) -> Iterator[Finding]:
    """A core function holds an import."""
    functions = {function.name for function in module.functions}
    for node in dict.fromkeys(node for _, node in module.imports):
        if (name := module.symbol_at(node)) in functions:
            yield Finding(node, f"{name} has an import inside it: {ast.unparse(node)}")


@rule(
    severity=Severity.BLOCK,
    category="purity",
    zones=["core", "shell", "other"],
    is_style=True,
    reason="A mock or made-up data in the product makes a feature look as if it worked.",
    bad="""
        from unittest.mock import Mock

        def charge(cents: int) -> bool:
            return Mock(return_value=True)(cents)
    """,
    good="""
        from collections.abc import Callable

        def charge(cents: int, gateway: Callable[[int], bool]) -> bool:
            return gateway(cents)
    """,
    next_step="Take the real collaborator as an argument, and keep the fake in the tests.",
    cannot_detect=[
        "A fake that the project wrote itself",
        "Anything in a module or package named `testing`, `test_utils`, `test_helpers` or `pytest_*`",
    ],
)
def mock_leak(module: Module) -> Iterator[Finding]:
    """A mocking or fake-data library is imported outside the tests."""
    found = {node: library for name, node in module.imports if (library := _fake_library(module, name))}
    for node, library in found.items():
        conditions = (branch for branch in module.nodes(ast.If) if node in branch.body)
        is_for_types = any(module.resolve(condition.test).endswith(".TYPE_CHECKING") for condition in conditions)
        if not (is_for_types or re.search(_TEST_SUPPORT, module.path)):
            yield Finding(node, f"{library} is imported outside the tests")


def _fake_library(module: Module, name: str) -> str:
    top = name.partition(".")[0]
    if top == module.name.partition(".")[0]:
        return ""
    if top in _FAKES_BY_USE:
        return top if any(re.search(_FAKES_BY_USE[top], text) for text in (name, *module.lines)) else ""
    return ("unittest.mock" if top == "unittest" else top) if f"{name}.".startswith(_FAKES) else ""
