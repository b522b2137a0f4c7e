"""How a verifier tells the guard what to run."""

from collections.abc import Callable
from typing import Any

from attrs import frozen

from invar_core import Job, JobResult, Report
from invar_python.project import Project, SourceFile


@frozen(kw_only=True)
class Task:
    """A job that must give one check of `kind` for each of `subjects`. Any that it leaves out is unchecked.

    The job returns `findings(...)`. They are cached under `name` until `key`, the job's payload, the settings, the
    verifier's code or an installed package changes. If the job crashes, dies or times out, `recover` may turn that
    into a report, or into another job to try.
    """

    name: str
    key: str
    kind: str
    subjects: tuple[str, ...]
    job: Job
    recover: Callable[[JobResult], Report | Job | None] | None = None


@frozen(kw_only=True)
class GuardRun:
    """What a verifier's `plan(run)` is given. It yields tasks, and reports for what it can settle without a job."""

    project: Project
    seed: int = 0
    deep: bool = False
    use_cache: bool = True

    def module_address(self, file: SourceFile) -> dict[str, Any]:
        """The data that `load_module` needs in a worker."""
        roots = list(dict.fromkeys([file.import_root, *self.project.import_roots]))
        seconds = self.project.settings.timeout_import
        return {"path": file.path, "module": file.module, "roots": roots, "seconds": seconds}
