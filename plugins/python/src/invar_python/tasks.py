"""How a verifier tells the guard what to run."""

from collections.abc import Callable, Iterable, Mapping
from functools import cached_property
from operator import attrgetter
from typing import TYPE_CHECKING, Any

from attrs import field, frozen

from invar_core import Job, JobResult, Location, Report, code_fingerprint, digest, reference_to, resolve, to_plain
from invar_python.jobs import (
    Budget,
    FunctionAddress,
    InputTypeAddress,
    ModuleAddress,
    Preparation,
    Searching,
    SearchRequest,
)
from invar_python.static.linking.function import Function
from invar_python.static.project import Project, SourceFile

if TYPE_CHECKING:
    from invar_core.git import Commit

_OWN_SETUP = "invar_python.confinement.preparing:start_named"
_DEEP_FACTOR = 10
_INPUT_ROLES = ("shape", "instances", "fallback", "limits")


@frozen(kw_only=True)
class Task:
    """A job that must give one check of `kind` for each of `subjects`. Any that it leaves out is unchecked.

    The job returns `findings(...)`. They are cached under `name` until `key`, the job's payload, the settings, the
    verifier's code or an installed package changes. If the job crashes, dies or times out, `recover` may turn that
    into a report, or into another job to try.

    A task that is `about` one function or docstring needs no source in its `key`. Its findings rest on the code that
    its job used, and move with that code, so a "line" in its payload is no part of the key. If its reports also have
    line numbers in their text, `renumber` is given one, with the function that gives each line's new number.
    """

    name: str
    key: str
    kind: str
    subjects: tuple[str, ...]
    job: Job
    recover: Callable[[JobResult], Report | Job | None] | None = None
    about: Location | None = None
    renumber: Callable[[Report, Callable[[int], int]], Report] | None = None


@frozen(kw_only=True)
class GuardRun:
    """What a verifier's `plan(run)` is given. It yields tasks, and reports for what it can settle without a job.

    `recorded` has, by subject, the tests' calls that a contract's verdict rests on.
    """

    project: Project
    seed: int = 0
    deep: bool = False
    use_cache: bool = True
    recorded: Mapping[str, tuple[str, ...]] = field(factory=dict, hash=False)

    def module_address(self, file: SourceFile) -> dict[str, Any]:
        """`address_of` as JSON data, for a payload of your own."""
        address: dict[str, Any] = to_plain(self.address_of(file))
        return address

    def address_of(self, file: SourceFile) -> ModuleAddress:
        """What `load_module` needs in a worker."""
        settings = self.project.settings
        preparations, preparing_code = self._prepared(file.path.rpartition("/")[0])
        added_roots = (root for found in preparations for root in found.roots)
        return ModuleAddress(
            path=file.path,
            module=file.module,
            roots=tuple(dict.fromkeys([file.import_root, *self.project.import_roots, *added_roots])),
            seconds=settings.timeout_import,
            environment=self._environment,
            writable=(self._saved_in,) if self._saved_in else (),
            allowed=tuple(settings.allow_effects),
            uses_kernel=settings.kernel_confinement,
            preparations=preparations,
            preparing_code=preparing_code,
        )

    def search_request(self, file: SourceFile, function: Function) -> SearchRequest:
        """What `subject_of` needs in a worker."""
        return SearchRequest(
            module=self.address_of(file),
            function=FunctionAddress(function.name, function.line, function.has_contract),
            searchers=self._searchers,
            libraries=self._libraries,
            input_types=self._input_types,
            passed=self.project.passed_to(file, function),
            saved_in=self._saved_in,
            budget=self._budget,
            recorded=self.recorded.get(f"{file.path}::{function.name}", ()),
        )

    def search_job(self, run: str, request: Searching) -> Job:
        """A job whose payload is `request`. Its workers have the searchers loaded, and serve only that file."""
        settings = self.project.settings
        addresses = (run, *self._searchers.values(), *request.search.eager_inputs)
        return Job(
            run=run,
            payload=to_plain(request),
            timeout=2 * (settings.timeout_hypothesis + settings.timeout_crosshair) + 60,
            group=request.search.module.path,
            preload=(*(address.rpartition(":")[0] for address in addresses), *request.search.module.preload),
        )

    def search_key(self, file: SourceFile | None = None) -> str:
        """The `key` of a task with such a job. One that is `about` a function gives no `file`."""
        return digest(self._engines, self.project.closure_digest(file) if file else "")

    def _prepared(self, folder: str) -> tuple[tuple[Preparation, ...], str]:
        if folder not in self._preparations:
            setups = self.project.context.collect("invar_setups").values()
            found = [preparation for setup in setups if (preparation := resolve(setup.find)(self.project, folder))]
            if named := self.project.settings.setup:
                data = {"named": named}
                found.append(Preparation(name=named, start=_OWN_SETUP, data=data, is_required=True, order=0))
            found.sort(key=attrgetter("order", "name"))
            starts = [preparation.start for preparation in found if preparation.start]
            self._preparations[folder] = tuple(found), code_fingerprint(*starts) if starts else ""
        return self._preparations[folder]

    @cached_property
    def _preparations(self) -> dict[str, tuple[tuple[Preparation, ...], str]]:
        return {}

    @cached_property
    def _searchers(self) -> dict[str, str]:
        searchers = sorted(self.project.context.collect("invar_searchers").values(), key=attrgetter("order"))
        return {searcher.name: reference_to(searcher.search) for searcher in searchers}

    @cached_property
    def _libraries(self) -> dict[str, str]:
        libraries = self.project.context.collect("invar_contract_libraries")
        return {name: library.reader for name, library in libraries.items()}

    @cached_property
    def _input_types(self) -> tuple[InputTypeAddress, ...]:
        return tuple(
            InputTypeAddress(
                name=kind.name,
                modules=kind.modules,
                functions={role: reference_to(code) for role in _INPUT_ROLES if (code := getattr(kind, role))},
            )
            for kind in sorted(
                self.project.context.collect("invar_input_types").values(), key=attrgetter("order", "name")
            )
        )

    @cached_property
    def _budget(self) -> Budget:
        settings, factor = self.project.settings, _DEEP_FACTOR if self.deep else 1
        return Budget(
            seed=self.seed,
            examples=settings.max_examples * factor,
            paths=settings.max_paths * factor,
            call_seconds=settings.timeout_call,
            sampling_seconds=settings.timeout_hypothesis,
            solving_seconds=min(settings.timeout_crosshair, settings.timeout_crosshair_per_condition * factor),
        )

    @cached_property
    def _saved_in(self) -> str | None:
        return f"{self.project.context.kernel.settings.host.cache_dir}/counterexamples" if self.use_cache else None

    @cached_property
    def _environment(self) -> dict[str, str]:
        libraries = self.project.context.collect("invar_contract_libraries").values()
        return {name: value for library in libraries for name, value in library.environment}

    @cached_property
    def _engines(self) -> str:
        inputs = (code for kind in self._input_types for code in kind.functions.values())
        return code_fingerprint(*self._searchers.values(), *self._libraries.values(), *inputs)


@frozen(kw_only=True)
class AuditRun:
    """What an audit is given.

    `paths` are those that the user named, and `base` is the git ref. `verdicts` is what the verifiers found, and
    `inputs` has, by subject, the encoded valid inputs of each contract that held. `execute` runs tasks through the
    guard's cache and workers. It gives their joined report, and the `data` of their findings by task name.
    An audit that compares also gets the `commit` that `base` stands for. `is_strict` is --strict.
    """

    run: GuardRun
    paths: tuple[str, ...]
    base: str | None
    runs_code: bool
    verdicts: Report
    inputs: Mapping[str, list[str]]
    execute: Callable[[Iterable[Task | Report]], tuple[Report, dict[str, Any]]]
    commit: "Commit | None" = None
    is_strict: bool = False
