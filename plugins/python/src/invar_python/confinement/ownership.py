"""Telling the project's files and code from those of libraries, in a worker."""

import os
import re
import sys
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import cache
from pathlib import Path
from types import FrameType

_LIBRARY_FOLDERS = (f"{os.sep}site-packages{os.sep}", f"{os.sep}dist-packages{os.sep}", f"{os.sep}.invar{os.sep}")
_TEST_FOLDERS = {"test", "tests", "testing"}
_TEST_NAME = re.compile(r"(^|/)(test[^/]*|[^/]*_tests?)\.py$")


def is_project_file(path: str) -> bool:
    root, standard_library = _places()
    if not path.startswith(root) or path.startswith(standard_library):
        return False
    return not any(folder in path[len(root) - 1 :] for folder in _LIBRARY_FOLDERS)


def is_project_class(cls: type) -> bool:
    return is_project_file(getattr(sys.modules.get(cls.__module__), "__file__", None) or "")


def belongs_to_tests(path: str) -> bool:
    """Whether it is a test file, or serves them.

    >>> [belongs_to_tests(path) for path in ("shop/tests.py", "tests/factories.py", "conftest.py", "shop/contest.py")]
    [True, True, True, False]
    """
    *folders, name = path.split("/")
    return name == "conftest.py" or bool(_TEST_NAME.search(name)) or not _TEST_FOLDERS.isdisjoint(folders)


def is_installed(path: str) -> bool:
    """Whether it changes only with the version of Python or of a package. An editable install's source does not."""
    return path.startswith(_places()[1]) or any(folder in path for folder in _LIBRARY_FOLDERS)


def project_path(path: str) -> str:
    return path.removeprefix(_places()[0]).replace(os.sep, "/")


def is_standard_library(path: str) -> bool:
    return path.startswith(sys.base_prefix) and not any(folder in path for folder in _LIBRARY_FOLDERS)


def spellings(path: str) -> Iterator[str]:
    """How the cache names a file. One beside the project gets both names, since the code may have used either."""
    root = _places()[0]
    if not (path + os.sep).startswith(root):
        yield path
    with suppress(ValueError):  # on another drive
        if (path + os.sep).startswith(root) or Path(os.path.commonpath([path, root])).name:
            yield os.path.relpath(path, root).replace(os.sep, "/")


def callers(frame: FrameType | None = None) -> Iterator[FrameType]:
    """The stack from `frame`, or from here, outwards."""
    frame = frame or sys._getframe()
    while frame is not None:
        yield frame
        frame = frame.f_back


def is_importing_library(frames: Iterable[FrameType]) -> bool:
    for frame in frames:
        file = frame.f_code.co_filename
        if frame.f_code.co_name == "<module>" and not file.startswith("<"):
            caller = frame.f_back
            return not is_project_file(file) and caller is not None and "importlib" in caller.f_code.co_filename
    return False


@cache
def _places() -> tuple[str, str]:
    """A worker starts in the project root, and users' code may leave it."""
    return f"{Path.cwd()}{os.sep}", f"{Path(sys.base_prefix, 'lib')}{os.sep}"
