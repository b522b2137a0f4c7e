"""Making or previewing every fix that a guard run allows, and giving an account of them."""

from collections import Counter
from collections.abc import Iterator

from invar_core import Check, InvarError, Issue, Location, Outcome, Report, Severity
from invar_python.fixing.counterexamples import Counterexamples, doctest_fix, documented_in
from invar_python.fixing.drafts import Draft, Fix, as_guarded, save
from invar_python.fixing.protection import Protection
from invar_python.fixing.source import Replacement, Unfixable, patch, readable_diff
from invar_python.static.rules.edits import APPLY_FIX
from invar_python.static.scanning.scan import Scan
from invar_python.tasks import GuardRun


def fix(
    scan: Scan, run: GuardRun, verdicts: Report, *, runs_code: bool, preview: bool, workers: int | None
) -> tuple[Report, bool]:
    """The account, and whether a fix was tried, so that `verdicts` may be out of date."""
    fixes: dict[str, list[Fix]] = {}
    for path, rule_fix in _rule_fixes(verdicts):
        fixes.setdefault(path, []).append(rule_fix)
    notes: list[str] = []
    for issue, doctest in _offered_doctests(verdicts):
        path, _, name = issue.subject.partition("::")
        try:
            fixes.setdefault(path, []).append(_pinned(scan, path, name, doctest))
        except Unfixable as reason:
            notes.append(f"No doctest for {issue.subject}: {reason}.")
    if runs_code and run.use_cache:
        doctests = Counterexamples(scan, run, verdicts, workers)
        notes += doctests.notes
        for path, found in doctests.fixes.items():
            fixes.setdefault(path, []).extend(found)
    else:
        why = "counterexamples are kept in the cache, which is switched off" if runs_code else "this run runs no code"
        notes.append(f"No doctests were added: {why}.")
    context, protection, diffs = scan.project.context, Protection(scan), []
    unwritten: list[Check] = []
    for path in sorted(fixes):
        context.stop_if_cancelled()
        file = scan.project.files[path]
        try:
            source = as_guarded(context, file)
            draft = Draft(path, source, fixes[path], protection)
            if draft.made and not preview:
                save(context, file, draft.result)
        except Unfixable as reason:
            notes.append(f"Not fixed: {path}: {reason}.")
            continue
        except InvarError as error:
            unwritten.append(Check(path, "fix", Outcome.UNCHECKED, detail=str(error).rstrip(".")))
            continue
        notes += [f"{'Would fix' if preview else 'Fixed'} {made.label}: {made.description}." for made in draft.made]
        notes += [f"Not fixed: {withheld.label}: {reason}." for withheld, reason in draft.withheld]
        if draft.made and preview:
            evidence = {"diff": patch(path, source, draft.result), "is_edit": True}
            message = readable_diff(path, source, draft.result)
            diffs.append(Issue("fix_preview", Severity.INFO, path, message, Location(path), evidence))
    if not fixes:
        notes.append("There is nothing that --fix can fix.")
    elif preview:
        notes.append("This is a preview: no file was changed.")
    return Report(checks=tuple(unwritten), issues=tuple(diffs), notes=tuple(notes)), bool(fixes) and not preview


def _offered_doctests(verdicts: Report) -> Iterator[tuple[Issue, str]]:
    """Not for a function that fails another check too, since what it does now is then known to be wrong."""
    failures = Counter(check.subject for check in verdicts.checks if check.outcome == Outcome.VIOLATED)
    for issue in (issue for issue in verdicts.issues if failures[issue.subject] <= 1):
        steps = (step for step in issue.remediations if step.action == "ADD_DOCTEST")
        # A step with no example only asks for one, as that of an uncovered line does.
        yield from ((issue, step.params["example"]) for step in steps if "example" in step.params)


def _pinned(scan: Scan, path: str, name: str, doctest: str) -> Fix:
    source, nodes = documented_in(scan, scan.project.files[path])
    if name not in nodes:
        raise Unfixable("it has no `def` of its own to hold a docstring")
    return doctest_fix(f"{path}::{name}", source, nodes[name], {"its changed behaviour": doctest})


def _rule_fixes(verdicts: Report) -> Iterator[tuple[str, Fix]]:
    """Taken from the report, so a finding that is escaped, excluded, off or in the baseline has none."""
    for issue in verdicts.issues:
        for remediation in issue.remediations:
            if remediation.action == APPLY_FIX and (where := issue.location):
                edits = remediation.params["edits"]
                replacements = tuple(Replacement(tuple(e["start"]), tuple(e["end"]), e["text"]) for e in edits)
                label = f"{where.file}{f':{where.line}' if where.line else ''} {issue.code}"
                yield where.file, Fix(label, issue.message.partition("\n")[0].rstrip("."), replacements)
