"""Whether a package outside the project uses a contract library, told from its text. Nothing is imported."""

import re
import sys
from collections.abc import Iterable, Iterator
from contextlib import suppress
from importlib.util import find_spec
from pathlib import Path


def uses_any(package: str, libraries: Iterable[str], word: bytes = b"") -> bool:
    """Whether one of its files imports one of the libraries, and has the word. With none installed, no file is read."""
    libraries = list(libraries)
    if package in sys.stdlib_module_names or package in libraries:
        return False
    names = [name.encode() for name in libraries if any(_sources(name))]
    statement = re.compile(rb"(?:from|import) [\w., ]*\b(?:%b)\b" % b"|".join(map(re.escape, names)))
    for file in _sources(package) if names else ():
        with suppress(OSError):
            text = file.read_bytes()
            if any(name in text for name in names) and word in text and statement.search(text):
                return True
    return False


def _sources(package: str) -> Iterator[Path]:
    with suppress(ImportError, ValueError):
        if spec := find_spec(package):
            yield from [Path(spec.origin)] if spec.origin and spec.origin.endswith(".py") else []
            for folder in spec.submodule_search_locations or ():
                yield from Path(folder).rglob("*.py")
