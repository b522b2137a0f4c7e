"""The reports of one run's shards, as the report that one machine would have given."""

from collections import Counter
from collections.abc import Iterator, Sequence

from invar_core.commands.check import with_overview
from invar_core.context import Context
from invar_core.descriptors import CheckPart
from invar_core.errors import UsageError, describe_exception
from invar_core.lazy import resolve
from invar_core.report import Check, Issue, Piece, Remediation, Report, ShardRecord
from invar_core.shards import KIND, MAX_SHARDS, WHOLE_PARTS, record_times
from invar_core.vocabulary import Outcome, Severity


def joined(shards: Sequence[tuple[str, Report]], context: Context) -> Report:
    records = _one_run([(file, report.shard) for file, report in shards if report.shard])
    count = records[0].count
    missing = sorted(set(range(1, count + 1)) - {record.index for record in records})
    by_part: dict[str, list[Piece]] = {}
    for piece in (piece for record in records for piece in record.pieces):
        by_part.setdefault(piece.part, []).append(piece)
    parts = {name: _part_joined(name, pieces, context) for name, pieces in by_part.items()}
    gaps = [_absence(index, count) for index in missing] or [
        gap for name, pieces in by_part.items() for gap in _mismatches(name, pieces)
    ]
    whole = Report.combine([*parts.values(), *gaps, _host_problems([report for _, report in shards])])
    # With a gap, no part can be said to have passed.
    return whole if gaps else with_overview(whole, {name: part for name, part in parts.items() if name != WHOLE_PARTS})


def _one_run(records: list[tuple[str, ShardRecord]]) -> list[ShardRecord]:
    advice = "Merge the shards of one run at a time, each once. Merged reports can be merged again."
    files: dict[int, str] = {}
    for file, record in records:
        if not 1 <= record.index <= record.count <= MAX_SHARDS:
            raise UsageError(f"{file} claims to be shard {record.index}/{record.count}.", "Write it again with --json.")
        if record.count != records[0][1].count:
            first = f"{records[0][0]} one of {records[0][1].count}"
            raise UsageError(f"{file} is one of {record.count} shards, and {first}.", advice)
        if record.index in files:
            raise UsageError(f"{files[record.index]} and {file} are both shard {record.index}/{record.count}.", advice)
        files[record.index] = file
    return sorted((record for _, record in records), key=lambda record: record.index)


def _part_joined(name: str, pieces: list[Piece], context: Context) -> Report:
    """A piece with no plan is a whole report: of a part that is not divided, or that could not start."""
    part: CheckPart | None = context.collect("invar_check_parts").get(name)
    divided = [piece.data for piece in pieces if piece.plan]
    if divided and not (part and part.join):
        advice = "Merge where the plugins that checked it are installed."
        raise UsageError(f"No installed plugin can join the part {name!r}.", advice, code="plugin_missing")
    try:
        reports = [resolve(part.join)(divided)] if part and part.join and divided else []
        for piece in pieces:
            if not piece.plan and (report := Report.from_dict(piece.data)) not in reports:
                reports.append(report)
        times = {
            unit: float(duration)
            for piece in pieces
            for unit, duration in piece.seconds.items()
            if duration is not None
        }
    except (AttributeError, LookupError, TypeError, ValueError, OverflowError) as error:
        message = f"A shard's record of the part {name!r} is damaged: {describe_exception(error)}."
        raise UsageError(message, "Run the shards again.") from error
    record_times(context, name if divided else WHOLE_PARTS, times)
    return Report.combine(reports)


def _absence(index: int, count: int) -> Report:
    advice = f"Run it with --shard {index}/{count}, and merge its report too."
    return _gap("shard_missing", f"shard {index}/{count}", f"shard {index}/{count} is missing", advice)


def _mismatches(name: str, pieces: list[Piece]) -> Iterator[Report]:
    divided = [piece for piece in pieces if piece.plan]
    done = Counter(unit for piece in divided for unit in piece.seconds)
    if len({piece.plan for piece in divided}) > 1:
        advice = "Run every shard on the same commit, with the same settings, flags and plugins."
        yield _gap("shards_differ", name, f"the shards did not check the same {name}", advice)
    elif divided and not len(done) == done.total() == divided[0].units:
        what = f"{divided[0].units - len(done)} of its {divided[0].units} checks ran in no shard"
        advice = "Start every shard from the same cache, or from none: its recorded times decide the shares."
        yield _gap("shards_differ", name, f"the shards divided the {name} differently, and {what}", advice)


def _gap(code: str, subject: str, message: str, advice: str) -> Report:
    issue = Issue(code, Severity.BLOCK, subject, message, remediations=(Remediation("RERUN_SHARD", advice),))
    return Report(checks=(Check(subject, KIND, Outcome.UNCHECKED, detail=message),), issues=(issue,))


def _host_problems(reports: list[Report]) -> Report:
    """The host adds these to a finished report, so no piece holds them."""
    checks = {check.subject: check for report in reports for check in report.checks if check.kind == "plugin"}
    issues = {issue.message: issue for report in reports for issue in report.issues if issue.code == "settings_ignored"}
    return Report(checks=tuple(checks.values()), issues=tuple(issues.values()))
