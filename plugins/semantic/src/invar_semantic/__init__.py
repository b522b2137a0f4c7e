"""A gate that blocks analytics queries that run but mean nothing."""

from typing import TYPE_CHECKING

from invar_core import lazy_exports

if TYPE_CHECKING:
    from invar_semantic.catalog.model import Catalog
else:
    __getattr__ = lazy_exports(
        __name__,
        {
            "catalog.model": ["Catalog"],
        },
    )

__all__ = [
    "Catalog",
]
