"""`invar agent baseline`, `history` and `config`."""

import json
import sys
from collections.abc import Iterable, Sequence
from pathlib import Path

from attrs import frozen

from invar_agents.artifacts import file_target
from invar_agents.baselines import find_baseline, load_baseline, own_file, save_baseline, stored_files
from invar_agents.comparison import shown_main_path
from invar_agents.config import CONFIG_FILE, AdapterConfig, InvariumConfig
from invar_agents.displays import shown_time
from invar_agents.documents import exclusively
from invar_agents.history import Entry, History, load_history
from invar_agents.options import resolve_options
from invar_agents.summaries import Summary
from invar_core import Context, OperationError, UsageError, parameter, write_atomically

_WHICH = "A baseline file, or its name in `baseline list`."


@frozen
class Written:
    file: str
    message: str


def show_written(written: Written) -> str:
    return written.message


@frozen
class NoRequest:
    pass


@frozen
class StoredBaseline:
    file: str
    in_use: bool
    reports: tuple[Summary, ...]


@frozen
class StoredBaselines:
    baselines: tuple[StoredBaseline, ...]


def list_baselines(request: NoRequest, context: Context) -> StoredBaselines:
    return StoredBaselines(tuple(_described(file, context) for file in stored_files(context)))


def show_baselines(found: StoredBaselines) -> str:
    rows = [(baseline.file, len(baseline.reports), "yes" if baseline.in_use else "no") for baseline in found.baselines]
    return _grid(("file", "tests", "in use"), rows) if rows else "There is no baseline. Run `invar agent bless`."


@frozen
class InspectRequest:
    path: str | None = parameter(f"{_WHICH} By default, the one in use.", default=None, positional=True)


def inspect_baseline(request: InspectRequest, context: Context) -> StoredBaseline:
    return _described(_named(request.path, context), context)


def show_baseline(baseline: StoredBaseline) -> str:
    rows = (
        (report.key, f"{report.passed_runs}/{report.total_runs}", f"{report.success_rate:g}%", shown_main_path(report))
        for report in baseline.reports
    )
    return f"{baseline.file}\n{_grid(('test', 'passed', 'success', 'main path'), rows)}"


@frozen
class DeleteRequest:
    path: str = parameter(_WHICH, positional=True)
    yes: bool = parameter("Do not ask.", default=False, flags=("-y", "--yes"))


def delete_baseline(request: DeleteRequest, context: Context) -> Written:
    file = _named(request.path, context)
    name = context.relative(file)
    if file not in stored_files(context):
        load_baseline(file)  # so that a slip deletes no other kind of file
    if not request.yes:
        print(f"Delete {name}? [y/N] ", end="", file=sys.stderr, flush=True)
        if sys.stdin.readline().strip().lower() not in ("y", "yes"):
            raise OperationError(f"{name} was kept.", "Answer y, or give --yes.", code="declined")
    try:
        file.unlink()
    except OSError as error:
        raise OperationError(f"Could not delete {name}: {error.strerror}.", "Check its permissions.") from None
    return Written(name, f"Deleted {name}.")


@frozen
class ExportRequest:
    output: str = parameter("The new file.")


def export_baseline(request: ExportRequest, context: Context) -> Written:
    source, target = _named(None, context), file_target(context, request.output)
    # A tool could otherwise put a baseline of its choice in place, which is for people to do.
    if context.confined and (target.exists() or target.parent.name == "baselines"):
        raise UsageError(f"{request.output} exists, or is among the baselines.", "Name a new file.", code="bad_path")
    save_baseline(target, load_baseline(source).reports, context.root)
    return Written(context.relative(target), f"Copied {context.relative(source)} to {context.relative(target)}.")


@frozen
class ImportRequest:
    path: str = parameter("A baseline of Invar's or invarium's.", positional=True)


def import_baseline(request: ImportRequest, context: Context) -> Written:
    reports, target = load_baseline(context.path(request.path)).reports, own_file(context)
    name = context.relative(target)
    message = f"{name} now holds the {len(reports)} test(s) of {request.path}."
    with exclusively(context):
        if target.exists():
            backup = write_atomically(target.with_name("previous.json"), target.read_bytes())
            message += f" What it held is in {context.relative(backup)}."
        save_baseline(target, reports, context.root)
    return Written(name, message)


def _in_use(context: Context) -> Path | None:
    return find_baseline(context, resolve_options(context).path)


def _named(given: str | None, context: Context) -> Path:
    if given is None:
        if file := _in_use(context):
            return file
        raise OperationError(
            "There is no baseline.", "A person records one with `invar agent bless`.", code="no_baseline"
        )
    listed = (file for file in stored_files(context) if given in (file.name, file.stem, context.relative(file)))
    return context.path(given) if context.path(given).is_file() else next(listed, context.path(given))


def _described(file: Path, context: Context) -> StoredBaseline:
    return StoredBaseline(context.relative(file), file == _in_use(context), load_baseline(file).reports)


@frozen
class HistoryRequest:
    limit: int = parameter("How many, newest first.", default=20)


def list_history(request: HistoryRequest, context: Context) -> History:
    if request.limit < 1:
        raise UsageError(f"The limit is {request.limit}.", "Give 1 or more.")
    return History(load_history(context)[::-1][: request.limit])


def show_history(history: History) -> str:
    rows = [
        (entry.run_id, shown_time(entry), f"{entry.passed_tests}/{entry.total_tests}", _remarks(entry))
        for entry in history.entries
    ]
    return _grid(("id", "time (UTC)", "tests passed", ""), rows) if rows else "No run yet. Run `invar agent test`."


@frozen
class EntryRequest:
    run_id: str = parameter("A run's id, or how it starts.", positional=True)


def find_entry(request: EntryRequest, context: Context) -> Entry:
    found = [entry for entry in load_history(context) if entry.run_id.startswith(request.run_id.strip().lower())]
    if len(found) != 1:
        message = f"{len(found) or 'No'} runs have an id that starts with {request.run_id!r}."
        raise OperationError(message, "`invar agent history list` shows the ids.", code="unknown_run")
    return found[0]


def show_entry(entry: Entry) -> str:
    rows = (
        (test.name, f"{test.success_rate:g}%", test.failed_runs, test.average_steps or "-", test.flakiness_score)
        for test in entry.tests
    )
    head = f"{entry.run_id}  {shown_time(entry)} UTC  {_remarks(entry)}".strip()
    return f"{head}\n{_grid(('test', 'success', 'failed runs', 'steps', 'flakiness'), rows)}"


def _remarks(entry: Entry) -> str:
    remarks = {"regressed": entry.has_regression, "interrupted": entry.interrupted}
    words = [word for word, applies in remarks.items() if applies]
    return ", ".join([*words, *([f"-k {entry.filter_pattern}"] if entry.filter_pattern else [])])


@frozen
class ConfigRequest:
    output: str = parameter("The new file.", default=CONFIG_FILE)


def init_config(request: ConfigRequest, context: Context) -> Written:
    file = context.path(request.output)
    name = context.relative(file)
    if file.exists():
        raise OperationError(f"{name} exists, and was left as it is.", "Edit it, or give --output.", code="exists")
    write_atomically(file, json.dumps(InvariumConfig(adapter=AdapterConfig()).to_dict(), indent=2) + "\n")
    return Written(name, f"Wrote {name}.")


def _grid(columns: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    cells = [list(map(str, row)) for row in (columns, *rows)]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    return "\n".join("  ".join(map(str.ljust, row, widths)).rstrip() for row in cells)
