"""`--after`: check, run the user's command, and check again."""

import os
import re
import signal
import subprocess
import sys
import threading
from collections.abc import Sequence
from concurrent.futures import Future
from contextlib import ExitStack, suppress
from typing import IO

from invar_core import Context, Issue, Remediation, Report, Severity
from invar_sql.backend import Backend, QueryFailed
from invar_sql.checking import InvariantWatch
from invar_sql.databases import child_environment
from invar_sql.invariant import Invariant
from invar_sql.masking import HIDDEN
from invar_sql.problems import Cause
from invar_sql.reporting import report_of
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
        if on_branch:
            try:
                backend = type(backend)(stack.enter_context(backend.branch()))
            except QueryFailed as error:
                return Report.combine([report_of(unreachable(invariants, backend, error), backend.dialect), _NOT_RUN])
        watch = InvariantWatch(invariants, backend, context)
        before = watch.check()
        if not invariants or any(issue.code == Cause.UNREACHABLE for issue in before.issues):
            return Report.combine([before, _NOT_RUN])
        exit_code = _run(command, backend.url, context)
        after = watch.check()
    notes = ("The command ran on a copy of the database, which has been removed.",) if on_branch else ()
    return Report.combine([after, Report(issues=(_failure(exit_code),) if exit_code else (), notes=notes)])


def _failure(exit_code: int) -> Issue:
    ending = f"exited with {exit_code}" if exit_code > 0 else f"was ended by signal {-exit_code}"
    steps = (Remediation("FIX_COMMAND", "Read its output, which went to stderr."),)
    return Issue(
        "command_failed", Severity.BLOCK, "--after", f"The command {ending}.", None, {"exit_code": exit_code}, steps
    )


def _run(command: str, url: DatabaseUrl, context: Context) -> int:
    started: Future[subprocess.Popen[str]] = Future()

    def start_and_relay() -> None:
        try:
            # In a session of its own, so that all that it starts can be stopped before a branch is removed.
            process = subprocess.Popen(
                command,
                shell=True,
                cwd=context.base,
                env=child_environment(url),
                stdout=subprocess.PIPE,
                stderr=subprocess.STDOUT,
                errors="backslashreplace",
                start_new_session=True,
            )
        except Exception as error:
            started.set_exception(error)
            return
        started.set_result(process)
        if process.stdout:
            _relay(process.stdout, url)

    # Ctrl-C is raised in the main thread only, so there it could lose a process that had just been started.
    thread = threading.Thread(target=start_and_relay, daemon=True)
    try:
        thread.start()
        exit_code = started.result().wait()
    except BaseException:
        with suppress(TimeoutError):
            _stop(started.result(_GRACE_SECONDS))
        raise
    thread.join(_GRACE_SECONDS)  # something left in the background may keep the pipe open
    return exit_code


def _stop(process: subprocess.Popen[str]) -> None:
    if sys.platform == "win32":
        process.kill()
        return
    try:
        with suppress(ProcessLookupError, subprocess.TimeoutExpired):
            os.killpg(process.pid, signal.SIGTERM)
            process.wait(_GRACE_SECONDS)
    finally:
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(process.pid, signal.SIGKILL)
        process.wait()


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
