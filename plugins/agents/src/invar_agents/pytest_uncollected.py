"""Items that stand for the agent tests that pytest would pass over, so that they are reported as unchecked."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import pytest

from _invar_agents_pytest import UNCHECKED
from invar_agents.testing import definition_of
from invar_agents.uncollected import MISNAMED_CLASS, MISNAMED_FILE, origin, origin_of, shadowed_tests, written_tests


class Uncollected(pytest.Item):
    def __init__(self, *, reason: str, **arguments: Any) -> None:
        super().__init__(**arguments)
        self.reason = reason

    def runtest(self) -> None:
        pytest.skip(UNCHECKED + self.reason)

    def reportinfo(self) -> tuple[Path, int, str]:
        return self.path, 0, self.name


class MisnamedFile(pytest.File):
    def collect(self) -> Iterator[pytest.Item]:
        for name in written_tests(self.path):
            yield Uncollected.from_parent(self, name=name, reason=MISNAMED_FILE)


def passed_over(collector: pytest.Module, collected: Sequence[pytest.Item | pytest.Collector]) -> list[pytest.Item]:
    module, names = collector.obj, {node.name for node in collected}
    reasons = shadowed_tests(module)
    for name, value in vars(module).items():
        is_own_class = issubclass(type(value), type) and value.__module__ == module.__name__
        if is_own_class and name not in names and not type.__subclasses__(value):
            methods = (method for method, member in vars(value).items() if definition_of(member))
            reasons |= {f"{name}::{method}": MISNAMED_CLASS for method in methods}
    return [Uncollected.from_parent(collector, name=f"{name}[lost]", reason=why) for name, why in reasons.items()]


def drop_those_collected_elsewhere(items: list[pytest.Item]) -> None:
    """A test in a helper file does run if a test file imports or inherits it."""
    found = {origin_of(item.obj) for item in items if isinstance(item, pytest.Function)}
    items[:] = [
        item for item in items if not (isinstance(item.parent, MisnamedFile) and origin(item.path, item.name) in found)
    ]
