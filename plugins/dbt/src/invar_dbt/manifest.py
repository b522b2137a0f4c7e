"""The parts of dbt's manifest.json that say what it runs."""

from pathlib import Path
from typing import Any

from attrs import field, frozen

from invar_core import Context, UsageError
from invar_semantic import read_dbt_manifest

MANIFEST_HELP = "dbt's manifest. Default: target/manifest.json."
DEFAULT_MANIFEST = "target/manifest.json"


@frozen(kw_only=True)
class Config:
    enabled: bool = True
    materialized: str | None = None
    incremental_strategy: str | None = None
    unique_key: Any = None
    severity: str = "error"
    where: str | None = None
    limit: int | None = None
    fail_calc: str = "count(*)"
    warn_if: str = "!= 0"
    error_if: str = "!= 0"


@frozen(kw_only=True)
class GenericTest:
    name: str
    namespace: str | None = None
    kwargs: dict[str, Any] = field(factory=dict)


@frozen(kw_only=True)
class DependsOn:
    nodes: tuple[str, ...] = ()


@frozen(kw_only=True)
class InlinedModel:
    """An ephemeral model, as the CTE that stands in the compiled code of those that read it."""

    sql: str | None = None


@frozen(kw_only=True)
class Node:
    """A model, seed, snapshot, source or test."""

    resource_type: str = ""
    name: str = ""
    version: Any = None
    package_name: str = ""
    source_name: str | None = None
    database: str | None = None
    relation_name: str | None = None
    original_file_path: str = ""
    description: str | None = None
    language: str = "sql"
    tags: tuple[str, ...] = ()
    config: Config = Config()
    raw_code: str = ""
    compiled_code: str | None = None
    extra_ctes: tuple[InlinedModel, ...] = ()
    test_metadata: GenericTest | None = None
    depends_on: DependsOn = DependsOn()
    freshness: dict[str, Any] | None = None

    @property
    def label(self) -> str:
        version = "" if self.version is None else f"v{self.version}"
        return ".".join(filter(None, (self.source_name, self.name, version)))


@frozen(kw_only=True)
class Named:
    name: str = ""
    package_name: str = ""
    resource_type: str = ""


@frozen(kw_only=True)
class Metadata:
    adapter_type: str | None = None
    project_name: str | None = None


@frozen(kw_only=True)
class Manifest:
    nodes: dict[str, Node]
    metadata: Metadata = Metadata()
    sources: dict[str, Node] = field(factory=dict)
    macros: dict[str, Named] = field(factory=dict)
    unit_tests: dict[str, Named] = field(factory=dict)
    disabled: dict[str, tuple[Named, ...]] | None = None

    def parents(self, node: Node) -> list[Node]:
        found = (self.nodes.get(parent) or self.sources.get(parent) for parent in dict.fromkeys(node.depends_on.nodes))
        return list(filter(None, found))


def load(given: str | None, context: Context) -> tuple[Path, Manifest]:
    path = context.path(given or DEFAULT_MANIFEST)
    if not path.is_file():
        advice = "Run `dbt compile` in the dbt project, and give the manifest.json that it writes."
        raise UsageError(f"There is no file {context.relative(path)}.", advice, code="bad_path")
    return path, read_dbt_manifest(path, Manifest)
