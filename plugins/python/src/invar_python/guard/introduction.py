"""For a project that has declared no zones: what the run checked, and the one most useful next step."""

from collections import Counter

from attrs import frozen

from invar_core import Outcome, Report, Status
from invar_python.guard.request import GuardRequest
from invar_python.static.files.paths import ancestors
from invar_python.static.project import Project

_IF_FAILED = "Fix the errors. A person can set today's aside with `invar guard --update-baseline`."
_IF_INCOMPLETE = "Do what the first unchecked line says."
_COMPARE = "After your next edit, run `invar guard --base HEAD`. It shows the calls that behave differently."
_COMMIT = "Commit the project to git. Then `invar guard --base HEAD` shows the calls that an edit changed."


@frozen
class Introduction:
    """`next_step` is for a run that passed."""

    next_step: str

    def notes(self, report: Report, files: int) -> list[str]:
        judged = (Outcome.HELD, Outcome.VIOLATED, Outcome.WARNED)
        counts = Counter(check.kind for check in report.checks if check.outcome in judged)
        done = ", ".join(f"{kind} {count}" for kind, count in counts.items())
        said = f"Read {files} file(s), and " + (f"made these checks: {done}." if done else "made no check.")
        if counts.keys() <= {"types"}:
            said += " No behaviour was checked."
        step = {Status.FAILED: _IF_FAILED, Status.INCOMPLETE: _IF_INCOMPLETE}.get(report.status, self.next_step)
        return [said, f"Next: {step}"]


def introduction_of(project: Project, request: GuardRequest) -> Introduction | None:
    settings = project.settings
    places = (settings.core_paths, settings.core_patterns, settings.shell_paths, settings.shell_patterns)
    if any(places) or settings.style_paths or request.base is not None or not project.selected:
        return None
    if request.skipped_by:
        return Introduction(f"Run `invar guard` without {request.skipped_by}, to check types, doctests and contracts.")
    contracted = (file for file in project.selected if any(function.has_contract for function in file.functions))
    folders = (folder for file in contracted for folder in ancestors(file.path))
    if core := next((folder for folder in folders if folder.rpartition("/")[2] == "core"), None):
        table = project.context.kernel.settings.path_of("guard")
        return Introduction(f'To hold {core}/ to the rules of the core, set core_paths = ["{core}"] in [{table}].')
    root = project.context.root
    return Introduction(_COMPARE if any((folder / ".git").exists() for folder in (root, *root.parents)) else _COMMIT)
