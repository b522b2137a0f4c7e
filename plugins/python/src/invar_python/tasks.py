"""How a verifier tells the guard what to run."""

from collections.abc import Callable, Iterable, Mapping
from functools import cached_property
from typing import TYPE_CHECKING, Any

from attrs import frozen

from invar_core import Job, JobResult, Report, code_fingerprint, digest, reference_to
from invar_python.project import Function, Project, SourceFile

if TYPE_CHECKING:
    from invar_core.git import Commit

_DEEP_FACTOR = 10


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
        settings = self.project.settings
        return {
            "path": file.path,
            "module": file.module,
            "roots": roots,
            "seconds": settings.timeout_import,
            "set": self._environment,
            "writable": [self._kept_in] if self._kept_in else [],
            "allowed": list(settings.allow_effects),
            "uses_kernel": settings.kernel_confinement,
        }

    def search_job(self, run: str, file: SourceFile, function: Function, **extra: Any) -> Job:
        """A job about one function. Its payload, which also holds `extra`, is what `subject_of` takes."""
        settings = self.project.settings
        target = {"name": function.name, "line": function.line, "is_certain": function.has_contract}
        return Job(
            run=run,
            payload={"module": self.module_address(file), "function": target, **self._searching, **extra},
            timeout=2 * (settings.timeout_hypothesis + settings.timeout_crosshair) + 60,
            group=file.path,
            preload=tuple(each.rpartition(":")[0] for each in (run, *self._searching["searchers"].values())),
        )

    def search_key(self, file: SourceFile) -> str:
        """The `key` of a task with such a job."""
        return digest(self._engines, self.project.closure_digest(file))

    @cached_property
    def _searching(self) -> dict[str, Any]:
        context, settings = self.project.context, self.project.settings
        searchers = sorted(context.collect("invar_searchers").values(), key=lambda each: each.order)
        factor = _DEEP_FACTOR if self.deep else 1
        return {
            "searchers": {each.name: reference_to(each.search) for each in searchers},
            "libraries": {name: each.reader for name, each in context.collect("invar_contract_libraries").items()},
            "kept_in": self._kept_in,
            "budget": {
                "seed": self.seed,
                "examples": settings.max_examples * factor,
                "paths": settings.max_paths * factor,
                "call_seconds": settings.timeout_call,
                "sampling_seconds": settings.timeout_hypothesis,
                "solving_seconds": min(settings.timeout_crosshair, settings.timeout_crosshair_per_condition * factor),
            },
        }

    @property
    def _kept_in(self) -> str | None:
        return f"{self.project.context.kernel.settings.host.cache_dir}/counterexamples" if self.use_cache else None

    @cached_property
    def _environment(self) -> dict[str, str]:
        libraries = self.project.context.collect("invar_contract_libraries").values()
        return {name: value for each in libraries for name, value in each.environment}

    @cached_property
    def _engines(self) -> str:
        return code_fingerprint(*self._searching["searchers"].values(), *self._searching["libraries"].values())


@frozen(kw_only=True)
class AuditRun:
    """What an audit is given.

    `paths` are those that the user named, and `base` is the git ref. `verdicts` is what the verifiers found, and
    `inputs` has, by subject, the encoded valid inputs of each contract that held. `execute` runs tasks through the
    guard's cache and workers. It gives their joined report, and the `data` of their findings by task name.
    An audit that compares also gets the `commit` that `base` stands for.
    """

    run: GuardRun
    paths: tuple[str, ...]
    base: str | None
    runs_code: bool
    verdicts: Report
    inputs: Mapping[str, list[str]]
    execute: Callable[[Iterable[Task | Report]], tuple[Report, dict[str, Any]]]
    commit: "Commit | None" = None
