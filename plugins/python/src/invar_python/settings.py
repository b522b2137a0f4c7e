"""`[tool.invar.guard]`. The python plugin owns the whole table, so it loads whichever verifiers are installed."""

from typing import Any

from attrs import field, frozen, validators


def _seconds(default: float) -> Any:
    return field(default=default, validator=validators.gt(0))


@frozen(kw_only=True)
class GuardSettings:
    verify_shell: bool = False
    max_examples: int = field(default=100, validator=validators.ge(1))
    max_paths: int = field(default=60, validator=validators.ge(1))
    timeout_import: float = _seconds(10)
    timeout_call: float = _seconds(2)
    timeout_doctest: float = _seconds(60)
    timeout_hypothesis: float = _seconds(300)
    timeout_crosshair: float = _seconds(300)
    timeout_crosshair_per_condition: float = _seconds(30)
    timeout_mypy: float = _seconds(900)
