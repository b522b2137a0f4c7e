"""The python family's base: what rules, verifiers and searchers build on."""

from typing import TYPE_CHECKING

from invar_core import lazy_exports
from invar_python.hookspecs import Audit, ContractLibrary, Decorator, InputType, Searcher, SetUp, TestRunner

if TYPE_CHECKING:
    from invar_python.confinement.isolation import isolated
    from invar_python.confinement.loading import ImportFailure, findings, load_module
    from invar_python.confinement.preparing import LeftOut, doctest_globals, setup_problems
    from invar_python.confinement.sandbox import stop_call
    from invar_python.confinement.watchdog import OutOfTime, time_limit
    from invar_python.doctests.comparison import DoctestChecker
    from invar_python.doctests.parsing import examples_in
    from invar_python.doctests.pytest_settings import doctest_flags, pytest_settings
    from invar_python.jobs import FunctionAddress, ModuleAddress, Preparation, SearchRequest
    from invar_python.notes import Note
    from invar_python.static.files.zones import Zone
    from invar_python.static.findings.escapes import Ledger
    from invar_python.static.linking.codebase import Codebase, Reference
    from invar_python.static.linking.function import Function
    from invar_python.static.project import Project, SourceFile
    from invar_python.static.rules.authoring import Edit, Finding, across_files, project_rule, rule
    from invar_python.static.scanning.reading import read_codebase
    from invar_python.static.syntax.module import Definition, Module
    from invar_python.static.syntax.single import read_symbols
    from invar_python.static.syntax.symbols import Symbol
    from invar_python.tasks import AuditRun, GuardRun, Task
else:
    __getattr__ = lazy_exports(
        __name__,
        {
            "doctests.comparison": ["DoctestChecker"],
            "doctests.pytest_settings": ["doctest_flags", "pytest_settings"],
            "doctests.parsing": ["examples_in"],
            "confinement.preparing": ["LeftOut", "doctest_globals", "setup_problems"],
            "confinement.isolation": ["isolated"],
            "confinement.loading": ["ImportFailure", "findings", "load_module"],
            "confinement.sandbox": ["stop_call"],
            "confinement.watchdog": ["OutOfTime", "time_limit"],
            "notes": ["Note"],
            "jobs": ["FunctionAddress", "ModuleAddress", "Preparation", "SearchRequest"],
            "static.project": ["Project", "SourceFile"],
            "static.files.zones": ["Zone"],
            "static.linking.function": ["Function"],
            "static.rules.authoring": ["Edit", "Finding", "across_files", "project_rule", "rule"],
            "static.linking.codebase": ["Codebase", "Reference"],
            "static.scanning.reading": ["read_codebase"],
            "static.syntax.single": ["read_symbols"],
            "static.syntax.symbols": ["Symbol"],
            "static.findings.escapes": ["Ledger"],
            "static.syntax.module": ["Definition", "Module"],
            "tasks": ["AuditRun", "GuardRun", "Task"],
        },
    )

__all__ = [
    "Audit",
    "AuditRun",
    "Codebase",
    "ContractLibrary",
    "Decorator",
    "Definition",
    "DoctestChecker",
    "Edit",
    "Finding",
    "Function",
    "FunctionAddress",
    "GuardRun",
    "ImportFailure",
    "InputType",
    "Ledger",
    "LeftOut",
    "Module",
    "ModuleAddress",
    "Note",
    "OutOfTime",
    "Preparation",
    "Project",
    "Reference",
    "SearchRequest",
    "Searcher",
    "SetUp",
    "SourceFile",
    "Symbol",
    "Task",
    "TestRunner",
    "Zone",
    "across_files",
    "doctest_flags",
    "doctest_globals",
    "examples_in",
    "findings",
    "isolated",
    "load_module",
    "project_rule",
    "pytest_settings",
    "read_codebase",
    "read_symbols",
    "rule",
    "setup_problems",
    "stop_call",
    "time_limit",
]
