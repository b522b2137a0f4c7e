"""Tests that need a program which may not be installed."""

import os

import pytest


def require(found, reason):
    """Give `found` back. If there is none, skip with the reason, or fail under CI."""
    if not found:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(reason)
    return found
