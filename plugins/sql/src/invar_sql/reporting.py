"""From what was observed to a report."""

from collections.abc import Iterable, Sequence
from typing import Any

from invar_core import Basis, Check, Issue, Outcome, Remediation, Report, Severity
from invar_sql.backend import Rows
from invar_sql.cells import cell_to_json
from invar_sql.changes import MAX_COMPARED_ROWS, Change, Earlier, Row, compare
from invar_sql.masking import HIDDEN
from invar_sql.problems import Cause, Problem
from invar_sql.running import Observation

KIND = "invariant"
MAX_CELL_CHARACTERS = 2000
_ANTIFAILURE_CODES = {Cause.TIMEOUT: "AF-AGT-010", Cause.NOT_READ_ONLY: "AF-AGT-011"}
_ANTIFAILURE_VIOLATED = "AF-AGT-012"
_NEXT_STEPS = {
    Cause.NOT_READ_ONLY: ("FIX_INVARIANT", "Write one SELECT for the rows that should not exist."),
    Cause.NEVER_HOLDS: ("FIX_INVARIANT", "Select the bad rows themselves, or keep only a bad total with HAVING."),
    Cause.TIMEOUT: ("RAISE_TIMEOUT", "Narrow the statement, add an index, or give this invariant a longer `timeout`."),
    Cause.ERROR: ("FIX_INVARIANT", "Correct the invariant, or check that this is the right database."),
    Cause.UNREACHABLE: ("FIX_CONNECTION", "Check the database's URL, and that the database is there."),
}
# These show a figure, and no bad row.
_REPAIRS = {
    "freshness": "Find out why no newer row has arrived.",
    "row_count": "Find the rows that are missing or too many, and whatever loads the table.",
    "totals": "Find the rows that one table lacks or has wrong, and whatever wrote them.",
}


def report_of(observations: Sequence[Observation], earlier: Sequence[Earlier | Problem] | None = None) -> Report:
    """With `earlier`, which has an item for each observation, the report says which rows are new."""
    if not observations:
        advice = "there are none; write invariants.yaml, or start from `invar invariants suggest`"
        return Report(checks=(Check("invariants", KIND, Outcome.UNCHECKED, detail=advice),))
    parts = [
        _unchecked(observation, observation.result)
        if isinstance(observation.result, Problem)
        else _checked(observation, observation.result, earlier[index] if earlier else None)
        for index, observation in enumerate(observations)
    ]
    whole = Report.combine(parts)
    # A database that is away is one finding, however many invariants it stops.
    issues = {(issue.code, issue.subject, issue.message): issue for issue in whole.issues}
    return Report(checks=whole.checks, issues=tuple(issues.values()), notes=whole.notes)


def _unchecked(observation: Observation, problem: Problem) -> Report:
    invariant = observation.invariant
    action, advice = _NEXT_STEPS[problem.cause]
    if "`readable_paths`" in problem.message:
        action, advice = "ALLOW_PATH", "If it may be read, list the path in that setting."
    detail = problem.message.partition("\n")[0]
    check = Check(invariant.name, KIND, Outcome.UNCHECKED, detail=detail, seconds=observation.seconds)
    if problem.cause == Cause.UNREACHABLE:
        steps = (Remediation(action, advice),)
        issue = Issue(problem.cause.value, Severity.WARN, "database", problem.message, remediations=steps)
        return Report(checks=(check,), issues=(issue,))
    evidence: dict[str, Any] = {"sql": invariant.sql}
    if code := _ANTIFAILURE_CODES.get(problem.cause):
        evidence["antifailure_code"] = code
    step = Remediation(action, advice)
    if problem.rewrite:
        advice = "Return rows only when something is wrong" if problem.cause == Cause.NEVER_HOLDS else "Write"
        step = Remediation(action, f"{advice}:\n{problem.rewrite}", {"sql": problem.rewrite})
    message = f"{invariant.name} was not checked: {problem.message}"
    issue = Issue(problem.cause.value, Severity.WARN, invariant.name, message, invariant.location, evidence, (step,))
    return Report(checks=(check,), issues=(issue,))


def _checked(observation: Observation, rows: Rows, earlier: Earlier | Problem | None) -> Report:
    invariant = observation.invariant
    is_tolerated = not observation.severity
    is_notable = bool(observation.value or observation.severity)
    detail = _rows(rows.count) if is_notable else ""
    if is_notable and invariant.fail_if:
        detail = _against_thresholds(observation, detail)
    if rows.count and invariant.tolerate:
        detail += f", {'within' if is_tolerated else 'more than'} the {invariant.tolerate:,} tolerated"
    outcome = Outcome.HELD if is_tolerated else Outcome.VIOLATED
    if not is_tolerated and observation.severity != Severity.BLOCK:
        outcome = Outcome.WARNED
    basis = Basis.OBSERVED if is_tolerated else None
    check = Check(invariant.name, KIND, outcome, basis, detail, seconds=observation.seconds)
    if is_notable:
        return Report(checks=(check,), issues=(*_findings(observation, rows, detail, earlier),))
    if isinstance(earlier, Earlier) and earlier.count and not rows.count:
        return Report(
            checks=(check,), notes=(f"{invariant.name} had {_rows(earlier.count)} before, and has none now.",)
        )
    return Report(checks=(check,))


def _against_thresholds(observation: Observation, rows: str) -> str:
    invariant = observation.invariant
    # The measure may be computed from a masked column.
    value = HIDDEN if observation.masked.positions else f"{observation.value:,f}" if invariant.measure else ""
    found = f"{invariant.measure} is {value} over {rows}" if invariant.measure else rows
    warning = f", and warns if {invariant.warn_if}" if invariant.warn_if else ""
    return f"{found}; it {'fails' if invariant.severity == Severity.BLOCK else 'warns'} if {invariant.fail_if}{warning}"


def _findings(observation: Observation, rows: Rows, detail: str, earlier: Earlier | Problem | None) -> Iterable[Issue]:
    invariant = observation.invariant
    yield _finding(observation, rows, detail, earlier)
    if warning := observation.masked.warning.strip():
        steps = (Remediation("FIX_INVARIANT", "Correct the name in `mask`, or remove it."),)
        yield Issue("mask_unmatched", Severity.WARN, invariant.name, warning, invariant.location, remediations=steps)


def _finding(observation: Observation, rows: Rows, detail: str, earlier: Earlier | Problem | None) -> Issue:
    invariant, masked = observation.invariant, observation.masked.positions

    def shown(some: Sequence[Row]) -> list[list[Any]]:
        return [
            [HIDDEN if index in masked else _shortened(cell_to_json(cell)) for index, cell in enumerate(row)]
            for row in some[: invariant.max_rows]
        ]

    evidence = {"columns": list(rows.columns), "rows": shown(rows.rows), "count": rows.count, "sql": invariant.sql}
    if observation.measured is not None:
        evidence["measured"] = HIDDEN if masked else float(observation.measured)
    lines = [f"{invariant.name}: {invariant.description}".removesuffix(": "), f"{detail}."]
    if isinstance(earlier, Earlier):
        change = compare(earlier, rows)
        evidence["rows"] = shown(change.new or rows.rows)
        evidence["change"] = {
            "count_before": change.count_before,
            "new_at_least": change.new_at_least,
            "new_at_most": change.new_at_most,
            "new_rows": shown(change.new),
            "old_rows": shown(change.old),
        }
        lines[1] = " ".join([lines[1], *_told(change, rows.count)])
    elif earlier:
        lines[1] += f" Which are new is not known, because it could not be checked before: {earlier.message}"
    if 0 < len(listed := shown(rows.rows)) < rows.count and "change" not in evidence:
        lines[1] += f" The first {len(listed)} follow."
    message = "\n".join(filter(None, [*lines, observation.note]))
    if not (severity := observation.severity):
        return Issue("invariant_tolerated", Severity.INFO, invariant.name, message, invariant.location, evidence)
    evidence["antifailure_code"] = _ANTIFAILURE_VIOLATED
    kind = invariant.short_form.kind if invariant.short_form else ""
    steps = (Remediation("FIX_DATA", _REPAIRS.get(kind, "Repair these rows, and whatever wrote them.")),)
    return Issue("invariant_violated", severity, invariant.name, message, invariant.location, evidence, steps)


def _told(change: Change, count: int) -> Iterable[str]:
    if change.is_exact:
        old = count - change.new_at_least
        repaired = f", {change.count_before - old:,} repaired or changed" if change.count_before > old else ""
        yield f"{change.new_at_least:,} newly bad, {old:,} already bad{repaired}."
    else:
        yield f"There were {change.count_before:,} before."
        yield f"Between {change.new_at_least:,} and {change.new_at_most:,} are newly bad:"
        yield f"only the first {MAX_COMPARED_ROWS:,} rows are compared."
    if change.new:
        yield "The rows below are newly bad."
    elif change.new_at_most:
        yield "The rows below may be of either kind."


def _rows(count: int) -> str:
    return f"{count:,} row{'' if count == 1 else 's'}"


def _shortened(cell: object) -> Any:
    text = str(cell) if isinstance(cell, str | list | dict) else ""
    return f"{text[:MAX_CELL_CHARACTERS]}…" if len(text) > MAX_CELL_CHARACTERS else cell
