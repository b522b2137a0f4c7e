"""From arguments to an exit code. Every failure leaves here as a message, never as a traceback."""

import gc
import io
import signal
import sys
from collections.abc import Iterable, Sequence
from typing import NoReturn

import click

from invar_core.cli.invocation import Invocation
from invar_core.cli.streams import discard_stdout, write_to_stdout
from invar_core.cli.tree import Tree
from invar_core.errors import Interrupted, InvarError, UsageError, as_invar_error, log_traceback


def run_and_exit() -> NoReturn:
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            # Windows gives pipes and files a code page, and what Invar prints is often read back as UTF-8.
            stream.reconfigure(encoding=None if stream.isatty() else "utf-8", errors="backslashreplace")
    # Unwinding, as after Ctrl-C, is what ends the workers and removes temporary copies.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    code = run_command(sys.argv[1:])
    gc.freeze()  # or the interpreter would search every object for cycles on its way out
    sys.exit(code)


def run_command(arguments: Sequence[str], *, plugins: Iterable[object] = ()) -> int:
    """Run `invar ARGUMENTS` in this process, and give its exit code."""
    invocation = Invocation(list(arguments), tuple(plugins))
    try:
        code = Tree(invocation).main(list(arguments), prog_name="invar", standalone_mode=False)
        write_to_stdout("")
        return int(code or 0)
    except BrokenPipeError:
        discard_stdout()
        return 141
    except click.exceptions.NoArgsIsHelpError as request:
        click.echo(request.format_message(), err=True)
        return UsageError.exit_code
    except (Exception, KeyboardInterrupt) as raised:
        error = _as_invar_error(raised)
        log_traceback(raised)
        invocation.show_error(error)
        return error.exit_code


def _as_invar_error(error: BaseException) -> InvarError:
    if isinstance(error, click.Abort):
        return Interrupted()
    if isinstance(error, click.UsageError):
        return UsageError(error.format_message(), f"See `{error.ctx.command_path if error.ctx else 'invar'} --help`.")
    return as_invar_error(error)
