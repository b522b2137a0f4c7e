"""Making sure that a run which did not finish leaves no earlier pass where its report belongs."""

from contextlib import suppress
from pathlib import Path

from invar_core.descriptors import Reporter
from invar_core.files import replace_file
from invar_core.lazy import resolve
from invar_core.report import Check, Report
from invar_core.vocabulary import Outcome

NOT_FINISHED = "The run has not finished, or it was killed."


def withdraw_report(file: Path, reporter: Reporter, root: Path, reason: str = NOT_FINISHED) -> None:
    """Replace the report in `file`, if there is one, with an incomplete one that gives the reason."""
    if not file.is_file():
        return
    report = Report(checks=(Check("invar", "run", Outcome.UNCHECKED, detail=reason),))
    try:
        replace_file(file, resolve(reporter.render)(report, root).encode(errors="backslashreplace"))
    except Exception:  # a full disk, a folder that is read-only, or a broken format
        with suppress(OSError):
            file.write_bytes(b"")
