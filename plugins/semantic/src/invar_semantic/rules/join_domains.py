"""Joins on keys that do not take the same values."""

from __future__ import annotations

import math
from collections.abc import Collection, Iterator
from enum import Enum
from typing import TYPE_CHECKING

from invar_semantic.rules.declaring import Finding, query_rule

if TYPE_CHECKING:
    from invar_semantic.catalog.model import Catalog, Domain, Value
    from invar_semantic.plan.model import Column, Plan

_GOOD = "SELECT r.cases FROM reports r JOIN clinics c ON c.id = r.clinic"


class _Fit(Enum):
    UNKNOWN = "cannot be compared, since the values of one are not declared"
    TRANSFORM_REQUIRED = "spell the same values differently"
    CAVEAT = "share only some of their values, so the join drops rows"
    INCOMPATIBLE = "have no value or meaning in common"


@query_rule(
    "DOMAIN_COMPATIBILITY_INCOMPATIBLE",
    pack="standard",
    summary="Joined keys have domains with nothing in common, or different concepts.",
    reason="The join finds no rows, or matches them by accident.",
    bad="-- [F, M] and [urban, rural]\nSELECT p.id FROM patients p JOIN clinics c ON c.setting = p.sex",
    good=_GOOD,
    next_step="Join on keys that mean the same, or through a table that maps one to the other.",
)
def incompatible_domains(plan: Plan) -> Iterator[Finding]:
    return _findings(plan, _Fit.INCOMPATIBLE)


@query_rule(
    "DOMAIN_COMPATIBILITY_CAVEAT",
    severity="ack",
    pack="standard",
    summary="Joined keys have domains that overlap only in part.",
    reason="Rows with the other values drop out of the result unseen.",
    bad=(
        "-- [urban, rural, remote] and [urban, rural]\nSELECT p.id FROM patients p JOIN clinics c ON c.setting = p.home"
    ),
    good=_GOOD,
    next_step="Have a person accept the loss with `invar query ack`, or declare the link in `references`.",
)
def overlapping_domains(plan: Plan) -> Iterator[Finding]:
    return _findings(plan, _Fit.CAVEAT)


@query_rule(
    "DOMAIN_COMPATIBILITY_TRANSFORM_REQUIRED",
    severity="warn",
    pack="standard",
    regulated_severity="ack",
    summary="Joined keys match only once letter case, spaces, type or leading zeros are set aside.",
    reason="As they are stored, values that mean the same are not equal.",
    bad="-- [URBAN, RURAL] and [urban, rural]\nSELECT p.id FROM patients p JOIN clinics c ON c.setting = p.work",
    good=_GOOD,
    next_step="Convert one key to the other's spelling in the join.",
    cannot_detect=("Whether the join already converts the key: it warns then too.",),
)
def differently_spelt_domains(plan: Plan) -> Iterator[Finding]:
    return _findings(plan, _Fit.TRANSFORM_REQUIRED)


@query_rule(
    "DOMAIN_COMPATIBILITY_UNKNOWN",
    severity="warn",
    pack="standard",
    summary="Only one of two joined keys has a known domain.",
    reason="Nothing shows that the other takes the same values.",
    bad="-- born_in has no domain\nSELECT p.id FROM patients p JOIN clinics c ON c.setting = p.born_in",
    good=_GOOD,
    next_step="Give both keys a domain in the catalog, or declare the link in `references`.",
)
def unknown_domain(plan: Plan) -> Iterator[Finding]:
    return _findings(plan, _Fit.UNKNOWN)


def _findings(plan: Plan, wanted: _Fit) -> Iterator[Finding]:
    for join in plan.joins:
        for ours, theirs in join.pairs:
            if _fit(plan.catalog, ours, theirs) is wanted:
                first, second = sorted(map(str, (ours, theirs)))
                yield Finding(f"the keys {first} and {second} {wanted.value}", {"variables": [first, second]})


def _fit(catalog: Catalog, ours: Column, theirs: Column) -> _Fit | None:
    concepts = ours.variable.concept, theirs.variable.concept
    if all(concepts) and concepts[0] != concepts[1]:
        return _Fit.INCOMPATIBLE
    domains = ours.variable.domain, theirs.variable.domain
    if domains[0] == domains[1]:
        return None
    fit = _compare(catalog, *domains)
    # A reference says that one key's values are among the other's.
    return None if fit in (_Fit.UNKNOWN, _Fit.CAVEAT) and (_refers(ours, theirs) or _refers(theirs, ours)) else fit


def _refers(child: Column, parent: Column) -> bool:
    return str(parent) in child.source.definition.targets(child.name)


def _compare(catalog: Catalog, ours: Domain | None, theirs: Domain | None) -> _Fit | None:
    if not ours or not theirs or any(it.code_list not in (None, *catalog.code_lists) for it in (ours, theirs)):
        return _Fit.UNKNOWN
    first, second = (set(catalog.code_lists[it.code_list] if it.code_list else it.values) for it in (ours, theirs))
    if first and second:
        if first == second:
            return None
        return _by_overlap(len(first & second), len({*map(_plain, first)} & {*map(_plain, second)}))
    if first or second:
        values, (low, high) = (first, _bounds(theirs)) if first else (second, _bounds(ours))
        inside = _within(values, low, high)
        if inside == len(values) == high - low + 1 and all(isinstance(value, int) for value in values):
            return None
        return _by_overlap(inside, _within([_plain(value) for value in values], low, high))
    lows, highs = zip(_bounds(ours), _bounds(theirs), strict=True)
    return _Fit.CAVEAT if max(lows) <= min(highs) else _Fit.INCOMPATIBLE


def _by_overlap(as_stored: int, converted: int) -> _Fit:
    return _Fit.TRANSFORM_REQUIRED if converted > as_stored else _Fit.CAVEAT if as_stored else _Fit.INCOMPATIBLE


def _bounds(domain: Domain) -> tuple[float, float]:
    return -math.inf if domain.min is None else domain.min, math.inf if domain.max is None else domain.max


def _within(values: Collection[Value], low: float, high: float) -> int:
    return sum(not isinstance(value, str) and low <= value <= high for value in values)


def _plain(value: Value) -> Value:
    if not isinstance(value, str):
        return value
    text = value.strip().casefold()
    return int(text) if text.isdecimal() else text
