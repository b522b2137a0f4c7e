"""What mypy reads in place of a file that would stop it, so that the files that import it are still checked."""

from typing import Any


def __getattr__(name: str) -> Any:
    raise AttributeError(name)
