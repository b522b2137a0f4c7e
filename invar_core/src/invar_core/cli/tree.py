"""The command tree, made from the operations' names. Listing it imports no operation."""

from typing import Any

import click

from invar_core.cli.commands import HELP_FLAGS, call_command, command_for, shared_options
from invar_core.cli.invocation import Invocation
from invar_core.errors import UsageError, nearest

_CALL_SUMMARY = "Run a tool with JSON arguments, as an agent would."


class Tree(click.Group):
    """The commands whose names start with `prefix`."""

    def __init__(self, invocation: Invocation, prefix: str = "") -> None:
        super().__init__(
            name=prefix.rpartition(" ")[2] or "invar",
            help=None if prefix else "Check that what must stay true does.",
            params=[*shared_options(), *([] if prefix else [_version_flag(invocation)])],
            context_settings=HELP_FLAGS,
        )
        self._invocation = invocation
        self._prefix = prefix

    def list_commands(self, ctx: click.Context) -> list[str]:
        return sorted(self._summaries())

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        return self._command(cmd_name, None)

    def resolve_command(
        self, ctx: click.Context, args: list[str]
    ) -> tuple[str | None, click.Command | None, list[str]]:
        name, *rest = args
        command = self._command(name, rest)
        if command is None and not ctx.resilient_parsing:
            raise self._absent(name)
        return name, command, rest

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        with formatter.section("Commands"):
            formatter.write_dl(sorted(self._summaries().items()))

    def _command(self, word: str, rest: list[str] | None) -> click.Command | None:
        name = f"{self._prefix} {word}".strip()
        if name == "call":
            return call_command(self._invocation, _CALL_SUMMARY)
        operation = self._invocation.kernel.operations.get(name)
        branch = Tree(self._invocation, name)
        children = branch._summaries()
        # An operation may also be a group, as in `invariants` and `invariants suggest`.
        if operation and not (rest and rest[0] in children):
            return command_for(operation, self._invocation, children)
        return branch if children else None

    def _summaries(self) -> dict[str, str]:
        depth = len(self._prefix.split())
        summaries = {} if depth else {"call": _CALL_SUMMARY}
        groups: dict[str, dict[str, None]] = {}
        for name, operation in self._invocation.kernel.operations.items():
            words = name.split()
            if len(words) == depth + 1 and words[:depth] == self._prefix.split():
                summaries[words[depth]] = operation.summary.partition(". ")[0].rstrip(".") + "."
            elif len(words) > depth and words[:depth] == self._prefix.split():
                groups.setdefault(words[depth], {})[words[depth + 1]] = None
        return {word: f"Commands: {', '.join(children)}." for word, children in groups.items()} | summaries

    def _absent(self, word: str) -> UsageError:
        self._invocation.wants_json |= "-j" in self._invocation.words
        kernel = self._invocation.kernel
        _ = kernel.settings  # broken settings may be what hid a local plugin
        name = f"{self._prefix} {word}".strip()
        failures = [f"The plugin {plugin!r} failed to load: {why}." for plugin, why in kernel.registry.failures.items()]
        advice = "Install the plugin that gives it; `invar plugins` lists those that are there."
        return UsageError(
            " ".join([f"No installed plugin gives the command {name!r}.", *failures]),
            f"{nearest(word, self._summaries())} {advice}".strip(),
            code="unknown_command",
        )


def _version_flag(invocation: Invocation) -> click.Option:
    def show(ctx: click.Context, _: click.Parameter, is_given: Any) -> None:
        if is_given:
            ctx.exit(ctx.invoke(command_for(invocation.kernel.operations["version"], invocation, {})))

    return click.Option(["--version"], is_flag=True, expose_value=False, callback=show, help="Show the version.")
