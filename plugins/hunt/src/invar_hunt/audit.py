"""`--hunt`: one job for each public function that has no contract, and what they found, likeliest first."""

from collections.abc import Iterator

from attrs import evolve

from invar_core import (
    Check,
    Issue,
    Job,
    JobEnd,
    JobResult,
    Location,
    Outcome,
    Remediation,
    Report,
    Severity,
    Table,
    from_plain,
    to_plain,
)
from invar_hunt.leads import BROKEN_LAW, CRASH, KIND, LIKELY_LAW, HuntRequest, Lead
from invar_python import AuditRun, Function, Note, SourceFile, Task, Zone

_JOB = "invar_hunt.job:run"
_CALLED_BY_USERS = ("__init__", "__call__", "__str__")
_ADVICE = {
    CRASH: "If this input should work, fix the function. If not, rule it out in @pre. This contract keeps it checked:",
    BROKEN_LAW: "If the law is meant, fix the code, or limit the law with `when=`. This line keeps it checked:",
    LIKELY_LAW: "If the law is meant, this line keeps it checked:",
}


def run(audit: AuditRun) -> Report:
    if not audit.runs_code:
        return _skipped("project", "--static and --contracts-only run no code")
    hunted = {
        f"{file.path}::{function.name}": (file, function)
        for file in audit.run.project.selected
        for function in file.functions
        if file.zone != Zone.TESTS and _is_hunted(function)
    }
    if not hunted:
        return _skipped("project", "no selected file has a public function without a contract")
    report, data = audit.execute(_plan(audit, subject, *pair) for subject, pair in hunted.items())
    # Nobody promised anything of these functions, so one that cannot be searched leaves no promise unchecked.
    checks = tuple(
        evolve(check, outcome=Outcome.SKIPPED) if check.outcome == Outcome.UNCHECKED else check
        for check in report.checks
    )
    leads = [(subject, lead) for subject in hunted for lead in from_plain(data.get(subject) or [], list[Lead])]
    ranked = list(enumerate(_ranked(leads), 1))
    issues = tuple(_issue(rank, subject, lead, *hunted[subject]) for rank, (subject, lead) in ranked)
    rows = tuple((rank, subject, lead.message) for rank, (subject, lead) in ranked if lead.code != LIKELY_LAW)
    tables = (Table("Hunt, likeliest bug first", ("rank", "function", "finding"), rows),) if rows else ()
    return evolve(report, checks=checks, issues=issues, tables=tables)


def _is_hunted(function: Function) -> bool:
    """A private function may rely on what its callers have checked, so it is reached only through them."""
    is_public = all(part in _CALLED_BY_USERS or not part.startswith("_") for part in function.name.split("."))
    is_overload = "typing.overload" in function.decorators or "@" in function.name
    return is_public and not (is_overload or function.has_contract or function.is_nested or function.is_class)


def _plan(audit: AuditRun, subject: str, file: SourceFile, function: Function) -> Task | Report:
    if file.zone == Zone.SHELL and not audit.run.project.settings.verify_shell:
        return _skipped(subject, "it is in the shell; set verify_shell = true to call it with generated inputs")
    search = audit.run.search_request(file, function)
    if not search.searchers:
        return _skipped(subject, "no plugin that generates inputs is installed")
    if not audit.run.deep:  # the first is the cheapest, and a project has many functions
        search = evolve(search, searchers=dict(list(search.searchers.items())[:1]))
    job = audit.run.search_job(_JOB, HuntRequest(search))
    return Task(name=subject, key=audit.run.search_key(file), kind=KIND, subjects=(subject,), job=job, recover=_recover)


def _recover(result: JobResult) -> Job | None:
    """No time limit can end a call such as `10**n` in C, so the worker is lost."""
    request = from_plain(result.job.payload, HuntRequest)
    if result.end == JobEnd.RAISED or request.keeps_small or not Note.read(result.note).is_from_search:
        return None
    return evolve(result.job, payload=to_plain(evolve(request, keeps_small=True)))


def _ranked(leads: list[tuple[str, Lead]]) -> Iterator[tuple[str, Lead]]:
    causes = set()
    for subject, lead in sorted(leads, key=lambda pair: (-pair[1].score, len(pair[1].call), pair[0])):
        if lead.cause not in causes:
            causes.add(lead.cause)
            yield subject, lead


def _issue(rank: int, subject: str, lead: Lead, file: SourceFile, function: Function) -> Issue:
    place = Location(lead.file, lead.line, 1) if lead.file else Location(file.path, function.line, 1)
    keep = Remediation("ADD_CONTRACT", "\n".join([_ADVICE[lead.code], *lead.contract]), {"contract": lead.contract})
    evidence = {"rank": rank, "score": lead.score, "reasons": lead.reasons, "contract": lead.contract}
    call = {"call": lead.call} if lead.call else {}
    return Issue(lead.code, Severity.INFO, subject, lead.message, place, call | evidence, (keep,))


def _skipped(subject: str, reason: str) -> Report:
    return Report(checks=(Check(subject, KIND, Outcome.SKIPPED, detail=reason),))
