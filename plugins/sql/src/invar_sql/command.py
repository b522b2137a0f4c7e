"""`invar invariants`."""

from attrs import frozen, validators

from invar_core import Check, Context, Outcome, Report, UsageError, parameter
from invar_sql.checking import check_invariants
from invar_sql.databases import load_backend
from invar_sql.project import default_sources, load_invariants
from invar_sql.reporting import KIND, report_of
from invar_sql.selection import is_selected
from invar_sql.settings import valid_timeout

DATABASE_HELP = "A URL, such as sqlite:///app.db. Default: the settings, then DATABASE_URL."


@frozen
class InvariantsRequest:
    file: str | None = parameter("A manifest, a .sql file or a folder. Default: the project's.", default=None)
    database: str | None = parameter(DATABASE_HELP, default=None)
    select: str | None = parameter(
        'Only those whose name or tags match, as in "billing and not slow".', default=None, flags=("-k", "--select")
    )
    timeout: float | None = parameter(
        "Seconds for each invariant that sets none. Default: 30.",
        default=None,
        validator=validators.optional(valid_timeout),
    )
    after: str | None = parameter(
        "Check, run this shell command, and check again to see which rows it made bad.", default=None, people_only=True
    )
    branch: bool = parameter(
        "Give the --after command a throw-away copy of the database.", default=False, people_only=True
    )


def invariants(request: InvariantsRequest, context: Context) -> Report:
    if (request.branch or request.after is not None) and not (request.after or "").strip():
        raise UsageError("There is no command to run.", 'Give one with --after "COMMAND".')
    loaded = load_invariants(context, request.file, timeout=request.timeout)
    if not loaded:
        return Report.combine([report_of([]), Report(notes=("The command was not run.",) if request.after else ())])
    chosen = [invariant for invariant in loaded if not request.select or is_selected(invariant, request.select)]
    if not chosen:
        raise UsageError(f"No invariant matches {request.select!r}.", "Give part of a name or of a tag.")
    backend = load_backend(context, request.database)
    if request.after:
        from invar_sql.workflow import check_around

        report = check_around(request.after, chosen, backend, context, on_branch=request.branch)
    else:
        report = check_invariants(chosen, backend, context)
    names = {invariant.name for invariant in chosen}
    left_out = [
        Check(invariant.name, KIND, Outcome.SKIPPED, detail="left out by -k")
        for invariant in loaded
        if invariant.name not in names
    ]
    return Report.combine([report, Report(checks=tuple(left_out))])


def is_set_up(context: Context) -> bool:
    return context.has_settings("invariants") or bool(default_sources(context.root))


def as_check_part(context: Context) -> Report | None:
    return invariants(InvariantsRequest(), context) if is_set_up(context) else None
