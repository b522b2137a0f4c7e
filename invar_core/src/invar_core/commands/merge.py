"""`invar merge`."""

import json

from attrs import evolve, frozen

from invar_core.commands.joining import joined
from invar_core.context import Context
from invar_core.errors import UsageError, load_all
from invar_core.files import read_text
from invar_core.parameters import parameter
from invar_core.report import Check, Report
from invar_core.vocabulary import Outcome

MAX_REPORT_BYTES = 512 * 2**20


@frozen
class MergeRequest:
    reports: tuple[str, ...] = parameter("Files written by a checking command with --json.", positional=True)


def run(request: MergeRequest, context: Context) -> Report:
    loaded = load_all(lambda file: (file, _load(file, context)), request.reports)
    shards = [(file, report) for file, report in loaded if report.shard]
    whole = [report for _, report in loaded if not report.shard]
    return Report.combine([joined(shards, context), *whole] if shards else whole)


def _load(file: str, context: Context) -> Report:
    text = read_text(context.path(file), max_bytes=MAX_REPORT_BYTES)
    try:
        report = Report.from_dict(json.loads(text))
    except (ValueError, RecursionError) as error:
        raise UsageError(f"{file} is not valid JSON: {error}.", "Write the report again with --json.") from None
    except UsageError as error:
        raise UsageError(f"{file}: {error.message}", error.next_step) from None
    if not (report.checks or report.files_checked):
        return evolve(report, checks=(Check(file, "report", Outcome.UNCHECKED, detail="this run checked nothing"),))
    return report
