"""Follows a view through its definition, as if it were a CTE, and adds what the catalog says of the view itself."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager

from attrs import evolve, fields
from sqlglot import Dialect, exp
from sqlglot.errors import SqlglotError

from invar_semantic.catalog.model import DataProduct, Role, Variable
from invar_semantic.plan.lineage import Relation, Scope, Term, Trace, Traced, Unfollowed, ViewReading, unique
from invar_semantic.plan.model import Column, Source
from invar_semantic.plan.quoted_text import mark_double_quotes

IN_VIEW = "invar_view"
"""The key, in the `meta` of a definition's root, of the view's name. Such a tree is no part of the query's text."""
# What a definition adds to the plan. Remarks on its wording are left out: the query's author cannot act on them.
_SHARED = {"sources", "aggregates", "group_keys", "filters", "joins", "combinations", "divisions", "truncations"}
_SHARED |= {"uses", "unknowns", "doubts", "views", "unfollowed_views", "guessed_names"}


class Views:
    """`new_trace` gives an empty trace, on which a definition is tried before any query relies on it."""

    def __init__(self, dialect: Dialect | None, new_trace: Callable[[Dialect], Trace]) -> None:
        self._dialect, self._new_trace = dialect, new_trace
        self._trials: dict[tuple[str, type], exp.Expr | str] = {}

    def follow(self, trace: Trace, source: Source) -> Relation | None:
        """The definition's result, with the outputs of the view's variables. None if it cannot be followed."""
        if source.product in trace.open_views:
            raise Unfollowed(f"the view {source.product} reads itself")
        dialect = self._dialect or trace.dialect
        if (key := (source.product, type(dialect))) not in self._trials:
            self._trials[key] = self._tried(source, dialect, trace.open_views)
        if isinstance(tree := self._trials[key], str):
            trace.unfollowed_views.append((source, tree))
            return None
        return _read(trace, source, tree.copy(), dialect)

    def _tried(self, source: Source, dialect: Dialect, open_views: tuple[str, ...]) -> exp.Expr | str:
        """The parsed definition, or why it cannot be followed."""
        if not (sql := (source.definition.sql or "").strip()):
            return "its definition could not be read"
        trial = self._new_trace(dialect)
        trial.open_views = open_views
        try:
            tree = dialect.parse(sql)[0]
            if tree is None or not isinstance(_query_of(tree), exp.Query):
                return "its definition is not a SELECT"
            mark_double_quotes(tree, sql)
            _read(trial, source, tree.copy(), dialect)
        except SqlglotError:
            return "its definition cannot be parsed"
        except Unfollowed as reason:
            return str(reason)
        missing = [f"the {unknown.kind} {unknown.name} is not in the catalog" for unknown in trial.unknowns]
        return next(iter([*missing, *trial.doubts]), tree)


def _query_of(tree: exp.Expr) -> exp.Expr:
    return tree.expression if isinstance(tree, exp.Create) else tree


def _read(trace: Trace, source: Source, tree: exp.Expr, dialect: Dialect) -> Relation:
    query = _query_of(tree)
    query.parent, query.meta[IN_VIEW] = None, source.product
    first_aggregate, first_division = len(trace.aggregates), len(trace.divisions)
    with _inside(trace, source.product, dialect):
        relation = trace.follow(query, Scope())
    names = [name for name, _ in relation.outputs]
    if isinstance(tree.this, exp.Schema):
        names = [column.name for column in tree.this.expressions]
    outputs = _by_variable(source.definition, names, [value for _, value in relation.outputs])
    where = f" (in the view {source.product})"

    def placed(text: str) -> str:
        return text if " (in the view " in text else text + where

    trace.aggregates[first_aggregate:] = [evolve(it, sql=placed(it.sql)) for it in trace.aggregates[first_aggregate:]]
    trace.divisions[first_division:] = [evolve(it, sql=placed(it.sql)) for it in trace.divisions[first_division:]]
    trace.views.append(ViewReading(source, query, dict(outputs)))
    inner = tuple(evolve(table, label=placed(table.label)) for table in relation.inner)
    return evolve(relation, outputs=outputs, label=source.product, inner=inner)


@contextmanager
def _inside(trace: Trace, view: str, dialect: Dialect) -> Iterator[None]:
    lists = {field.name: getattr(trace, field.name) for field in fields(Trace) if field.name not in _SHARED}
    lengths = [(found, len(found)) for found in lists.values() if isinstance(found, list)]
    before, uses = (trace.dialect, trace.divides_integers, trace.open_views), len(trace.uses)
    if type(dialect) is not type(trace.dialect):
        trace.dialect, trace.divides_integers = dialect, dialect.TYPED_DIVISION
    trace.open_views += (view,)
    yield
    trace.dialect, trace.divides_integers, trace.open_views = before
    trace.uses[uses:] = [use for use in trace.uses[uses:] if use.clause != "select"]
    for found, length in lengths:
        del found[length:]


def _by_variable(view: DataProduct, names: list[str], values: list[Traced]) -> list[tuple[str, Traced]]:
    """Engines make up a name for an expression that has none. It is found by its place, if the others are in theirs."""
    places = {name.casefold(): place for place, name in reversed(list(enumerate(names)))}
    found = [places.get(name.casefold()) for name in view.variables]
    if len(found) == len(values) and all(place in (None, own) for own, place in enumerate(found)):
        return list(zip(view.variables, values, strict=True))
    if missing := [name for name, place in zip(view.variables, found, strict=True) if place is None]:
        raise Unfollowed(f"its definition gives no column {missing[0]}")
    return [(name, values[places[name.casefold()]]) for name in view.variables]


def described(value: Traced, column: Column, axes: tuple[Column, ...], row: int) -> Traced:
    """A value of the definition, which is now the view's variable as well."""
    variable, rows = column.variable, frozenset([row])
    terms = tuple(
        evolve(term, columns=unique([column, *term.columns]), axes=unique([*axes, *term.axes])) for term in value.terms
    )
    if variable.role == Role.INDICATOR and not variable.is_guess:
        # Its own policy says how it may be aggregated, however it was computed.
        terms = tuple(evolve(term, columns=(column,), derived=None) for term in terms[:1])
    if value.is_constant:
        terms = (Term((column,), rows, rows, axes=axes),) if variable.role != Role.DIMENSION else value.terms
    is_own = not value.origins or _has_rules_on_filters(column.source.definition, variable)
    origins = (column, *value.origins) if is_own else value.origins
    return evolve(value, terms=terms, origins=origins, unit=variable.unit or value.unit)


def _has_rules_on_filters(view: DataProduct, variable: Variable) -> bool:
    """Otherwise a plain copy is taken for the table's column alone, so that nothing is reported twice."""
    of_view = (view.levels, view.links, view.reference_system, view.suppression, view.require_time_filter)
    of_variable = (variable.domain, variable.concept, variable.levels, variable.methodology, variable.universe)
    return any((*of_view, view.time_grains, view.time_series, *of_variable, variable.time_grains))


def unread_parts(trace: Trace) -> tuple[set[int], set[int]]:
    """The aggregates and the divisions, by index, that only give columns of views which the query does not read."""
    used = {use.column for use in trace.uses}
    spare, needed, unread_nodes = set[int](), set[int](), set[int]()
    for view in reversed(trace.views):  # a view comes after those that it reads
        unread = set()
        for name, value in view.outputs.items():
            if is_read := not used.isdisjoint([Column(view.source, name), *value.origins]):
                used.update(value.columns)
            else:
                unread.add(name.casefold())
            (needed if is_read else spare).update(_behind(trace, value.terms))
        for output in view.tree.expressions if trace.divisions else ():
            if output.output_name.casefold() in unread:
                unread_nodes.update(map(id, output.walk()))
    return spare - needed, {index for index, it in enumerate(trace.divisions) if id(it.node) in unread_nodes}


def _behind(trace: Trace, terms: Iterable[Term]) -> set[int]:
    found, waiting = set[int](), list(terms)
    while waiting:
        for index in set(waiting.pop().made_by) - found:
            found.add(index)
            waiting += trace.aggregates[index].node.terms
    return found
