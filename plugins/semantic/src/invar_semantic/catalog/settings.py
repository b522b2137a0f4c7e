"""`[tool.invar.query]`."""

from attrs import frozen

from invar_core import Context

DEFAULT_CATALOG = "catalog.yaml"


@frozen(kw_only=True)
class QuerySettings:
    """`catalog`, and the globs in `queries`, start at the project root."""

    catalog: str | None = None
    dialect: str | None = None
    queries: tuple[str, ...] = ()


def query_settings(context: Context) -> QuerySettings:
    return context.settings("query", QuerySettings)


def has_catalog(context: Context) -> bool:
    return context.has_settings("query") or (context.root / DEFAULT_CATALOG).exists()
