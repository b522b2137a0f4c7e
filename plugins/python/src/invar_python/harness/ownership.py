"""Telling the project's files from libraries' files, in a worker."""

import os
import sys
from contextlib import suppress
from functools import cache
from pathlib import Path

_LIBRARY_FOLDERS = (f"{os.sep}site-packages{os.sep}", f"{os.sep}dist-packages{os.sep}", f"{os.sep}.invar{os.sep}")


def is_project_file(path: str) -> bool:
    root, standard_library = _places()
    if not path.startswith(root) or path.startswith(standard_library):
        return False
    return not any(folder in path[len(root) - 1 :] for folder in _LIBRARY_FOLDERS)


def is_installed(path: str) -> bool:
    """Whether it changes only with the version of Python or of a package. An editable install's source does not."""
    return path.startswith(_places()[1]) or any(folder in path for folder in _LIBRARY_FOLDERS)


def project_path(path: str) -> str:
    return path.removeprefix(_places()[0]).replace(os.sep, "/")


def path_from_root(path: str) -> str:
    """Also for a path outside the project."""
    with suppress(ValueError):  # on another drive
        path = os.path.relpath(path, _places()[0])
    return path.replace(os.sep, "/")


@cache
def _places() -> tuple[str, str]:
    """A worker starts in the project root, and users' code may leave it."""
    return f"{Path.cwd()}{os.sep}", f"{Path(sys.base_prefix, 'lib')}{os.sep}"
