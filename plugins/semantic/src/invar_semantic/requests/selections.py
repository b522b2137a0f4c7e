"""A request's names, looked up in the catalog."""

from collections.abc import Collection, Iterator
from typing import get_args

from attrs import evolve, frozen

from invar_core import Issue, Remediation, Severity, UsageError, nearest
from invar_semantic.catalog.model import Catalog, Crosswalk, DataProduct, Role, TimeGrain, Variable
from invar_semantic.requests.model import Aggregation, Comparison, Filter, QueryRequest, VariableId

SUBJECT = "request"
_MAX_LISTED = 50


@frozen(kw_only=True)
class Selection:
    """What a request asks of one product, with names as the catalog spells them."""

    name: str
    product: DataProduct
    dimensions: tuple[str, ...]
    measures: dict[str, Aggregation]
    filters: tuple[Filter, ...]
    time_grain: str | None
    crosswalks: tuple[Crosswalk, ...]

    @property
    def is_aggregated(self) -> bool:
        return any(measure != Aggregation.NONE for measure in self.measures.values())

    def label(self, measure: str) -> str:
        """The name of a measure's column."""
        return f"{measure}_{self.measures[measure].lower()}" if measure in self.dimensions else measure


@frozen
class Resolved:
    """The selections can be compiled only when there is no issue."""

    selections: tuple[Selection, ...]
    issues: tuple[Issue, ...]


def resolve_request(request: QueryRequest, catalog: Catalog) -> Resolved:
    issues: list[Issue] = []
    selections = []
    grain = None if request.time_grain is None else request.time_grain.strip().lower()
    if grain is not None and grain not in get_args(TimeGrain):
        issues.append(unknown_name("INVALID_TIME_GRAIN", "time grain", grain, get_args(TimeGrain), ""))
    for side in (request, request.compare) if request.compare else (request,):
        if name := spelled(given := side.data_product_id or "", catalog.data_products):
            selections.append(_selection(name, side, request, grain, catalog, issues))
        else:
            where = " in the catalog"
            issues.append(unknown_name("UNKNOWN_DATA_PRODUCT", "data product", given, catalog.data_products, where))
    if request.reference_version is not None and not issues:
        selections = list(_converted(selections, str(request.reference_version), catalog, issues))
    if not issues:
        _require_one_row_for_each_group(selections)
    return Resolved(tuple(selections), tuple(issues))


def spelled(name: str, known: Collection[str]) -> str | None:
    """The known name, which may differ in letter case if only one does."""
    if name in known:
        return name
    alike = [candidate for candidate in known if candidate.casefold() == name.strip().casefold()]
    return alike[0] if len(alike) == 1 else None


def _selection(
    name: str,
    side: QueryRequest | Comparison,
    request: QueryRequest,
    grain: str | None,
    catalog: Catalog,
    issues: list[Issue],
) -> Selection:
    product = catalog.data_products[name]
    variables = product.variables

    def find(given: str, known: Collection[str], code: str, noun: str) -> str:
        if (found := spelled(given, known)) is None:
            issues.append(unknown_name(code, noun, given, known, f" in {name}"))
        return found or given

    groupable = [key for key, variable in variables.items() if variable.role == Role.DIMENSION]
    dimensions = [find(dimension, groupable, "UNKNOWN_DIMENSION", "dimension") for dimension in request.dimensions]
    if grain and product.time:
        dimensions.append(product.time)
    if grain and grain in get_args(TimeGrain):
        issues.extend(_without_dates(name, product, grain))

    chosen = {}
    for given, aggregation in side.aggregations.items():
        if spelled(given, side.measures) is None:
            issues.append(
                unknown_name("UNKNOWN_METRIC", "measure", given, side.measures, " among the request's measures")
            )
        chosen[spelled(given, variables) or given] = aggregation
    figures = [key for key in variables if key not in groupable]
    measures = {}
    for given in side.measures:
        # A dimension can be counted, and has a least and a greatest value.
        takes_any = chosen.get(spelled(given, variables) or given) in ("COUNT", "MIN", "MAX")
        if (found := find(given, variables if takes_any else figures, "UNKNOWN_METRIC", "measure")) not in variables:
            continue
        variable = variables[found]
        usual = "SUM" if variable.role != Role.INDICATOR else "RECOMPUTE" if variable.is_recomputable else "NONE"
        measures[found] = chosen.get(found, Aggregation(usual))
        if measures[found] == Aggregation.RECOMPUTE and not variable.is_recomputable:
            issues.append(_not_recomputable(name, found, variable))
    filters = tuple(
        evolve(
            condition,
            variable=VariableId(find(condition.variable, variables, "UNKNOWN_ATTRIBUTE", "variable to filter on")),
        )
        for condition in side.filters
    )
    return Selection(
        name=name,
        product=product,
        dimensions=tuple(dict.fromkeys(dimensions)),
        measures=measures,
        filters=filters,
        time_grain=None if counts_years(product) else grain,
        crosswalks=(),
    )


def counts_years(product: DataProduct) -> bool:
    """Whether the time column holds years, not dates."""
    variable = product.variables.get(product.time or "")
    kind = (variable.type or "").lower() if variable else ""
    return "int" in kind or (not kind and (product.time or "").lower() == "year")


def _without_dates(name: str, product: DataProduct, grain: str) -> Iterator[Issue]:
    """These block in every pack, since no SQL could give the periods that were asked for."""
    if not product.time:
        advice = "Leave out time_grain, or name the product's `time` column in the catalog."
        yield refusal("NO_TIME_SUPPORT", f"{name} has no time column", advice, time_grain=grain)
    elif counts_years(product) and (grain != "year" or not {*product.time_grains} <= {"year"}):
        message = f"{name} keeps {product.time} as a number, not as a date that has a {grain}"
        advice = f"Leave out time_grain, and group by {product.time}."
        yield refusal("UNSUPPORTED_DATASET_TIME_GRAIN", message, advice, time_grain=grain)


def _converted(selections: list[Selection], version: str, catalog: Catalog, issues: list[Issue]) -> Iterator[Selection]:
    if not any(selection.product.reference_system for selection in selections):
        message = f"{selections[0].name} has no reference system"
        issues.append(refusal("INVALID_CONVERSION", message, "Leave out reference_version.", version=version))
    for selection in selections:
        use = selection.product.reference_system
        if use is None or str(use.version) == version:
            yield selection
            continue
        system = catalog.reference_systems.get(use.system)
        route = system.route(str(use.version), version) if system else ()
        if not route:
            message = f"no crosswalk leads from version {use.version} of {use.system} to {version}"
            advice = "Add one to the catalog, or ask for a version that one leads to."
            issues.append(refusal("INVALID_CONVERSION", message, advice, version=version))
        for name, aggregation in selection.measures.items():
            variable = selection.product.variables[name]
            adds_up = variable.rollup == "allow" and variable.additive_over_levels
            if aggregation not in (Aggregation.SUM, Aggregation.RECOMPUTE) or not adds_up:
                message = f"{aggregation} of {name} cannot be shared out among the codes of version {version}"
                advice = "Convert only sums of additive measures, and recomputed indicators."
                issues.append(refusal("INVALID_CONVERSION", message, advice, variable=name, version=version))
        yield evolve(selection, crosswalks=route)


def _require_one_row_for_each_group(selections: list[Selection]) -> None:
    """A stored value can stand beside an aggregate, or beside another product, only if its group is one row."""
    for selection in selections:
        stored = [name for name, aggregation in selection.measures.items() if aggregation == Aggregation.NONE]
        if not stored or not (selection.is_aggregated or selection.time_grain or len(selections) > 1):
            continue
        fixed = {name for name in selection.dimensions if not (selection.time_grain and name == selection.product.time)}
        fixed |= {condition.variable for condition in selection.filters if condition.operator == "="}
        if loose := [key for key in selection.product.grain or ("a declared grain",) if key not in fixed]:
            raise UsageError(
                f"{stored[0]} is not aggregated, but a group of {selection.name} can hold several rows.",
                f"Give it an aggregation, or group or filter by {' and '.join(loose)}.",
            )


def unknown_name(code: str, noun: str, name: str, known: Collection[str], where: str) -> Issue:
    listed = list(known)[:_MAX_LISTED]
    advice = nearest(name, known) or (f"Use one of: {', '.join(listed)}." if listed else "The catalog lists none.")
    return refusal(code, f"there is no {noun} {name!r}{where}", advice, name=name, known=listed)


def refusal(code: str, message: str, advice: str, **evidence: object) -> Issue:
    remediation = Remediation("REWRITE_REQUEST", advice)
    return Issue(code, Severity.BLOCK, SUBJECT, message, evidence=evidence, remediations=(remediation,))


def _not_recomputable(product: str, name: str, variable: Variable) -> Issue:
    if variable.role != Role.INDICATOR:
        return refusal("UNKNOWN_METRIC", f"there is no indicator {name!r} to recompute", "Use SUM.", name=name)
    cause, action = "does not name its parts", "DEFINE_NUMERATOR_DENOMINATOR"
    advice = f"Give {name} a numerator and a denominator in the catalog."
    if variable.numerator and variable.denominator:
        cause, action, advice = "forbids to aggregate it", "USE_NONE_AGGREGATION", f"Show {name} row by row."
    return Issue(
        "INDICATOR_AGG_NOT_ALLOWED",
        Severity.BLOCK,
        SUBJECT,
        f"{product}.{name} cannot be recomputed, since the catalog {cause}",
        evidence={"variable": name, "role": "INDICATOR", "aggregation": "RECOMPUTE"},
        remediations=(Remediation(action, advice, {"variable": name}),),
    )
