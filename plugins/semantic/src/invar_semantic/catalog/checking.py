"""`invar query catalog check`."""

import re
from collections.abc import Iterable

from attrs import frozen

from invar_core import (
    Basis,
    Check,
    Context,
    Issue,
    Location,
    Outcome,
    Remediation,
    Report,
    Severity,
    UsageError,
    parameter,
)
from invar_semantic.catalog.live import check_data
from invar_semantic.catalog.loading import existing_catalog_path, review
from invar_semantic.catalog.mistakes import Mistake, Place
from invar_semantic.catalog.repeated_keys import read_past_repeats
from invar_semantic.catalog.severities import unknown_codes
from invar_semantic.metrics.checking import metric_mistakes
from invar_sql import load_backend

KIND = "catalog"


@frozen
class CheckRequest:
    catalog: str | None = parameter("The catalog. Default: the settings, then catalog.yaml.", default=None)
    database: str | None = parameter("A URL, such as sqlite:///app.db, to check the claims against.", default=None)


def check(request: CheckRequest, context: Context) -> Report:
    path = existing_catalog_path(context, request.catalog)
    name = context.relative(path)
    backend = None if request.database is None else load_backend(context, request.database)
    try:
        document, repeats = read_past_repeats(path, name)
    except UsageError as error:
        if not (found := re.match(rf"{re.escape(name)}:(\d+): (.*?)\.?$", error.message, re.DOTALL)):
            raise
        return _report(name, [_issue(Mistake("SCHEMA_ERROR", (), found[2]), Location(name, int(found[1])))])

    def locate(place: Place) -> Location:
        return Location(name, document.line(*place))

    catalog, mistakes = review(document.data)
    mistakes += unknown_codes(catalog, context.collect("invar_rules").values()) if catalog else ()
    if catalog and not any(mistake.severity == Severity.BLOCK for mistake in mistakes):
        mistakes += metric_mistakes(catalog)
    issues = [_issue(mistake, locate(mistake.place)) for mistake in mistakes]
    for key, line in repeats:
        repeat = Mistake("DUPLICATE_NAME", (key,), "this name is already given", "Rename or remove one.")
        issues.append(_issue(repeat, Location(name, line)))
    report = _report(name, issues)
    if report.is_blocked or not catalog:
        unchecked = Check("database", "invariant", Outcome.UNCHECKED, detail="correct the catalog first")
        return Report.combine([report, Report(checks=(unchecked,) if backend else ())])
    if not catalog.data_products:
        return Report(checks=(Check(name, KIND, Outcome.UNCHECKED, detail="it has no data products"),))
    if not backend:
        return Report.combine([report, Report(notes=("Give --database to check its claims against the data too.",))])
    return Report.combine([report, check_data(catalog, backend, context, locate)])


def _issue(mistake: Mistake, location: Location) -> Issue:
    change = "that change to the catalog" if mistake.code == "UNCONFIRMED_GUESS" else ""
    steps = (Remediation("UPDATE_CATALOG", mistake.next_step).needing_acceptance(change),)
    return Issue(mistake.code, mistake.severity, mistake.subject, mistake.text, location, remediations=steps)


def _report(name: str, issues: Iterable[Issue]) -> Report:
    ordered = tuple(sorted(issues, key=lambda issue: (issue.location and issue.location.line) or 0))
    if any(issue.severity == Severity.BLOCK for issue in ordered):
        verdict = Check(name, KIND, Outcome.VIOLATED)
    else:
        verdict = Check(name, KIND, Outcome.HELD, Basis.OBSERVED)
    return Report(checks=(verdict,), issues=ordered, files_checked=1)
