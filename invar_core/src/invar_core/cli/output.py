"""Where a command's result goes: to stdout, and to the files that `--output` names."""

import os
import sys
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from attrs import evolve, frozen

from invar_core.cli.invocation import Invocation
from invar_core.cli.streams import write_to_stdout
from invar_core.context import Context
from invar_core.descriptors import Operation, Reporter
from invar_core.errors import InvarError, UsageError, describe_exception, nearest
from invar_core.files import write_atomically
from invar_core.kernel import Kernel
from invar_core.lazy import resolve
from invar_core.plain import to_plain
from invar_core.report import Report
from invar_core.reporters.json import dumps
from invar_core.reporters.lines import printable
from invar_core.withdrawal import withdraw_report


@frozen
class Destination:
    reporter: Reporter
    file: Path | None
    is_verbose: bool = False


def plan_destinations(
    kernel: Kernel, invocation: Invocation, formats: Sequence[str], outputs: Sequence[str]
) -> list[Destination]:
    """Settled before the run, so that a mistyped format wastes no work. Exactly one goes to stdout."""
    reporters: dict[str, Reporter] = kernel.registry.collect("invar_reporters")
    asked_for_json = bool({"--json", "--agent", "-j"} & set(invocation.words)) and invocation.wants_json
    if asked_for_json and "--human" in invocation.words:
        raise UsageError("--human and --json ask for different things.", "Give one of them.")
    destinations = [
        Destination(_reporter(name, file, reporters, asked_for_json), None if file in (None, "-") else Path(str(file)))
        for name, file in _paired(invocation.words, formats, outputs, reporters)
    ]
    printed = [destination.reporter.name for destination in destinations if destination.file is None]
    if asked_for_json and "json" not in printed:
        printed.append("json")
    if len(printed) > 1:
        raise UsageError(f"{' and '.join(printed)} cannot share stdout.", "Follow all but one with --output FILE.")
    to_files = [destination for destination in destinations if destination.file]
    if len({destination.file for destination in to_files}) < len(to_files):
        raise UsageError("Two formats are to be written to one file.", "Give each its own --output.")
    planned = [Destination(reporters[printed[0] if printed else "text"], None), *to_files]
    is_verbose = "--verbose" in invocation.words
    return [evolve(one, is_verbose=is_verbose and one.reporter.name == "text") for one in planned]


def withdraw_reports(invocation: Invocation, reason: str) -> None:
    """Whatever else is wrong with the command, a file whose format is clear no longer shows an earlier result."""
    outputs = invocation.values_of("--output")
    with suppress(InvarError):
        reporters: dict[str, Reporter] = invocation.kernel.registry.collect("invar_reporters")
        for name, file in _paired(invocation.words, invocation.values_of("--format"), outputs, reporters):
            # `invar merge all.json new.json --output all.json` has yet to read it.
            if file and sum(_is_same_file(word, file) for word in invocation.words) == 1:
                reporter = reporters.get(str(name).lower()) or _by_suffix(file, reporters)
                if reporter := reporter or (reporters["json"] if invocation.wants_json else None):
                    withdraw_report(Path(file), reporter, invocation.kernel.root, reason)


def _is_same_file(one: str, other: str) -> bool:
    try:
        return Path(one).samefile(other)
    except (OSError, ValueError):
        return False


def _paired(
    words: list[str], formats: Sequence[str], outputs: Sequence[str], reporters: dict[str, Reporter]
) -> list[tuple[str | None, str | None]]:
    """A file takes the format before it. Equal numbers of each pair up in turn, unless a suffix says otherwise."""
    if len(formats) == len(outputs) and all(
        (suited := _by_suffix(file, reporters)) is None or suited.name == name.lower()
        for name, file in zip(formats, outputs, strict=True)
    ):
        return list(zip(formats, outputs, strict=True))
    pairs: list[tuple[str | None, str | None]] = []
    names, files = list(formats), list(outputs)
    for word in words:
        if word == "--format" and names:
            pairs.append((names.pop(0), None))
        elif word == "--output" and files:
            pairs.append((pairs.pop()[0] if pairs and pairs[-1][1] is None else None, files.pop(0)))
    return pairs


def _by_suffix(file: str, reporters: dict[str, Reporter]) -> Reporter | None:
    return next((reporter for reporter in reporters.values() if file.lower().endswith(reporter.suffixes)), None)


def _reporter(name: str | None, file: str | None, reporters: dict[str, Reporter], prefer_json: bool) -> Reporter:
    choices = f"The installed formats are: {', '.join(reporters)}."
    if name is None:
        by_suffix = _by_suffix(str(file), reporters)
        if not (by_suffix or prefer_json):
            raise UsageError(f"No format goes with --output {file}.", f"Put --format NAME before it. {choices}")
        return by_suffix or reporters["json"]
    if name.lower() not in reporters:
        raise UsageError(f"No installed plugin gives the format {name!r}.", f"{nearest(name, reporters)} {choices}")
    return reporters[name.lower()]


def deliver_report(report: Report, destinations: list[Destination], context: Context) -> None:
    printed, *to_files = destinations
    failures = []
    for destination in to_files:
        try:
            write_atomically(Path(str(destination.file)), _rendered(destination, report, context))
        except InvarError as error:
            failures.append(error)
    _append_to_named_files(report, context)
    if failures and printed.reporter.name == "json":
        raise failures[0]
    if printed.reporter.name == "text" and sys.stdout.isatty() and not os.environ.get("NO_COLOR"):
        _print_in_colour(report, context.root, printed.is_verbose)
    else:
        write_to_stdout(_rendered(printed, report, context))
    if failures:
        raise failures[0]


def deliver_output(output: Any, operation: Operation, *, as_json: bool) -> None:
    if as_json or operation.render is None:
        write_to_stdout(dumps(to_plain(output)) + "\n")
    elif text := resolve(operation.render)(output):
        # Piped text stays exact, since it may be a file's content.
        shown = printable(text.replace("\r\n", "\n")) if sys.stdout.isatty() else text
        write_to_stdout(shown.removesuffix("\n") + "\n")


def _rendered(destination: Destination, report: Report, context: Context) -> str:
    reporter, options = destination.reporter, {"verbose": True} if destination.is_verbose else {}
    try:
        text: str = resolve(reporter.render)(report, context.root, **options)
        return text if text.endswith("\n") else text + "\n"
    except Exception as error:
        message = f"The {reporter.name} format crashed: {describe_exception(error)}."
        raise InvarError(message, "Use --json, and tell the plugin's authors.", code="plugin_failed") from error


def _append_to_named_files(report: Report, context: Context) -> None:
    for reporter in context.collect("invar_reporters").values():
        if reporter.appends_to and (file := os.environ.get(reporter.appends_to)):
            try:
                with Path(file).open("a", encoding="utf-8", errors="backslashreplace") as stream:
                    stream.write(_rendered(Destination(reporter, None), report, context) + "\n")
            except (OSError, InvarError) as error:
                context.warn(f"Could not append to {reporter.appends_to}: {error}")


def _print_in_colour(report: Report, root: Path, is_verbose: bool) -> None:
    from rich.console import Console
    from rich.text import Text

    from invar_core.reporters.text import lines_of

    styled = lines_of(report, root, verbose=is_verbose)
    lines = (Text.assemble(*((printable(text), style) for text, style in line)) for line in styled)
    Console().print(Text("\n").join(lines), soft_wrap=True)
