"""One project with its settings and plugins: the way in for the command line, for tools and for programs."""

from collections.abc import Callable, Iterable, Mapping
from functools import cached_property
from os import PathLike
from pathlib import Path
from typing import Any

import attrs

from invar_core import builtin
from invar_core.context import Context
from invar_core.descriptors import Effect, Operation
from invar_core.discovery import Candidate, given_plugin, installed_plugins, local_plugins
from invar_core.errors import InvarError, UsageError, nearest
from invar_core.lazy import resolve
from invar_core.parameters import parameter_of
from invar_core.registry import Registry
from invar_core.settings import Settings, claimed_tables, load_settings, unread_file_warnings
from invar_core.signatures import is_text_list, signature_of


class Kernel:
    """Settings and plugins are read once, on first use. Make a new kernel to see changes to them.

    `plugins` adds modules or objects with hook implementations to those that are installed. A `read_only` kernel has
    only the tools that read, loads no local plugin, and never writes the cache.
    """

    def __init__(
        self, root: str | PathLike[str] = ".", *, plugins: Iterable[object] = (), read_only: bool = False
    ) -> None:
        self.root = Path(root).resolve()
        if not self.root.is_dir():
            raise UsageError(f"The project root {root} is not a folder.", "Check the path.", code="bad_path")
        self.read_only = read_only
        # Where its jobs were defined. A process that stays can import these, so that later workers inherit them.
        self.job_modules: set[str] = set()
        self._given = list(plugins)

    @cached_property
    def settings(self) -> Settings:
        return load_settings(self.root)

    @cached_property
    def registry(self) -> Registry:
        host = Candidate("core", lambda: builtin, lambda: "invar-core")
        return Registry([host, *self._installed, *self._local_plugins(), *map(given_plugin, self._given)])

    @cached_property
    def _installed(self) -> list[Candidate]:
        return installed_plugins()

    def _local_plugins(self) -> list[Candidate]:
        try:
            return [] if self.read_only else local_plugins(self.root, self.settings.host.local_plugins)
        except UsageError:
            return []  # `--help` still works; running anything reports the settings

    def for_copy(self, folder: str | PathLike[str]) -> "Kernel":
        """A read-only kernel for another version of the project. It has this one's plugins, and none of the copy's."""
        copy = Kernel(folder, read_only=True)
        copy.registry = self.registry
        return copy

    @property
    def operations(self) -> dict[str, Operation]:
        return self.registry.collect("invar_operations")

    def get_available_tools(self) -> list[dict[str, Any]]:
        """Every operation that is not for people only, with its description, schemas and effect."""
        from invar_core.schemas import input_schema, output_schema

        tools = []
        for name, operation in sorted(self._tools().items()):
            try:
                signature = signature_of(operation, self.registry)
            except InvarError as error:
                Context(kernel=self, base=self.root).warn(str(error))
                continue
            schemas = {"input_schema": input_schema(signature), "output_schema": output_schema(signature)}
            tools.append({"name": name, "description": operation.summary, **schemas, "effect": operation.effect.value})
        return tools

    def call(
        self,
        name: str,
        arguments: Mapping[str, Any] | None = None,
        *,
        on_progress: Callable[[int, int, str], None] = lambda done, total, label: None,
        is_cancelled: Callable[[], bool] = lambda: False,
    ) -> dict[str, Any]:
        """Run a tool and give its output as JSON data. A failed check is a result; an error raises `InvarError`."""
        from invar_core.conversion import unstructure

        operation, request = self.prepare_call(name, {} if arguments is None else arguments)
        context = Context(kernel=self, base=self.root, on_progress=on_progress, is_cancelled=is_cancelled)
        output: dict[str, Any] = unstructure(self.run(operation, request, context))
        return output

    def prepare_call(self, name: str, arguments: Mapping[str, Any]) -> tuple[Operation, Any]:
        """The operation behind a tool, named as the tool or as the command, and the request for these arguments."""
        from invar_core.conversion import structure

        operation = self._tool(name)
        signature = signature_of(operation, self.registry)
        if not isinstance(arguments, Mapping):
            raise UsageError(f"The arguments of {name} must be a JSON object.", "See `invar tools`.")
        offered = {field.name: field for field in signature.fields(for_people=False)}
        for field in signature.fields(for_people=True):
            if field.name in arguments and field.name not in offered:
                raise _for_people(f"The parameter {field.name!r}", operation, "Leave it out, or ask")
        data = {
            key: [value] if isinstance(value, str) and key in offered and is_text_list(offered[key].type) else value
            for key, value in arguments.items()
        }
        return operation, structure(data, signature.request)

    def flags_for_people(self, operation: Operation) -> set[str]:
        """The flags of a checking command that its tool does not offer. Other commands hide flags only for brevity."""
        from invar_core.report import Report

        signature = signature_of(operation, self.registry)
        fields = signature.fields(for_people=True) if issubclass(signature.output, Report) else []
        declared = {f"--{field.name}".replace("_", "-"): parameter_of(field) for field in fields}
        return {flag for name, given in declared.items() if given.people_only for flag in given.flags or [name]}

    def run(self, operation: Operation, request: Any, context: Context) -> Any:
        """Run an operation on a typed request. A report also says what is wrong with the plugins and the settings."""
        from invar_core.report import Report

        warnings = self._settings_warnings()
        if operation.name != "plugins":
            self._require_plugins()
        try:
            output = signature_of(operation, self.registry).run(request, context)
        except Exception as error:
            error.args = context.masker.data(error.args)
            if isinstance(error, InvarError):
                error.message, error.next_step = context.masker.data((error.message, error.next_step))
            raise
        except SystemExit as error:  # its exit code would be taken for a verdict
            message = f"The operation {operation.name!r} called sys.exit({error.code!r}) and gave no result."
            raise InvarError(message, "Tell the plugin's authors.", code="plugin_failed") from error
        warnings += unread_file_warnings(self.root)  # only now, since the operation may have moved the file
        if isinstance(output, Report):
            return context.masker.data(output.with_host_problems(self.registry.failures, warnings))
        for message in warnings:
            context.warn(message)
        return output

    def text_of(self, operation: Operation, request: Any, output: Any) -> str | None:
        """What the command prints for an operation's output, or None where it prints JSON."""
        from invar_core.report import Report
        from invar_core.reporters.text import render

        if isinstance(output, Report):
            return render(output, self.root, verbose=getattr(request, "verbose", False) is True)
        picks = (field.name for field in attrs.fields(type(request)) if parameter_of(field).picks_format)
        if operation.render is None or any(getattr(request, name) == "json" for name in picks):
            return None
        return str(resolve(operation.render)(output))

    def _tools(self) -> dict[str, Operation]:
        offered = (operation for operation in self.operations.values() if not operation.people_only)
        return {
            operation.tool_name: operation
            for operation in offered
            if operation.effect == Effect.READ or not self.read_only
        }

    def _tool(self, name: str) -> Operation:
        by_name = self.operations | {operation.tool_name: operation for operation in self.operations.values()}
        if name not in by_name:
            advice = f"{nearest(name, self._tools())} `invar tools` lists those of the installed plugins.".strip()
            raise UsageError(f"There is no tool named {name!r}.", advice, code="unknown_tool")
        if by_name[name].people_only:
            raise _for_people(repr(name), by_name[name])
        if self.read_only and by_name[name].effect != Effect.READ:
            message = f"{name!r} writes files or runs code, and only reading is allowed here."
            raise UsageError(message, f"Ask a person to run `invar {by_name[name].name}`.", code="read_only")
        return by_name[name]

    def _require_plugins(self) -> None:
        left_out = {Path(file).stem for file in self.settings.host.local_plugins if self.read_only}
        for required in (name for name in self.settings.host.required_plugins if name not in left_out):
            name = required if required in self.registry.candidates else required.lower().removeprefix("invar-")
            if name not in self.registry.candidates or name in self.registry.failures:
                cause = f"failed to load: {self.registry.failures[name]}" if name in self.registry.failures else None
                raise UsageError(
                    f"The plugin {required!r} is in required_plugins but {cause or 'is not installed'}.",
                    "Install or repair it; `invar plugins` lists what is there.",
                    code="plugin_missing",
                )

    def _settings_warnings(self) -> list[str]:
        settings = self.settings
        host_keys = attrs.fields_dict(type(settings.host))
        warnings = list(settings.warnings)
        for table in settings.unread_tables(self.registry):
            claimed = claimed_tables(self.registry)
            where = f"[{settings.path_of(table)}]"
            if table in host_keys:
                raise UsageError(f"{where} is a key, not a table.", f"Write {table} = ….", code="bad_settings")
            if table == "tool":
                advice = "In invar.toml, leave `tool.invar` out of the tables' names."
                raise UsageError(f"{where} would have no effect.", advice, code="bad_settings")
            if table.lower() in claimed:
                advice = f"Write [{settings.path_of(table.lower())}]."
                raise UsageError(f"{where} would have no effect.", advice, code="bad_settings")
            advice = f"{nearest(table, claimed)} Install its plugin, or correct or remove the table.".strip()
            warnings.append(f"No installed plugin reads {where}. {advice}")
        return warnings


def _for_people(what: str, operation: Operation, opening: str = "Ask") -> UsageError:
    advice = f"{opening} a person to run `invar {operation.name}`."
    return UsageError(f"{what} is for people only.", advice, code="people_only")
