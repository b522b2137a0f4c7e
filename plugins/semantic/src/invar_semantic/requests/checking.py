"""A request through the gate, with a corrected request wherever an edit to it clears an issue."""

import json
from collections.abc import Callable, Iterator, Sequence
from typing import Any

from attrs import evolve, frozen

from invar_core import Check, Issue, Outcome, Remediation, Report, Severity
from invar_semantic.catalog.model import Catalog
from invar_semantic.gate import Gate
from invar_semantic.requests.compiling import GATE_DIALECT, sql_for_gate
from invar_semantic.requests.model import Aggregation, Filter, QueryRequest, VariableId
from invar_semantic.requests.selections import SUBJECT, Selection, resolve_request, spelled

_MAX_EDITS = 12


@frozen
class _Edit:
    request: QueryRequest
    action: str
    description: str


def check_request(request: QueryRequest, catalog: Catalog, gate: Gate) -> Report:
    """The correction is a greedy search: take the first edit that clears a fault, and repeat until none does."""

    def judged(candidate: QueryRequest) -> tuple[Report, Sequence[Selection]]:
        resolved = resolve_request(candidate, catalog)
        if resolved.issues:
            return refused(resolved.issues), ()
        sql = sql_for_gate(resolved.selections)
        return gate.check(sql, GATE_DIALECT, subject=SUBJECT, request=candidate), resolved.selections

    report, selections = judged(request)
    made: list[_Edit] = []
    action_for: dict[str, str] = {}
    corrected, left = request, _faults(report)
    while left and selections and len(made) < _MAX_EDITS:
        # The gate decides whether an edit helps, so this knows no rule and serves those of third parties too.
        for edit in _edits(corrected, selections):
            after, edited_selections = judged(edit.request)
            if edited_selections and _is_better(_faults(after), left, edit):
                break
        else:
            break
        selections = edited_selections
        made.append(edit)
        action_for |= {code: edit.action for code, _ in left - _faults(after)}
        corrected, left = edit.request, _faults(after)

    steps = ", then ".join(edit.description for edit in made)
    description = f"{steps[:1].upper()}{steps[1:]}:\n{json.dumps(corrected.to_dict(), ensure_ascii=False)}"
    remaining = {code for code, _ in left}

    def remedied(issue: Issue) -> Issue:
        with_sql = [remediation for remediation in issue.remediations if "sql" in remediation.params]
        others = tuple(remediation for remediation in issue.remediations if "sql" not in remediation.params)
        if issue.code in action_for and issue.code not in remaining:
            action = with_sql[0].action if with_sql else action_for[issue.code]
            return evolve(issue, remediations=(Remediation(action, description, {"request": corrected.to_dict()}),))
        return evolve(issue, remediations=others or issue.remediations)

    # The wrong aggregation comes first, since the other faults of that figure follow from it.
    issues = sorted(report.issues, key=lambda issue: (-issue.severity.rank, issue.code != "INDICATOR_AGG_NOT_ALLOWED"))
    return evolve(report, issues=tuple(map(remedied, issues)))


def refused(issues: tuple[Issue, ...]) -> Report:
    """The report on a request that has no SQL."""
    codes = "; ".join(dict.fromkeys(issue.code for issue in issues))
    return Report(checks=(Check(SUBJECT, "query", Outcome.VIOLATED, detail=codes),), issues=issues)


def _faults(report: Report) -> set[tuple[str, str]]:
    """What a corrected request should be free of. A warning counts too where it says that the figure is wrong."""
    return {
        (issue.code, issue.message)
        for issue in report.issues
        if issue.severity == Severity.BLOCK or issue.code.startswith("SEMI_ADDITIVE")
    }


def _is_better(after: set[tuple[str, str]], before: set[tuple[str, str]], edit: _Edit) -> bool:
    old, new = ([code for code, _ in faults] for faults in (before, after))
    clears = any(new.count(code) < old.count(code) for code in old)
    # Recomputing brings in the parts, whose own faults the later edits clear.
    return clears and (edit.action == "RECOMPUTE" or {*new} <= {*old})


def _edits(request: QueryRequest, selections: Sequence[Selection]) -> Iterator[_Edit]:
    """An edit is made to both products of a comparison, so that their figures stay alike."""

    def edited(change: Callable[[Any, Selection, str], Any], name: str) -> QueryRequest:
        second = request.compare and change(request.compare, selections[1], name)
        both: QueryRequest = evolve(change(request, selections[0], name), compare=second)
        return both

    for name in dict.fromkeys(
        name for selection in selections for name in selection.measures if _can_recompute(selection, name)
    ):
        yield _Edit(edited(_recomputing, name), "RECOMPUTE", f"recompute {name} from its parts")
    hierarchies = [(selection, selection.product.levels) for selection in selections if selection.product.levels]
    chosen = [
        str(one.value)
        for selection, levels in hierarchies
        for one in selection.filters
        if one.variable == levels.column
    ]
    # The top level has the published total, but only the finest is sure to have every other dimension.
    step = -1 if all(map(_is_of_the_whole, selections)) else 1
    for level in dict.fromkeys([*chosen, *(level for _, levels in hierarchies for level in levels.order[::step])]):
        if (filtered := edited(_at_level, level)) != request:
            yield _Edit(filtered, "FILTER_LEVEL", f"keep to the level {level}")
    axes = [("GROUP_BY_LEVEL", levels.column) for _, levels in hierarchies]
    axes += [("GROUP_BY_TIME", selection.product.time) for selection in selections if selection.product.time]
    for action, name in axes:
        if name not in selections[0].dimensions:
            yield _Edit(evolve(request, dimensions=(*request.dimensions, VariableId(name))), action, f"group by {name}")


def _is_of_the_whole(selection: Selection) -> bool:
    return {*selection.dimensions, *(condition.variable for condition in selection.filters)} <= {selection.product.time}


def _can_recompute(selection: Selection, name: str) -> bool:
    is_combined = selection.measures.get(name) in ("SUM", "AVG", "MEAN")
    return is_combined and selection.product.variables[name].is_recomputable


def _recomputing(side: Any, selection: Selection, name: str) -> Any:
    if not _can_recompute(selection, name):
        return side
    kept = {key: value for key, value in side.aggregations.items() if not spelled(key, [name])}
    return evolve(side, aggregations={**kept, name: Aggregation.RECOMPUTE})


def _at_level(side: Any, selection: Selection, level: str) -> Any:
    levels = selection.product.levels
    if (
        not levels
        or level not in levels.order
        or any(condition.variable == levels.column for condition in selection.filters)
    ):
        return side
    return evolve(side, filters=(*side.filters, Filter(VariableId(levels.column), "=", level)))
