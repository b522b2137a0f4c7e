"""Classes whose instances have to be closed."""

from typing import Any, TypeVar

Class = TypeVar("Class", bound=type)


class MustCloseViolation(Exception):
    """For code that reports an unclosed resource. Invar never raises it."""


class ResourceWarning(UserWarning):
    """For code that warns of an unclosed resource. Invar never issues it."""


def must_close(cls: Class) -> Class:
    """Mark a class, and give it the `with` methods that it lacks; leaving calls `close()`."""
    additions = {"__enter__": _enter, "__exit__": _exit, "__invar_must_close__": True}
    for name, value in additions.items():
        if not hasattr(cls, name):
            setattr(cls, name, value)
    return cls


def is_must_close(obj: object) -> bool:
    """Whether `obj` is a class marked with `@must_close`, or an instance of one."""
    return getattr(obj, "__invar_must_close__", False) is True


def _enter(self: object) -> object:
    return self


def _exit(self: Any, *_exception: object) -> None:
    self.close()
