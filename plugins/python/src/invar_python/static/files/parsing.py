"""Reading source as Python does."""

import gc
import io
import sys
import tokenize
import warnings
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def undisturbed() -> Iterator[None]:
    """The collector would walk the growing tree again and again, and the parser warns of the user's code."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        with warnings.catch_warnings(action="ignore"):
            yield
    finally:
        if was_enabled:
            gc.enable()


def text_of(data: bytes) -> str:
    # The parser lets a comment hold any bytes, so this must not be stricter than it is.
    encoding, _ = tokenize.detect_encoding(io.BytesIO(data.decode(errors="replace").encode()).readline)
    return io.TextIOWrapper(io.BytesIO(data), encoding, errors="replace").read()


def syntax_problem(path: str, error: SyntaxError | ValueError) -> str:
    line, cause = getattr(error, "lineno", None), getattr(error, "msg", str(error))
    is_encoding = any(word in cause for word in ("codec", "encoding", "null bytes"))
    advice = "Save it as UTF-8" if is_encoding else f"Correct it for Python 3.{sys.version_info.minor}"
    return f"syntax error at {path}{f':{line}' if line else ''}: {cause.rstrip('.')}. {advice}, and run the guard again"
