"""What a query does, in the catalog's terms. Names are spelt as the catalog spells them."""

from collections.abc import Callable
from functools import cached_property
from typing import TYPE_CHECKING, Any, Literal

from attrs import field, frozen

from invar_semantic.catalog.model import Catalog, DataProduct, Value, Variable

if TYPE_CHECKING:
    from invar_semantic.plan.clauses import Select, Test
    from invar_semantic.probes.inquiry import Inquiry

Clause = Literal["select", "join", "where", "group", "having", "order"]
RejectionKind = Literal["syntax", "misuse", "ambiguous", "function"]


@frozen(eq=False)
class Source:
    """One reading of a product's table. A self-join has two."""

    product: str
    definition: DataProduct = field(repr=False)
    alias: str


@frozen
class Column:
    """A variable of one source."""

    source: Source
    name: str

    @property
    def product(self) -> str:
        return self.source.product

    @property
    def variable(self) -> Variable:
        return self.source.definition.variables[self.name]

    def __str__(self) -> str:
        return f"{self.product}.{self.name}"


@frozen
class Use:
    column: Column
    clause: Clause


@frozen
class Filter:
    """A condition that every row must meet.

    `operator` is "in" (for `=` too), "not in" (for `<>` too), "<", "<=", ">", ">=" or "other". `values` is empty
    where they are not literals, as with a bound parameter or a subquery.
    """

    column: Column
    operator: str
    values: tuple[Value, ...] = ()


@frozen
class Truncation:
    """A date cut to `grain`, in lower case, as DATE_TRUNC, EXTRACT or STRFTIME do."""

    column: Column
    grain: str


@frozen
class Join:
    """Pairs of variables that a query sets equal, in ON, USING, WHERE or IN (SELECT ...)."""

    pairs: tuple[tuple[Column, Column], ...]


@frozen
class Combination:
    """Two values meet: `operator` is "+", "-", "*", "/", "compare", "union" or "choice" (CASE, COALESCE).

    `units` are those of the two values, where known. Arithmetic that converts a value makes its unit unknown.
    """

    operator: str
    left: tuple[Column, ...]
    right: tuple[Column, ...]
    _write: Callable[[], str] = field(repr=False)
    units: tuple[str | None, str | None] = (None, None)

    @property
    def sql(self) -> str:
        """Written on demand, since every arm of a long CASE has the same."""
        return self._write()


@frozen
class Division:
    """A division of one integer by another, or a mean of integers, in a dialect that drops the remainder."""

    sql: str
    is_by_constant: bool
    node: Any = field(default=None, repr=False, eq=False)


@frozen
class Suspicion:
    """Why `tables` may repeat an operand's rows, where that hangs on the intent or on what the catalog does not say.

    For a count, `parents` name the tables whose rows it takes several times. `sources` are those of them that a
    repair can count instead, and `counted` is the table whose rows it does count.
    """

    kind: Literal[
        "count", "unmatched", "pairs", "summed_counts", "unknown_grain", "likely_key", "per_item", "product", "function"
    ]
    tables: tuple[str, ...]
    parents: tuple[str, ...] = ()
    sources: tuple[Source, ...] = ()
    counted: Source | None = None


@frozen(kw_only=True)
class Operand:
    """One of the things that an aggregate adds up: `SUM(a * b + c)` has two.

    `columns` give its value. `collapsed` are the grain keys, and the level column, that vary within a group; the time
    key is there only if one entity can appear in several periods. `repeated_by` names the joined tables that make a
    group hold it more than once, and `suspicion` is set where it only may. `derived` tells whether it is already an
    average, a ratio within one row, or a quotient of two tables' figures.
    """

    columns: tuple[Column, ...] = ()
    collapsed: tuple[Column, ...] = ()
    repeated_by: tuple[str, ...] = ()
    repetition: Literal["join", "chasm", "overlap"] | None = None
    suspicion: Suspicion | None = None
    derived: Literal["average", "ratio", "quotient"] | None = None
    is_weighted: bool = False
    is_single_row: bool = False
    drops_equal_values: bool = False


@frozen(kw_only=True, eq=False)
class Aggregate:
    """`function` is in upper case. `group_keys` are those of GROUP BY, or of a window's PARTITION BY.

    `is_in_ratio` marks a sum that is divided by, or divides, another aggregate of the same rows.
    """

    function: str
    sql: str
    operands: tuple[Operand, ...] = ()
    group_keys: tuple[Column, ...] = ()
    is_distinct: bool = False
    is_window: bool = False
    is_in_ratio: bool = False
    node: Any = field(default=None, repr=False)

    @property
    def columns(self) -> tuple[Column, ...]:
        return tuple(dict.fromkeys(column for operand in self.operands for column in operand.columns))

    @property
    def collapsed(self) -> tuple[Column, ...]:
        return tuple(dict.fromkeys(column for operand in self.operands for column in operand.collapsed))


@frozen
class Output:
    """A column of the result, with the variables that give its value."""

    name: str
    columns: tuple[Column, ...]
    is_aggregated: bool = False


@frozen
class Unknown:
    """A name that the catalog lacks, with the names that could stand there.

    `is_absent` where the database lacks it too, as far as the catalog knows. `hint` is better than the nearest name.
    """

    kind: Literal["table", "column"]
    name: str
    known: tuple[str, ...] = field(default=(), repr=False)
    is_absent: bool = False
    hint: str = ""


@frozen
class Rejection:
    """Why the engine would not run the query."""

    kind: RejectionKind
    message: str


@frozen
class BareColumn:
    """A column that is neither grouped nor aggregated. `sql` and `keys`, those of GROUP BY, are as the query has them.

    `is_likely_one` where a key that the catalog does not declare may give each group one value of it.
    """

    sql: str
    clause: str
    keys: tuple[str, ...]
    columns: tuple[Column, ...]
    is_likely_one: bool = False


@frozen
class QuotedText:
    """Text that a SQLite query has in double quotes. `sql` has it in single ones, and is what the plan describes."""

    values: tuple[str, ...]
    sql: str


@frozen
class DeclaredGrain:
    """The grain of the table that a query builds. The result lacks `missing`, and `repeated_by` tables break it."""

    columns: tuple[str, ...]
    missing: tuple[str, ...] = ()
    repeated_by: tuple[str, ...] = ()


@frozen(kw_only=True, eq=False)
class Plan:
    """Covers every CTE and subquery that the query reads.

    `pinned` holds the columns that filters hold to one value, with None where it is not a literal. `doubts` say what
    could not be followed, and make the query unchecked. `request` is what the caller gave the gate.
    """

    catalog: Catalog = field(repr=False)
    sql: str
    dialect: str | None = None
    sources: tuple[Source, ...] = ()
    uses: tuple[Use, ...] = ()
    outputs: tuple[Output, ...] = ()
    aggregates: tuple[Aggregate, ...] = ()
    group_keys: tuple[Column, ...] = ()
    filters: tuple[Filter, ...] = ()
    pinned: dict[Column, Value | None] = field(factory=dict)
    joins: tuple[Join, ...] = ()
    selects: "tuple[Select, ...]" = field(default=(), repr=False)
    combinations: tuple[Combination, ...] = ()
    integer_divisions: tuple[Division, ...] = ()
    added_rates: tuple[str, ...] = ()
    truncations: tuple[Truncation, ...] = ()
    unknowns: tuple[Unknown, ...] = ()
    rejections: tuple[Rejection, ...] = ()
    bare_columns: tuple[BareColumn, ...] = ()
    quoted_text: QuotedText | None = None
    doubts: tuple[str, ...] = ()
    request: Any = None
    grain: DeclaredGrain | None = None
    # By product, why a view is taken for a table.
    unfollowed_views: dict[str, str] = field(factory=dict)
    # A sentence for each table that was found under another name than the query gives it.
    guessed_names: tuple[str, ...] = ()
    # Only where a database was named.
    inquiry: "Inquiry | None" = field(default=None, repr=False)
    # sqlglot's tree, if the query was followed. By id, each name in it that is a plain copy of one variable.
    tree: Any = field(default=None, repr=False)
    copies: dict[object, Column] = field(factory=dict, repr=False)

    def origin(self, node: object) -> Column | None:
        """The variable that a column of `tree` stands for, also through subqueries."""
        return self.copies.get(id(node))

    @cached_property
    def engine(self) -> str:
        """The dialect's name in lower case, without its settings. It is "" where none was named."""
        name = (self.dialect or "").partition(",")[0].strip().lower()
        return "postgres" if name == "postgresql" else name

    @cached_property
    def tests(self) -> "list[tuple[Select, Test]]":
        """Every test of every condition, with its SELECT."""
        return [(select, test) for select in self.selects for test in select.tests]

    @cached_property
    def products(self) -> dict[str, DataProduct]:
        return {source.product: source.definition for source in self.sources}

    @cached_property
    def columns(self) -> tuple[Column, ...]:
        """Every variable that is used, once."""
        return tuple(dict.fromkeys(use.column for use in self.uses))
