"""Django's connections. The check goes to the driver, so query counts, logs and wrappers see nothing of it."""

import sys
from collections.abc import Iterator
from functools import partial
from typing import Any

from invar_sql.backend import QueryFailed, Refusal
from invar_sql.in_tests.checker import Checker, Sight
from invar_sql.in_tests.watch import Database

# pytest-django's `db`, `transactional_db` and `django_db` mark all come down to this fixture.
DATABASE_FIXTURE = "_django_db_helper"


def is_django_test(instance: object) -> bool:
    return (module := sys.modules.get("django.test")) is not None and isinstance(instance, module.SimpleTestCase)


def allowed_aliases() -> Iterator[str]:
    """Those that the running test may use: Django has replaced the methods of the others. A mirror adds nothing."""
    for wrapper in sys.modules["django.db"].connections.all():
        is_barred = hasattr(wrapper.cursor, "wrapped")
        if not (is_barred or wrapper.settings_dict["TEST"].get("MIRROR") or wrapper.vendor == "unknown"):
            yield wrapper.alias


def alias_of(value: Any) -> str | None:
    """For `django.db.connection`, or one of `django.db.connections`."""
    return value.alias if any(kind.__module__.startswith("django.") for kind in type(value).__mro__) else None


def django_database(alias: str, checker: Checker) -> Database:
    return Database(f"Django's database {alias!r}", partial(_look, alias, checker))


def _look(alias: str, checker: Checker) -> list[Sight]:
    wrapper = sys.modules["django.db"].connections[alias]
    if wrapper.connection is not None:
        return [checker.look(wrapper.connection)]
    try:
        wrapper.ensure_connection()
    except Exception as error:  # Django's, or pytest-django's refusal
        raise QueryFailed(Refusal.CONNECTION, f"Django could not connect: {type(error).__name__}") from None
    try:
        return [checker.look(wrapper.connection)]
    finally:
        wrapper.close()
