"""`[tool.invar.query]`."""

from attrs import field, frozen, validators

from invar_core import Context

DEFAULT_CATALOG = "catalog.yaml"


@frozen(kw_only=True)
class QuerySettings:
    """`catalog`, and the globs in `queries`, start at the project root.

    `database` is a URL, or true for the one that the invariants use. `probe_timeout` is for all probes of one query.
    """

    catalog: str | None = None
    dialect: str | None = None
    queries: tuple[str, ...] = ()
    database: str | bool = field(default=False, repr=False)
    probe_timeout: float = field(default=10.0, validator=[validators.gt(0.0), validators.le(86_400.0)])


def query_settings(context: Context) -> QuerySettings:
    return context.settings("query", QuerySettings)


def has_catalog(context: Context) -> bool:
    return context.has_settings("query") or (context.root / DEFAULT_CATALOG).exists()
