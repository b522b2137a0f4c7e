"""`invar version`."""

import platform

import importlib_metadata
from attrs import frozen

from invar_core.context import Context
from invar_core.hookspecs import PLUGIN_API


@frozen
class VersionRequest:
    pass


@frozen
class Versions:
    version: str
    python: str
    plugin_api: int


def run(_request: VersionRequest, _context: Context) -> Versions:
    return Versions(importlib_metadata.version("invar-core"), platform.python_version(), PLUGIN_API)


def render(versions: Versions) -> str:
    return f"invar {versions.version} (Python {versions.python}, plugin API {versions.plugin_api})"
