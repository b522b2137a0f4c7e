"""Errors that reach the user as a message and a next step."""

from __future__ import annotations

import errno
import os
import sys
from collections.abc import Callable, Iterable
from typing import Any, TypeVar

_Source = TypeVar("_Source")
_Loaded = TypeVar("_Loaded")
_MISTAKES_SHOWN = 10
_SYSTEM_REFUSALS = {
    **dict.fromkeys((errno.ENOSPC, errno.EDQUOT, errno.EFBIG), "Free some space, and run the command again."),
    **dict.fromkeys((errno.EACCES, errno.EROFS), "Check the permissions, and run the command again."),
    **dict.fromkeys((errno.EMFILE, errno.ENFILE, errno.ENOMEM), "Raise that limit, or use fewer workers."),
}


class InvarError(Exception):
    """The command could not finish, so nothing is known about what it was to check."""

    exit_code = 3
    default_code = "not_finished"

    def __init__(self, message: str, next_step: str = "", *, code: str = "") -> None:
        from invar_core.masking import Masker

        # An error may repeat an argument that was put in the wrong place, or a line of a file.
        masker = Masker()
        self.message, self.next_step = masker.text(message, any_url=True), masker.text(next_step)
        super().__init__(self.message)
        self.code = code or self.default_code

    def __str__(self) -> str:
        return f"{self.message} {self.next_step}".strip()

    def to_dict(self) -> dict[str, Any]:
        error = {"code": self.code, "message": self.message, "next_step": self.next_step}
        return {"schema": 1, "status": "error", "is_blocked": True, "error": error}


class UsageError(InvarError):
    """The arguments or the settings are wrong."""

    exit_code = 2
    default_code = "usage"


class OperationError(InvarError):
    """The request was well formed but cannot be met, as when a symbol does not exist."""

    exit_code = 1
    default_code = "failed"


class Interrupted(InvarError):
    exit_code = 130
    default_code = "interrupted"

    def __init__(self) -> None:
        super().__init__("Interrupted before the run finished.", "Run the command again.")


def load_all(load: Callable[[_Source], _Loaded], sources: Iterable[_Source]) -> list[_Loaded]:
    """What `load` gives for each source. The `UsageError`s of several become one, so that a user mends all at once."""
    from returns.methods import partition
    from returns.result import safe

    loaded, mistakes = partition(map(safe((UsageError,))(load), sources))
    if len(mistakes) > 1:
        listed = "".join(f"\n  {mistake}" for mistake in mistakes[:_MISTAKES_SHOWN])
        advice = "Mend these, and run the command again."
        raise UsageError(f"There are {len(mistakes)} mistakes:{listed}", advice, code=mistakes[0].code)
    if mistakes:
        raise mistakes[0]
    return loaded


def nearest(word: str, known: Iterable[str], *, count: int = 1) -> str:
    """A sentence that suggests the closest known words, or "" when none is close.

    >>> nearest("Max_File_Line", ["max_file_lines", "core_paths"])
    "Did you mean 'max_file_lines'?"
    """
    from difflib import get_close_matches

    by_lower_case = {candidate.lower(): candidate for candidate in known}
    matches = get_close_matches(word.lower(), by_lower_case, n=count, cutoff=0.55)
    return f"Did you mean {' or '.join(repr(by_lower_case[match]) for match in matches)}?" if matches else ""


def as_invar_error(error: BaseException) -> InvarError:
    """What to tell the user about any exception. A refusal by the system, such as a full disk, is no crash."""
    if isinstance(error, InvarError):
        return error
    if isinstance(error, KeyboardInterrupt):
        return Interrupted()
    if isinstance(error, OSError) and error.errno in _SYSTEM_REFUSALS:
        where = f": {error.filename}" if error.filename else ""
        return InvarError(f"{error.strerror}{where}.", _SYSTEM_REFUSALS[error.errno], code="system_error")
    return InvarError(
        f"Invar or one of its plugins crashed: {describe_exception(error)}",
        "Nothing was checked. Run it again with INVAR_DEBUG=1 to see where, and report that.",
        code="crashed",
    )


def log_traceback(error: BaseException) -> None:
    """With INVAR_DEBUG set, show on stderr where `error` was raised."""
    if os.environ.get("INVAR_DEBUG"):
        from traceback import format_exception

        from invar_core.masking import Masker

        print(Masker().text("".join(format_exception(error)), by_label=True), end="", file=sys.stderr, flush=True)


def describe_exception(error: BaseException) -> str:
    return f"{type(error).__name__}: {error}".removesuffix(": ")
