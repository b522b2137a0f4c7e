"""A live call's arguments as text, from which another process can build them again."""

import pickle
from typing import Any


def capture_call(arguments: dict[str, Any]) -> str | None:
    """It raises for arguments that do not pickle."""
    return pickle.dumps(arguments, protocol=0).decode("latin-1")
