"""What a name means to a metric: a column of its own product, or of one that a chain of keys leads to."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence

from attrs import frozen

from invar_semantic.catalog.model import Catalog, DataProduct, Role
from invar_semantic.catalog.names import folded
from invar_semantic.metrics.refusals import Unanswerable
from invar_semantic.metrics.spans import PERIODS
from invar_semantic.requests.selections import refusal, spelled, unknown_name

METRIC_TIME = "metric_time"
MAX_JOINS = 3
_MAX_NAMED = 10


@frozen
class Step:
    """A join to a unique key, which therefore repeats no row. The first of its `names` is the one to show."""

    names: tuple[str, ...]
    product: str
    on: tuple[tuple[str, str], ...]


Route = tuple[Step, ...]


@frozen
class Field:
    """`sql` is a column of `product`, or an expression of them. A date is cut to the period `stored`."""

    route: Route
    product: str
    name: str
    sql: str
    is_declared: bool
    is_groupable: bool = True
    stored: str | None = None

    def __str__(self) -> str:
        return ".".join([*(step.names[0] for step in self.route), self.name])


class Paths:
    def __init__(self, catalog: Catalog) -> None:
        self._products = catalog.data_products
        self._routes: dict[str, list[Route]] = {}
        self._steps: dict[str, list[Step]] = {}
        self._homes: dict[str, list[tuple[str, str]]] = defaultdict(list)
        for name, product in self._products.items():
            for entity in product.entities:
                if key := _key_of(product, entity):
                    self._homes[entity].append((name, key))

    def find(self, start: str, name: str, *, to_group: bool) -> tuple[Field, str | None]:
        """The field, and the period that the name ends in, if any. Raises `Unanswerable`."""
        words = words_of(name)
        readings = [([name], None), (words, None), *([(words[:-1], words[-1])] if period_in(words) else [])]
        for path, period in readings:
            found = [it for it in self._meant(start, path) if it.is_groupable or not to_group]
            if len(found) == 1 and (not period or self._may_be_date(found[0])):
                return found[0], period
            if found[1:]:
                choices = ", ".join(str(it) if it.route else f"{it} of {it.product}" for it in found[:_MAX_NAMED])
                message = f"{name!r} has several meanings for {start}"
                raise Unanswerable(refusal(_code(to_group), message, f"Use one of: {choices}.", name=name))
        noun = "dimension" if to_group else "variable to filter on"
        raise Unanswerable(unknown_name(_code(to_group), noun, name, self.dimensions(start), f" that {start} leads to"))

    def dimensions(self, start: str) -> list[str]:
        """A product that lists its `dimensions` shows only those, and its entities."""
        names = []
        for route in self._routes_from(start):
            product = self._products[end := route[-1].product if route else start]
            for name in (*product.dimensions, *product.entities, *(() if product.dimensions else product.variables)):
                if (it := self._field(route, end, name)) and it.is_groupable and not _is_join_key(it):
                    names.append(str(it))
        return list(dict.fromkeys(names))

    def own(self, product: str, name: str) -> Field | None:
        return self._field((), product, name)

    def _meant(self, start: str, path: Sequence[str]) -> list[Field]:
        """A whole path goes before one whose first steps are left out, and what is declared before a column."""
        *steps, name = path
        own = self._products[start]
        entity = spelled(steps[0], own.entities) if len(steps) == 1 else None
        is_own = bool(entity and (own.entities[entity] is None or _key_of(own, entity)))
        ranked = defaultdict(list)
        for route in self._routes_from(start):
            left_out = len(route) - len(steps)
            fits = left_out >= 0 and all(map(_is_called, route[left_out:], steps))
            if not (fits or (is_own and not route)):
                continue
            found = self._field(route, route[-1].product if route else start, name)
            if found and not (left_out > 0 and _is_join_key(found)):
                ranked[left_out > 0, not found.is_declared, bool(route)].append(found)
        best = ranked[min(ranked)] if ranked else []
        # Along one chain of keys, the nearest is meant.
        routes = {it.route for it in best}
        return [it for it in best if not any(it.route[:length] in routes for length in range(len(it.route)))]

    def _field(self, route: Route, owner: str, given: str) -> Field | None:
        product = self._products[owner]
        if name := spelled(given, product.dimensions):
            dimension = product.dimensions[name]
            return Field(route, owner, name, dimension.sql or name, is_declared=True, stored=dimension.period)
        if (name := spelled(given, product.entities)) and (sql := product.entities[name]):
            return Field(route, owner, name, sql, is_declared=True)
        if name := spelled(given, product.variables):
            is_dimension = product.variables[name].role == Role.DIMENSION
            return Field(route, owner, name, name, is_declared=False, is_groupable=is_dimension)
        return None

    def _may_be_date(self, field: Field) -> bool:
        variable = self._products[field.product].variables.get(field.sql)
        return bool(field.stored) or not variable or (variable.type or "date").lower().startswith(("date", "time"))

    def _routes_from(self, start: str) -> list[Route]:
        if start not in self._routes:
            routes = self._routes[start] = [()]
            for route in routes:
                visited = [start, *(step.product for step in route)]
                for step in self._steps_from(visited[-1]) if len(route) < MAX_JOINS else ():
                    # An entity joins both ways, so it could lead back, or on to where one step leads.
                    is_entity = bool(self._products[visited[-1]].entities)
                    if not (is_entity and (step.product in visited or any(it.names == step.names for it in route))):
                        routes.append((*route, step))
        return self._routes[start]

    def _steps_from(self, name: str) -> list[Step]:
        if name not in self._steps:
            product = self._products[name]
            self._steps[name] = list(self._by_entities(product) if product.entities else self._by_keys(product))
        return self._steps[name]

    def _by_entities(self, product: DataProduct) -> Iterator[Step]:
        for entity, sql in product.entities.items():
            yield from (Step((entity,), home, ((sql, key),)) for home, key in self._homes[entity] if sql)

    def _by_keys(self, product: DataProduct) -> Iterator[Step]:
        links = list(dict.fromkeys(product.links))
        for link in links:
            parent = self._products.get(link.product)
            if parent and any(set(key) <= set(link.to) for key in parent.unique_keys):
                names = (link.product, link.columns[0])
                is_shared = sum(other.product == link.product for other in links) > 1
                on = tuple(zip(link.columns, link.to, strict=True))
                yield Step(names[::-1] if is_shared else names, link.product, on)


def words_of(name: str) -> list[str]:
    """The steps of a name.

    >>> words_of("Customer__joined.month")
    ['customer', 'joined', 'month']
    """
    return re.split(r"\.|__", folded(name.strip()))


def period_in(words: Sequence[str]) -> str | None:
    return words[-1] if words[1:] and words[-1] in PERIODS else None


def _key_of(product: DataProduct, entity: str) -> str | None:
    """The entity's column, if it identifies a row."""
    column = spelled(product.entities[entity] or "", product.variables)
    return column if (column,) in product.unique_keys else None


def _is_called(step: Step, word: str) -> bool:
    return folded(word) in map(folded, step.names)


def _is_join_key(field: Field) -> bool:
    return bool(field.route) and any(folded(key) == folded(field.sql) for _, key in field.route[-1].on)


def _code(to_group: bool) -> str:
    return "UNKNOWN_DIMENSION" if to_group else "UNKNOWN_ATTRIBUTE"
