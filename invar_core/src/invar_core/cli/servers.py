"""Commands that start a server: `invar NAME`, where the installed plugin NAME sets `INVAR_SERVER`."""

from collections.abc import Iterable
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import Any

from invar_core.cli.completion import is_completing
from invar_core.context import Context
from invar_core.descriptors import Operation
from invar_core.discovery import Candidate
from invar_core.kernel import Kernel
from invar_core.signatures import signature_of


class CommandKernel(Kernel):
    """A server's standard streams carry a protocol, so none of the project's code may run in its process.

    Nor does a press of Tab run any.
    """

    def __init__(self, root: str | Path, command: str, plugins: Iterable[object]) -> None:
        super().__init__(root, plugins=plugins)
        self._command = command

    def run(self, operation: Operation, request: Any, context: Context) -> Any:
        if self._starts_server:  # whatever the settings say: it reports on them at each call
            return signature_of(operation, self.registry).run(request, context)
        return super().run(operation, request, context)

    def _local_plugins(self) -> list[Candidate]:
        return [] if self._starts_server or is_completing() else super()._local_plugins()

    @cached_property
    def _starts_server(self) -> bool:
        named = (operation for operation in self._installed if operation.name == self._command)
        with suppress(Exception, SystemExit):  # the registry reports a plugin that fails to load
            return any(getattr(operation.load(), "INVAR_SERVER", False) for operation in named)
        return False
