"""`--mutation`: one job for each function, and the figures of them all."""

import re
from collections import Counter
from collections.abc import Callable, Iterator
from importlib.util import decode_source

from attrs import evolve

from invar_core import (
    Basis,
    Check,
    Issue,
    Job,
    JobEnd,
    JobResult,
    Location,
    Metric,
    Outcome,
    Report,
    Table,
    digest,
    from_plain,
    to_plain,
)
from invar_python import AuditRun, Function, Note, SourceFile, Task, Zone
from invar_python.suite import Recording, Suite, belongs_to_tests
from invar_verify_strength.mutation.fates import (
    KIND,
    MUTANT,
    NO_CHECKS,
    PASS_MARK,
    Docstring,
    Fate,
    MutationRequest,
    noticed_and_scored,
    score_of,
)
from invar_verify_strength.requests import HeldDoctest
from invar_verify_strength.settings import mutation_settings
from invar_verify_strength.sources import Source
from invar_verify_strength.verdicts import (
    Verdicts,
    bodies_in,
    classes_around,
    subject_name,
    without_checks,
    without_code,
)

_JOB = "invar_verify_strength.mutation.job:run"
_MAX_LOST = 20
_GRACE_SECONDS = 60
_LINES = re.compile(r"(?<=from the original, at line\(s\))[ \d,]+|^@@ .* @@$", re.MULTILINE)
_NUMBER = re.compile(r"(?<=[ +-])\d+")


def run(audit: AuditRun) -> Report:
    if settled := without_code(audit, KIND):
        return settled
    verdicts = Verdicts(audit)
    suite = Suite(audit.run, audit.execute)
    tests = _tests_by_subject(audit, verdicts, suite)
    files = audit.run.project.selected
    report, data = audit.execute(job for file in files for job in _plan(audit, verdicts, file, suite, tests))
    if all(check.detail.startswith(NO_CHECKS) for check in report.checks):
        return Report.combine([report, without_checks(audit, KIND, "a contract, a doctest or a test")])
    return Report.combine([report, _figures({name: Counter(fates) for name, fates in sorted(data.items()) if fates})])


def _tests_by_subject(audit: AuditRun, verdicts: Verdicts, suite: Suite) -> dict[str, Recording]:
    """A function with no contract also gets their calls, as inputs that may tell a survivor from the original."""
    tests = suite.reaching(
        subject_name(file, function.name)
        for file in audit.run.project.selected
        for function in bodies_in(file)
        if not (belongs_to_tests(file.path) or _settled(audit, verdicts, file, function, has_checks=True))
    )
    bare = [subject for subject, found in tests.items() if found.tests and subject not in audit.inputs]
    recordings = suite.recordings(bare, is_thorough=False)
    return tests | {subject: evolve(tests[subject], calls=found.calls) for subject, found in recordings.items()}


def _plan(
    audit: AuditRun, verdicts: Verdicts, file: SourceFile, suite: Suite, tests: dict[str, Recording]
) -> Iterator[Task | Report]:
    settings = mutation_settings(audit.run.project.context)
    doctests, source = verdicts.doctests(file), None
    for function in bodies_in(file):
        subject = subject_name(file, function.name)
        own = verdicts.contracts(file, [function])
        invariants = verdicts.contracts(file, classes_around(file, function.name))
        found = tests.get(subject, Recording())
        has_checks = bool(own or invariants or doctests or found.tests)
        if settled := _settled(audit, verdicts, file, function, has_checks=has_checks):
            if file.zone != Zone.TESTS or settled[1] != NO_CHECKS:
                detail = settled[1] + (f" and passes ({found.problem})" if found.problem else "")
                yield Report(checks=(Check(subject, KIND, settled[0], detail=detail),))
            continue
        source = source or _source_of(audit, file)
        search = audit.run.search_request(file, function)
        search = search if own else evolve(search, recorded=found.calls)
        if (contract := verdicts.of(file, function.name, "contract")) and contract.basis == Basis.SAMPLED:
            search = evolve(search, budget=evolve(search.budget, paths=1))  # the solver got nowhere on the original
        request = MutationRequest(
            search=search,
            inputs=own[0].inputs if own else None,
            invariants=invariants,
            docstrings=_that_may_call(function.name, doctests, source),
            is_random=any("random" in line for line in source.lines),
            doctest_flags=verdicts.doctest_flags,
            seconds=settings.mutation_timeout,
            tests=suite.selection(found.tests) if found.tests else None,
            uncounted=found.problem if found.tests else "",
        )
        job = evolve(audit.run.search_job(_JOB, request), timeout=settings.mutation_timeout + _GRACE_SECONDS)
        yield Task(
            name=subject,
            # A diff shows the line after the function.
            key=digest(audit.run.search_key(), suite.key, *source.lines[function.end_line : -1][:1]),
            about=Location(file.path, function.line),
            kind=KIND,
            subjects=(subject,),
            job=job,
            recover=_recover,
            renumber=_renumbered,
        )


def _source_of(audit: AuditRun, file: SourceFile) -> Source:
    return Source(decode_source((audit.run.project.context.root / file.path).read_bytes()))


def _that_may_call(name: str, doctests: list[HeldDoctest], source: Source) -> list[Docstring]:
    """The function's own come first."""
    short_name = name.removesuffix(".setter").removesuffix(".deleter").rpartition(".")[2]
    found = []
    for held in doctests:
        owner, text = held.owner, source.docstrings.get(held.line, "")
        is_own = f"{owner}.".startswith(f"{name}.")
        if is_own or not owner or name.startswith(f"{owner}.") or short_name in text:
            found.append(Docstring(text, is_own))
    return sorted(found, key=lambda docstring: not docstring.is_own)


def _renumbered(report: Report, new_line: Callable[[int], int]) -> Report:
    def renumbered(text: str) -> str:
        return _LINES.sub(lambda lines: _NUMBER.sub(lambda line: str(new_line(int(line[0]))), lines[0]), text)

    def with_new_lines(issue: Issue) -> Issue:
        diff = {"diff": renumbered(issue.evidence["diff"])} if "diff" in issue.evidence else {}
        return evolve(issue, message=renumbered(issue.message), evidence=issue.evidence | diff)

    checks = tuple(evolve(check, detail=renumbered(check.detail)) for check in report.checks)
    return evolve(report, checks=checks, issues=tuple(map(with_new_lines, report.issues)))


def _settled(
    audit: AuditRun, verdicts: Verdicts, file: SourceFile, function: Function, *, has_checks: bool
) -> tuple[Outcome, str] | None:
    if file.zone == Zone.SHELL and not audit.run.project.settings.verify_shell:
        return Outcome.SKIPPED, "it is in the shell; set verify_shell = true to mutate it"
    if obstacle := verdicts.obstacle(file, function.name):
        return Outcome.UNCHECKED, obstacle
    contract = verdicts.of(file, function.name, "contract")
    if contract and contract.outcome == Outcome.SKIPPED and not verdicts.has_held(file, function.name, "doctest"):
        return Outcome.SKIPPED, contract.detail
    return None if has_checks else (Outcome.SKIPPED, NO_CHECKS)


def _recover(result: JobResult) -> Job | None:
    """A mutant that ended its worker is killed, and one that hung it has timed out. A new worker judges the rest."""
    if result.end == JobEnd.RAISED:
        return None
    request, note = from_plain(result.job.payload, MutationRequest), Note.read(result.note)
    if note.activity == MUTANT and len(request.lost) < _MAX_LOST:
        fate = Fate.KILLED if result.end == JobEnd.DIED else Fate.TIMEOUT
        return evolve(result.job, payload=to_plain(evolve(request, lost={**request.lost, note.detail: fate})))
    if note.is_from_search and request.may_search:
        return evolve(result.job, payload=to_plain(evolve(request, may_search=False)))
    return None


def _figures(by_function: dict[str, Counter[str]]) -> Report:
    if not by_function:
        return Report()
    fates: Counter[str] = sum(by_function.values(), Counter())
    labels = {Fate.TIMEOUT: "timed out", Fate.ERROR: "not judged", Fate.INDISTINGUISHABLE: "not told apart"}
    metrics = [
        Metric("mutation_total", "Mutants", fates.total()),
        *(Metric(f"mutation_{fate}", f"Mutants {labels.get(fate, fate)}", fates[fate]) for fate in Fate),
    ]
    if (score := score_of(fates)) is not None:
        detail = "{} of {} noticed; each function needs {}%".format(*noticed_and_scored(fates), PASS_MARK)
        metrics.insert(0, Metric("mutation_score", "Mutation score", score, "%", maximum=100, detail=detail))
    rows = (
        (name, score_of(fates), fates.total(), *(fates[fate] for fate in Fate)) for name, fates in by_function.items()
    )
    table = Table(
        "Mutation", ("function", "score", "total", *(fate.value for fate in Fate)), tuple(rows), is_detail=True
    )
    return Report(metrics=tuple(metrics), tables=(table,))
