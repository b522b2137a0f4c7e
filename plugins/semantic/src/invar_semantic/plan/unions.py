"""Arms of a UNION ALL may each be sound, and together span periods or levels, or hold the same rows."""

from collections import defaultdict
from collections.abc import Sequence
from itertools import combinations
from typing import NamedTuple

from attrs import evolve

from invar_semantic.catalog.model import Value
from invar_semantic.plan.lineage import Term, Trace, Traced, unique
from invar_semantic.plan.model import Column, Operand, Source


class _Test(NamedTuple):
    name: str
    operator: str
    values: tuple[Value, ...]


class _Arm(NamedTuple):
    """`marks` has, for the time and the level, the group keys and single values that fix it."""

    position: int
    source: Source
    branches: dict[int, int]
    tests: set[_Test]
    marks: dict[str, set[object]]


def compare_arms(trace: Trace, keys: Sequence[Traced], terms: Sequence[Term], operands: list[Operand]) -> None:
    """Marks the operands that another arm overlaps, or with which it mixes periods or levels."""
    if not any(term.branches for term in terms):
        return
    fixed = trace.facts.closure(key.attribute for key in keys)
    for arms in _by_figure(trace, keys, terms):
        mixed, repeated = defaultdict[int, set[str]](set), set()
        for a, b in combinations(arms, 2):
            unions = [union for union, arm in b.branches.items() if a.branches.get(union, arm) != arm]
            if not unions or any(union in fixed for union in unions):
                continue
            mixed[a.position].update(name for name, marks in a.marks.items() if marks.isdisjoint(b.marks[name]))
            if any(_exclude(x, y) or _exclude(y, x) for x in a.tests for y in b.tests):
                continue
            if all(test.values for test in a.tests & b.tests) and (a.tests <= b.tests or b.tests <= a.tests):
                repeated.add(a.position)
            else:
                trace.doubts.append(f"the arms of a UNION ALL may hold the same rows of {a.source.product}")
        for arm in arms:
            operand = operands[arm.position]
            axes = [Column(arm.source, name) for name in arm.marks if name in mixed[arm.position]]
            operand = evolve(operand, collapsed=unique([*operand.collapsed, *axes]))
            if arm.position in repeated:
                operand = evolve(operand, repetition="overlap", repeated_by=("UNION ALL",))
            operands[arm.position] = operand


def _by_figure(trace: Trace, keys: Sequence[Traced], terms: Sequence[Term]) -> list[list[_Arm]]:
    """The arms that add the same variables, or count the rows of the same product."""
    tests = defaultdict[Source, set[_Test]](set)
    for condition in trace.filters:
        tests[condition.column.source].add(_Test(condition.column.name, condition.operator, condition.values))
    figures = defaultdict[object, list[_Arm]](list)
    for position, term in enumerate(terms):
        counted = [trace.tables[row] for row in term.atoms if row in trace.tables]
        if not term.columns and not (term.made_by and len(counted) == len(term.atoms) == 1):
            continue
        source = term.columns[0].source if term.columns else counted[0]
        product, own = source.definition, tests[source]
        marks = {
            name: {
                *(index for index, key in enumerate(keys) if Column(source, name) in key.origins),
                *(test for test in own if (test.name, test.operator, len(test.values)) == (name, "in", 1)),
            }
            for name in (product.time, product.levels.column if product.levels else None)
            if name
        }
        arm = _Arm(position, source, dict(term.branches), own, marks)
        figures[source.product, *map(str, term.columns)].append(arm)
    return list(figures.values())


def _exclude(a: _Test, b: _Test) -> bool:
    """Whether no row meets both."""
    if a.name != b.name or not (a.values and b.values):
        return False
    if len({isinstance(value, str) for value in a.values + b.values}) > 1:
        return False
    if a.operator == "in" and b.operator in ("in", "not in"):
        return set(a.values).isdisjoint(b.values) if b.operator == "in" else set(a.values) <= set(b.values)
    if a.operator not in ("in", "<", "<=") or b.operator not in ("in", ">", ">="):
        return False
    high, low = max(a.values), min(b.values)
    return bool(high < low or (high == low and (a.operator == "<" or b.operator == ">")))  # type: ignore[operator]
