"""The sql family's base: what backends, and plugins that check data, build on."""

from typing import TYPE_CHECKING

from invar_core import lazy_exports

if TYPE_CHECKING:
    from invar_core import environment_with
    from invar_sql.backend import (
        Backend,
        Column,
        Declaration,
        Definition,
        ForeignKey,
        QueryFailed,
        QueryRejected,
        Refusal,
        Rows,
        Snapshot,
        TableSchema,
    )
    from invar_sql.cells import cell_to_json
    from invar_sql.checking import InvariantWatch, check_invariants
    from invar_sql.databases import child_environment, load_backend
    from invar_sql.documents import YamlDocument
    from invar_sql.invariant import Invariant
    from invar_sql.isolation import IsolatedBranch
    from invar_sql.project import load_invariants
    from invar_sql.project_mask import ProjectMask
    from invar_sql.urls import DatabaseUrl
else:
    __getattr__ = lazy_exports(
        __name__,
        {
            "backend": [
                "Backend",
                "Column",
                "Declaration",
                "Definition",
                "ForeignKey",
                "QueryFailed",
                "QueryRejected",
                "Refusal",
                "Rows",
                "Snapshot",
                "TableSchema",
            ],
            "cells": ["cell_to_json"],
            "checking": ["InvariantWatch", "check_invariants"],
            "databases": ["child_environment", "load_backend"],
            "documents": ["YamlDocument"],
            "invariant": ["Invariant"],
            "isolation": ["IsolatedBranch", "environment_with"],
            "project": ["load_invariants"],
            "project_mask": ["ProjectMask"],
            "urls": ["DatabaseUrl"],
        },
    )

__all__ = [
    "Backend",
    "Column",
    "DatabaseUrl",
    "Declaration",
    "Definition",
    "ForeignKey",
    "Invariant",
    "InvariantWatch",
    "IsolatedBranch",
    "ProjectMask",
    "QueryFailed",
    "QueryRejected",
    "Refusal",
    "Rows",
    "Snapshot",
    "TableSchema",
    "YamlDocument",
    "cell_to_json",
    "check_invariants",
    "child_environment",
    "environment_with",
    "load_backend",
    "load_invariants",
]
