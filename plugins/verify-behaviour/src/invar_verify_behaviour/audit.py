"""The audit: compare the changed functions, then the callers that they may affect, and report each cause once."""

from collections.abc import Iterator
from itertools import islice

from attrs import define, evolve, field

from invar_core import (
    Basis,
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
from invar_core.weakening import Weakening, change_id
from invar_python import AuditRun, Function, FunctionAddress, Note, SearchRequest, Task, Zone
from invar_python.suite import Recording, Suite
from invar_python.versions import History, undisturbed
from invar_verify_behaviour.changes import Change, Changes, edited_data
from invar_verify_behaviour.declaring import Declarations, earlier_address
from invar_verify_behaviour.items import Item
from invar_verify_behaviour.requests import KIND, Answer, ComparisonRequest, Edited, Lines, Witness

CHANGED, DECLARED = "behaviour_changed", "behaviour_declared"
_JOB = "invar_verify_behaviour.live.job:compare"
_MAX_CALLERS, _MAX_THOROUGH_CALLERS = 5, 2
_DEEP_FACTOR = 40
_BRIEF_SHARE = 4
_MAX_LOST = 3


@define(eq=False)
class _Comparison:
    """One function to compare. `causes` are the changes that a call of it may run."""

    old: Item
    new: Item
    causes: list[Change]
    answer: Answer = field(factory=Answer)
    is_cached: bool = False
    is_brief: bool = False

    @property
    def own(self) -> Change | None:
        return next((change for change in self.causes if change.new is self.new), None)


def run(audit: AuditRun) -> list[Weakening | Report]:
    history = History(audit.run.project, audit.commit or audit.base or "HEAD")
    data = _left_out(audit, dict.fromkeys(edited_data(history), "it is data, and only code is compared"))
    if not history.edited:
        return data
    with undisturbed():
        changes = Changes(history, audit.run.project.with_importers)
    return [*_Audit(audit, history, changes).findings(), *_left_out(audit, changes.left_out), *data]


def _left_out(audit: AuditRun, reasons: dict[str, str]) -> list[Weakening | Report]:
    """Skipped under `--strict` too, since no test would get them compared."""
    checks = tuple(
        Check(subject, KIND, Outcome.SKIPPED, detail=f"{subject.rpartition('::')[2]} was not compared: {why}")
        for subject, why in reasons.items()
        if _is_asked(audit, subject.partition("::")[0])
    )
    return [Report(checks=checks)] if checks else []


def _is_asked(audit: AuditRun, *paths: str) -> bool:
    asked = () if "." in audit.paths else audit.paths
    return not asked or any(f"{path}/".startswith(f"{place}/") for path in paths for place in asked)


class _Audit:
    def __init__(self, audit: AuditRun, history: History, changes: Changes) -> None:
        self._audit, self._history, self._changes = audit, history, changes
        self._project = audit.run.project
        self._suite = Suite(audit.run, audit.execute)
        self._comparisons: dict[str, _Comparison] = {}
        self._failing: dict[str, tuple[str, ...]] = {}
        self._causes: dict[str, list[Change]] = {}

    def findings(self) -> Iterator[Weakening | Report]:
        with undisturbed():
            self._find_causes()
        self._compare_outwards()
        comparisons = [comparison for comparison in self._comparisons.values() if not comparison.answer.is_absent]
        witnesses: dict[str, Witness] = {}
        # A function's own call shows its change better than a caller's does.
        for is_own in (True, False):
            for comparison in comparisons:
                if (witness := comparison.answer.witness) and (witness.cause == comparison.new.subject) == is_own:
                    witnesses.setdefault(witness.cause, witness)
        internal = [subject for subject in witnesses if self._is_internal(self._comparisons[subject])]
        witnesses = {subject: witness for subject, witness in witnesses.items() if subject not in internal}
        declarations = Declarations(self._audit, self._history, self._changes, self._suite, self._causes)
        declarations.find(witnesses, self._failing)
        checks, issues, rows = [], [], []
        for subject, witness in witnesses.items():
            comparison, declared_by = self._comparisons[subject], declarations.by_subject.get(subject, "")
            rows.append((subject, witness.call, witness.before, witness.after, declared_by or "nothing"))
            if not declared_by:
                yield self._undeclared(comparison, witness, declarations)
                continue
            detail = f"its behaviour changed, as {declared_by} declares"
            checks.append(Check(subject, KIND, Outcome.HELD, Basis.EXAMPLES, detail))
            message, evidence = f"{witness.message}\nDeclared by {declared_by}.", _evidence(witness)
            evidence |= {"declared_by": declared_by, "is_declared": True}
            issues.append(Issue(DECLARED, Severity.INFO, subject, message, self._place(comparison), evidence))
        for comparison in (comparison for comparison in comparisons if comparison.new.subject not in witnesses):
            checks += self._checks(comparison, is_internal=comparison.new.subject in internal)
        table = Table("Changed behaviour", ("function", "call", "before", "after", "declared by"), tuple(rows))
        yield Report(checks=tuple(checks), issues=tuple(issues), tables=(table,) if rows else ())

    def _find_causes(self) -> None:
        for change in self._changes.direct.values():
            reached, seen = [change.new], {change.new}
            for item in reached:
                self._causes.setdefault(item.subject, []).append(change)
                callers = [caller for caller in self._changes.callers_of(item) if caller not in seen]
                reached += dict.fromkeys(callers)
                seen.update(callers)

    def _compare_outwards(self) -> None:
        """In waves. Callers of a function that differs would only show the same again.

        Those of a changed one that held may yet differ, since they pass it inputs of their own. Beyond them, only the
        callers of a function that could not be compared are still of interest. Those come first, and only the first
        few of them get a full search, since a helper or an operator may have dozens.
        """
        wave = [change.new for change in self._changes.direct.values()]
        factor = _DEEP_FACTOR if self._audit.run.deep else 1
        left, thorough = _MAX_CALLERS * factor + len(wave), _MAX_THOROUGH_CALLERS * factor
        while wave:
            fresh = [self._comparison_of(item) for item in dict.fromkeys(wave) if item.subject not in self._comparisons]
            self._comparisons |= {comparison.new.subject: comparison for comparison in fresh}
            asked = [one for one in fresh if _is_asked(self._audit, one.old.path, one.new.path)]
            asked.sort(key=self._is_covered)
            for caller in (one for one in asked if not one.own):
                caller.is_brief = self._is_covered(caller) or thorough == 0
                thorough -= not caller.is_brief
            for comparison in asked[left:]:
                comparison.answer = Answer(detail="other callers came first" + ". --deep compares more" * (factor == 1))
            self._run(asked[:left])
            left = max(left - len(asked), 0)
            is_open = left and self._audit.runs_code
            wave = [
                caller
                for comparison in (fresh if is_open else ())
                if not comparison.answer.witness
                and (comparison.own or not (comparison.answer.basis or self._is_covered(comparison)))
                for caller in self._changes.callers_of(comparison.new)
            ]

    def _comparison_of(self, item: Item) -> _Comparison:
        old = self._changes.earlier(item) or item
        return _Comparison(old, item, self._causes[item.subject], Answer(is_absent=True))

    def _run(self, comparisons: list[_Comparison]) -> None:
        for comparison in comparisons:
            comparison.answer = Answer(detail=self._why_not_run(comparison.new))
        comparisons = [comparison for comparison in comparisons if not comparison.answer.detail]
        recordings = self._suite.recordings([one.new.subject for one in comparisons], at=self._history.commit)
        self._failing |= {subject: recording.failing for subject, recording in recordings.items()}
        report, data = self._audit.execute(self._tasks(comparisons, recordings))
        checks = {check.subject: check for check in report.checks}
        for comparison in comparisons:
            check, answer = checks[comparison.new.subject], data.get(f"{KIND} {comparison.new.subject}")
            comparison.answer = from_plain(answer, Answer) if answer else Answer(detail=check.detail)
            if (problem := recordings[comparison.new.subject].problem) and not comparison.answer.basis:
                detail = f"{comparison.answer.detail}. Its tests gave no inputs: {problem}"
                comparison.answer = evolve(comparison.answer, detail=detail)
            comparison.is_cached = check.cached

    def _why_not_run(self, item: Item) -> str:
        if not self._audit.runs_code:
            return "this run runs no code"
        if self._project.files[item.path].zone == Zone.SHELL and not self._project.settings.verify_shell:
            return "it is in the shell; set verify_shell = true to call it with generated inputs"
        if not self._project.context.collect("invar_searchers"):
            return "no verifier is installed. Install invar-verify-hypothesis or invar-verify-crosshair"
        return ""

    def _tasks(self, comparisons: list[_Comparison], recordings: dict[str, Recording]) -> Iterator[Task]:
        run = self._audit.run
        for comparison in comparisons:
            old, new, own = comparison.old, comparison.new, comparison.own
            file, recording = self._project.files[new.path], recordings[new.subject]
            old_lines, new_lines = Lines(), Lines()
            for change in [own] if own else comparison.causes:
                old_lines.setdefault(change.old.path, []).extend(change.old_lines)
                new_lines.setdefault(change.new.path, []).extend(change.new_lines)
            search = evolve(run.search_request(file, _function(new)), recorded=recording.calls + recording.refused)
            request = ComparisonRequest(
                search=_brief(search) if comparison.is_brief else search,
                commit=self._history.commit,
                old_module=earlier_address(run, self._history, old.path),
                old=FunctionAddress(old.name, _function(old).line, False),
                old_lines=old_lines,
                new_lines=new_lines,
                edited=[Edited(subject=change.new.subject, old_path=change.old.path) for change in comparison.causes],
                reshaped=self._changes.reshaped,
                untyped=old.untyped,
                new_terms=self._changes.new_terms,
            )
            job = evolve(run.search_job(_JOB, request), group=f"{KIND} {file.path}")
            name, key = f"{KIND} {new.subject}", run.search_key(file)
            yield Task(name=name, key=key, kind=KIND, subjects=(new.subject,), job=job, recover=_without_that_input)

    def _is_covered(self, comparison: _Comparison) -> bool:
        """Whether it is only a caller of changed functions, which all held or differ themselves."""
        answers = (self._comparisons[change.new.subject].answer for change in comparison.causes)
        return not comparison.own and all(answer.basis or answer.witness for answer in answers)

    def _is_internal(self, comparison: _Comparison) -> bool:
        """Whether it is a private helper that was changed together with all its callers, and none of them differs."""
        callers = self._changes.callers_of(comparison.new)
        if not (comparison.new.is_private and callers):
            return False
        has_new_signature = comparison.old.parameters != comparison.new.parameters
        for caller in (self._comparisons.get(caller.subject) for caller in callers):
            if not (caller and caller.own and caller.own.is_edited):
                return False
            if caller.answer.witness and not caller.new.is_private:
                return False
            if not (caller.answer.basis or caller.answer.witness or has_new_signature):
                return False
        return True

    def _checks(self, comparison: _Comparison, *, is_internal: bool) -> Iterator[Check]:
        subject, answer = comparison.new.subject, comparison.answer
        if is_internal:
            detail = f"{comparison.new.name} is private and changed with its callers, which were compared in its place"
            yield Check(subject, KIND, Outcome.SKIPPED, detail=detail)
        elif answer.witness:
            detail = f"{comparison.new.name} differs through {answer.witness.cause}, where that is reported"
            yield Check(subject, KIND, Outcome.SKIPPED, detail=detail)
        elif answer.basis and (names := self._globals_written(comparison.own)):
            detail = f"{comparison.new.name} was not compared in full: the edit writes to the global {min(names)}"
            yield Check(subject, KIND, Outcome.SKIPPED, detail=f"{detail}. Otherwise, {answer.detail}")
        elif answer.basis and answer.is_reordered:
            detail = f"{comparison.new.name} now returns a dict's keys in another order, which `==` does not see"
            yield Check(subject, KIND, Outcome.SKIPPED, detail=f"{detail}. Otherwise, {answer.detail}")
        elif answer.basis:
            yield Check(subject, KIND, Outcome.HELD, answer.basis, answer.detail, cached=comparison.is_cached)
        else:
            is_gap = self._audit.is_strict and not self._is_covered(comparison)
            outcome = Outcome.UNCHECKED if is_gap else Outcome.SKIPPED
            yield Check(subject, KIND, outcome, detail=f"{comparison.new.name} was not compared: {answer.detail}")

    def _globals_written(self, change: Change | None) -> set[str]:
        if not (change and change.is_edited):
            return set()
        before = change.old.globals_written(change.old_lines, self._changes.then(change.old.path))
        return before | change.new.globals_written(change.new_lines, self._changes.now(change.new.path))

    def _place(self, comparison: _Comparison) -> Location:
        return Location(comparison.new.path, _function(comparison.new).line, 1)

    def _undeclared(self, comparison: _Comparison, witness: Witness, declarations: Declarations) -> Weakening:
        texts = [(change.old.text, change.new.text, sorted(change.values.items())) for change in comparison.causes]
        identity = change_id(KIND, comparison.new.subject, sorted(texts))
        is_repeatable = not any(
            item.uses_addresses for item in (comparison.new, *(one.new for one in comparison.causes))
        )
        if witness.doctest and is_repeatable:
            text = "If that is meant, pin it with a test or this doctest (`--fix` adds it). Otherwise restore it."
            pin = Remediation("ADD_DOCTEST", f"{text}\n{witness.doctest.rstrip()}", {"example": witness.doctest})
        else:
            pin = Remediation("ADD_TEST", "If that is meant, pin it with a test. Otherwise restore it.")
        subject, place = comparison.new.subject, self._place(comparison)
        advice: tuple[Remediation, ...] = (pin,)
        if obstacle := declarations.obstacles.get(subject):
            advice += (Remediation("ALLOW_EFFECTS", obstacle),)
        if test := declarations.bystanders.get(subject):
            advice += (Remediation("ADD_TEST", f"{test} declares nothing, since it passes without this change too."),)
        found = Weakening(CHANGED, subject, witness.message, identity, place, _evidence(witness), KIND, advice)
        return evolve(found, is_consequence=witness.is_weakening)


def _brief(search: SearchRequest) -> SearchRequest:
    """With a smaller budget, and the quickest searcher alone."""
    budget = evolve(search.budget, examples=search.budget.examples // _BRIEF_SHARE + 1)
    return evolve(search, budget=budget, searchers=dict(islice(search.searchers.items(), 1)))


def _without_that_input(result: JobResult) -> Job | None:
    """A call in C code cannot be interrupted, so the host ends its worker. The note says what the input was."""
    request, note = from_plain(result.job.payload, ComparisonRequest), Note.read(result.note)
    if result.end == JobEnd.RAISED or not (note.is_from_search and note.detail) or len(request.lost) >= _MAX_LOST:
        return None
    return evolve(result.job, payload=to_plain(evolve(request, lost=(*request.lost, note.detail))))


def _function(item: Item) -> Function:
    assert item.function is not None
    return Function(name=item.name, line=item.function.lineno, end_line=item.function.end_lineno or 0)


def _evidence(witness: Witness) -> dict[str, object]:
    return {"call": witness.call, "before": witness.before, "after": witness.after, "change": witness.change}
