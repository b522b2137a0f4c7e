"""What `--changed` must check besides the importers of a change.

Only running code shows which data it reads and which modules it imports by a computed name. So the other files' tasks
are answered too, from the cache where possible. A file is left out only if each of its results either passed without
touching a change, or rests on nothing but files that are as they were committed.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack
from pathlib import Path, PurePosixPath

from attrs import evolve

from invar_core import Outcome, Report
from invar_python.guard.inputs import Inputs, is_outside
from invar_python.guard.runner import TaskRunner, unit_of
from invar_python.static.files.git import changed_paths, unignored_paths
from invar_python.tasks import GuardRun, Task

_VERIFIERS_SETTINGS = {
    *("mypy.ini", ".mypy.ini", "setup.cfg", "tox.ini"),
    *("pytest.ini", ".pytest.ini", "pytest.toml", ".pytest.toml"),
}

_Plan = Callable[[GuardRun], Iterable[tuple[str, Task]]]


def also_affected(run: GuardRun, paths: Sequence[Path], plan: _Plan, workers: int | None) -> set[str]:
    """The files under `paths` that are not selected yet. `plan` gives a run's tasks, each with its layer."""
    project, root = run.project, run.project.context.root
    others = project.files.keys() - {file.path for file in project.selected}
    others = {path for path in others if any(map((root / path).is_relative_to, paths or [root]))}
    changes = _Changes(root)
    stubbed = {path.removesuffix("i") for path in changes.edited if path.endswith(".pyi")}
    # The import graph does not know who imports a stub that has no module beside it.
    if changes.edited & _VERIFIERS_SETTINGS or stubbed - project.files.keys():
        return others
    affected = project.with_importers(stubbed) & others
    rest = evolve(
        run, project=evolve(project, selected=tuple(project.files[path] for path in sorted(others - affected)))
    )
    return affected | set(_affected_when_run(rest, plan, changes, workers))


def _affected_when_run(run: GuardRun, plan: _Plan, changes: "_Changes", workers: int | None) -> Iterator[str]:
    with ExitStack() as cleanup:
        runner = TaskRunner(run, workers, cleanup)
        tasks = [(layer, task) for layer, task in plan(run) if task.job.group in run.project.files]
        if not changes.edited:  # only what git does not see can have changed, and only since an earlier run
            tasks = [(layer, task) for layer, task in tasks if runner.has_run_before(layer, task)]
        for layer, task in tasks:
            runner.add(layer, [task])
        runner.finish()
    for layer, task in tasks:
        report, inputs = runner.outcomes[unit_of(layer, task)]
        if inputs is None or changes.touch(inputs) or not (_has_passed(report) or changes.vouch_for(inputs)):
            yield task.job.group


def _has_passed(report: Report) -> bool:
    return all(check.outcome in (Outcome.HELD, Outcome.SKIPPED) for check in report.checks)


class _Changes:
    def __init__(self, root: Path) -> None:
        self._root, self._known = root, unignored_paths(root)
        self.edited = changed_paths(root, self._known)
        self._folders = {str(folder) for path in self.edited for folder in PurePosixPath(path).parents}

    def touch(self, inputs: Inputs) -> bool:
        return not (self.edited.isdisjoint(inputs.paths) and self._folders.isdisjoint(inputs.read))

    def vouch_for(self, inputs: Inputs) -> bool:
        """Whether git would have shown a change to any of them."""
        return not inputs.variables and all(map(self._is_committed, inputs.paths))

    def _is_committed(self, path: str) -> bool:
        place = self._root / path
        is_tracked = path in self._known and not place.is_symlink()
        return is_tracked or not (is_outside(path) or path in self._folders or place.exists())
