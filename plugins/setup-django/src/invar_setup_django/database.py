"""A query that finds no database says nothing about the code that made it."""

from collections.abc import Callable
from functools import cache, wraps
from importlib import import_module
from typing import Any

import invar_python

# From SQLite, and from pytest-django. A connection to a server is stopped like any other.
_MISSING = ("no such table", "unable to open database file", "Database access not allowed")
_ACTION = "use Django's database, which no fixture has set up"


@cache
def stop_at_missing_database() -> None:
    connection = import_module("django.db.backends.base.base").BaseDatabaseWrapper
    cursor = import_module("django.db.backends.utils").CursorWrapper
    for owner, name in ((connection, "cursor"), (connection, "get_autocommit"), (cursor, "_execute_with_wrappers")):
        setattr(owner, name, _stopping(getattr(owner, name)))


def _stopping(method: Callable[..., Any]) -> Callable[..., Any]:
    @wraps(method)
    def wrapper(*arguments: Any, **options: Any) -> Any:
        try:
            return method(*arguments, **options)
        except Exception as error:
            if str(error).startswith(_MISSING):
                invar_python.stop_call(_ACTION)
            raise

    return wrapper
