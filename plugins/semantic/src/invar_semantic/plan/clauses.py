"""Each SELECT of a query: its tables, its joins, and its conditions in one spelling.

NOT is pushed down to the tests, BETWEEN is `>=` and `<=`, an IN list is an OR of `=`, and a constant stands on the
right. A table is named by its `row`, and an outer join by its guards: numbers that are unique within the plan.
"""

from collections.abc import Callable, Hashable, Iterator
from functools import cached_property
from typing import Any, ClassVar, Literal

from attrs import field, frozen

from invar_semantic.catalog.model import Value
from invar_semantic.plan.model import Column, Source

ORDERINGS = ("<", "<=", ">", ">=")
COMPARISONS = ("=", "<>", *ORDERINGS)
_MAX_NAMED = 5
# A NULL can pass these.
_LENIENT = ("is null", "not in query", "other")


@frozen(kw_only=True, eq=False)
class Side:
    """One side of a test, or an output. Sides with one `key` have one value.

    `column` is set for a plain copy of a variable, and `columns` are all the variables behind the value. `tables` are
    those that it reads, of any SELECT. It is NULL where one of the keys `needs` is, and where one of the outer joins
    `guards` found no match. `literal` is None unless it is one, and `queries` are the arms of a subquery.
    """

    node: Any = field(repr=False)
    key: Hashable = None
    column: Column | None = None
    columns: tuple[Column, ...] = ()
    tables: frozenset[int] = frozenset()
    needs: frozenset[Hashable] = frozenset()
    guards: frozenset[int] = frozenset()
    literal: Value | None = None
    is_null: bool = False
    nullable_keys: frozenset[Hashable] = frozenset()
    queries: "tuple[Select, ...]" = ()

    @property
    def is_nullable(self) -> bool:
        """`nullable_keys` are the keys and the guards that can make it NULL, as far as the catalog tells."""
        return bool(self.nullable_keys)

    @property
    def type(self) -> str:
        return (self.column.variable.type or "").lower() if self.column else ""


@frozen(eq=False)
class Test:
    """`operator` is one of COMPARISONS, "like", "not like", "is null", "is not null", "in query", "not in query",
    "truth" (a value that stands as a condition) or "other". `node` is the test as written, without the NOTs above it.
    """

    operator: str
    left: Side
    right: Side | None
    node: Any = field(repr=False)
    is_negated: bool = False
    connector: ClassVar[None] = None

    @property
    def is_comparison(self) -> bool:
        return self.operator in COMPARISONS

    @property
    def is_ordering(self) -> bool:
        return self.operator in ORDERINGS

    @property
    def sides(self) -> tuple[Side, ...]:
        return (self.left, self.right) if self.right else (self.left,)

    @property
    def tests(self) -> "tuple[Test, ...]":
        return (self,)

    @property
    def tables(self) -> frozenset[int]:
        return self.left.tables | self.right.tables if self.right else self.left.tables

    @property
    def rejected(self) -> frozenset[Hashable]:
        """The keys that are not NULL, and the guards of the outer joins that matched, wherever this holds."""
        if self.operator in _LENIENT:
            return frozenset()
        return frozenset().union(*(side.needs | side.guards for side in self.sides))


@frozen(eq=False)
class Group:
    connector: Literal["and", "or"]
    parts: "tuple[Test | Group, ...]"
    node: Any = field(repr=False)

    @cached_property
    def tests(self) -> tuple[Test, ...]:
        return tuple(test for part in self.parts for test in part.tests)

    @property
    def tables(self) -> frozenset[int]:
        return frozenset().union(*(part.tables for part in self.parts))

    @cached_property
    def rejected(self) -> frozenset[Hashable]:
        first, *others = (part.rejected for part in self.parts)
        return first.union(*others) if self.connector == "and" else first.intersection(*others)


Condition = Test | Group


@frozen(kw_only=True, eq=False)
class Table:
    """A table of FROM. `source` is set for a catalog's table, and `inner` for a SELECT. It reads `sources`.

    `guards` are the outer joins that may leave it out. `is_single` tells that it gives the SELECT at most one row.
    """

    row: int
    label: str
    name: Any = field(repr=False)
    source: Source | None
    inner: "Select | None" = field(repr=False)
    sources: frozenset[Source]
    guards: frozenset[int]
    is_single: bool
    _relation: Any = field(repr=False)

    def name_of(self, source: Source, variable: str) -> str | None:
        """The name under which it passes on a variable, if it does."""
        column = Column(source, variable)
        return next((name for name, value in self._relation.outputs if column in value.origins), None)


@frozen(kw_only=True, eq=False)
class Joined:
    """`on` holds the parts of ON or USING. `guards` gives, by guard, the tables that an outer join may leave out.

    `repeats_rows` marks a LEFT or RIGHT JOIN in which a row that is kept can have several matches.
    """

    node: Any = field(repr=False)
    side: str
    right: tuple[Table, ...]
    on: tuple[Condition, ...]
    guards: dict[int, tuple[Table, ...]]
    repeats_rows: bool

    @property
    def binds_every_row(self) -> bool:
        return not self.side and not all(table.guards for table in self.right)


@frozen(kw_only=True, eq=False)
class Select:
    """One reading of a SELECT: a CTE that is used twice has two.

    `where` and `having` hold the parts of their AND, and `values` the conditions elsewhere, as in CASE. `keys` are
    the group's, or None if rows are not grouped. `outer` are the tables of enclosing SELECTs that it reads.
    `has_one_answer` tells that its rows, if it has several, are all alike.
    """

    node: Any = field(repr=False)
    tables: tuple[Table, ...]
    joins: tuple[Joined, ...]
    where: tuple[Condition, ...]
    having: tuple[Condition, ...]
    values: tuple[Condition, ...]
    _read_outputs: Callable[[], tuple[Side, ...]] = field(repr=False)
    keys: tuple[Side, ...] | None
    outer: frozenset[int]
    has_one_answer: bool
    write: Callable[[Any], str] = field(repr=False)

    @cached_property
    def outputs(self) -> tuple[Side, ...]:
        return self._read_outputs()

    @cached_property
    def filters(self) -> tuple[Condition, ...]:
        """What every row meets before it is grouped: WHERE, and the conditions of inner joins."""
        return (*(part for join in self.joins if join.binds_every_row for part in join.on), *self.where)

    @cached_property
    def conditions(self) -> tuple[Condition, ...]:
        return (*(part for join in self.joins for part in join.on), *self.where, *self.having, *self.values)

    @cached_property
    def tests(self) -> tuple[Test, ...]:
        return tuple(test for condition in self.conditions for test in condition.tests)

    @cached_property
    def rows(self) -> frozenset[int]:
        return frozenset(table.row for table in self.tables)

    @cached_property
    def rejected(self) -> frozenset[Hashable]:
        """As `Test.rejected`, for every row of the result."""
        inner = [table.inner for table in self.tables if table.inner and not table.guards]
        found = frozenset().union(*(part.rejected for part in (*self.filters, *self.having, *inner)))
        for join in reversed(self.joins):
            if join.guards and found.issuperset(join.guards):
                found = found.union(*(part.rejected for part in join.on))
        return found

    def may_give_null(self, output: Side) -> bool:
        """Whether a nullable column behind an output can reach the result."""
        return output.key not in self.rejected and not output.nullable_keys <= self.rejected

    def inner_selects(self) -> "Iterator[Select]":
        """Those that its FROM reads, at any depth."""
        for table in self.tables:
            if table.inner:
                yield table.inner
                yield from table.inner.inner_selects()

    def text(self, *conditions: Condition, connector: str = "and") -> str:
        """The conditions as they are written, for a message."""
        nodes = list({id(condition.node): condition.node for condition in conditions}.values())
        more = [f"{len(nodes) - _MAX_NAMED:,} more"] if len(nodes) > _MAX_NAMED else []
        return f" {connector} ".join([*map(self.write, nodes[:_MAX_NAMED]), *more])
