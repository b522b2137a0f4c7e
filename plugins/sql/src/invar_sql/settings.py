"""`[tool.invar.invariants]`."""

from attrs import field, frozen, validators

DEFAULT_TIMEOUT = 30.0
DEFAULT_MAX_ROWS = 10
DEFAULT_WORKERS = 4
valid_timeout = validators.and_(validators.gt(0.0), validators.le(86_400.0))


@frozen(kw_only=True)
class InvariantSettings:
    file: str | None = None
    database: str | None = field(default=None, repr=False)
    timeout: float = field(default=DEFAULT_TIMEOUT, validator=valid_timeout)
    max_rows: int = field(default=DEFAULT_MAX_ROWS, validator=[validators.ge(0), validators.le(10_000)])
    mask: tuple[str, ...] = ()
    readable_paths: tuple[str, ...] = ()
    workers: int = field(default=DEFAULT_WORKERS, validator=[validators.ge(1), validators.le(64)])
