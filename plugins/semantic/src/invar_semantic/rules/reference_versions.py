"""Codes from different versions of a reference system, taken for the same places."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import product
from typing import TYPE_CHECKING, Any, NamedTuple

from attrs import evolve

from invar_semantic.rules.declaring import Finding, query_rule
from invar_semantic.rules.remedies import remedy

if TYPE_CHECKING:
    from invar_semantic.catalog.model import Crosswalk
    from invar_semantic.plan.model import Column, Plan
    from invar_semantic.requests.model import QueryRequest

_REASON = "A code can keep its number while its boundary moves, so the rows that match are not the same places."
_BY_REGION = (
    "SELECT a.people, b.people\n"
    "FROM (SELECT region, SUM(people) AS people FROM census_{} GROUP BY region) a\n"
    "JOIN (SELECT region, SUM(people) AS people FROM census_2020 GROUP BY region) b ON b.region = a.region"
)
_BY_WARD = "SELECT b.people - a.people FROM census_{} a JOIN census_2020 b ON b.ward = a.ward"
_STABLE = "Aggregate both to a level whose boundaries did not change, and join on that."


class _Clash(NamedTuple):
    """`route` leads from one of the versions to the other, where crosswalks do."""

    system: str
    columns: tuple[str, str]
    versions: tuple[str, str]
    route: tuple[Crosswalk, ...]

    @property
    def message(self) -> str:
        (first, second), (ours, theirs) = self.columns, self.versions
        return f"{first} has codes of version {ours} of {self.system}, and {second} of version {theirs}"

    @property
    def evidence(self) -> dict[str, Any]:
        return {"system": self.system, "variables": list(self.columns), "versions": list(self.versions)}


@query_rule(
    "REFERENCE_VERSION_MISMATCH",
    severity="warn",
    regulated_severity="block",
    summary="Codes of two versions of a reference system are matched, and the crosswalk between them is not used.",
    reason=_REASON,
    bad="-- wards has a crosswalk from 2010 to 2020\n" + _BY_WARD.format(2010),
    good=_BY_REGION.format(2010),
    next_step="Set `reference_version` in a request, or join through the crosswalk.",
)
def reference_version_mismatch(plan: Plan) -> Iterator[Finding]:
    for clash in _clashes(plan):
        if not clash.route:
            continue
        version, tables = clash.route[-1].to_version, [step.table for step in clash.route]
        advice = f"Set `reference_version` to {version} in a request, or join through {' and '.join(tables)}."
        params: dict[str, Any] = {"reference_version": version, "tables": tables}
        if hasattr(plan.request, "reference_version") and _asks_only_for_sums(plan.request):
            params["request"] = evolve(plan.request, reference_version=version).to_dict()
        steps = (remedy("APPLY_CROSSWALK", advice, **params), remedy("AGGREGATE_TO_STABLE_LEVEL", _STABLE))
        yield Finding(clash.message, clash.evidence, steps)


@query_rule(
    "CROSSWALK_REQUIRED",
    summary="Codes of two versions of a reference system are matched, and no crosswalk links them.",
    reason=_REASON,
    bad="-- no crosswalk leads from version 2000 of wards\n" + _BY_WARD.format(2000),
    good=_BY_REGION.format(2000),
    next_step="Add a crosswalk to the catalog, or compare at a level that did not change.",
)
def crosswalk_required(plan: Plan) -> Iterator[Finding]:
    for clash in _clashes(plan):
        if not clash.route:
            advice = f"Add a crosswalk between these versions to reference_systems.{clash.system}."
            add = remedy("ADD_CROSSWALK", advice, system=clash.system, versions=list(clash.versions))
            yield Finding(clash.message, clash.evidence, (add, remedy("AGGREGATE_TO_STABLE_LEVEL", _STABLE)))


def _asks_only_for_sums(request: QueryRequest) -> bool:
    sides = (request, request.compare) if request.compare else (request,)
    return all(aggregation in ("SUM", "RECOMPUTE") for side in sides for aggregation in side.aggregations.values())


def _clashes(plan: Plan) -> Iterator[_Clash]:
    # Such a request is converted when it is run, and is refused earlier if it cannot be.
    if getattr(plan.request, "reference_version", None) is not None:
        return
    pairs = [pair for join in plan.joins for pair in join.pairs]
    for combination in plan.combinations:
        if combination.operator in ("union", "compare"):
            pairs += product(filter(_holds_codes, combination.left), filter(_holds_codes, combination.right))
    for pair in pairs:
        first, second = sorted(pair, key=str)
        ours, theirs = first.source.definition.reference_system, second.source.definition.reference_system
        if not (ours and theirs and all(map(_holds_codes, pair))) or ours.system != theirs.system:
            continue
        start, end = str(ours.version), str(theirs.version)
        if start != end:
            system = plan.catalog.reference_systems.get(ours.system)
            route = (system.route(start, end) or system.route(end, start)) if system else ()
            yield _Clash(ours.system, (str(first), str(second)), (start, end), route)


def _holds_codes(column: Column) -> bool:
    use = column.source.definition.reference_system
    return use is not None and use.column == column.name
