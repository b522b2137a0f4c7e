"""Tests that need a program which may not be installed."""

import os
from importlib import import_module
from importlib.util import find_spec

import pytest


def require(found, reason):
    """Give `found` back. If there is none, skip with the reason, or fail under CI."""
    if not found:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(reason)
    return found


def installed(module):
    """The module, which `make setup` installs."""
    require(find_spec(module), f"{module} is not installed: make setup")
    return import_module(module)
