"""The audit: read what the files show, and have workers compare the contracts that differ."""

import ast
from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import Any, NamedTuple

from attrs import evolve

from invar_core import Basis, Check, Location, Outcome, Report, UsageError
from invar_python import AuditRun, Task, Zone
from invar_python.versions import History, undisturbed
from invar_verify_strength.weakening.acceptance_file import NAME, Acceptance, parse_acceptances, read_acceptances
from invar_verify_strength.weakening.changes import CONTRACT, KIND, NOT_COMPARED, SKIP, Change, change_id, reported
from invar_verify_strength.weakening.texts.assertions import weakened_assertions
from invar_verify_strength.weakening.texts.comparison import Comparison
from invar_verify_strength.weakening.texts.doctests import weakened_doctests
from invar_verify_strength.weakening.texts.escapes import moves_out_of_the_core, new_escapes, new_skips
from invar_verify_strength.weakening.texts.fingerprints import Fingerprint
from invar_verify_strength.weakening.texts.settings import grown_baseline, looser_settings
from invar_verify_strength.weakening.texts.sources import Unit

_JOB = "invar_verify_strength.weakening.live.job:compare"
_NO_CLAUSES = ("deal.has", "deal.pure", "deal.safe", "deal.reason", "deal.example")


class _Pair(NamedTuple):
    """One that `is_bare` is a method that only its class's invariant checked."""

    old: Unit
    new: Unit | None
    before: Fingerprint
    after: Fingerprint | None
    is_bare: bool = False

    @property
    def subject(self) -> str:
        return (self.new or self.old).subject

    def change(self, code: str, message: str, evidence: dict[str, Any] | None = None) -> Change:
        """All that is found about one edit of a contract shares an id, whichever input shows it."""
        identity = change_id(CONTRACT, self.old.subject, self.before.whole, self.after and self.after.whole)
        place = Location(self.new.file.path, self.new.function.line, 1) if self.new else Location(self.old.file.path)
        return Change(code, self.subject, message, identity, place, evidence or {})


def run(audit: AuditRun) -> Report:
    project, base = audit.run.project, audit.base or "HEAD"
    history = History(project, base)
    accepted = {each.id: each for each in read_acceptances(project.context.root)}
    changes, searched = _read(audit, history)
    held: list[Check] = []
    skipped = {each.subject for each in changes if each.code == SKIP}
    for pair, answer in _answers(audit, history, searched):
        found = [each for each in answer["found"] if each["code"] != SKIP or pair.subject not in skipped]
        changes += [pair.change(**each) for each in found]
        changes += [pair.change(NOT_COMPARED, each) for each in answer["doubts"] if not found]
        if answer["basis"]:
            check = Check(pair.subject, KIND, Outcome.HELD, Basis(answer["basis"]), answer["detail"])
            held.append(evolve(check, cached=answer["cached"]))
    report = reported(changes, base, accepted, _accepted_at_base(history))
    changed = {each.subject for each in changes}
    if not changes:
        detail = f"no check is weaker than at {base} ({history.commit[:12]})"
        held.append(Check(", ".join(audit.paths) or "project", KIND, Outcome.HELD, Basis.OBSERVED, detail))
    return Report.combine([report, Report(checks=tuple(each for each in held if each.subject not in changed))])


@undisturbed()
def _read(audit: AuditRun, history: History) -> tuple[list[Change], list[_Pair]]:
    """What the files show, and the contracts that take a search."""
    project = audit.run.project
    comparison = Comparison(history, audit.paths)
    changes = [
        *_unreadable(comparison),
        *weakened_doctests(comparison),
        *weakened_assertions(comparison),
        *new_skips(comparison),
        *new_escapes(comparison),
        *moves_out_of_the_core(comparison),
        *looser_settings(comparison, project.context),
        *grown_baseline(comparison),
    ]
    searched: list[_Pair] = []
    for pair in _differing_contracts(comparison, project.context.collect("invar_contract_libraries")):
        changes += _lost_declarations(pair)
        if settled := _settled_unrun(pair, audit):
            changes.append(settled)
        else:
            searched.append(pair)
    return changes, searched


def _accepted_at_base(history: History) -> list[Acceptance]:
    with suppress(UsageError):
        return parse_acceptances((history.then.read(NAME) or b"").decode("utf-8-sig", errors="replace"))
    return []


def _unreadable(comparison: Comparison) -> Iterator[Change]:
    for path, problem in comparison.unreadable.items():
        if comparison.is_asked(path):
            identity = change_id(path, *(each.version.text(path) for each in (comparison.then, comparison.now)))
            yield Change(NOT_COMPARED, path, problem, identity, Location(path))


def _differing_contracts(comparison: Comparison, plugged: Iterable[str]) -> Iterator[_Pair]:
    libraries = {"invar_runtime", "invar", "deal", "icontract", *plugged}
    bare = dict(comparison.methods_under_invariants())
    for old, new in comparison.contracts():
        if comparison.is_asked(old.file.path, new) and old not in bare:
            before, after = comparison.fingerprints(old, new)
            is_heir = (old.holders or old.function.is_class) and not old.function.decorators
            if not (old.function.has_contract or is_heir) and libraries.isdisjoint(before.libraries):
                continue  # a decorator of the project's own, which turns out to be no contract
            if not (after and new and new.may_have_terms) or before.whole != after.whole:
                yield _Pair(old, new, before, after)
    for old, new in bare.items():
        if comparison.is_asked(old.file.path, new):
            yield _Pair(old, new, *comparison.fingerprints(old, new), is_bare=True)


def _lost_declarations(pair: _Pair) -> Iterator[Change]:
    """deal also has declarations that are no condition on an input or a result."""

    def written(unit: Unit) -> set[str]:
        decorators = zip(unit.function.decorators, getattr(unit.node, "decorator_list", ()), strict=False)
        return {ast.unparse(node).replace(unit.word, "...") for name, node in decorators if name in _NO_CLAUSES}

    if pair.new and (lost := written(pair.old) - written(pair.new)):
        yield pair.change(NOT_COMPARED, f"@{min(lost)} was changed or removed, and no search can judge that")


def _settled_unrun(pair: _Pair, audit: AuditRun) -> Change | None:
    old, new = pair.old, pair.new
    if old.function.has_contract and not (new and (new.function.has_contract or new.function.may_have_contract)):
        what = "its contract was removed" if new else "it is gone from the checked files, and its contract with it"
        return pair.change(CONTRACT, f"{old.name}: {what}", {"change": "removed"})
    if not audit.runs_code:
        reason = "its contract differs from the base, and comparing them takes a run without --static or -c"
    elif old.function.is_nested or (new and new.function.is_nested):
        reason = "its contract differs from the base, and it is defined inside a function, where nothing can reach it"
    elif not audit.run.project.context.collect("invar_searchers"):
        reason = "no verifier is installed. Install invar-verify-hypothesis or invar-verify-crosshair"
    else:
        return None
    return pair.change(NOT_COMPARED, reason)


def _answers(audit: AuditRun, history: History, pairs: list[_Pair]) -> Iterator[tuple[_Pair, dict[str, Any]]]:
    """One job for each file, since each job must lay out the base's files."""
    by_file: dict[str, list[_Pair]] = {}
    for pair in pairs:
        by_file.setdefault((pair.new or pair.old).file.path, []).append(pair)
    report, data = audit.execute([_task(audit, history, path, group) for path, group in by_file.items()])
    checks = {each.subject: each for each in report.checks}
    for path, group in by_file.items():
        lost = {"found": [], "doubts": [checks[path].detail], "basis": None}
        for pair, answer in zip(group, data.get(path) or [lost] * len(group), strict=True):
            yield pair, {**answer, "cached": checks[path].cached}


def _task(audit: AuditRun, history: History, path: str, pairs: list[_Pair]) -> Task:
    run = audit.run
    unit = pairs[0].new or pairs[0].old
    described = [_described(pair, audit, history) for pair in pairs]
    job = run.search_job(_JOB, unit.file, unit.function, commit=history.commit, pairs=described)
    key = run.search_key(run.project.files.get(path, unit.file))
    job = evolve(job, timeout=job.timeout * len(pairs))
    return Task(name=path, key=key, kind=KIND, subjects=(path,), job=job)


def _described(pair: _Pair, audit: AuditRun, history: History) -> dict[str, Any]:
    old, new, before, after, is_bare = pair
    is_verified = is_bare or old.function.has_contract or old.function.may_have_contract
    roots = list(dict.fromkeys([old.file.import_root, *history.then.import_roots]))
    is_shell = any(each and each.file.zone == Zone.SHELL for each in (old, new))
    return {
        "address": audit.run.module_address(old.file) | {"roots": roots},
        "old": {"name": old.name, "line": old.function.line, "is_certain": old.function.has_contract},
        "is_verified": is_verified,
        "is_bare": is_bare,
        "new": new and {"name": new.name, "line": new.function.line},
        "is_class": old.function.is_class,
        "inputs_differ": not after or before.inputs != after.inputs,
        "results_differ": not after or before.results != after.results,
        "imports_late": before.imports_late,
        "runs_body": not is_shell or audit.run.project.settings.verify_shell,
    }
