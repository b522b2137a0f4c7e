"""Django's own test cases, in a project that runs them with `manage.py test` and not with pytest-django."""

import sys
from collections.abc import Sequence
from importlib import import_module

import pytest

NO_DATABASE = "without pytest-django, only an in-memory SQLite can be its test database. Install pytest-django"


def prepare_django(config: pytest.Config, items: Sequence[pytest.Item]) -> list[pytest.Item]:
    """Do as Django's runner does. Gives the tests that must not run, since they would empty the real database."""
    if "django.test" not in sys.modules or config.pluginmanager.has_plugin("django"):
        return []
    base = sys.modules["django.test"].SimpleTestCase
    classes = {item: cls for item in items if (cls := getattr(item, "cls", None)) and issubclass(cls, base)}
    utilities = import_module("django.test.utils")
    if not classes or hasattr(utilities._TestState, "saved_data"):  # a conftest.py has seen to it
        return []
    utilities.setup_test_environment(debug=False)
    users = [item for item, cls in classes.items() if cls.databases]
    connections = import_module("django.db").connections.all()
    if any(connection.vendor != "sqlite" or connection.settings_dict["TEST"]["NAME"] for connection in connections):
        return users
    if users:
        utilities.setup_databases(verbosity=0, interactive=False, serialized_aliases=())
    return []
