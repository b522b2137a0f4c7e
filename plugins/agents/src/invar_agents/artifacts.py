"""What a command leaves behind: the last report, its traces and pages, and a line of history."""

import os
from collections.abc import Mapping, Sequence
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import attrs
from attrs import evolve, field, frozen

from invar_agents import displays
from invar_agents.documents import OUR_FOLDER, exclusively, read_document, write_document
from invar_agents.history import Entry, PastTest, add_to_history
from invar_agents.judging import Results
from invar_agents.options import Options
from invar_agents.records import Run
from invar_agents.statistics import flakiness
from invar_agents.suite_figures import figures_document
from invar_agents.summaries import Summary
from invar_agents.transcripts import with_transcripts
from invar_agents.uninstalled import PAGE_WRITER
from invar_core import (
    Check,
    Context,
    InvarError,
    Outcome,
    Report,
    UsageError,
    resolve,
    withdraw_report,
    write_atomically,
)

_PAGES = {"markdown": "latest.md", "html": "latest.html"}
_LIBRARIES = ("returns.result:Result",)


@frozen(kw_only=True)
class LastReport:
    """`report` is the host's report as the command gave it. `gaps` are its checks of what did not run."""

    run_id: str
    suite_id: str
    reports: tuple[Summary, ...]
    trace_file: str
    report: dict[str, Any]
    gaps: tuple[Check, ...] = ()
    is_replay: bool = False


@frozen(kw_only=True)
class _Traces:
    run_id: str
    tests: dict[str, list[Run]] = field(factory=dict)


def store(
    context: Context,
    options: Options,
    results: Results,
    report: Report,
    *,
    gaps: Sequence[Check],
    baseline_comparison: Mapping[str, Any],
    interrupted: bool = False,
) -> Report:
    """Give the report with its trends, and with notes on the files."""
    entry, is_replay = _entry(context, options, results, interrupted), options.mode == "replay"
    runs = {summary.test_name: results.runs[summary.key] for summary in results.summaries}
    pages = {name: options.report_dir / file for name, file in _PAGES.items()}
    written = {name: file for name, file in pages.items() if name in context.collect("invar_reporters")}
    trace_file = options.trace_dir / ("traces.json" if options.trace_dir == options.report_dir else "latest.json")
    notes = [f"Traces: {context.relative(trace_file)}"]
    if "html" in written:
        notes[0] += f". Page: {context.relative(pages['html'])}"
    if missing := [file.name for name, file in pages.items() if name not in written]:
        notes.append(f"Not written: {' and '.join(missing)}. Install the {PAGE_WRITER} plugin for that.")
    with exclusively(context):
        try:
            if not is_replay:
                report = evolve(report, series=displays.trends(results.summaries, add_to_history(context, entry)))
        except UsageError as error:  # the runs are paid for, and the verdict does not rest on the history
            notes.append(f"This run is not in the history. {error}")
        report = with_transcripts(evolve(report, notes=(*report.notes, *notes)), results.runs)
        traces = {
            name: [_trace(name, entry, *pair) for pair in enumerate(test_runs, 1)] for name, test_runs in runs.items()
        }
        write_document(trace_file, {"run_id": entry.run_id, "tests": traces}, indent=None)
        document = {
            "run_id": entry.run_id,
            "created_at": entry.created_at,
            "suite_id": entry.suite_id,
            "interrupted": interrupted,
            "is_replay": is_replay,
            "reports": [] if is_replay else [summary.to_dict() for summary in results.summaries],
            "suite": None if is_replay else figures_document(results.summaries),
            "baseline_comparison": baseline_comparison,
            "trace_file": context.relative(trace_file),
            "markdown_report_file": context.relative(pages["markdown"]) if "markdown" in written else None,
            "gaps": [attrs.asdict(gap) for gap in gaps],
            "report": report.to_dict(),
        }
        write_document(options.report_dir / "latest.json", document)
        for name, file in pages.items():
            if name in written:
                write_page(context, name, file, report)
            else:
                file.unlink(missing_ok=True)  # it would show an earlier run
        for folder in (options.report_dir, options.trace_dir):
            if folder.parent == context.root / OUR_FOLDER and not (folder / ".gitignore").exists():
                write_atomically(folder / ".gitignore", "*\n")
    return report


def import_writers(context: Context) -> None:
    """What `store` would import, for a command that has time for it while it waits."""
    reporters = context.collect("invar_reporters")
    for address in (*_LIBRARIES, *(reporters[name].render for name in _PAGES if name in reporters)):
        with suppress(Exception):  # `store` meets the same failure, once the runs are safe
            resolve(address)


def page_target(context: Context, given: str | None) -> Path | None:
    """The file for --html, checked before any run is paid for. An earlier page there is withdrawn."""
    if given is None:
        return None
    if "html" not in context.collect("invar_reporters"):
        raise UsageError("No plugin gives the html format.", f"Install {PAGE_WRITER}.", code="plugin_missing")
    if (file := file_target(context, given)).exists() and file.suffix.lower() not in (".html", ".htm"):
        raise UsageError(f"The page would replace {given}.", "Name an .html file.", code="bad_path")
    withdraw_report(file, context.collect("invar_reporters")["html"], context.root)
    return file


def withdraw_reports(context: Context, report_dir: Path) -> None:
    """So that a run which ends in an error leaves no earlier pass in them."""
    reporters = context.collect("invar_reporters")
    for name in _PAGES.keys() & reporters.keys():
        withdraw_report(report_dir / _PAGES[name], reporters[name], context.root)
    if (file := report_dir / "latest.json").is_file():
        gap = Check("invar", "run", Outcome.UNCHECKED, detail="The last run has not finished, or ended in an error.")
        empty = {"run_id": "unfinished", "suite_id": ".", "interrupted": True, "reports": [], "trace_file": ""}
        try:
            write_document(file, empty | {"gaps": [attrs.asdict(gap)], "report": Report(checks=(gap,)).to_dict()})
        except InvarError:  # such as a full disk
            with suppress(OSError):
                file.unlink()


def file_target(context: Context, given: str) -> Path:
    if (file := context.path(given)).is_dir():
        raise UsageError(f"{given} is a folder.", "Name a file.", code="bad_path")
    return file


def write_page(context: Context, name: str, file: Path, report: Report) -> None:
    write_atomically(file, resolve(context.collect("invar_reporters")[name].render)(report, context.root))


def load_last(context: Context, options: Options) -> LastReport:
    file = options.report_dir / "latest.json"
    if not file.exists():
        raise InvarError(
            f"There is no report at {context.relative(file)}.", "Run `invar agent test`.", code="no_report"
        )
    return read_document(file, LastReport)


def load_runs(context: Context, last: LastReport) -> dict[str, list[Run]]:
    """By test name. Empty if the traces are gone, or belong to another command."""
    if not (last.reports or last.is_replay):
        return {}
    try:
        traces = read_document(context.path(str(context.root / last.trace_file)), _Traces)
        if traces.run_id == last.run_id:
            return traces.tests
    except UsageError as error:
        context.warn(str(error))
    context.warn(f"{last.trace_file} does not hold the last report's traces, so they are left out.")
    return {}


def _trace(name: str, entry: Entry, number: int, run: Run) -> dict[str, Any]:
    head = {"test_name": name, "run_id": f"{entry.run_id}-{number}", "passed": run.outcome == "passed"}
    return head | {"error": run.error} | run.to_dict()


def _entry(context: Context, options: Options, results: Results, interrupted: bool) -> Entry:
    summaries = results.summaries
    return Entry(
        run_id=os.urandom(6).hex(),
        created_at=datetime.now(UTC).isoformat(),
        suite_id=context.relative(options.path),
        total_tests=len(summaries),
        passed_tests=sum(summary.passed_runs == summary.total_runs for summary in summaries),
        failed_tests=sum(summary.failed_runs > 0 for summary in summaries),
        has_regression=results.has_regression,
        filter_pattern=options.filter,
        interrupted=interrupted,
        tests=tuple(
            PastTest(
                name=summary.test_name,
                test_id=summary.test_id,
                success_rate=summary.success_rate,
                failed_runs=summary.failed_runs,
                average_steps=summary.average_steps,
                flakiness_score=flakiness(summary.tally),
            )
            for summary in summaries
            if summary.tally.runs
        ),
    )
