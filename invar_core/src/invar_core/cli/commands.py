"""An operation as a command."""

import json
import sys
from functools import partial
from pathlib import Path
from typing import Any

import click

from invar_core.cli import completion
from invar_core.cli.completion import Completer
from invar_core.cli.flags import build_request, click_parameter, with_files_read
from invar_core.cli.invocation import Invocation
from invar_core.cli.output import deliver_output, deliver_report, plan_destinations
from invar_core.cli.progress import progress_display
from invar_core.cli.streams import write_to_stdout
from invar_core.context import Context
from invar_core.descriptors import Effect, Operation
from invar_core.errors import UsageError
from invar_core.kernel import Kernel
from invar_core.parameters import parameter_of
from invar_core.report import Report
from invar_core.reporters.json import dumps
from invar_core.signatures import Signature, signature_of
from invar_core.withdrawal import NOT_FINISHED

HELP_FLAGS = {"help_option_names": ["-h", "--help"]}


def shared_options(taken: frozenset[str] = frozenset()) -> list[click.Parameter]:
    """`Invocation` has already read these; they are declared so that they parse and show in the help."""
    json_flags = ["--json"] if "-j" in taken else ["-j", "--json"]
    return [
        click.Option([*json_flags, "_json"], is_flag=True, expose_value=False, help="Print JSON, errors too."),
        _option("--root", "_root", "DIR", "The project's folder.", completion.files, expose_value=False),
    ]


def command_for(operation: Operation, invocation: Invocation, children: dict[str, str]) -> click.Command:
    signature = signature_of(operation, invocation.kernel.registry)
    fields = signature.fields(for_people=True)
    own = [click_parameter(field, invocation.kernel) for field in fields]
    taken = frozenset(flag for parameter in own for flag in (*parameter.opts, *parameter.secondary_opts))
    invocation.wants_json = invocation.asks_for_json({"--json"} | ({"--agent", "-j"} - taken))
    is_checking = issubclass(signature.output, Report)
    invocation.owes_reports = is_checking and "--output" not in taken

    def run(_formats: tuple[str, ...] = (), _outputs: tuple[str, ...] = (), **values: Any) -> int:
        request = build_request(signature, values)
        kernel = invocation.kernel_for(_project_path(signature, request))
        destinations = plan_destinations(kernel, invocation, _formats, _outputs) if is_checking else []
        context = _context_for(kernel, values.get("_executor"), values.get("_scheduler"))
        invocation.withdraw_reports(NOT_FINISHED)
        if values.get("_watch"):
            from invar_core.cli.watch import Watcher

            return Watcher(partial(perform, operation, request), context, invocation, destinations).serve()
        output = perform(operation, request, context)
        if is_checking:
            deliver_report(output, destinations, context)
        else:
            picked = [getattr(request, field.name) for field in fields if parameter_of(field).picks_format]
            deliver_output(output, operation, as_json=invocation.wants_json or "json" in picked)
        return int(getattr(output, "exit_code", 0))

    described = [
        (field.name.upper(), declared.help) for field in fields if (declared := parameter_of(field)).positional
    ]
    sections = [
        operation.summary,
        *(f"{name}: {text}" for name, text in described),
        *(f"Also `invar {operation.name} {word}`: {text}" for word, text in children.items()),
    ]
    command = completion.CommandWithChildren(
        operation.name.rpartition(" ")[2],
        callback=run,
        params=[
            *own,
            *(_checking_options(operation, invocation.kernel, taken) if is_checking else []),
            *shared_options(taken),
        ],
        help="\n\n".join(sections),
        context_settings=HELP_FLAGS,
    )
    command.children = children
    return command


def perform(operation: Operation, request: Any, context: Context) -> Any:
    with progress_display() as on_progress:
        context.on_progress = on_progress
        return context.kernel.run(operation, with_files_read(request, context), context)


def _context_for(kernel: Kernel, executor: str | None, scheduler: str | None) -> Context:
    context = Context(kernel=kernel, base=Path.cwd(), confined=False, executor_name=executor, scheduler=scheduler)
    # Settled now: a run that finds everything in the cache would never notice.
    if (executor or scheduler) and context.executor_factory().name == "local" and scheduler:
        raise UsageError("--scheduler has no meaning for the local executor.", "Choose another with --executor.")
    return context


def call_command(invocation: Invocation, summary: str) -> click.Command:
    invocation.wants_json = True

    def run(name: str, arguments: str) -> int:
        from invar_core.conversion import unstructure

        try:
            data = json.loads(sys.stdin.read() if arguments == "-" else arguments)
        except (ValueError, RecursionError) as error:
            example = """Give one quoted object, such as '{"path": "src"}'."""
            raise UsageError(f"The arguments are not valid JSON: {error}.", example) from None
        kernel = invocation.kernel
        output = kernel.run(*kernel.prepare_call(name, data), Context(kernel=kernel, base=kernel.root))
        write_to_stdout(dumps(unstructure(output)) + "\n")
        return int(getattr(output, "exit_code", 0))

    parameters = [click.Argument(["name"]), click.Argument(["arguments"], default="{}"), *shared_options()]
    text = f"{summary}\n\nARGUMENTS: a JSON object, or - to read one from standard input."
    return click.Command("call", callback=run, params=parameters, help=text, context_settings=HELP_FLAGS)


def _checking_options(operation: Operation, kernel: Kernel, taken: frozenset[str]) -> list[click.Parameter]:
    formats = completion.words(lambda: kernel.registry.collect("invar_reporters"))
    executors = completion.words(lambda: kernel.registry.collect("invar_executors"))
    options: list[click.Parameter] = [
        _option("--format", "_formats", "NAME", "A report format. May be repeated.", formats, multiple=True),
        _option("--output", "_outputs", "FILE", "Where the format before it goes.", completion.files, multiple=True),
        click.Option(["--verbose", "_verbose"], is_flag=True, expose_value=False, help="List every check and finding."),
        click.Option(["--agent", "_agent"], is_flag=True, expose_value=False, help="The same as --json."),
        click.Option(["--human", "_human"], is_flag=True, expose_value=False, help="Print text, which is the default."),
    ]
    if operation.effect == Effect.EXECUTE:
        options += [
            _option("--executor", "_executor", "NAME", "Where jobs run: local, or a plugin's.", executors),
            _option("--scheduler", "_scheduler", "ADDRESS", "The cluster that the executor uses.", None),
        ]
    if operation.can_watch:
        options.append(click.Option(["--watch", "_watch"], is_flag=True, help="Stay, and run again after each save."))
    return [option for option in options if option.opts[0] not in taken]


def _option(flag: str, name: str, metavar: str, text: str, complete: Completer | None, **more: Any) -> click.Option:
    return click.Option([flag, name], metavar=metavar, help=text, shell_complete=complete, **more)


def _project_path(signature: Signature, request: object) -> Path | None:
    for field in signature.fields(for_people=True):
        if parameter_of(field).locates_project and (value := getattr(request, field.name)):
            first = value[0] if isinstance(value, tuple) else value
            return Path(first.partition("::")[0]).resolve()
    return None
