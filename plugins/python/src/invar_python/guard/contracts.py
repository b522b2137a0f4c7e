"""Planning one `contract` check for each contracted function."""

from collections.abc import Iterator
from typing import Any

from attrs import evolve

from invar_core import Check, Job, JobEnd, JobResult, Outcome, Report, code_fingerprint, digest, reference_to
from invar_python.hookspecs import Searcher
from invar_python.project import Function, SourceFile, Zone
from invar_python.tasks import GuardRun, Task

KIND = "contract"
_JOB = "invar_python.contracts.job:verify"
_DEEP_FACTOR = 10
_MAX_INCIDENTS = 5


def skip_contracts(run: GuardRun, reason: str) -> Iterator[Report]:
    subjects = [
        f"{file.path}::{each.name}" for file in run.project.selected for each in file.functions if each.has_contract
    ]
    yield Report(checks=tuple(Check(subject, KIND, Outcome.SKIPPED, detail=reason) for subject in subjects))


def plan_contracts(run: GuardRun) -> Iterator[Task | Report]:
    context, settings = run.project.context, run.project.settings
    searchers: list[Searcher] = sorted(context.collect("invar_searchers").values(), key=lambda each: each.order)
    engines = code_fingerprint(*(searcher.search for searcher in searchers))
    factor = _DEEP_FACTOR if run.deep else 1
    shared = {
        "searchers": {searcher.name: reference_to(searcher.search) for searcher in searchers},
        "kept_in": f"{context.kernel.settings.host.cache_dir}/counterexamples" if run.use_cache else None,
        "budget": {
            "seed": run.seed,
            "examples": settings.max_examples * factor,
            "paths": settings.max_paths * factor,
            "call_seconds": settings.timeout_call,
            "sampling_seconds": settings.timeout_hypothesis,
            "solving_seconds": min(settings.timeout_crosshair, settings.timeout_crosshair_per_condition * factor),
        },
    }
    preload = tuple(address.rpartition(":")[0] for address in (_JOB, *(reference_to(s.search) for s in searchers)))
    timeout = 2 * (settings.timeout_hypothesis + settings.timeout_crosshair) + 60
    for file in run.project.selected:
        for function in file.functions:
            if not (function.has_contract or function.may_have_contract):
                continue
            subject = f"{file.path}::{function.name}"
            if settled := _settled_unrun(run, file, function, has_searchers=bool(searchers)):
                if function.has_contract or settled[0] == Outcome.UNCHECKED:
                    yield Report(checks=(Check(subject, KIND, settled[0], detail=settled[1]),))
                continue
            target = {"name": function.name, "line": function.line, "is_certain": function.has_contract}
            payload: dict[str, Any] = {
                "module": run.module_address(file),
                "function": target,
                "incidents": [],
                **shared,
            }
            yield Task(
                name=subject,
                key=digest(engines, run.project.closure_digest(file)),
                kind=KIND,
                subjects=(subject,) if function.has_contract else (),
                job=Job(run=_JOB, payload=payload, timeout=timeout, group=file.path, preload=preload),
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
        return Outcome.UNCHECKED, "no verifier is installed. Install invar-verify-hypothesis or invar-verify-crosshair"
    return None


def _recover(result: JobResult) -> Job | Report:
    """When a call hung or ended its worker, the note holds its input. A new worker takes the search up from there."""
    payload: dict[str, Any] = result.job.payload
    if result.end != JobEnd.RAISED and result.note.startswith("call ") and len(payload["incidents"]) < _MAX_INCIDENTS:
        incident = {"note": result.note, "is_death": result.end == JobEnd.DIED, "error": result.error}
        return evolve(result.job, payload={**payload, "incidents": [*payload["incidents"], incident]})
    if payload["function"]["is_certain"]:
        return Report()
    subject = f"{payload['module']['path']}::{payload['function']['name']}"
    return Report(checks=(Check(subject, KIND, Outcome.UNCHECKED, detail=f"the check was cut short: {result.error}"),))
