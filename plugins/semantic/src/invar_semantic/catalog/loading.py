"""Finding a catalog's file, and reading it."""

from pathlib import Path

from invar_core import Context, UsageError
from invar_semantic.catalog.model import Catalog
from invar_semantic.catalog.settings import DEFAULT_CATALOG, query_settings
from invar_semantic.catalog.shape import shape
from invar_sql import YamlDocument


def load_catalog(path: str | Path) -> Catalog:
    """Raises `UsageError`, with the file and line of the first mistake."""
    document = YamlDocument.read(Path(path), str(path))
    shaped = shape(document.data)
    for first in shaped.mistakes:
        raise document.error(f"{first.subject}: {first.message}", *first.place, next_step=first.next_step)
    assert shaped.catalog
    return shaped.catalog


def catalog_path(context: Context, given: str | None) -> Path:
    """The file that was given, else the one in the settings, else catalog.yaml. It may not exist."""
    if given is not None:
        return context.path(given)
    return context.root / (query_settings(context).catalog or DEFAULT_CATALOG)


def project_catalog(context: Context, given: str | None) -> Catalog:
    path = catalog_path(context, given)
    if not path.exists():
        raise UsageError(f"There is no catalog at {context.relative(path)}.", "Give --catalog.", code="no_catalog")
    return load_catalog(path)
