"""The catalog, as its file gives it. A product's and a variable's name is its key in the enclosing table."""

from enum import StrEnum
from functools import cached_property
from typing import Literal, get_args

from attrs import field, frozen

from invar_semantic.catalog.names import reference_target

Value = bool | int | float | str
TimeGrain = Literal["day", "week", "month", "quarter", "year"]
Level = Literal["off", "info", "warn", "ack", "block"]
MetricAggregation = Literal[
    "sum", "count", "count_distinct", "average", "min", "max", "median", "percentile", "discrete_percentile"
]


class Role(StrEnum):
    DIMENSION = "dimension"
    MEASURE = "measure"
    INDICATOR = "indicator"


class Policy(StrEnum):
    """How an indicator may be aggregated."""

    NOT_AGGREGATABLE = "not_aggregatable"
    RECOMPUTE = "recompute"
    ALLOW_LIST = "allow_list"


@frozen(kw_only=True)
class Domain:
    """The values that a variable can take: a list, a range, or the codes of a named list."""

    values: tuple[Value, ...] = ()
    min: float | None = None
    max: float | None = None
    code_list: str | None = None


@frozen(kw_only=True)
class Methodology:
    id: str
    version: str | int | None = None


@frozen(kw_only=True)
class Variable:
    """A column. An indicator is `scale * numerator / denominator`, where the catalog names those parts.

    `rollup = "forbid"` marks a measure that cannot be added over any key of its grain. `levels` and `time_grains`
    restrict where it may be used. `is_guess` marks what a draft inferred and nobody has confirmed.
    `nullable` is None where nobody has said.
    """

    role: Role
    type: str | None = None
    nullable: bool | None = None
    description: str = ""
    unit: str | None = None
    domain: Domain | None = None
    additive_over_time: bool = True
    additive_over_levels: bool = True
    rollup: Literal["allow", "forbid"] = "allow"
    numerator: str | None = None
    denominator: str | None = None
    scale: float = 1
    decimals: int | None = None
    policy: Policy | None = None
    allowed_aggregations: tuple[str, ...] = ()
    levels: tuple[str, ...] = ()
    time_grains: tuple[TimeGrain, ...] = ()
    methodology: Methodology | None = None
    universe: str | None = None
    concept: str | None = None
    is_guess: bool = False

    @property
    def is_recomputable(self) -> bool:
        """Whether it has both parts, and may be computed from their sums."""
        is_allowed = self.policy != Policy.NOT_AGGREGATABLE and self.rollup == "allow"
        return bool(self.numerator and self.denominator) and is_allowed


@frozen(kw_only=True)
class Levels:
    """Rows of several levels share the table. `order` runs from the finest, and a forbidden roll-up is (from, to).

    `keys` gives, for a level, the columns that identify a row among the rows of that level. `area` is the
    key of the grain that says where; without it, every key but the time is taken to.
    """

    column: str
    order: tuple[str, ...]
    forbidden_rollups: tuple[tuple[str, str], ...] = ()
    keys: dict[str, tuple[str, ...]] = field(factory=dict, hash=False)
    area: str | None = None


@frozen(kw_only=True)
class ReferenceUse:
    """`column` holds codes of this version of a reference system."""

    system: str
    version: str | int
    column: str


@frozen(kw_only=True)
class Suppression:
    """A cell whose `count` measure, or else whose number of rows, is under `threshold` must not be shown."""

    threshold: int
    count: str | None = None


@frozen(kw_only=True)
class Freshness:
    released: str
    warn_after_days: int = 365
    block_after_days: int | None = None


@frozen(kw_only=True)
class TimeSeries:
    """Columns of a wide table, each of which holds one period of the same figure."""

    name: str
    columns: dict[str, str | int]


@frozen(kw_only=True)
class ForeignKey:
    """Where none of `columns` is NULL, they equal the columns `to` of a row of `product`."""

    columns: tuple[str, ...]
    product: str
    to: tuple[str, ...]


@frozen(kw_only=True)
class Dimension:
    """What metrics may be grouped by. `sql` defaults to the column of its name, and `period` cuts a date."""

    sql: str | None = None
    period: TimeGrain | None = None
    description: str = ""


@frozen(kw_only=True)
class DataProduct:
    """One table, or with `sql` a view. `grain` identifies a row, and so does each of `keys` where it holds no NULL.

    `references` maps a column to "product.column", and is short for `foreign_keys`. Read both from `links`.
    `sql` is "" for a view whose definition could not be read. `guessed` names what a draft inferred: "grain",
    "time" or "references.COLUMN". `is_guess` marks the product without saying which part.
    `all_columns` says that the table has no column but `variables`, and that they are in its order.
    """

    table: str
    sql: str | None = None
    grain: tuple[str, ...] = ()
    keys: tuple[tuple[str, ...], ...] = ()
    variables: dict[str, Variable]
    description: str = ""
    universe: str | None = None
    time: str | None = None
    time_grains: tuple[TimeGrain, ...] = ()
    require_time_filter: bool = False
    levels: Levels | None = None
    references: dict[str, str] = field(factory=dict)
    foreign_keys: tuple[ForeignKey, ...] = ()
    reference_system: ReferenceUse | None = None
    methodology: Methodology | None = None
    suppression: Suppression | None = None
    freshness: Freshness | None = None
    time_series: tuple[TimeSeries, ...] = ()
    guessed: tuple[str, ...] = ()
    all_columns: bool | None = None
    entities: dict[str, str | None] = field(factory=dict)
    dimensions: dict[str, Dimension] = field(factory=dict)
    is_guess: bool = False

    @property
    def unique_keys(self) -> tuple[tuple[str, ...], ...]:
        """The grain, if there is one, and then the other keys."""
        return tuple(key for key in (self.grain, *self.keys) if key)

    @cached_property
    def links(self) -> tuple[ForeignKey, ...]:
        """Every foreign key. Each of `references` is one, of one column."""
        targets = ((column, *reference_target(target)) for column, target in self.references.items())
        short = (ForeignKey(columns=(column,), product=product, to=(key,)) for column, product, key in targets)
        return (*short, *self.foreign_keys)

    def targets(self, column: str) -> tuple[str, ...]:
        """Each "product.column" that a column refers to, alone or as part of a foreign key."""
        pairs = ((link.product, *pair) for link in self.links for pair in zip(link.columns, link.to, strict=False))
        return tuple(dict.fromkeys(f"{product}.{key}" for product, own, key in pairs if own == column))

    @property
    def stored_period(self) -> TimeGrain | None:
        """Where a date is in the grain, each entity has one row for each of the finest `time_grains`."""
        time = self.variables.get(self.time or "")
        if not time or self.time not in self.grain or (time.type or "").lower() not in ("date", "timestamp"):
            return None
        return min(self.time_grains, key=get_args(TimeGrain).index, default=None)


@frozen(kw_only=True)
class Universe:
    """Who is counted. The file may give only the description."""

    description: str = ""
    subset_of: str | None = None
    includes: tuple[str, ...] = ()
    excludes: tuple[str, ...] = ()


@frozen(kw_only=True)
class Crosswalk:
    """`table` maps each code in `from_column` to codes in `to_column`, with shares in `weight` if it splits them."""

    from_version: str | int
    to_version: str | int
    table: str
    from_column: str
    to_column: str
    weight: str | None = None
    method: Literal["admin_map", "direct", "area_weighted", "pop_weighted"] = "direct"


@frozen(kw_only=True)
class ReferenceSystem:
    versions: tuple[str | int, ...]
    description: str = ""
    crosswalks: tuple[Crosswalk, ...] = ()

    def route(self, start: str, end: str) -> tuple[Crosswalk, ...]:
        """The shortest chain between two versions. None is used backwards, since its weights hold in one direction."""
        routes: dict[str, tuple[Crosswalk, ...]] = {start: ()}
        reached = [start]
        for version in reached:
            for step in self.crosswalks:
                if str(step.from_version) == version and str(step.to_version) not in routes:
                    routes[str(step.to_version)] = (*routes[version], step)
                    reached.append(str(step.to_version))
        return routes.get(end, ())


@frozen(kw_only=True)
class MetricInput:
    """A metric as a formula uses it. `offset` is such as "1 month" or "start of year"."""

    metric: str
    filter: str | None = None
    offset: str | None = None


@frozen(kw_only=True)
class NonAdditive:
    """Only the rows of the first or last date in `over` count, for each value of `per`."""

    over: str
    keep: Literal["first", "last"] = "last"
    per: tuple[str, ...] = ()


@frozen(kw_only=True)
class Cumulative:
    """`window` is "all", or such as "7 days" or "start of month". `period_value` says which day stands for a month."""

    window: str = "all"
    period_value: Literal["first", "last", "average"] = "last"


@frozen(kw_only=True)
class Metric:
    """Either an `aggregation` of `sql` over a product's rows, or a `formula` of other metrics."""

    description: str = ""
    product: str | None = None
    aggregation: MetricAggregation | None = None
    sql: str | int | None = None
    percentile: float | None = None
    time: str | None = None
    non_additive: NonAdditive | None = None
    cumulative: Cumulative | None = None
    default: int | float | None = None
    every_period: bool = False
    formula: str | None = None
    inputs: dict[str, MetricInput] = field(factory=dict, hash=False)
    filter: str | None = None


@frozen(kw_only=True)
class RulePolicy:
    """`severities` overrides the pack, by issue code. `strict` turns warnings into blocks."""

    pack: Literal["core", "standard", "regulated"] = "standard"
    strict: bool = False
    severities: dict[str, Level] = field(factory=dict)


@frozen(kw_only=True, eq=False)
class Catalog:
    data_products: dict[str, DataProduct]
    version: int = 1
    dialect: str | None = None
    universes: dict[str, Universe] = field(factory=dict)
    code_lists: dict[str, tuple[Value, ...]] = field(factory=dict)
    reference_systems: dict[str, ReferenceSystem] = field(factory=dict)
    metrics: dict[str, Metric] = field(factory=dict)
    calendar: str | None = None
    rules: RulePolicy = field(factory=RulePolicy)
