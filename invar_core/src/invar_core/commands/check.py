"""`invar check`."""

import time
from collections.abc import Collection, Iterable

from attrs import evolve, frozen

from invar_core.context import Context
from invar_core.descriptors import CheckPart
from invar_core.errors import (
    Interrupted,
    InvarError,
    UsageError,
    as_invar_error,
    describe_exception,
    log_traceback,
    nearest,
)
from invar_core.lazy import resolve
from invar_core.parameters import parameter
from invar_core.report import Check, Piece, Report, Table
from invar_core.reporters.text import outcome_counts
from invar_core.shards import WHOLE_PARTS, Shard, record_times, recorded_times
from invar_core.vocabulary import Outcome

_WEAKENING = "weakening"


@frozen
class CheckRequest:
    only: tuple[str, ...] = parameter(
        "Run only these parts, as in code,data: code, agents, data, queries or a plugin's.",
        default=(),
        names_from="invar_check_parts",
    )
    skip: tuple[str, ...] = parameter("Leave these parts out.", default=(), names_from="invar_check_parts")
    shard: str | None = parameter("Do only share I of N, given as I/N. `invar merge` joins the shares.", default=None)
    base: str | None = parameter(
        "Also fail if a check is weaker than at this git ref. That covers every part, even one that is left out.",
        default=None,
    )


def run(request: CheckRequest, context: Context) -> Report:
    installed: dict[str, CheckPart] = context.collect("invar_check_parts")
    unread = context.kernel.settings.unread_tables(context.kernel.registry)
    only, skip = _named(request.only, installed), _named(request.skip, [*installed, *map(str.lower, unread)])
    parts = sorted(installed.values(), key=lambda part: (part.order, part.name))
    chosen = [part for part in parts if part.name not in skip and (part.name in only or not only)]
    if request.shard:
        times = recorded_times(context, WHOLE_PARTS)
        head_start = sum(times.get(part.name, 0.0) for part in chosen)
        context = evolve(context, shard=evolve(Shard.parse(request.shard), head_start=head_start))
    is_first = not context.shard or context.shard.index == 1
    # First, so that a wrong ref is refused before any agent run is paid for.
    compared = _compared(request.base, context) if is_first and request.base is not None else None
    reports: dict[str, Report] = {}
    seconds: dict[str, float] = {}
    for part in (part for part in chosen if is_first or part.join):
        started = time.monotonic()
        if report := context.watch.report_of(part, _run_part, context) if context.watch else _run_part(part, context):
            reports[part.name] = report
            seconds |= {} if part.join else {part.name: round(time.monotonic() - started, 3)}
        elif part.name in only:
            reports[part.name] = _unchecked(part.name, f"the project has not set this part up{_advice(part)}")
    left_out = Report()
    if is_first:
        orphans = [_orphan(table, context, is_wanted=not only and table.lower() not in skip) for table in unread]
        skipped = Report(checks=tuple(_skipped(part.name) for part in parts if part not in chosen))
        absent = [part for part in chosen if part.name not in reports]
        left_out = Report.combine([_not_set_up(absent) if reports else _nothing_ran(parts, absent), skipped, *orphans])
    if compared:
        reports[_WEAKENING] = Report.combine([compared, _never_compared(reports, context)])
    joined = Report.combine([*reports.values(), left_out])
    if not context.shard:
        record_times(context, WHOLE_PARTS, {} if context.watch else seconds)
        return with_overview(joined, reports)
    pieces = [piece for name, report in reports.items() for piece in _pieces(name, report, seconds)]
    return context.shard.report(joined, [*pieces, *_pieces(WHOLE_PARTS, left_out, {})])


def with_overview(report: Report, parts: dict[str, Report]) -> Report:
    """Where there are several parts, a line for each."""
    rows = tuple((name, part.status.value, outcome_counts(part)) for name, part in parts.items())
    overview = Table("Parts", ("part", "result", "checks"), rows, is_detail=True)
    return evolve(report, tables=(*report.tables, overview)) if len(rows) > 1 else report


def _compared(ref: str, context: Context) -> Report:
    from invar_core.git import Commit
    from invar_core.weakening import compare_with_base

    return compare_with_base(evolve(context, shard=None), Commit(context.root, ref))


def _never_compared(parts: Iterable[str], context: Context) -> Report:
    detail = "its plugin does not compare it with the base, apart from its settings"
    names = [name for name in parts if name not in context.collect("invar_comparers")]
    return Report(checks=tuple(Check(name, _WEAKENING, Outcome.SKIPPED, detail=detail) for name in names))


def _advice(part: CheckPart) -> str:
    return f". It needs {part.needs}" if part.needs else ""


def _not_set_up(absent: list[CheckPart]) -> Report:
    """Someone who believes that a part is set up must see that the pass leaves it out."""
    names = ", ".join(part.name for part in absent)
    return Report(notes=(f"Not set up: {names}. `invar check --only NAME` says what a part needs.",) if absent else ())


def _nothing_ran(installed: list[CheckPart], absent: list[CheckPart]) -> Report:
    why = "none is set up" if absent else "all are left out" if installed else "no installed plugin gives one"
    notes = tuple(f"The part {part.name!r} is not set up{_advice(part)}." for part in absent)
    return evolve(_unchecked("project", f"no part ran, since {why}"), notes=notes)


def _orphan(table: str, context: Context, *, is_wanted: bool) -> Report:
    """The host cannot know what an absent plugin's table sets up, so it may be a part."""
    subject = f"[{context.kernel.settings.path_of(table)}]"
    reason = f"no installed plugin reads it. Install its plugin, remove the table, or pass --skip {table}"
    return _unchecked(subject, reason) if is_wanted else Report(checks=(_skipped(subject),))


def _pieces(name: str, report: Report, seconds: dict[str, float]) -> tuple[Piece, ...]:
    own = {name: seconds[name]} if name in seconds else {}
    return report.shard.pieces if report.shard else (Piece(part=name, seconds=own, data=report.to_dict()),)


def _named(given: tuple[str, ...], parts: Collection[str]) -> set[str]:
    names = {name.strip().lower() for listed in given for name in listed.split(",")}
    for name in sorted(names - set(parts)):
        advice = nearest(name, parts) or f"The installed parts are: {', '.join(parts) or 'none'}."
        raise UsageError(f"There is no part named {name!r}.", advice)
    return names


def _run_part(part: CheckPart, context: Context) -> Report | None:
    try:
        is_kept_here = part.leaves_data and context.executor_factory().is_remote and _is_data_inspected(context)
        own = evolve(context, executor_name="local", scheduler=None) if is_kept_here else context
        report: Report | None = resolve(part.run)(own if part.join else evolve(own, shard=None))
        if report and is_kept_here:
            context.warn(f"The part {part.name!r} ran on this machine, since the data that it leaves is checked here.")
    except Interrupted:
        raise
    except InvarError as error:
        if error.code == "bad_settings":
            raise
        return _unchecked(part.name, str(error))
    except (Exception, SystemExit) as error:
        log_traceback(error)
        is_crash = (cause := as_invar_error(error)).code == "crashed"
        return _unchecked(part.name, f"its plugin crashed: {describe_exception(error)}" if is_crash else str(cause))
    if report and not (report.checks or report.files_checked):
        return Report.combine([report, _unchecked(part.name, "this part checked nothing")])
    return report


def _is_data_inspected(context: Context) -> bool:
    parts: Iterable[CheckPart] = context.collect("invar_check_parts").values()
    return any(resolve(part.inspects_data)(context) for part in parts if part.inspects_data)


def _skipped(subject: str) -> Check:
    return Check(subject, "part", Outcome.SKIPPED, detail="left out by --only or --skip")


def _unchecked(subject: str, reason: str) -> Report:
    return Report(checks=(Check(subject, "part", Outcome.UNCHECKED, detail=reason),))
