"""Figures that meet though they were made in different ways, or count different people."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import combinations, product
from typing import TYPE_CHECKING, NamedTuple

from attrs import evolve

from invar_core import Severity
from invar_semantic.rules.declaring import Finding, query_rule
from invar_semantic.rules.remedies import remedy

if TYPE_CHECKING:
    from invar_semantic.catalog.model import Methodology
    from invar_semantic.plan.model import Column, Plan

_SIDE_BY_SIDE = "beside"
_OR_ALLOW = "Use figures that agree, or set `allow_incomparable` in the request and report the difference."
_COUNTS = ("A count of rows, which belongs to no variable.",)


class _ColumnPair(NamedTuple):
    first: Column
    second: Column
    operator: str

    def finding(self, what: str, values: tuple[object, object], severity: Severity | None = None) -> Finding:
        return Finding(
            f"{self.first} and {self.second} differ in {what}: {values[0]} and {values[1]}",
            {"variables": [str(self.first), str(self.second)], "values": [str(value) for value in values]},
            severity=severity,
        )


@query_rule(
    "COMPARABILITY_METHODOLOGY_ID_MISMATCH",
    pack="standard",
    regulated_severity="block",
    summary="Figures from different methodologies are combined or compared. Side by side in one product, it warns.",
    reason="The gap between them may come from the methods alone.",
    bad="-- surveyed is by a survey, and claims from a register\nSELECT surveyed - claims FROM labour",
    good="SELECT surveyed - surveyed_young FROM labour",
    next_step=_OR_ALLOW,
    cannot_detect=_COUNTS,
)
def methodology_id_mismatch(plan: Plan) -> Iterator[Finding]:
    for columns, ours, theirs in _methodologies(plan):
        if ours.id != theirs.id:
            is_listing = columns.operator == _SIDE_BY_SIDE and columns.first.product == columns.second.product
            yield columns.finding("methodology", (ours.id, theirs.id), Severity.WARN if is_listing else None)


@query_rule(
    "COMPARABILITY_METHODOLOGY_VERSION_MISMATCH",
    severity="warn",
    pack="standard",
    regulated_severity="ack",
    summary="Figures from different versions of a methodology are combined or compared.",
    reason="A revision of the method can look like a change in the world.",
    bad="-- surveyed_old is by version 1, and surveyed by version 2\nSELECT surveyed - surveyed_old FROM labour",
    good="SELECT surveyed - surveyed_young FROM labour",
    next_step=_OR_ALLOW,
    cannot_detect=_COUNTS,
)
def methodology_version_mismatch(plan: Plan) -> Iterator[Finding]:
    for columns, ours, theirs in _methodologies(plan):
        versions = (ours.version, theirs.version)
        if ours.id == theirs.id and None not in versions and str(ours.version) != str(theirs.version):
            yield columns.finding(f"the version of {ours.id}", versions)


@query_rule(
    "COMPARABILITY_POPULATION_DEFINITION_MISMATCH",
    severity="warn",
    pack="standard",
    regulated_severity="ack",
    summary="Variables of one product that count different universes are combined or compared.",
    reason="They are not figures of the same people. A part divided by its whole passes.",
    bad="-- surveyed_young counts a subset of the universe\nSELECT surveyed + surveyed_young FROM labour",
    good="SELECT 1.0 * surveyed_young / surveyed FROM labour",
    next_step=_OR_ALLOW,
    cannot_detect=_COUNTS,
)
def population_definition_mismatch(plan: Plan) -> Iterator[Finding]:
    if not _allows_incomparable(plan):
        for columns, ours, theirs in _different_universes(plan):
            if columns.first.product == columns.second.product:
                yield columns.finding("who is counted", (ours, theirs))


@query_rule(
    "UNIVERSE_MISMATCH",
    pack="standard",
    regulated_severity="ack",
    summary="Figures of products with different universes meet. Where one is a subset of the other, it warns.",
    reason="They are not figures of the same people. A part divided by its whole passes.",
    bad=(
        "-- census_2020 counts residents, and commuters counts those who work there\n"
        "SELECT c.people - w.people FROM census_2020 c JOIN commuters w ON w.ward = c.ward"
    ),
    good="SELECT 1.0 * l.surveyed / c.people FROM census_2020 c JOIN labour l ON l.ward = c.ward",
    next_step="Use figures of a common population, or declare `subset_of` if one universe is within the other.",
    cannot_detect=(*_COUNTS, "A filter that narrows one product to the other's universe."),
)
def universe_mismatch(plan: Plan) -> Iterator[Finding]:
    for columns, ours, theirs in _different_universes(plan):
        if columns.first.product == columns.second.product:
            continue
        finding = columns.finding("who is counted", (ours, theirs))
        if _is_within(plan, ours, theirs) or _is_within(plan, theirs, ours):
            advice = "Say with the figures that one counts only part of what the other does."
            step = remedy("ACKNOWLEDGE_DIFFERENCE", advice, universes=[ours, theirs])
            finding = evolve(finding, remediations=(step,), severity=Severity.WARN)
        yield finding


def _column_pairs(plan: Plan) -> Iterator[_ColumnPair]:
    """Each pair of figures once for each way in which they are combined, and then those that only stand together."""
    combined = set()
    for combination in plan.combinations:
        for first, second in product(_figures(combination.left), _figures(combination.right)):
            combined |= {(_kind(first), _kind(second)), (_kind(second), _kind(first))}
            yield _ColumnPair(first, second, combination.operator)
    shown = _figures(tuple(column for output in plan.outputs for column in output.columns))
    for first, second in combinations(shown, 2):
        if (_kind(first), _kind(second)) not in combined:
            yield _ColumnPair(first, second, _SIDE_BY_SIDE)


def _figures(columns: tuple[Column, ...]) -> list[Column]:
    """One of each kind."""
    kinds: dict[object, Column] = {}
    for column in columns:
        if column.variable.role != "dimension":
            kinds.setdefault(_kind(column), column)
    return list(kinds.values())


def _kind(column: Column) -> tuple[str, Methodology | None, str | None]:
    return column.product, _methodology(column), _universe(column)


def _methodology(column: Column) -> Methodology | None:
    return column.variable.methodology or column.source.definition.methodology


def _universe(column: Column) -> str | None:
    return column.variable.universe or column.source.definition.universe


def _allows_incomparable(plan: Plan) -> bool:
    return bool(getattr(plan.request, "allow_incomparable", False))


def _methodologies(plan: Plan) -> Iterator[tuple[_ColumnPair, Methodology, Methodology]]:
    for columns in () if _allows_incomparable(plan) else _column_pairs(plan):
        if (ours := _methodology(columns.first)) and (theirs := _methodology(columns.second)):
            yield columns, ours, theirs


def _different_universes(plan: Plan) -> Iterator[tuple[_ColumnPair, str, str]]:
    for columns in _column_pairs(plan):
        ours, theirs = _universe(columns.first), _universe(columns.second)
        if ours and theirs and ours != theirs and not (columns.operator == "/" and _is_within(plan, ours, theirs)):
            yield columns, ours, theirs


def _is_within(plan: Plan, part: str, whole: str) -> bool:
    universes, chain = plan.catalog.universes, [part]
    while chain[-1] in universes and (parent := universes[chain[-1]].subset_of) and parent not in chain:
        chain.append(parent)
    return whole in chain
