"""The parts of dbt's manifest.json and catalog.json that say what tables mean."""

import json
import re
from pathlib import Path
from typing import Any, TypeVar, cast

from attrs import field, frozen
from sqlglot import Dialect

from invar_core import UsageError, read_text, structure

T = TypeVar("T")

MAX_BYTES = 512 * 2**20
# dbt 1.5 is the first to say which model a test belongs to.
VERSIONS = range(9, 13)


@frozen(kw_only=True)
class Constraint:
    type: str
    columns: tuple[str, ...] = ()
    to: str | None = None
    to_columns: tuple[str, ...] = ()


@frozen(kw_only=True)
class Column:
    name: str
    description: str | None = None
    data_type: str | None = None
    granularity: str | None = None
    constraints: tuple[Constraint, ...] = ()


@frozen(kw_only=True)
class Config:
    enabled: bool = True
    materialized: str | None = None
    where: str | None = None
    severity: str = "error"
    error_if: str = "!= 0"
    fail_calc: str = "count(*)"
    limit: int | None = None

    @property
    def allows_no_row(self) -> bool:
        """Whether one bad row fails the test."""
        count, threshold = ("".join(text.lower().split()) for text in (self.fail_calc, self.error_if))
        is_counted = count == "count(*)" and self.limit != 0
        return self.severity.lower() == "error" and is_counted and threshold in ("!=0", "<>0", ">0", ">=1")


@frozen(kw_only=True)
class GenericTest:
    name: str
    kwargs: dict[str, Any] = field(factory=dict)


@frozen(kw_only=True)
class DependsOn:
    nodes: tuple[str, ...] = ()


@frozen(kw_only=True)
class Named:
    name: str


@frozen(kw_only=True)
class TimeSpine:
    standard_granularity_column: str
    custom_granularities: tuple[Named, ...] = ()


@frozen(kw_only=True)
class Node:
    """A model, seed, snapshot, source or test."""

    resource_type: str
    name: str = ""
    source_name: str | None = None
    database: str | None = None
    schema: str | None = None
    alias: str | None = None
    identifier: str | None = None
    description: str | None = None
    columns: dict[str, Column] = field(factory=dict)
    constraints: tuple[Constraint, ...] = ()
    config: Config = Config()
    language: str = "sql"
    compiled_code: str | None = None
    test_metadata: GenericTest | None = None
    attached_node: str | None = None
    column_name: str | None = None
    time_spine: TimeSpine | None = None
    depends_on: DependsOn = DependsOn()


@frozen(kw_only=True)
class TimeParameters:
    time_granularity: str | None = None
    validity_params: Any = None


@frozen(kw_only=True)
class Percentile:
    percentile: float | None = None
    use_discrete_percentile: bool | None = None
    use_approximate_percentile: bool | None = None


@frozen(kw_only=True)
class NonAdditiveDimension:
    name: str
    window_choice: str = "min"
    window_groupings: tuple[str, ...] = ()


@frozen(kw_only=True)
class Element:
    """An entity, a dimension or a measure."""

    name: str
    description: str | None = None
    expr: str | None = None
    type: str | None = None
    type_params: TimeParameters | None = None
    is_partition: bool = False
    agg: str | None = None
    agg_params: Percentile | None = None
    agg_time_dimension: str | None = None
    non_additive_dimension: NonAdditiveDimension | None = None


@frozen(kw_only=True)
class Defaults:
    agg_time_dimension: str | None = None


@frozen(kw_only=True)
class SemanticModel:
    name: str
    depends_on: DependsOn = DependsOn()
    defaults: Defaults | None = None
    primary_entity: str | None = None
    entities: tuple[Element, ...] = ()
    dimensions: tuple[Element, ...] = ()
    measures: tuple[Element, ...] = ()


@frozen(kw_only=True)
class Where:
    where_sql_template: str


@frozen(kw_only=True)
class Filters:
    where_filters: tuple[Where, ...] = ()


@frozen(kw_only=True)
class Window:
    count: int
    granularity: str


@frozen(kw_only=True)
class Input:
    """A measure or a metric, as another metric uses it."""

    name: str
    filter: Filters | None = None
    alias: str | None = None
    offset_window: Window | None = None
    offset_to_grain: str | None = None
    fill_nulls_with: int | None = None
    join_to_timespine: bool | None = None


@frozen(kw_only=True)
class Aggregation:
    semantic_model: str
    agg: str
    agg_params: Percentile | None = None
    agg_time_dimension: str | None = None
    non_additive_dimension: NonAdditiveDimension | None = None


@frozen(kw_only=True)
class Accumulation:
    window: Window | None = None
    grain_to_date: str | None = None
    period_agg: str | None = None
    metric: Input | None = None


@frozen(kw_only=True)
class MetricParameters:
    measure: Input | None = None
    numerator: Input | None = None
    denominator: Input | None = None
    expr: str | None = None
    metrics: tuple[Input, ...] | None = None
    window: Window | None = None
    grain_to_date: str | None = None
    cumulative_type_params: Accumulation | None = None
    metric_aggregation_params: Aggregation | None = None
    fill_nulls_with: int | None = None
    join_to_timespine: bool | None = None


@frozen(kw_only=True)
class Metric:
    name: str
    description: str | None = None
    type: str = ""
    filter: Filters | None = None
    type_params: MetricParameters = MetricParameters()


@frozen(kw_only=True)
class Metadata:
    dbt_schema_version: str = ""
    adapter_type: str | None = None


@frozen(kw_only=True)
class Manifest:
    nodes: dict[str, Node]
    metadata: Metadata = Metadata()
    sources: dict[str, Node] = field(factory=dict)
    semantic_models: dict[str, SemanticModel] = field(factory=dict)
    metrics: dict[str, Metric] = field(factory=dict)
    saved_queries: dict[str, Named] = field(factory=dict)


@frozen(kw_only=True)
class BuiltColumn:
    name: str
    type: str = ""


@frozen(kw_only=True)
class BuiltTable:
    columns: dict[str, BuiltColumn] = field(factory=dict)


@frozen(kw_only=True)
class Built:
    """catalog.json, which has every column, where the manifest has only the documented ones."""

    nodes: dict[str, BuiltTable] = field(factory=dict)
    sources: dict[str, BuiltTable] = field(factory=dict)


@frozen(kw_only=True)
class _Head:
    metadata: Metadata = Metadata()


def dialect_of(manifest: Manifest) -> str | None:
    adapter = manifest.metadata.adapter_type or ""
    dialect = {"sqlserver": "tsql", "synapse": "tsql"}.get(adapter, adapter)
    return dialect if dialect and Dialect.get(dialect) else None


def read_manifest(path: Path) -> Manifest:
    return read_dbt_manifest(path, Manifest)


def read_dbt_manifest(path: Path, model: type[T]) -> T:
    """The parts of dbt's manifest.json that the attrs class `model` names. Raises `UsageError`."""
    head, manifest = _read(path, "Give target/manifest.json, which `dbt parse` writes.", _Head, model)
    stated = head.metadata.dbt_schema_version
    found = re.search(r"/manifest/v(\d{1,4})", stated)
    if stated and not (found and int(found[1]) in VERSIONS):
        message = f"{path.name} has the format {stated!r}; versions {VERSIONS[0]} to {VERSIONS[-1]} can be read."
        advice = "Write it with dbt 1.5 or later. For a newer format, upgrade Invar."
        raise UsageError(message, advice, code="bad_manifest")
    return cast("T", manifest)


def read_built(path: Path) -> Built:
    return cast("Built", _read(path, "Run `dbt docs generate` again, or remove the file.", Built)[0])


def _read(path: Path, advice: str, *models: type[Any]) -> list[Any]:
    text = read_text(path, max_bytes=MAX_BYTES)
    try:
        data = json.loads(text)
        return [structure(data, model, ignore_unknown=True) for model in models]
    except (ValueError, RecursionError, UsageError) as error:
        cause = (error.message if isinstance(error, UsageError) else str(error)).partition("\n")[0]
        raise UsageError(f"{path.name} is not as dbt writes it: {cause}", advice, code="bad_manifest") from None
