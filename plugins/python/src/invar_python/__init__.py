"""The python family's base: what rules, verifiers and searchers build on."""

from typing import TYPE_CHECKING

from invar_core import lazy_exports
from invar_python.hookspecs import Searcher

if TYPE_CHECKING:
    from invar_python.harness.isolation import isolated
    from invar_python.harness.loading import ImportFailure, findings, load_module
    from invar_python.harness.watchdog import OutOfTime, time_limit
    from invar_python.project import Project, SourceFile, Zone
    from invar_python.static.authoring import Finding, rule
    from invar_python.static.escapes import Ledger
    from invar_python.static.module import Definition, Module
    from invar_python.tasks import GuardRun, Task
else:
    __getattr__ = lazy_exports(
        __name__,
        {
            "harness.isolation": ["isolated"],
            "harness.loading": ["ImportFailure", "findings", "load_module"],
            "harness.watchdog": ["OutOfTime", "time_limit"],
            "project": ["Project", "SourceFile", "Zone"],
            "static.authoring": ["Finding", "rule"],
            "static.escapes": ["Ledger"],
            "static.module": ["Definition", "Module"],
            "tasks": ["GuardRun", "Task"],
        },
    )

__all__ = [
    "Definition",
    "Finding",
    "GuardRun",
    "ImportFailure",
    "Ledger",
    "Module",
    "OutOfTime",
    "Project",
    "Searcher",
    "SourceFile",
    "Task",
    "Zone",
    "findings",
    "isolated",
    "load_module",
    "rule",
    "time_limit",
]
