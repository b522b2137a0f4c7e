"""SQL invariants and query checks inside agent tests."""

from typing import TYPE_CHECKING

from invar_core import lazy_exports

if TYPE_CHECKING:
    from invar_agents_sql.queries import sql_passes_gate
else:
    __getattr__ = lazy_exports(__name__, {"queries": ["sql_passes_gate"]})

__all__ = ["sql_passes_gate"]
