"""`--after`: check, run the user's command, and check again."""

import os
import re
import signal
import subprocess
import sys
import threading
from collections.abc import Sequence
from contextlib import ExitStack, closing, suppress
from multiprocessing import Pipe
from pathlib import Path
from typing import IO, Any

from invar_core import Check, Context, Issue, Outcome, Remediation, Report, Severity
from invar_sql.backend import Backend, QueryFailed
from invar_sql.checking import InvariantWatch
from invar_sql.databases import child_environment
from invar_sql.detours import Detour
from invar_sql.invariant import Invariant
from invar_sql.isolation import IsolatedBranch, python_calling
from invar_sql.masking import HIDDEN
from invar_sql.problems import Cause
from invar_sql.reporting import KIND, report_of
from invar_sql.running import unreachable
from invar_sql.urls import DatabaseUrl

_PASSWORD_VARIABLES = ("PGPASSWORD", "MYSQL_PWD")
_URL_PASSWORD = re.compile(r"(://[^\s:/@]{0,200}:)[^\s/]{1,500}@")
_GRACE_SECONDS = 2
_MAX_LINE_LENGTH = 2**20
_NOT_RUN = Report(notes=("The command was not run.",))


def check_around(
    command: str, invariants: Sequence[Invariant], backend: Backend, context: Context, *, on_branch: bool
) -> Report:
    """The command's text is in no message, since it may hold a password."""
    with ExitStack() as stack:
        branch, environment = None, child_environment(backend.url)
        if on_branch:
            try:
                branch = stack.enter_context(closing(IsolatedBranch(backend)))
            except QueryFailed as error:
                return Report.combine([report_of(unreachable(invariants, backend, error)), _NOT_RUN])
            backend = type(backend)(branch.detour.copy)
            environment |= branch.variables([context.base, context.root])
        watch = InvariantWatch(invariants, backend, context)
        before = watch.check()
        if not invariants or any(issue.code == Cause.UNREACHABLE for issue in before.issues):
            return Report.combine([before, _NOT_RUN])
        with closing(_Command(command, environment, branch.detour if branch else None, context.base)) as running:
            exit_code = running.finish(backend.url)
        after = watch.check()
        harm = branch.harm() if branch else ""
    rest = Report(
        checks=(Check("database", KIND, Outcome.UNCHECKED, detail=harm),) if harm else (),
        issues=(_failure(exit_code),) if exit_code else (),
        notes=("The command ran on a copy of the database, which has been removed.",) if on_branch else (),
    )
    return Report.combine([after, rest])


def _failure(exit_code: int) -> Issue:
    ending = f"exited with {exit_code}" if exit_code > 0 else f"was ended by signal {-exit_code}"
    steps = (Remediation("FIX_COMMAND", "Read its output, which went to stderr."),)
    return Issue(
        "command_failed", Severity.BLOCK, "--after", f"The command {ending}.", None, {"exit_code": exit_code}, steps
    )


class _Command:
    def __init__(self, command: str, environment: dict[str, str], detour: Detour | None, folder: Path) -> None:
        options: dict[str, Any] = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "errors": "backslashreplace"}
        theirs, self._lifeline = Pipe(duplex=False)
        with theirs:
            if sys.platform == "win32":
                self.process = subprocess.Popen(command, shell=True, cwd=folder, env=environment, **options)
                return
            # In a session of its own, so that Ctrl-C reaches only Invar, which ends it before a branch is removed.
            launcher = [*python_calling("invar_sql.launcher"), str(theirs.fileno())]
            self.process = subprocess.Popen(
                launcher, cwd=folder, start_new_session=True, pass_fds=[theirs.fileno()], **options
            )
        with suppress(BrokenPipeError):  # its output says why it ended
            self._lifeline.send((command, environment, detour))

    def close(self) -> None:
        """If it still runs, it may tidy up first."""
        try:
            if self.process.poll() is None and sys.platform == "win32":
                self.process.kill()
            elif self.process.poll() is None:
                with suppress(ProcessLookupError, subprocess.TimeoutExpired):
                    os.killpg(self.process.pid, signal.SIGTERM)
                    self.process.wait(_GRACE_SECONDS)
        finally:
            self._lifeline.close()
            self.process.wait()

    def finish(self, url: DatabaseUrl) -> int:
        relay = threading.Thread(target=_relay, args=(self.process.stdout, url), daemon=True)
        relay.start()
        exit_code: int = self.process.wait()
        relay.join(_GRACE_SECONDS)  # something left in the background may keep the pipe open
        return exit_code


def _relay(output: IO[str], url: DatabaseUrl) -> None:
    """Whole lines at a time, so that no password is cut in two. Stdout is kept for the report."""
    inherited = DatabaseUrl(os.environ.get("DATABASE_URL", ""))
    with output:
        while line := output.readline(_MAX_LINE_LENGTH):
            line = _URL_PASSWORD.sub(rf"\1{HIDDEN}@", inherited.redact(url.redact(line)))
            for password in filter(None, map(os.environ.get, _PASSWORD_VARIABLES)):
                line = line.replace(password, HIDDEN)
            with suppress(OSError, ValueError):  # the command must not block because our stderr is closed
                print(line, end="", file=sys.stderr, flush=True)
