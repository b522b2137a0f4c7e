"""Finding the project and reading `[tool.invar]` in pyproject.toml, or invar.toml."""

from contextlib import suppress
from pathlib import Path
from typing import Any, Literal, TypeVar

import attrs
from attrs import field, frozen, validators

from invar_core.errors import UsageError
from invar_core.files import read_text
from invar_core.lazy import resolve
from invar_core.registry import Registry

T = TypeVar("T")

MAX_SETTINGS_BYTES = 4 * 2**20


@frozen(kw_only=True)
class HostSettings:
    """The keys that stand directly in `[tool.invar]`."""

    required_plugins: tuple[str, ...] = ()
    local_plugins: tuple[str, ...] = ()
    executor: str = "local"
    cache_dir: str = ".invar/cache"
    start_method: Literal["auto", "fork", "forkserver", "spawn"] = "auto"
    worker_memory_mb: int = field(default=2048, validator=validators.ge(0))


@frozen(kw_only=True)
class Settings:
    file: Path | None = None
    host: HostSettings = field(factory=HostSettings)
    tables: dict[str, Any] = field(factory=dict)
    warnings: tuple[str, ...] = ()

    def path_of(self, table: str) -> str:
        """A table's name as the user writes it."""
        return table if self.file and self.file.name == "invar.toml" else f"tool.invar.{table}".rstrip(".")

    def unread_tables(self, registry: Registry) -> list[str]:
        return [table for table in self.tables if table not in claimed_tables(registry)]

    def read(self, table: str, model: type[T], registry: Registry) -> T:
        """Where several plugins share a table, `model` is spared the keys of the others."""
        data = self.tables.get(table, {})
        if attrs.has(model) and (unknown := data.keys() - attrs.fields_dict(model)):
            owners = [owner for owner in registry.collect("invar_settings").values() if owner.table == table]
            models = filter(attrs.has, (resolve(owner.model) for owner in owners))
            claimed = {key for other in models for key in attrs.fields_dict(other)}
            foreign = unknown & claimed.union(*(owner.reserved for owner in owners))
            data = {key: value for key, value in data.items() if key not in foreign}
        return self.structured(table, data, model)

    def structured(self, table: str, data: dict[str, Any], model: type[T]) -> T:
        if not data:
            with suppress(TypeError):  # a key is required, and structuring says which
                return model()
        from invar_core.conversion import structure

        try:
            return structure(data, model, where=self.path_of(table))
        except UsageError as error:
            name = self.file.name if self.file else "pyproject.toml"
            raise UsageError(f"{name}: {error.message}", error.next_step, code="bad_settings") from None


def claimed_tables(registry: Registry) -> list[str]:
    return [table.name for table in registry.collect("invar_settings").values() if not table.inside]


def load_settings(root: Path) -> Settings:
    found = [(file, table) for file in _candidates(root) if (table := _invar_table(file)) is not None]
    warnings = [f"{file.name} is ignored, because pyproject.toml has [tool.invar]. Keep one." for file, _ in found[1:]]
    if not found:
        return Settings(warnings=tuple(warnings))
    file, document = found[0]
    tables = {name: value for name, value in document.items() if isinstance(value, dict)}
    settings = Settings(file=file, tables=tables, warnings=tuple(warnings))
    own = {key: value for key, value in document.items() if key not in tables}
    return attrs.evolve(settings, host=settings.structured("", own, HostSettings))


def unread_file_warnings(root: Path) -> list[str]:
    if (root / ".invar/config.toml").is_file():
        return [".invar/config.toml is not read. Move its settings to pyproject.toml; `invar init` does that."]
    return []


def find_root(start: Path) -> Path | None:
    """The nearest folder with Invar settings, else the nearest that looks like a project. Never leaves a checkout."""
    nearest_project = None
    for folder in (start, *start.parents):
        if any(map(_has_settings, _candidates(folder))):
            return folder
        is_checkout = (folder / ".git").exists()
        if nearest_project is None and (is_checkout or (folder / "pyproject.toml").is_file()):
            nearest_project = folder
        if is_checkout:
            break
    return nearest_project


def _candidates(folder: Path) -> list[Path]:
    return [file for file in (folder / "pyproject.toml", folder / "invar.toml") if file.is_file()]


def _has_settings(file: Path) -> bool:
    try:
        return _invar_table(file) is not None
    except UsageError:
        return True  # it may have: loading it will say what is wrong


def _invar_table(file: Path) -> dict[str, Any] | None:
    import tomllib

    try:
        document = tomllib.loads(read_text(file, max_bytes=MAX_SETTINGS_BYTES))
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        cause = "it is nested too deeply" if isinstance(error, RecursionError) else error
        raise UsageError(f"{file} is not valid TOML: {cause}.", "Correct it.", code="bad_settings") from None
    if file.name == "invar.toml":
        return document
    misspelt = [
        f"{outer}.{inner}"
        for outer, tools in document.items()
        if outer.lower() == "tool" and isinstance(tools, dict)
        for inner in tools
        if inner.lower() == "invar" and (outer, inner) != ("tool", "invar")
    ]
    if misspelt:
        raise UsageError(f"{file} has [{misspelt[0]}].", "Write [tool.invar], in lower case.", code="bad_settings")
    tools = document.get("tool")
    table = tools.get("invar") if isinstance(tools, dict) else None
    if table is not None and not isinstance(table, dict):
        raise UsageError(f"{file}: tool.invar is not a table.", "Write [tool.invar].", code="bad_settings")
    return table
