"""A request for metrics through the gate, and the mistakes in a catalog's definitions."""

from collections.abc import Iterator

from attrs import evolve

from invar_core import Issue, Remediation, Report
from invar_semantic.catalog.mistakes import Mistake
from invar_semantic.catalog.model import Catalog
from invar_semantic.gate import Gate
from invar_semantic.metrics.compiling import compile_metrics
from invar_semantic.metrics.definitions import Unfolding
from invar_semantic.metrics.paths import Paths
from invar_semantic.metrics.refusals import Unanswerable
from invar_semantic.metrics.spans import PERIODS
from invar_semantic.requests.checking import refused
from invar_semantic.requests.compiling import GATE_DIALECT
from invar_semantic.requests.model import QueryRequest
from invar_semantic.requests.selections import SUBJECT

_REWRITE = Remediation("REWRITE_REQUEST", "Change what the request groups and filters by, or correct the metric.")


def check_metrics(request: QueryRequest, catalog: Catalog, gate: Gate) -> Report:
    try:
        sql = compile_metrics(request, catalog, None).select.sql(GATE_DIALECT)
    except Unanswerable as reason:
        return refused((reason.issue,))
    # The time grain is that of the aggregated products alone, and not of those that are joined. The SQL shows it.
    report = gate.check(sql, GATE_DIALECT, subject=SUBJECT, request=evolve(request, time_grain=None))
    return evolve(report, issues=tuple(map(_without_rewrites, report.issues)))


def _without_rewrites(issue: Issue) -> Issue:
    """Whoever asks for a metric has no SQL to correct, and no product to convert."""
    steps = tuple(step for step in issue.remediations if not {"sql", "request"} & step.params.keys())
    return evolve(issue, remediations=steps or (_REWRITE,))


def metric_mistakes(catalog: Catalog) -> Iterator[Mistake]:
    """At most one for each metric. None keeps the catalog from loading."""
    paths = Paths(catalog)
    for name in catalog.metrics:
        if issue := _flaw(name, catalog, paths):
            yield Mistake("INVALID_METRIC", ("metrics", name), issue.message, issue.remediations[0].description)


def _flaw(name: str, catalog: Catalog, paths: Paths) -> Issue | None:
    """A metric that says anything of time must compile by some period, and any other in total."""
    unfolding, issues = Unfolding(catalog), []
    try:
        unfolding.formula(name)
    except Unanswerable as reason:
        return reason.issue
    is_timed = any(it.offsets or it.metric.cumulative or it.metric.every_period for it in unfolding.parts)
    for grain in PERIODS if is_timed or all(it.metric.time for it in unfolding.parts) else [None]:
        try:
            compile_metrics(QueryRequest(metrics=(name,), time_grain=grain), catalog, None, paths)
            return None
        except Unanswerable as reason:
            issues.append(reason.issue)
    return issues[-1]
