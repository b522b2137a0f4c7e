"""`invar query validate`, `context` and `ack`, and the part of `invar check`."""

import getpass
import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from attrs import evolve, frozen

from invar_core import (
    Check,
    Context,
    InvarError,
    Location,
    OperationError,
    Outcome,
    Report,
    UsageError,
    parameter,
    read_text,
)
from invar_semantic.acknowledgements import FILE, Acknowledgement, acknowledge, waiting_codes
from invar_semantic.catalog.loading import catalog_path, project_catalog
from invar_semantic.catalog.settings import query_settings
from invar_semantic.kernel import Pack, SemanticKernel
from invar_semantic.requests.model import QueryRequest, read_request
from invar_semantic.slices import PARTS, context_slice
from invar_sql import Backend, load_backend

CATALOG_HELP = "Default: the settings, then catalog.yaml."
DIALECT_HELP = "Such as postgres. Default: the settings, then the catalog."
REQUEST_HELP = "In place of SQL, JSON in the catalog's names."
PACK_HELP = "The rules to apply. Default: the catalog's."
STRICT_HELP = "Warnings block."


@frozen
class ValidateRequest:
    files: tuple[str, ...] = parameter("SQL files or folders. Default: the project's.", default=(), positional=True)
    sql: str | None = parameter("A query.", default=None)
    request: QueryRequest | None = parameter(REQUEST_HELP, default=None)
    catalog: str | None = parameter(CATALOG_HELP, default=None)
    dialect: str | None = parameter(DIALECT_HELP, default=None)
    pack: Pack | None = parameter(PACK_HELP, default=None)
    strict: bool = parameter(STRICT_HELP, default=False)
    grain: tuple[str, ...] = parameter("Columns that must identify a result row.", default=())
    database: str | None = parameter("A URL, to ask the database too.", default=None)


def validate(request: ValidateRequest, context: Context) -> Report:
    given = bool(request.files) + (request.sql is not None) + (request.request is not None)
    if given > 1 or not (given or query_settings(context).queries):
        raise _one_source()
    if request.grain and request.request is not None:
        raise UsageError("A request has one row for each value of its dimensions.", "Leave out --grain.")
    backend = named_backend(context, request.database)
    kernel = kernel_for(context, request.catalog, pack=request.pack, strict=request.strict, backend=backend)
    with kernel.connected(context=context) as connected:
        return _validate(request, connected, context)


def _validate(request: ValidateRequest, kernel: SemanticKernel, context: Context) -> Report:
    if request.request is not None:
        return kernel.validate_query(request.request)
    if request.sql is not None:
        return kernel.validate_sql(request.sql, request.dialect, grain=request.grain)
    found = (
        _named_files(request.files, context)
        if request.files
        else project_files(context, query_settings(context).queries)
    )
    files = list(dict.fromkeys(found))
    reports = []
    for done, file in enumerate(files):
        if isinstance(file, Check):
            reports.append(Report(checks=(file,)))
        else:
            context.progress(done, len(files), context.relative(file))
            reports.append(_validate_file(file, kernel, request, context))
    return Report.combine(reports)


def as_check_part(context: Context) -> Report | None:
    return validate(ValidateRequest(), context) if query_settings(context).queries else None


def _named_files(names: tuple[str, ...], context: Context) -> Iterator[Path | Check]:
    for name in names:
        if not context.path(name).exists():
            raise UsageError(f"There is no file {name!r}.", "To give the query itself, use --sql.", code="bad_path")
        yield from _sql_files(name, [context.path(name)], context)


def project_files(context: Context, patterns: tuple[str, ...]) -> Iterator[Path | Check]:
    for pattern in patterns:
        try:
            matches = sorted(context.root.glob(pattern))
        except (ValueError, NotImplementedError) as error:
            advice = 'Write a glob from the project root, such as "reports/**/*.sql".'
            raise UsageError(f"queries has {pattern!r}: {error}.", advice, code="bad_settings") from None
        yield from _sql_files(pattern, matches, context)


def _sql_files(name: str, paths: list[Path], context: Context) -> list[Path] | list[Check]:
    files = [
        context.path(str(file))
        for path in paths
        for file in (sorted(path.rglob("*.[sS][qQ][lL]")) if path.is_dir() else [path])
    ]
    return files or [Check(name, "query", Outcome.UNCHECKED, detail="no SQL file is there")]


def _validate_file(file: Path, kernel: SemanticKernel, request: ValidateRequest, context: Context) -> Report:
    name = context.relative(file)
    try:
        sql = read_text(file)
    except InvarError as error:
        return Report(checks=(Check(name, "query", Outcome.UNCHECKED, detail=str(error)),))
    report = kernel.validate_sql(sql, request.dialect, subject=name, grain=request.grain)
    return evolve(
        report,
        files_checked=1,
        # The host adds a plugin that failed to load, once for all the files.
        checks=tuple(check for check in report.checks if check.kind != "plugin"),
        issues=tuple(evolve(issue, location=issue.location or Location(name)) for issue in report.issues),
    )


@frozen
class ContextRequest:
    data_product_id: str | None = parameter("Or a metric. Omit to list all.", default=None, positional=True)
    include: tuple[str, ...] = parameter(f"Any of: {', '.join(PARTS)}. Default: variable_roles and grain.", default=())
    catalog: str | None = parameter(CATALOG_HELP, default=None)


@frozen
class ContextSlice:
    context: dict[str, Any]


def describe(request: ContextRequest, context: Context) -> ContextSlice:
    catalog = project_catalog(context, request.catalog)
    return ContextSlice(context_slice(catalog, request.data_product_id, request.include))


@frozen(kw_only=True)
class AckRequest:
    file: str | None = parameter("A file with one SQL query.", default=None, positional=True)
    sql: str | None = parameter("A query.", default=None)
    request: QueryRequest | None = parameter(REQUEST_HELP, default=None)
    codes: tuple[str, ...] = parameter("An issue code to accept. May be repeated.", default=(), flags=("--code",))
    reason: str = parameter("Why it is acceptable.", default="")
    by: str | None = parameter("Who accepts it. Default: your login name.", default=None)
    catalog: str | None = parameter(CATALOG_HELP, default=None)
    dialect: str | None = parameter(DIALECT_HELP, default=None)
    pack: Pack | None = parameter(PACK_HELP, default=None)
    database: str | None = parameter("A URL, for an issue that only the database shows.", default=None)


def ack(request: AckRequest, context: Context) -> Acknowledgement:
    query = one_query(request.file, request.sql, request.request, context)
    kernel = kernel_for(context, request.catalog, pack=request.pack, backend=named_backend(context, request.database))
    report = kernel.validate_sql(query, request.dialect) if isinstance(query, str) else kernel.validate_query(query)
    waiting, codes = waiting_codes(report), {code.strip().upper() for code in request.codes}
    if not waiting:
        advice = "Only an issue with the severity `ack` can be acknowledged. See `invar query validate`."
        raise OperationError("No issue of this query waits for a person.", advice, code="nothing_to_acknowledge")
    if not codes or not codes <= {code.upper() for code in waiting}:
        listed = "".join(f"\n  {issue.code}: {issue.message}" for issue in report.issues if issue.code in waiting)
        raise UsageError(f"These issues wait for a person, and no others:{listed}", "Name each with --code.")
    accepted = {code for code in waiting if code.upper() in codes}
    return acknowledge(query, accepted, request.by or getpass.getuser(), request.reason, context.root)


def render_ack(record: Acknowledgement) -> str:
    return f"{record.by} acknowledged {', '.join(record.codes)} for this query. Commit {FILE}."


def kernel_for(
    context: Context,
    catalog: str | None,
    *,
    pack: Pack | None = None,
    strict: bool = False,
    backend: Backend | None = None,
) -> SemanticKernel:
    """A catalog that is named has to exist. With a database, one is drafted where the project has none."""
    if backend and not (catalog or query_settings(context).catalog or os.path.lexists(catalog_path(context, None))):
        from invar_semantic.catalog.in_memory import drafted_catalog

        found = drafted_catalog(backend, context)
    else:
        found = project_catalog(context, catalog)
    return SemanticKernel(found, context.kernel, pack=pack, strict=strict, database=backend)


def named_backend(context: Context, given: str | None) -> Backend | None:
    """The database that was given, else that of the settings. DATABASE_URL alone does not make a check connect."""
    configured = query_settings(context).database
    if given is not None or configured is True:
        return load_backend(context, given)
    return load_backend(evolve(context, base=context.root, confined=False), configured) if configured else None


def one_query(file: str | None, sql: str | None, request: QueryRequest | None, context: Context) -> str | QueryRequest:
    if sum(given is not None for given in (file, sql, request)) != 1:
        raise _one_source()
    if file is not None:
        return read_text(context.path(file))
    return str(sql) if request is None else read_request(request)


def _one_source() -> UsageError:
    return UsageError("The query must be given in exactly one way.", "Give --sql TEXT, a file, or --request JSON.")
