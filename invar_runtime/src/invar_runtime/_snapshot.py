"""The `old` of a postcondition."""

import copy
from types import SimpleNamespace


def take_snapshot(arguments: dict[str, object]) -> SimpleNamespace:
    """Deep copies of the arguments, as attributes."""
    old = SimpleNamespace()
    memo: dict[int, object] = {}  # Shared, so that aliased arguments stay aliased.
    for name, value in arguments.items():
        try:
            setattr(old, name, copy.deepcopy(value, memo))
        except Exception as error:
            error.add_note(f"while copying the argument {name!r} for a postcondition's `old`")
            raise
    return old
