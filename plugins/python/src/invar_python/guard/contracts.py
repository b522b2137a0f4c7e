"""Planning one `contract` check for each contracted function."""

from collections.abc import Iterator

from attrs import evolve

from invar_core import Check, Job, JobEnd, JobResult, Location, Outcome, Report, from_plain, to_plain
from invar_python.contracts.requests import ContractRequest, Incident
from invar_python.contracts.saved import SavedCounterexamples
from invar_python.notes import Note
from invar_python.static.files.zones import Zone
from invar_python.static.linking.function import Function
from invar_python.static.project import SourceFile
from invar_python.tasks import GuardRun, Task
from invar_python.uninstalled import NO_SEARCHER

KIND = "contract"
_JOB = "invar_python.contracts.job:verify"
_CLASS_JOB = "invar_python.contracts.sequences.job:verify"
_MAX_INCIDENTS = 5


def skip_contracts(run: GuardRun, reason: str) -> Iterator[Report]:
    subjects = [
        f"{file.path}::{function.name}"
        for file in run.project.selected
        for function in file.functions
        if function.has_contract
    ]
    yield Report(checks=tuple(Check(subject, KIND, Outcome.SKIPPED, detail=reason) for subject in subjects))


def plan_contracts(run: GuardRun, *, wants_inputs: bool = False) -> Iterator[Task | Report]:
    has_searchers = bool(run.project.context.collect("invar_searchers"))
    for file in run.project.selected:
        for function in file.functions:
            if not (function.has_contract or function.may_have_contract):
                continue
            subject = f"{file.path}::{function.name}"
            if settled := _settled_unrun(run, file, function, has_searchers=has_searchers):
                if function.has_contract or settled[0] == Outcome.UNCHECKED:
                    yield Report(checks=(Check(subject, KIND, settled[0], detail=settled[1]),))
                continue
            yield contract_task(run, file, function, wants_inputs=wants_inputs)


def contract_task(run: GuardRun, file: SourceFile, function: Function, *, wants_inputs: bool) -> Task:
    subject = f"{file.path}::{function.name}"
    wants_inputs |= run.use_cache  # for a later audit
    request = ContractRequest(search=run.search_request(file, function), wants_inputs=wants_inputs)
    job = run.search_job(_CLASS_JOB if function.is_class else _JOB, request)
    return Task(
        name=subject,
        key=run.search_key(),
        about=Location(file.path, function.line),
        kind=KIND,
        subjects=(subject,) if function.has_contract else (),
        job=evolve(job, carries=SavedCounterexamples.files_of(request.search)),
        recover=_recover,
    )


def _settled_unrun(
    run: GuardRun, file: SourceFile, function: Function, *, has_searchers: bool
) -> tuple[Outcome, str] | None:
    if file.zone == Zone.SHELL and not run.project.settings.verify_shell:
        return Outcome.SKIPPED, "it is in the shell; set verify_shell = true to call it with generated inputs"
    if function.is_nested and (not function.has_contract or "invar_runtime.skip_property_test" in function.decorators):
        return Outcome.SKIPPED, "@skip_property_test"
    if function.is_nested:
        advice = "Move it to the module's top level, or add @skip_property_test with a reason"
        return Outcome.UNCHECKED, f"it is defined inside a function, where nothing else can call it. {advice}"
    if not has_searchers:
        return Outcome.UNCHECKED, f"no verifier is installed. {NO_SEARCHER}"
    return None


def _recover(result: JobResult) -> Job | Report:
    """When a call hung or ended its worker, the note holds its input. A new worker takes the search up from there."""
    request, note = from_plain(result.job.payload, ContractRequest), Note.read(result.note)
    if result.end != JobEnd.RAISED and note.is_from_search and len(request.incidents) < _MAX_INCIDENTS:
        incident = Incident(note=note, is_death=result.end == JobEnd.DIED, error=result.error)
        return evolve(result.job, payload=to_plain(evolve(request, incidents=(*request.incidents, incident))))
    if request.search.function.is_certain:
        return Report()
    subject = request.search.subject
    return Report(checks=(Check(subject, KIND, Outcome.UNCHECKED, detail=f"the check was cut short: {result.error}"),))
