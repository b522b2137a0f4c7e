"""The python family's base: what rules, verifiers and searchers build on."""

from typing import TYPE_CHECKING

from invar_core import lazy_exports
from invar_python.hookspecs import Audit, ContractLibrary, Searcher

if TYPE_CHECKING:
    from invar_python.doctests.comparison import DoctestChecker
    from invar_python.doctests.pytest_settings import doctest_flags
    from invar_python.harness.isolation import isolated
    from invar_python.harness.loading import ImportFailure, findings, load_module
    from invar_python.harness.watchdog import OutOfTime, time_limit
    from invar_python.notes import CALL_NOTE
    from invar_python.project import Function, Project, SourceFile, Zone
    from invar_python.static.authoring import Edit, Finding, across_files, project_rule, rule
    from invar_python.static.codebase import Codebase, Reference
    from invar_python.static.escapes import Ledger
    from invar_python.static.module import Definition, Module
    from invar_python.static.reading import read_codebase
    from invar_python.static.single import read_symbols
    from invar_python.static.symbols import Symbol
    from invar_python.tasks import AuditRun, GuardRun, Task
else:
    __getattr__ = lazy_exports(
        __name__,
        {
            "doctests.comparison": ["DoctestChecker"],
            "doctests.pytest_settings": ["doctest_flags"],
            "harness.isolation": ["isolated"],
            "harness.loading": ["ImportFailure", "findings", "load_module"],
            "harness.watchdog": ["OutOfTime", "time_limit"],
            "notes": ["CALL_NOTE"],
            "project": ["Function", "Project", "SourceFile", "Zone"],
            "static.authoring": ["Edit", "Finding", "across_files", "project_rule", "rule"],
            "static.codebase": ["Codebase", "Reference"],
            "static.reading": ["read_codebase"],
            "static.single": ["read_symbols"],
            "static.symbols": ["Symbol"],
            "static.escapes": ["Ledger"],
            "static.module": ["Definition", "Module"],
            "tasks": ["AuditRun", "GuardRun", "Task"],
        },
    )

__all__ = [
    "CALL_NOTE",
    "Audit",
    "AuditRun",
    "Codebase",
    "ContractLibrary",
    "Definition",
    "DoctestChecker",
    "Edit",
    "Finding",
    "Function",
    "GuardRun",
    "ImportFailure",
    "Ledger",
    "Module",
    "OutOfTime",
    "Project",
    "Reference",
    "Searcher",
    "SourceFile",
    "Symbol",
    "Task",
    "Zone",
    "across_files",
    "doctest_flags",
    "findings",
    "isolated",
    "load_module",
    "project_rule",
    "read_codebase",
    "read_symbols",
    "rule",
    "time_limit",
]
