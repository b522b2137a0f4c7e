"""Standard output, which may be a full disk or a closed pipe."""

import os
import sys

from invar_core.errors import InvarError

UNWRITABLE = "stdout_failed"


def write_to_stdout(text: str) -> None:
    try:
        sys.stdout.write(text)
        sys.stdout.flush()
    except BrokenPipeError:
        raise
    except OSError as error:
        discard_stdout()
        advice = "Send it somewhere with free space, and run the command again."
        raise InvarError(f"Could not write to standard output: {error.strerror}.", advice, code=UNWRITABLE) from None


def discard_stdout() -> None:
    """Or Python would try again as it exits, and replace the exit code."""
    os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
