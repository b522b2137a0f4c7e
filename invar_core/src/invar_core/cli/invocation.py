"""One run of the command line: which project it is for, and how it answers."""

import sys
from contextlib import suppress
from functools import cached_property
from itertools import pairwise, takewhile
from pathlib import Path

from invar_core.cli.servers import CommandKernel
from invar_core.cli.streams import UNWRITABLE, write_to_stdout
from invar_core.errors import InvarError
from invar_core.kernel import Kernel
from invar_core.reporters.lines import printable
from invar_core.settings import find_root


class Invocation:
    def __init__(self, arguments: list[str], plugins: tuple[object, ...]) -> None:
        # Read ahead of the parser: the project's plugins define the commands, and a parse error may have to be JSON.
        options = takewhile(lambda argument: argument != "--", arguments)
        self.words = [
            word for option in options for word in (option.split("=", 1) if option.startswith("--") else [option])
        ]
        self.wants_json = self.asks_for_json({"--json", "--agent"})
        self.owes_reports = False
        self._plugins = plugins

    def asks_for_json(self, flags: set[str]) -> bool:
        return not flags.isdisjoint(self.words) or "json" in map(str.lower, self.values_of("--format"))

    @cached_property
    def kernel(self) -> Kernel:
        given = self.values_of("--root")
        return self.kernel_at(given[-1] if given else find_root(Path.cwd()) or Path.cwd())

    def kernel_for(self, path: Path | None) -> Kernel:
        """The kernel of the project that holds `path`."""
        if path is None or self.values_of("--root") or not path.exists():
            return self.kernel
        folder = path if path.is_dir() else path.parent
        root = find_root(folder) or (self.kernel.root if folder.is_relative_to(self.kernel.root) else folder)
        return self.kernel if root == self.kernel.root else self.kernel_at(root)

    def show_error(self, error: InvarError) -> None:
        self.withdraw_reports(str(error))
        if self.wants_json and error.code != UNWRITABLE:
            from invar_core.reporters.json import dumps

            with suppress(InvarError, BrokenPipeError):
                return write_to_stdout(dumps(error.to_dict()) + "\n")
        return print(printable(f"error: {error.message}\n{error.next_step}".strip()), file=sys.stderr)

    def withdraw_reports(self, reason: str) -> None:
        """Put an incomplete report in place of each earlier one that this run was to replace."""
        if self.owes_reports and self.values_of("--output"):
            from invar_core.cli.output import withdraw_reports

            withdraw_reports(self, reason)

    def kernel_at(self, root: str | Path) -> Kernel:
        names = (word for before, word in pairwise(["", *self.words]) if before != "--root" and word[:1] != "-")
        return CommandKernel(root, next(names, ""), self._plugins)

    def values_of(self, flag: str) -> list[str]:
        return [value for word, value in pairwise(self.words) if word == flag]
