"""Mistakes in a catalog of the right shape: names that lead nowhere, cycles, and claims that cannot be acted on."""

import math
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from datetime import datetime
from graphlib import CycleError, TopologicalSorter

from sqlglot import Dialect
from sqlglot.dialects import DIALECTS

from invar_core import Severity, nearest
from invar_semantic.catalog.mistakes import Mistake, Place
from invar_semantic.catalog.model import Catalog, DataProduct, Domain, ForeignKey, Policy, Role, Variable
from invar_semantic.catalog.names import folded, reference_target

MAX_SUGGESTIONS = 100
MAX_DECIMALS = 12
_AGGREGATIONS = ("SUM", "AVG", "MEAN", "MEDIAN", "MIN", "MAX", "COUNT", "NONE")
_TEXT_TYPES = ("string", "text")


def inconsistencies(catalog: Catalog, unread: Collection[Place] = ()) -> list[Mistake]:
    """A name whose place is in `unread` exists, though the catalog lacks it."""
    return list(_Review(catalog, unread).mistakes())


class _Review:
    def __init__(self, catalog: Catalog, unread: Collection[Place]) -> None:
        self._catalog = catalog
        self._unread = unread
        self._suggestions = 0

    def mistakes(self) -> Iterator[Mistake]:
        catalog, products = self._catalog, self._catalog.data_products
        yield from _dialect(catalog.dialect)
        yield from _repeated(((name, ("data_products", name)) for name in products), "the data product")
        yield from _repeated(
            ((it.table, ("data_products", name, "table")) for name, it in products.items()), "the table"
        )
        for name, universe in catalog.universes.items():
            yield from self._shared("universes", universe.subset_of, ("universes", name, "subset_of"))
        yield from _cycles({name: [it.subset_of] for name, it in catalog.universes.items()}, ("universes",))
        for name, codes in catalog.code_lists.items():
            if not codes:
                yield _invalid(("code_lists", name), "the list is empty", "List its codes, or remove it.")
        yield from self._reference_systems()
        for name, product in products.items():
            yield from self._product(product, ("data_products", name))

    def _reference_systems(self) -> Iterator[Mistake]:
        for name, system in self._catalog.reference_systems.items():
            place, versions = ("reference_systems", name), [str(version) for version in system.versions]
            yield from _repeated(_listed(versions, (*place, "versions")), "the version")
            steps = [f"{walk.from_version} to {walk.to_version}" for walk in system.crosswalks]
            yield from _repeated(_listed(steps, (*place, "crosswalks")), "the crosswalk")
            for index, walk in enumerate(system.crosswalks):
                here = (*place, "crosswalks", index)
                for key, version in (("from_version", walk.from_version), ("to_version", walk.to_version)):
                    yield from self._among(str(version), versions, f"a version of {name}", (*here, key))
                if walk.method.endswith("weighted") and not walk.weight:
                    advice = "Name the column of shares in `weight`."
                    yield Mistake("INCOMPLETE_POLICY", here, f"a {walk.method} crosswalk needs weights", advice)

    def _product(self, product: DataProduct, place: Place) -> Iterator[Mistake]:
        variables = product.variables
        yield from _repeated(((name, (*place, "variables", name)) for name in variables), "the variable")
        yield from _repeated(_listed(product.grain, (*place, "grain")), "the key")
        for column, here in _columns_named(product, place):
            if column is not None and (*place, "variables", column) not in self._unread:
                yield from self._among(column, variables, f"a variable of {place[1]}", here)
        yield from self._shared("universes", product.universe, (*place, "universe"))
        for column, target in product.references.items():
            yield from self._reference(target, (*place, "references", column))
        for index, key in enumerate(product.keys):
            if not key:
                yield _invalid((*place, "keys", index), "the key has no columns")
        for index, link in enumerate(product.foreign_keys):
            yield from self._foreign_key(link, (*place, "foreign_keys", index))
        yield from self._levels(product, place)
        if use := product.reference_system:
            here = (*place, "reference_system")
            yield from self._shared("reference_systems", use.system, (*here, "system"))
            if system := self._catalog.reference_systems.get(use.system):
                versions = [str(version) for version in system.versions]
                yield from self._among(str(use.version), versions, f"a version of {use.system}", (*here, "version"))
        yield from _time(product, place)
        yield from _suppression(product, (*place, "suppression"))
        yield from _cycles(
            {name: [it.numerator, it.denominator] for name, it in variables.items()}, (*place, "variables")
        )
        for name, variable in variables.items():
            here = (*place, "variables", name)
            yield from self._shared("universes", variable.universe, (*here, "universe"))
            yield from _indicator(variable, here)
            if variable.domain:
                yield from self._shared("code_lists", variable.domain.code_list, (*here, "domain", "code_list"))
                yield from _domain(variable.domain, variable, (*here, "domain"))
            if variable.is_guess:
                yield _guess(here, f"the role {variable.role} is a guess")
        parts = ["grain", "time", *(f"references.{column}" for column in product.references)]
        for part, here in _listed(product.guessed, (*place, "guessed")):
            yield from self._among(part, parts, "a part that can be guessed", here, Severity.WARN)
            yield _guess(here, f"`{part}` is a guess", "its entry in `guessed`")
        if product.is_guess:
            yield _guess(place, "the grain, the time column or a reference is a guess")
        if not product.unique_keys and not product.sql:
            message = "there is no grain, so no join to this table can be shown to be safe"
            yield Mistake("MISSING_GRAIN", place, message, "List the columns that identify a row.", Severity.WARN)

    def _levels(self, product: DataProduct, place: Place) -> Iterator[Mistake]:
        named = [
            pair
            for name, it in product.variables.items()
            for pair in _listed(it.levels, (*place, "variables", name, "levels"))
        ]
        if not (levels := product.levels):
            for level, here in named:
                yield Mistake(
                    "INCOMPLETE_POLICY", here, f"{place[1]} has no levels", f"Declare {level!r} in its `levels`."
                )
            return
        place = (*place, "levels")
        if levels.area and levels.area not in product.grain:
            yield _invalid((*place, "area"), f"{levels.area!r} is not a key of the grain")
        if not levels.order:
            yield _invalid((*place, "order"), "the list is empty", "List the levels, from the finest.")
        yield from _repeated(_listed(levels.order, (*place, "order")), "the level")
        for index, pair in enumerate(levels.forbidden_rollups):
            here = (*place, "forbidden_rollups", index)
            named += _listed(pair, here)
            if set(pair) <= set(levels.order) and levels.order.index(pair[0]) >= levels.order.index(pair[1]):
                yield _invalid(here, f"{pair[0]} does not roll up to {pair[1]}", "Give the finer level first.")
        for level, key in levels.keys.items():
            named.append((level, (*place, "keys", level)))
            if not key:
                yield _invalid((*place, "keys", level), "the key has no columns")
        for level, here in named:
            yield from self._among(level, levels.order, f"a level of {place[1]}", here)

    def _reference(self, target: str, place: Place) -> Iterator[Mistake]:
        name, column = reference_target(target)
        if not name or not column:
            yield _invalid(place, f"{target!r} is not of the form product.column")
            return
        yield from self._shared("data_products", name, place)
        yield from self._target(name, column, place)

    def _foreign_key(self, link: ForeignKey, place: Place) -> Iterator[Mistake]:
        if not link.columns or len(link.columns) != len(link.to):
            yield _invalid(place, "`columns` and `to` must name the same number of columns, at least one")
        yield from self._shared("data_products", link.product, (*place, "product"))
        for column, here in _listed(link.to, (*place, "to")):
            yield from self._target(link.product, column, here)

    def _target(self, name: str, column: str, place: Place) -> Iterator[Mistake]:
        parent = self._catalog.data_products.get(name)
        if parent and ("data_products", name, "variables", column) not in self._unread:
            yield from self._among(column, parent.variables, f"a variable of {name}", place, Severity.WARN)

    def _shared(self, section: str, name: str | None, place: Place) -> Iterator[Mistake]:
        """A catalog may describe part of a warehouse, so a name that leads out of a product only warns."""
        if name is not None and (section, name) not in self._unread:
            yield from self._among(name, getattr(self._catalog, section), f"in `{section}`", place, Severity.WARN)

    def _among(
        self, name: str, known: Collection[str], what: str, place: Place, severity: Severity = Severity.BLOCK
    ) -> Iterator[Mistake]:
        if name not in known:
            # Each suggestion compares with every name.
            self._suggestions += 1
            hint = nearest(name, known) if self._suggestions <= MAX_SUGGESTIONS else ""
            yield Mistake(
                "UNKNOWN_REFERENCE", place, f"{name!r} is not {what}", hint or "Add it, or correct it.", severity
            )


def _columns_named(product: DataProduct, place: Place) -> Iterator[tuple[str | None, Place]]:
    yield from _listed(product.grain, (*place, "grain"))
    for index, key in enumerate(product.keys):
        yield from _listed(key, (*place, "keys", index))
    for index, link in enumerate(product.foreign_keys):
        yield from _listed(link.columns, (*place, "foreign_keys", index, "columns"))
    yield product.time, (*place, "time")
    yield from ((column, (*place, "references", column)) for column in product.references)
    if product.levels:
        yield product.levels.column, (*place, "levels", "column")
        yield product.levels.area, (*place, "levels", "area")
        for level, key in product.levels.keys.items():
            yield from _listed(key, (*place, "levels", "keys", level))
    if product.reference_system:
        yield product.reference_system.column, (*place, "reference_system", "column")
    if product.suppression:
        yield product.suppression.count, (*place, "suppression", "count")
    for index, series in enumerate(product.time_series):
        yield from ((column, (*place, "time_series", index, "columns", column)) for column in series.columns)
    for name, variable in product.variables.items():
        yield variable.numerator, (*place, "variables", name, "numerator")
        yield variable.denominator, (*place, "variables", name, "denominator")


def _suppression(product: DataProduct, place: Place) -> Iterator[Mistake]:
    if not (suppression := product.suppression):
        return
    if suppression.threshold < 1:
        yield _invalid((*place, "threshold"), "a threshold under 1 hides nothing")
    if (count := product.variables.get(suppression.count or "")) and count.role != Role.MEASURE:
        advice = "Name the measure that counts people. Leave it out if each row is one."
        yield _invalid((*place, "count"), f"{suppression.count!r} is not a measure", advice)


def _time(product: DataProduct, place: Place) -> Iterator[Mistake]:
    needs: list[Place] = [(key,) for key in ("time_grains", "require_time_filter") if getattr(product, key)]
    needs += [("variables", name, "time_grains") for name, it in product.variables.items() if it.time_grains]
    for need in () if product.time else needs:
        yield Mistake("INCOMPLETE_POLICY", (*place, *need), "there is no time column", "Name it in `time`.")
    names = _listed([series.name for series in product.time_series], (*place, "time_series"))
    yield from _repeated(names, "the time series", "DUPLICATE_TIME_SERIES_BASE_NAME")
    for index, series in enumerate(product.time_series):
        periods = (
            (str(it), (*place, "time_series", index, "columns", column)) for column, it in series.columns.items()
        )
        yield from _repeated(periods, "the period", "DUPLICATE_TIME_SERIES_PERIOD")
    if freshness := product.freshness:
        try:
            datetime.fromisoformat(freshness.released)
        except ValueError:
            yield _invalid(
                (*place, "freshness", "released"), f"{freshness.released!r} is not a date", "Write YYYY-MM-DD."
            )
        for key in ("warn_after_days", "block_after_days"):
            if (getattr(freshness, key) or 0) < 0:
                yield _invalid((*place, "freshness", key), "a number of days cannot be negative")


def _indicator(variable: Variable, place: Place) -> Iterator[Mistake]:
    def incomplete(message: str, next_step: str) -> Mistake:
        return Mistake("INCOMPLETE_POLICY", place, message, next_step)

    parts = [variable.numerator, variable.denominator]
    if variable.role != Role.INDICATOR:
        if any(parts) or variable.policy or variable.allowed_aggregations:
            yield _invalid(place, f"a {variable.role} has no parts and no policy", "Write `role: indicator`.")
        return
    if not all(parts) and (any(parts) or variable.policy == Policy.RECOMPUTE):
        yield incomplete("it cannot be recomputed without both of its parts", "Give `numerator` and `denominator`.")
    if variable.policy == Policy.ALLOW_LIST and not variable.allowed_aggregations:
        yield incomplete("the policy allow_list allows nothing", "List them in `allowed_aggregations`.")
    if variable.allowed_aggregations and variable.policy != Policy.ALLOW_LIST:
        yield incomplete("`allowed_aggregations` has no effect under this policy", "Write `policy: allow_list`.")
    for name, here in _listed(variable.allowed_aggregations, (*place, "allowed_aggregations")):
        if name.upper() not in _AGGREGATIONS:
            yield _invalid(here, f"{name!r} is not an aggregation", f"Use any of: {', '.join(_AGGREGATIONS)}.")
    if not math.isfinite(variable.scale) or not variable.scale:
        yield _invalid((*place, "scale"), "a scale is a finite number other than 0")
    if not 0 <= (variable.decimals or 0) <= MAX_DECIMALS:
        yield _invalid((*place, "decimals"), f"the decimals are from 0 to {MAX_DECIMALS}")


def _domain(domain: Domain, variable: Variable, place: Place) -> Iterator[Mistake]:
    bounds = [bound for bound in (domain.min, domain.max) if bound is not None]
    if not (bounds or domain.values or domain.code_list):
        yield Mistake("INCOMPLETE_POLICY", place, "the domain is empty", "Give `values`, `code_list`, `min` or `max`.")
    if domain.values and domain.code_list:
        yield _invalid(place, "it has both `values` and `code_list`", "Keep one.")
    if any(isinstance(it, float) and not math.isfinite(it) for it in (*bounds, *domain.values)):
        yield _invalid(place, "its numbers must be finite", "Leave out a bound that does not apply.")
    elif bounds != sorted(bounds):
        yield _invalid(place, "`min` is above `max`")
    if variable.type in _TEXT_TYPES and not all(isinstance(value, str) for value in domain.values):
        yield _invalid((*place, "values"), "YAML reads a code such as 01 as the number 1", "Put each code in quotes.")


def _dialect(name: str | None) -> Iterator[Mistake]:
    try:
        Dialect.get_or_raise(name)
    except ValueError:
        known = sorted(dialect.lower() for dialect in DIALECTS)
        advice = nearest(str(name), known) or f"Use one of: {', '.join(known)}."
        yield _invalid(("dialect",), f"{name!r} is not a dialect", advice)


def _cycles(needs: Mapping[str, Sequence[str | None]], place: Place) -> Iterator[Mistake]:
    graph = {name: [part for part in parts if part] for name, parts in needs.items() if any(parts)}
    while graph:
        try:
            TopologicalSorter(graph).prepare()
            return
        except CycleError as error:
            cycle = error.args[1][::-1]
            message = f"it is defined by itself: {' -> '.join(cycle)}"
            yield Mistake("CYCLIC_DEPENDENCY", (*place, cycle[0]), message, "Remove one of these links.")
            for name in cycle[1:]:
                del graph[name]


def _repeated(names: Iterable[tuple[str, Place]], what: str, code: str = "DUPLICATE_NAME") -> Iterator[Mistake]:
    seen: dict[str, str] = {}
    for name, place in names:
        if (first := seen.get(folded(name))) is not None:
            spelling = "" if first == name else f", as {first!r}: letter case does not tell names apart"
            yield Mistake(code, place, f"{what} {name!r} is already given{spelling}", "Rename or remove one.")
        seen.setdefault(folded(name), name)


def _listed(names: Iterable[str], place: Place) -> list[tuple[str, Place]]:
    return [(name, (*place, index)) for index, name in enumerate(names)]


def _invalid(place: Place, message: str, next_step: str = "Correct it and run the command again.") -> Mistake:
    return Mistake("SCHEMA_ERROR", place, message, next_step)


def _guess(place: Place, message: str, mark: str = "`is_guess`") -> Mistake:
    return Mistake("UNCONFIRMED_GUESS", place, message, f"Confirm or correct it, and remove {mark}.", Severity.WARN)
