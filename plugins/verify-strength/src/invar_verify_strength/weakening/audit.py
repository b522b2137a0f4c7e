"""The audit: read what the files show, and have workers compare the contracts that differ."""

import ast
import re
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

from attrs import evolve

from invar_core import Check, Location, Outcome, Report, from_plain
from invar_core.weakening import KIND, NOT_COMPARED, Weakening, change_id
from invar_python import AuditRun, FunctionAddress, Task, Zone
from invar_python.versions import History, undisturbed
from invar_verify_strength.weakening.codes import CONTRACT, SKIP
from invar_verify_strength.weakening.requests import Answer, ComparisonRequest, ContractEdit
from invar_verify_strength.weakening.texts.assertions import hidden_methods, weakened_assertions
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

    @property
    def terms_differ(self) -> bool:
        return (
            self.is_bare
            or not (self.after and self.new and self.new.may_have_terms)
            or self.before.whole != self.after.whole
        )

    def change(self, code: str, message: str, evidence: dict[str, Any] | None = None) -> Weakening:
        """All that is found about one edit of a contract shares an id, whichever input shows it."""
        identity = change_id(CONTRACT, self.old.subject, self.before.whole, self.after and self.after.whole)
        place = Location(self.new.file.path, self.new.function.line, 1) if self.new else Location(self.old.file.path)
        return Weakening(code, self.subject, message, identity, place, evidence or {})


def run(audit: AuditRun) -> list[Weakening | Report]:
    history = History(audit.run.project, audit.commit or audit.base or "HEAD")
    changes, searched = _read(audit, history)
    held: list[Check] = []
    skipped = {change.subject for change in changes if change.code == SKIP}
    for pair, answer, is_cached in _answers(audit, history, searched):
        found = [change for change in answer.found if change.code != SKIP or pair.subject not in skipped]
        changes += [pair.change(change.code, change.message, change.evidence) for change in found]
        doubts = [] if found else answer.doubts
        changes += [pair.change(NOT_COMPARED, doubt) for doubt in doubts]
        if reason := "; ".join(doubts):
            held.append(Check(pair.subject, KIND, Outcome.SKIPPED, detail=reason))
        elif answer.basis:
            check = Check(
                pair.subject, KIND, Outcome.HELD, answer.basis, f"no weaker on {' and '.join(answer.efforts)}"
            )
            held.append(evolve(check, cached=is_cached))
    changed = {change.subject for change in changes}
    return [*changes, Report(checks=tuple(check for check in held if check.subject not in changed))]


@undisturbed()
def _read(audit: AuditRun, history: History) -> tuple[list[Weakening], list[_Pair]]:
    """What the files show, and the contracts that take a search."""
    project = audit.run.project
    comparison = Comparison(history, audit.paths)
    changes = [
        *_unreadable(comparison),
        *weakened_doctests(comparison),
        *weakened_assertions(comparison),
        *hidden_methods(comparison),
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


def _unreadable(comparison: Comparison) -> Iterator[Weakening]:
    for path, problem in comparison.unreadable.items():
        if comparison.is_asked(path):
            identity = change_id(path, *(version.version.text(path) for version in (comparison.then, comparison.now)))
            yield Weakening(NOT_COMPARED, path, problem, identity, Location(path))


def _differing_contracts(comparison: Comparison, plugged: Iterable[str]) -> Iterator[_Pair]:
    libraries = {"invar_runtime", "invar", "deal", "icontract", *plugged}
    bare = dict(comparison.methods_under_invariants())
    for old, new in comparison.contracts():
        if comparison.is_asked(old.file.path, new) and old not in bare:
            before, after = comparison.fingerprints(old, new)
            is_heir = (old.holders or old.function.is_class) and not old.function.decorators
            if not (old.function.has_contract or is_heir) and libraries.isdisjoint(before.libraries):
                continue  # a decorator of the project's own, which turns out to be no contract
            if (pair := _Pair(old, new, before, after)).terms_differ:
                yield pair
    for old, new in bare.items():
        if comparison.is_asked(old.file.path, new):
            yield _Pair(old, new, *comparison.fingerprints(old, new), is_bare=True)


def _lost_declarations(pair: _Pair) -> Iterator[Weakening]:
    """deal also has declarations that are no condition on an input or a result."""

    def written(unit: Unit) -> set[str]:
        decorators = zip(unit.function.decorators, getattr(unit.node, "decorator_list", ()), strict=False)
        return {ast.unparse(node).replace(unit.word, "...") for name, node in decorators if name in _NO_CLAUSES}

    def occasions(unit: Unit) -> set[str]:
        """When icontract checks an invariant."""
        calls = (node for node in getattr(unit.node, "decorator_list", ()) if isinstance(node, ast.Call))
        given = (ast.unparse(one.value) for call in calls for one in call.keywords if one.arg == "check_on")
        words = {word for text in given for word in re.findall(r"\b(?:CALL|SETATTR|ALL)\b", text) or [text]}
        return {"CALL", "SETATTR"} if "ALL" in words else words or {"CALL"}

    if (
        pair.new
        and pair.old.function.is_class
        and pair.new.function.has_contract
        and occasions(pair.old) - occasions(pair.new)
    ):
        yield pair.change(
            CONTRACT, f"{pair.old.name}: check_on now checks its invariant less often", {"change": "check_on"}
        )

    if pair.new and (lost := written(pair.old) - written(pair.new)):
        yield pair.change(NOT_COMPARED, f"@{min(lost)} was changed or removed, and no search can judge that")


def _settled_unrun(pair: _Pair, audit: AuditRun) -> Weakening | None:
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


def _answers(audit: AuditRun, history: History, pairs: list[_Pair]) -> Iterator[tuple[_Pair, Answer, bool]]:
    """One job for each file, since each job must lay out the base's files. Each answer says whether it was cached."""
    by_file: dict[str, list[_Pair]] = {}
    for pair in pairs:
        by_file.setdefault((pair.new or pair.old).file.path, []).append(pair)
    report, data = audit.execute([_task(audit, history, path, group) for path, group in by_file.items()])
    checks = {check.subject: check for check in report.checks}
    for path, group in by_file.items():
        lost = Answer(doubts=[checks[path].detail])
        answers = from_plain(data[path], list[Answer]) if data.get(path) else [lost] * len(group)
        for pair, answer in zip(group, answers, strict=True):
            yield pair, answer, checks[path].cached


def _task(audit: AuditRun, history: History, path: str, pairs: list[_Pair]) -> Task:
    run = audit.run
    unit = pairs[0].new or pairs[0].old
    edits = [_edit_of(pair, audit, history) for pair in pairs]
    request = ComparisonRequest(search=run.search_request(unit.file, unit.function), commit=history.commit, edits=edits)
    job = run.search_job(_JOB, request)
    key = run.search_key(run.project.files.get(path, unit.file))
    job = evolve(job, timeout=job.timeout * len(pairs))
    return Task(name=path, key=key, kind=KIND, subjects=(path,), job=job)


def _edit_of(pair: _Pair, audit: AuditRun, history: History) -> ContractEdit:
    old, new, before, after, is_bare = pair
    is_verified = is_bare or old.function.has_contract or old.function.may_have_contract
    roots = tuple(dict.fromkeys([old.file.import_root, *history.then.import_roots]))
    is_shell = any(unit and unit.file.zone == Zone.SHELL for unit in (old, new))
    return ContractEdit(
        old_module=evolve(audit.run.address_of(old.file), roots=roots),
        old=FunctionAddress(old.name, old.function.line, old.function.has_contract),
        new=FunctionAddress(new.name, new.function.line, new.function.has_contract) if new else None,
        is_verified=is_verified,
        is_bare=is_bare,
        is_class=old.function.is_class,
        inputs_differ=not after or before.inputs != after.inputs,
        results_differ=not after or before.results != after.results,
        imports_late=before.imports_late,
        runs_body=not is_shell or audit.run.project.settings.verify_shell,
    )
