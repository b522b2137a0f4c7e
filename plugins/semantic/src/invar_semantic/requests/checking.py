"""A request through the gate, with a corrected request wherever an edit to it clears an issue."""

import json
from collections.abc import Iterator, Sequence
from typing import Any

from attrs import evolve, frozen

from invar_core import Check, Issue, Outcome, Remediation, Report, Severity
from invar_semantic.catalog.model import Catalog, Role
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
    def judged(candidate: QueryRequest) -> tuple[Report, Sequence[Selection]]:
        resolved = resolve_request(candidate, catalog)
        if resolved.issues:
            codes = "; ".join(dict.fromkeys(issue.code for issue in resolved.issues))
            return Report(checks=(Check(SUBJECT, "query", Outcome.VIOLATED, detail=codes),), issues=resolved.issues), ()
        sql = sql_for_gate(resolved.selections)
        return gate.check(sql, GATE_DIALECT, subject=SUBJECT, request=candidate), resolved.selections

    report, selections = judged(request)
    made: list[_Edit] = []
    cleared_by: dict[tuple[str, str], _Edit] = {}
    corrected, left = request, _faults(report)
    while left and selections and len(made) < _MAX_EDITS:
        # The gate decides whether an edit helps, so this knows no rule and serves those of third parties too.
        tried = ((edit, *judged(edit.request)) for edit in _edits(corrected, selections))
        step = next((each for each in tried if each[2] and _is_better(_faults(each[1]), left, each[0])), None)
        if step is None:
            break
        edit, after, selections = step
        made.append(edit)
        cleared_by |= {fault: edit for fault in left if fault[0] not in {code for code, _ in _faults(after)}}
        corrected, left = edit.request, _faults(after)

    steps = ", then ".join(edit.description for edit in made)
    description = f"{steps[:1].upper()}{steps[1:]}:\n{json.dumps(corrected.to_dict(), ensure_ascii=False)}"
    action_for = {code: edit.action for (code, _), edit in cleared_by.items()}
    remaining = {code for code, _ in left}

    def remedied(issue: Issue) -> Issue:
        with_sql = [each for each in issue.remediations if "sql" in each.params]
        others = tuple(each for each in issue.remediations if "sql" not in each.params)
        if issue.code in action_for and issue.code not in remaining:
            action = with_sql[0].action if with_sql else action_for[issue.code]
            return evolve(issue, remediations=(Remediation(action, description, {"request": corrected.to_dict()}),))
        return evolve(issue, remediations=others or issue.remediations)

    # The wrong aggregation comes first, since the other faults of that figure follow from it.
    issues = sorted(report.issues, key=lambda each: (-each.severity.rank, each.code != "INDICATOR_AGG_NOT_ALLOWED"))
    return evolve(report, issues=tuple(map(remedied, issues)))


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
    sides = list(zip((request, request.compare), selections, strict=False))

    def changed(side: Any, **changes: Any) -> QueryRequest:
        return evolve(request, **changes) if side is request else evolve(request, compare=evolve(side, **changes))

    for side, selection in sides:
        assert side
        for name, aggregation in selection.measures.items():
            variable = selection.product.variables[name]
            if variable.role == Role.INDICATOR and variable.numerator and aggregation in ("SUM", "AVG", "MEAN"):
                kept = {key: value for key, value in side.aggregations.items() if not spelled(key, [name])}
                edited = changed(side, aggregations={**kept, name: Aggregation.RECOMPUTE})
                yield _Edit(edited, "RECOMPUTE", f"recompute {name} from its parts")
    for side, selection in sides:
        assert side
        if not (levels := selection.product.levels):
            continue
        if all(each.variable != levels.column for each in selection.filters):
            for level in levels.order:
                edited = changed(side, filters=(*side.filters, Filter(VariableId(levels.column), "=", level)))
                yield _Edit(edited, "FILTER_LEVEL", f"keep to the rows whose {levels.column} is {level}")
        if levels.column not in selection.dimensions:
            edited = evolve(request, dimensions=(*request.dimensions, VariableId(levels.column)))
            yield _Edit(edited, "GROUP_BY_LEVEL", f"group by {levels.column}")
    for selection in selections:
        if (time := selection.product.time) and time not in selection.dimensions:
            edited = evolve(request, dimensions=(*request.dimensions, VariableId(time)))
            yield _Edit(edited, "GROUP_BY_TIME", f"group by {time}")
