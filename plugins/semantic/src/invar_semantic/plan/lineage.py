"""What is known of each value and each table while a query is followed."""

from collections.abc import Callable, Iterable, Iterator
from functools import cache, cached_property, partial
from typing import Literal

from attrs import define, evolve, field, frozen
from sqlglot import Dialect, exp

from invar_semantic.catalog.model import Value
from invar_semantic.plan import model
from invar_semantic.plan.clauses import Select
from invar_semantic.plan.dependencies import Dependencies
from invar_semantic.plan.likely_keys import Assumptions
from invar_semantic.plan.model import Clause, Column, Source

MAX_TERMS = 2_000


class Unfollowed(Exception):
    """The query cannot be followed any further. The message says why."""


class Rejected(Unfollowed):
    """The engine would reject the query."""

    def __init__(self, kind: model.RejectionKind, message: str) -> None:
        super().__init__(message)
        self.rejection = model.Rejection(kind, message)


@frozen
class Term:
    """One addend of a value.

    `rows` identify the row that it belongs to, and `atoms` the rows that were added up to make it. `guards` hold
    wherever it is not null. `axes` are the grain keys and level columns that no aggregate has collapsed yet.
    `branches` are (selector, index) of the UNION ALL arms that it came through, and `made_by` indexes aggregates.
    `total_of` are the rows of a factor that is already a total, which a product must not take more than once, and
    `factor_of` those of one that may be. `counted` are the joined rows that a count was taken over.
    """

    columns: tuple[Column, ...] = ()
    rows: frozenset[int] = frozenset()
    atoms: frozenset[int] = frozenset()
    total_of: frozenset[int] = frozenset()
    factor_of: frozenset[int] = frozenset()
    counted: frozenset[int] = frozenset()
    guards: frozenset[int] = frozenset()
    axes: tuple[Column, ...] = ()
    branches: tuple[tuple[int, int], ...] = ()
    made_by: tuple[int, ...] = ()
    derived: Literal["average", "ratio"] | None = None
    divisor: int | None = None
    is_negated: bool = False
    is_zero: bool = False
    is_logarithm: bool = False
    is_quotient: bool = False
    is_weighted: bool = False
    is_deduplicated: bool = False
    is_aggregated: bool = False


@frozen
class Traced:
    """A value. `origins` are the variables that it is a plain copy of, and `core` is it without casts and scaling."""

    attribute: int
    terms: tuple[Term, ...] = field(default=(Term(),))
    origins: tuple[Column, ...] = ()
    guards: frozenset[int] = frozenset()
    number: Literal["integer", "bigint"] | None = None
    unit: str | None = None
    literal: Value | None = None
    core: int | None = None

    @terms.validator
    def _limit(self, _: object, terms: tuple[Term, ...]) -> None:
        if len(terms) > MAX_TERMS:
            raise Unfollowed(f"an expression has more than {MAX_TERMS:,} terms")

    @property
    def columns(self) -> tuple[Column, ...]:
        return unique(column for term in self.terms for column in term.columns)

    @property
    def essence(self) -> int:
        return self.attribute if self.core is None else self.core

    @property
    def is_constant(self) -> bool:
        return not any(term.rows for term in self.terms)

    def negated(self) -> "Traced":
        return evolve(self, terms=tuple(evolve(term, is_negated=not term.is_negated) for term in self.terms))

    def given(self, guard: int) -> "Traced":
        terms = tuple(evolve(term, guards=term.guards | {guard}) for term in self.terms)
        return evolve(self, terms=terms, guards=self.guards | {guard})


@frozen
class Relation:
    """A table or a query's result. `row` identifies its rows.

    `name` is how the query writes its alias. `select` and `inner` are set for a SELECT that passes rows on unmerged.
    `is_join` if that only joins and filters them.
    """

    row: int
    outputs: list[tuple[str, Traced]]
    label: str = "a subquery"
    alias: str = ""
    source: Source | None = None
    name: exp.Expr | None = None
    select: exp.Select | None = None
    inner: "tuple[Relation, ...]" = ()
    is_join: bool = False
    guards: frozenset[int] = frozenset()
    # Whether it has no column but `outputs`.
    is_whole: bool = True
    # An array's element, whose fields are columns too.
    element: Traced | None = None

    def given(self, guard: int) -> "Relation":
        outputs = [(name, value.given(guard)) for name, value in self.outputs]
        return evolve(self, outputs=outputs, guards=self.guards | {guard})

    def named(self, folded: str) -> list[Traced]:
        return self._by_name.get(folded, [])

    @cached_property
    def attributes(self) -> frozenset[int]:
        return frozenset(value.attribute for _, value in self.outputs)

    @cached_property
    def _by_name(self) -> dict[str, list[Traced]]:
        found: dict[str, list[Traced]] = {}
        for name, value in self.outputs:
            found.setdefault(name.casefold(), []).append(value)
        return found


@frozen
class Call:
    """Where an aggregate stands in the query, for repairs. `whole` includes its FILTER and OVER."""

    whole: exp.Expr
    function: exp.Expr
    arguments: list[exp.Expr]
    tables: list[Relation]
    terms: tuple[Term, ...]
    is_plain_variable: bool


@frozen
class Joining:
    """A join's left and right tables, the guard under which each side is there, and the pairs of its USING."""

    node: exp.Join
    sides: tuple[list[Relation], list[Relation]]
    guards: tuple[int | None, int | None]
    shared: list[tuple[Traced, Traced]]

    @property
    def right(self) -> list[Relation]:
        return self.sides[1]


@frozen
class ViewReading:
    """One reading of a view, with the tree of its definition and the value of each variable."""

    source: Source
    tree: exp.Expr
    outputs: dict[str, Traced]


@define
class Scope:
    """One SELECT. `merged` holds the columns of USING, and `group` is set once rows are grouped."""

    outer: "Scope | None" = None
    ctes: "dict[str, tuple[exp.CTE, Scope] | Relation]" = field(factory=dict)
    tables: list[Relation] = field(factory=list)
    joins: list[Joining] = field(factory=list)
    merged: dict[str, Traced] = field(factory=dict)
    aliases: dict[str, exp.Expr] = field(factory=dict)
    windows: dict[str, exp.Expr] = field(factory=dict)
    clause: Clause = "join"
    keys: list[Traced] = field(factory=list)
    key_nodes: list[exp.Expr] = field(factory=list)
    group: Relation | None = None
    outputs: list[tuple[str, Traced]] = field(factory=list)
    # By the id of its node, the attribute of each function that is computed after grouping.
    computed: dict[int, int] = field(factory=dict)
    # By the id of its node, the element and the value of each function that makes rows in the SELECT list.
    expansions: dict[int, tuple[int, Traced]] = field(factory=dict)


def outwards(scope: Scope | None) -> Iterator[Scope]:
    while scope:
        yield scope
        scope = scope.outer


@define
class Trace:
    """Gathers the parts of the plan. `follow` gives the relation of a subquery."""

    dialect: Dialect
    divides_integers: bool
    follow: Callable[[exp.Expr, Scope], Relation]
    facts: Dependencies = field(factory=Dependencies)
    assumptions: Assumptions = field()
    # The attributes that a LIKE searches.
    searched: set[int] = field(factory=set)
    added_rates: list[str] = field(factory=list)
    attributes: dict[Column, int] = field(factory=dict)
    sources: list[Source] = field(factory=list)
    uses: list[model.Use] = field(factory=list)
    aggregates: list[model.Aggregate] = field(factory=list)
    in_ratios: set[int] = field(factory=set)
    misweighted: set[int] = field(factory=set)
    # By guard and attribute, the constant that a condition sets it equal to.
    cases: dict[tuple[int, int], int] = field(factory=dict)
    ranks: set[int] = field(factory=set)
    # By row, the table that it is of.
    tables: dict[int, Source] = field(factory=dict)
    # By attribute, the function that gave it and the attributes of its arguments.
    functions: dict[int, tuple[exp.Expr, list[int]]] = field(factory=dict)
    # By the row of a UNION, what stands for the choice of an arm, and each arm by its guard.
    unions: dict[int, tuple[int, dict[int, Relation]]] = field(factory=dict)
    views: list[ViewReading] = field(factory=list)
    open_views: tuple[str, ...] = ()
    unfollowed_views: list[tuple[Source, str]] = field(factory=list)
    guessed_names: list[str] = field(factory=list)
    # By the attribute of a key's column that may be NULL, the guard that stands for its not being so.
    presence: dict[int, int] = field(factory=dict)
    # By attribute, the value that it is a LAG or LEAD of.
    shifted: dict[int, int] = field(factory=dict)
    # By date, the attribute of each period that holds it.
    periods: dict[int, dict[str, int]] = field(factory=dict)
    # By the id of a column's node, and by its scope and name: what it last meant, and where it stood.
    meanings: dict[object, tuple[Traced, Scope]] = field(factory=dict)
    # Each SELECT that is done, by its row. The latest is also there by the id of its node.
    selects: dict[int, Select] = field(factory=dict)
    last_readings: dict[int, Select] = field(factory=dict)
    # The guards that stand for an outer join's match.
    outer_joins: set[int] = field(factory=set)
    group_keys: list[Column] = field(factory=list)
    filters: list[model.Filter] = field(factory=list)
    joins: list[model.Join] = field(factory=list)
    combinations: list[model.Combination] = field(factory=list)
    divisions: list[model.Division] = field(factory=list)
    truncations: list[model.Truncation] = field(factory=list)
    unknowns: list[model.Unknown] = field(factory=list)
    bare_columns: list[model.BareColumn] = field(factory=list)
    # The ids of the nodes of unknown functions that may be aggregates.
    unknown_calls: set[int] = field(factory=set)
    # The attributes of generated arrays, and of arrays' elements.
    series: set[int] = field(factory=set)
    elements: set[int] = field(factory=set)
    # By the attribute of a series' value, whether its steps are whole numbers or days.
    steps: dict[int, bool] = field(factory=dict)
    quoted_text: list[exp.Column] = field(factory=list)
    doubts: list[str] = field(factory=list)
    # Each node is kept with its text, so that no other gets its id.
    _texts: dict[int, tuple[exp.Expr, str]] = field(factory=dict)
    _writers: dict[int, Callable[[], str]] = field(factory=dict)

    @assumptions.default
    def _new_guards(self) -> Assumptions:
        return Assumptions(*(self.facts.new() for _ in Assumptions._fields))

    def text(self, node: exp.Expr) -> str:
        if id(node) not in self._texts:
            self._texts[id(node)] = (node, node.sql(self.dialect, comments=False))
        return self._texts[id(node)][1]

    @property
    def engine(self) -> str:
        """The dialect's name, which is "dialect" where none was named."""
        return type(self.dialect).__name__.lower()

    def speaks(self, *dialects: str) -> bool:
        return self.engine in dialects

    def learn_meaning(self, node: exp.Column, value: Traced, scope: Scope) -> Traced:
        self.meanings[id(node)] = self.meanings[id(scope), node.table, node.name] = (value, scope)
        return value

    def learn_not_null(self, *values: Traced) -> None:
        self.facts.add((), *(self.presence[it.attribute] for it in values if it.attribute in self.presence))

    def combine(self, operator: str, left: Traced, right: Traced, node: exp.Expr) -> None:
        if left.columns and right.columns:
            if id(node) not in self._writers:
                self._writers[id(node)] = cache(partial(self._brief_text, node))
            self.combinations.append(
                model.Combination(
                    operator, left.columns, right.columns, self._writers[id(node)], (left.unit, right.unit)
                )
            )

    def _brief_text(self, node: exp.Expr) -> str:
        return "UNION" if isinstance(node, exp.Union) else self.text(node)

    def correlated(self, query: exp.Expr, scope: Scope) -> tuple[Relation, set[int]]:
        """A subquery that runs once for each row of `scope`, and the attributes that it takes from outside."""
        facts, start, before = self.facts, self.facts.count, self.facts.ambient
        facts.ambient, guard = set(before), facts.new()
        with facts.guarded(range(start), guard):
            relation = self.follow(query, Scope(scope, scope.ctes))
        taken = {attribute for attribute in facts.ambient if attribute < start}
        own = {value.attribute for table in scope.tables for _, value in table.outputs} if taken else set()
        facts.ambient = before | (taken - own)
        return relation.given(guard), taken


def unique(columns: Iterable[Column]) -> tuple[Column, ...]:
    return tuple(dict.fromkeys(columns))
