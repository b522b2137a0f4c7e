"""`[tool.invar.dask]`."""

from attrs import field, frozen, validators


@frozen(kw_only=True)
class Settings:
    scheduler: str | None = None
    timeout: float = field(default=60, validator=[validators.gt(0), validators.le(86_400)])
    include: tuple[str, ...] = ()
    exclude: tuple[str, ...] = ()
    max_megabytes: int = field(default=200, validator=[validators.ge(1), validators.le(1000)])
    environment: tuple[str, ...] = ()
    allow_other_versions: bool = False
