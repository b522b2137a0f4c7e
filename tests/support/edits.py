"""Trying many edits of one committed project against its base."""

import textwrap
from contextlib import contextmanager

from invar_core import Context, Kernel
from invar_core.git import Commit
from invar_core.weakening import compare_with_base


@contextmanager
def edited(sandbox, edits):
    """Each edit is (file, old text, new text), and is undone afterwards.

    With no old text the file is written whole, and with no new text it is deleted.
    """
    saved = {}
    for name, old, new in edits:
        file = sandbox.root / name
        saved.setdefault(file, file.read_bytes() if file.exists() else None)
        if new is None:
            file.unlink()
        elif old is None:
            sandbox.write({name: textwrap.dedent(new)})
        else:
            assert old in file.read_text()
            file.write_text(file.read_text().replace(old, new))
    try:
        yield
    finally:
        for file, content in saved.items():
            file.unlink(missing_ok=True) if content is None else file.write_bytes(content)


def after_edit(sandbox, edits):
    """The report of the comparison."""
    with edited(sandbox, edits):
        kernel = Kernel(sandbox.root)
        return compare_with_base(Context(kernel=kernel, base=kernel.root), Commit(kernel.root, "HEAD"))


def verdicts(sandbox, cases):
    """For each case, the codes of its issues. A run that does not pass must have one."""
    found = {}
    for name, (_, *edits) in cases.items():
        report = after_edit(sandbox, edits)
        codes = " ".join(sorted({issue.code for issue in report.issues}))
        found[name] = codes or (f"unchecked: {report.checks}" if report.exit_code else "")
    return found


def expected(cases):
    return {name: case[0] for name, case in cases.items()}
