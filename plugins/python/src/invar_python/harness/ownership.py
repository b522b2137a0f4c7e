"""Telling the project's files from libraries' files, in a worker."""

import os
import sys
from functools import cache
from pathlib import Path

_LIBRARY_FOLDERS = (f"{os.sep}site-packages{os.sep}", f"{os.sep}dist-packages{os.sep}", f"{os.sep}.invar{os.sep}")


def is_project_file(path: str) -> bool:
    root, standard_library = _places()
    if not path.startswith(root) or path.startswith(standard_library):
        return False
    return not any(folder in path[len(root) - 1 :] for folder in _LIBRARY_FOLDERS)


def project_path(path: str) -> str:
    return path.removeprefix(_places()[0]).replace(os.sep, "/")


@cache
def _places() -> tuple[str, str]:
    """A worker starts in the project root, and users' code may leave it."""
    return f"{Path.cwd()}{os.sep}", f"{Path(sys.base_prefix, 'lib')}{os.sep}"
