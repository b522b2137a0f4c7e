"""`invar query run`."""

from collections.abc import Iterator
from decimal import Decimal
from typing import Any

from attrs import evolve, frozen, validators

from invar_core import Context, InvarError, Report, Status, parameter
from invar_semantic.commands import CATALOG_HELP, REQUEST_HELP, STRICT_HELP, kernel_for, named_backend, one_query
from invar_semantic.gate import PROBE
from invar_semantic.kernel import SemanticKernel
from invar_semantic.metrics.compiling import with_metrics_named
from invar_semantic.plan.lowering import Planner
from invar_semantic.requests.model import QueryRequest
from invar_semantic.requests.selections import Selection, resolve_request
from invar_semantic.running.cells import Answer, Disclosure, answer_request
from invar_semantic.running.database import MAX_CELLS, Database, trusted
from invar_semantic.running.metrics import answer_metrics
from invar_semantic.running.side_doors import refuse_side_doors
from invar_sql import QueryFailed, Refusal, cell_to_json, load_backend

_NEXT_STEPS = {
    Refusal.NOT_READ_ONLY: "Give a query that only reads.",
    Refusal.TIMEOUT: "Filter the query, or raise --timeout.",
    Refusal.SQL_ERROR: "Check the query's values, and that the catalog's names are the database's.",
    Refusal.CONNECTION: "Check --database.",
}


@frozen
class RunRequest:
    file: str | None = parameter("A file with one SQL query.", default=None, positional=True)
    sql: str | None = parameter("A query, in the database's dialect.", default=None)
    request: QueryRequest | None = parameter(REQUEST_HELP, default=None)
    database: str | None = parameter("A URL. Default: the settings, then DATABASE_URL.", default=None)
    catalog: str | None = parameter(CATALOG_HELP, default=None)
    strict: bool = parameter(STRICT_HELP, default=False)
    limit: int = parameter(
        "The most rows to return. `row_count` counts all.",
        default=100,
        validator=[validators.ge(0), validators.le(MAX_CELLS)],
    )
    timeout: float = parameter(
        "Seconds for each statement.", default=30.0, validator=[validators.gt(0), validators.le(86_400)]
    )


@frozen(kw_only=True)
class RunResult:
    """A query that `is_blocked` was not run, and `validation` says why. `suppressed` lists [row, column] from 0."""

    status: Status
    is_blocked: bool
    columns: tuple[str, ...] = ()
    rows: tuple[tuple[Any, ...], ...] = ()
    row_count: int | None = None
    suppressed: tuple[tuple[int, int], ...] = ()
    disclosures: tuple[Disclosure, ...] = ()
    validation: Report

    @property
    def exit_code(self) -> int:
        return self.status.exit_code


def run(request: RunRequest, context: Context) -> RunResult:
    query = one_query(request.file, request.sql, request.request, context)
    backend = named_backend(context, request.database) or load_backend(context)
    kernel = kernel_for(context, request.catalog, strict=request.strict, backend=backend)
    with kernel.connected(probe_timeout=request.timeout, context=context) as connected:
        return _run(query, request, connected)


def _run(query: str | QueryRequest, request: RunRequest, kernel: SemanticKernel) -> RunResult:
    """The query reads the snapshot that was probed. If a probe ran out it still runs, and its status says so."""
    assert kernel.session is not None
    dialect = kernel.session.backend.dialect
    report = kernel.validate_sql(query) if isinstance(query, str) else kernel.validate_query(query)
    selections: tuple[Selection, ...] = ()
    query = query if isinstance(query, str) else with_metrics_named(query, kernel.catalog)
    if isinstance(query, QueryRequest) and not query.metrics and not _stops(report):
        resolved = resolve_request(_in_one_version(query, report), kernel.catalog)
        selections, report = resolved.selections, evolve(report, issues=(*report.issues, *resolved.issues))
    if _stops(report):
        return RunResult(status=report.status, is_blocked=True, validation=report)
    try:
        snapshot = kernel.session.snapshot
        refuse_side_doors(query if isinstance(query, str) else selections, kernel.catalog, snapshot, dialect)
        if isinstance(query, str):
            answer = Answer(
                trusted(
                    snapshot.query(_as_run(query, kernel, dialect), timeout=request.timeout, max_rows=request.limit)
                )
            )
        elif query.metrics:
            answer = answer_metrics(query, kernel.catalog, Database(snapshot, dialect, request.timeout), request.limit)
        else:
            answer = answer_request(selections, Database(snapshot, dialect, request.timeout), request.limit)
    except QueryFailed as error:
        message = f"The database gave no answer: {str(error).rstrip('.')}."
        raise InvarError(message, _NEXT_STEPS[error.refusal], code=error.refusal.value) from None
    return RunResult(
        status=report.status,
        is_blocked=False,
        columns=answer.rows.columns,
        rows=tuple(tuple(map(_as_json, row)) for row in answer.rows.rows),
        row_count=answer.rows.count,
        suppressed=answer.suppressed,
        disclosures=(*answer.disclosures, *_caveats(report, query)),
        validation=report,
    )


def _as_run(sql: str, kernel: SemanticKernel, dialect: str) -> str:
    """The SQLite backend takes no "text" in double quotes."""
    quoted = Planner(kernel.catalog).plan(sql, dialect, None).quoted_text if '"' in sql else None
    return quoted.sql if quoted else sql


def _stops(report: Report) -> bool:
    return evolve(report, checks=tuple(check for check in report.checks if check.kind != PROBE)).is_blocked


def _in_one_version(request: QueryRequest, report: Report) -> QueryRequest:
    """Codes of two versions draw only a warning where a crosswalk links them, because it is applied here."""
    steps = (step for issue in report.issues for step in issue.remediations if step.action == "APPLY_CROSSWALK")
    version = next((step.params.get("reference_version") for step in steps), None)
    return request if version is None else evolve(request, reference_version=version)


def _caveats(report: Report, query: str | QueryRequest) -> Iterator[Disclosure]:
    for issue in report.issues:
        record = issue.evidence.get("acknowledged")
        yield Disclosure(issue.code, issue.message + (f" (acknowledged by {record['by']})" if record else ""))
    for check in report.checks:
        if check.kind == PROBE:
            yield Disclosure("PROBE_UNFINISHED", f"The figures are not fully checked: {check.detail}.")
    if isinstance(query, QueryRequest) and query.allow_incomparable:
        yield Disclosure("INCOMPARABLE_ALLOWED", "The request turned off the checks that its figures are comparable.")


def _as_json(value: object) -> Any:
    """Some engines give a sum of integers as a decimal."""
    return int(value) if isinstance(value, Decimal) and value.as_tuple().exponent == 0 else cell_to_json(value)


def render(result: RunResult) -> str:
    if result.is_blocked:
        return "\n".join([*_reasons(result.validation), f"{result.status}: the query was not run"])
    cells = [["NULL" if value is None else " ".join(str(value).splitlines()) for value in row] for row in result.rows]
    for row, column in result.suppressed:
        cells[row][column] = "*"
    table = [list(result.columns), *cells]
    widths = [max(map(len, column)) for column in zip(*table, strict=True)]
    lines = ["  ".join(map(str.ljust, row, widths)).rstrip() for row in table]
    shown = "" if len(cells) == result.row_count else f"{len(cells):,} of "
    count = f"{shown}{result.row_count:,} row{'' if result.row_count == 1 else 's'}"
    return "\n".join(
        [*lines, "", count, *(f"{disclosure.type}: {disclosure.text}" for disclosure in result.disclosures)]
    )


def _reasons(report: Report) -> Iterator[str]:
    for issue in report.issues:
        yield f"{issue.severity} {issue.code}: {issue.message}"
        yield from (
            "  next: " + remediation.description.replace("\n", "\n        ") for remediation in issue.remediations
        )
    yield from (f"unchecked: {check.detail}" for check in report.checks if check.outcome == "unchecked")
