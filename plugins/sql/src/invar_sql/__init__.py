"""The sql family's base: what backends, and plugins that check data, build on."""

from typing import TYPE_CHECKING

from invar_core import lazy_exports

if TYPE_CHECKING:
    from invar_sql.backend import Backend, Column, ForeignKey, QueryFailed, Refusal, Rows, Snapshot, TableSchema
    from invar_sql.urls import DatabaseUrl
else:
    __getattr__ = lazy_exports(
        __name__,
        {
            "backend": ["Backend", "Column", "ForeignKey", "QueryFailed", "Refusal", "Rows", "Snapshot", "TableSchema"],
            "urls": ["DatabaseUrl"],
        },
    )

__all__ = [
    "Backend",
    "Column",
    "DatabaseUrl",
    "ForeignKey",
    "QueryFailed",
    "Refusal",
    "Rows",
    "Snapshot",
    "TableSchema",
]
