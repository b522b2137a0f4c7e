"""The job that mutates one function."""

import gc
import warnings
from collections import Counter
from functools import partial
from types import FunctionType, ModuleType
from typing import Any

from attrs import evolve

from invar_core import Basis, Check, Issue, Location, Outcome, Remediation, Severity, from_plain
from invar_python import ImportFailure, findings, isolated, load_module
from invar_python.search import (
    ContractSubject,
    NotCallable,
    Skipped,
    Verdict,
    encode,
    library_examples,
    load_searchers,
    sequences_of,
    subject_of,
    unwatched,
)
from invar_verify_strength.examples import Examples
from invar_verify_strength.mutation.distinguishing import DistinguishingSearch
from invar_verify_strength.mutation.fates import (
    KIND,
    NO_CHECKS,
    PASS_MARK,
    Fate,
    MutationRequest,
    noticed_and_scored,
    score_of,
)
from invar_verify_strength.mutation.judging import Judge, Judgement
from invar_verify_strength.mutation.mutants import Body, Mutant
from invar_verify_strength.mutation.runner import MutantRunner, TimeIsUp
from invar_verify_strength.mutation.suite import SuiteJudge
from invar_verify_strength.mutation.survivors import survivor_issues
from invar_verify_strength.sources import source_of
from invar_verify_strength.state import ModuleState


class _Unjudged(Exception):
    def __init__(self, outcome: Outcome, reason: str) -> None:
        super().__init__(reason)
        self.outcome = outcome


def run(payload: dict[str, Any]) -> Any:
    request = from_plain(payload, MutationRequest)
    load_searchers(request.search)
    mutation = _Mutation(request)
    try:
        module = load_module(request.search.module)
    except ImportFailure as failure:
        return mutation.unjudged(Outcome.UNCHECKED, str(failure))
    return isolated(lambda: mutation.run(module))


class _Mutation:
    def __init__(self, request: MutationRequest) -> None:
        self._request = request
        self._path, self._subject = request.search.module.path, request.search.subject
        self._name, self._line = request.search.function.name, request.search.function.line
        self._source = source_of(self._path)
        self._judgements: dict[Mutant, Judgement] = {}
        self._no_inputs = NotCallable("no valid input was found. Give it a @pre")

    def unjudged(self, outcome: Outcome, reason: str) -> Any:
        check = Check(self._subject, KIND, outcome, detail=reason)
        return findings([check], repeatable=outcome == Outcome.SKIPPED)

    def run(self, module: ModuleType) -> Any:
        warnings.simplefilter("ignore")
        try:
            return self._mutate(module)
        except _Unjudged as reason:
            return self.unjudged(reason.outcome, str(reason))
        except TimeIsUp:
            passed = f"mutation_timeout ({self._request.seconds:g} s) passed after {len(self._judgements)} mutant(s)"
            return self.unjudged(Outcome.UNCHECKED, f"{passed}. Raise it, or bound the inputs in @pre")

    def _mutate(self, module: ModuleType) -> Any:
        request = self._request
        if request.inputs is None and not (request.invariants or request.docstrings or request.tests):
            raise _Unjudged(Outcome.SKIPPED, NO_CHECKS)
        with unwatched():
            state, (function, body) = ModuleState(module), self._located(module)
        mutants = list(body.mutants())
        if not mutants:
            raise _Unjudged(Outcome.SKIPPED, "its body has nothing to mutate")
        owners = [
            (sequences_of(module, evolve(request.search, function=held.function)), held.inputs)
            for held in request.invariants
        ]
        subject = self._subject_of(module, function)
        state.restore()
        has_contract = subject is not None and request.inputs is not None
        inputs = request.inputs or (list(map(encode, subject.examples)) if subject else [])
        seed = request.search.budget.seed if request.is_random else None
        runner = MutantRunner(function, body, state, request.seconds, seed)
        judge = Judge(runner, subject, inputs, has_contract=has_contract)
        node = self._source.definitions[self._line].node
        suite = SuiteJudge(request.tests, runner, function, body, node) if request.tests else None
        with runner.confinement.running():
            self._add_doctests(judge, module, runner)
            for example in library_examples(subject.target) if subject else ():
                judge.add_example(partial(example.holds, {}))
            judge.warm_up()
            for replay, sequences in owners:
                judge.add_sequences(replay, sequences, request.search.budget.call_seconds)
            if not (judge.has_checks or suite):
                raise _Unjudged(Outcome.SKIPPED, NO_CHECKS)
            self._judge_all(mutants, judge, suite, runner)
            self._tell_apart(judge, runner)
            runner.install(None)
            return self._findings(subject, body)

    def _judge_all(self, mutants: list[Mutant], judge: Judge, suite: SuiteJudge | None, runner: MutantRunner) -> None:
        """The function's own checks are quicker than the tests. Without any, the judge only looks for witnesses."""
        judgements = self._judgements
        for mutant in mutants:
            if lost := self._request.lost.get(str(mutant.number)):
                judgements[mutant] = Judgement(lost)
            elif judge.has_checks:
                judgements[mutant] = judge.judge(mutant)
        if suite:
            noticed = {mutant for mutant, judged in judgements.items() if judged.fate in (Fate.KILLED, Fate.TIMEOUT)}
            fates = suite.noticed([mutant for mutant in mutants if mutant not in noticed])
            judgements |= {mutant: Judgement(fate) for mutant, fate in fates.items()}
            if suite.problem and runner.seconds_left:
                raise _Unjudged(Outcome.UNCHECKED, f"its tests could not judge the mutants: {suite.problem}")
        self._judgements = {mutant: judgements.get(mutant) or judge.judge(mutant) for mutant in mutants}

    def _located(self, module: ModuleType) -> tuple[FunctionType, Body]:
        definition = self._source.definitions.get(self._line)
        if definition is None:
            raise _Unjudged(Outcome.UNCHECKED, "the file changed during the run. Run the guard again")
        node = definition.node
        place = (node.name, min(part.lineno for part in (node, *node.decorator_list)))
        # The collector knows it, however a decorator has hidden it.
        for function in gc.get_objects():
            if type(function) is FunctionType and function.__globals__ is vars(module):
                code = function.__code__
                if (code.co_name, code.co_firstlineno) == place:
                    return function, Body(self._source, definition, code)
        if self._request.inputs is None:
            raise _Unjudged(Outcome.SKIPPED, "the imported module does not keep this definition")
        raise _Unjudged(Outcome.UNCHECKED, "a decorator has replaced its code, so there is nothing to mutate")

    def _subject_of(self, module: ModuleType, function: FunctionType) -> ContractSubject | None:
        if self._request.inputs is not None:
            return subject_of(module, self._request.search)
        try:
            subject = subject_of(module, self._request.search, may_be_bare=True)
            if subject.target.body is not function:
                raise NotCallable("a decorator hides its parameters. Have that one use functools.wraps")
        except NotCallable as error:
            self._no_inputs = error
            return None
        return subject

    def _add_doctests(self, judge: Judge, module: ModuleType, runner: MutantRunner) -> None:
        for docstring in self._request.docstrings:
            trial = judge.add_example(
                Examples(
                    docstring.text, module, [*self._request.doctest_flags, *self._request.search.module.doctest_flags]
                ).hold
            )
            if docstring.is_own and trial.verdict == Verdict.STOPPED:
                reason = f"its doctest was stopped as it tried to {trial.effect}"
                raise _Unjudged(Outcome.UNCHECKED, f"{reason}. Move that effect to the shell")
            if docstring.is_own and trial.verdict != Verdict.PASSED and runner.seconds_left:
                raise _Unjudged(Outcome.UNCHECKED, "its doctest passed in the guard, but not when it was run again")

    def _tell_apart(self, judge: Judge, runner: MutantRunner) -> None:
        alike = [mutant for mutant, judgement in self._judgements.items() if judgement.fate == Fate.INDISTINGUISHABLE]
        has_inputs = judge.has_contract
        if alike and judge.subject and self._request.may_search:
            search = DistinguishingSearch(runner, judge.subject, alike, has_contract=judge.has_contract)
            search.run()
            has_inputs = runner.seconds_left > 0 and (has_inputs or bool(search.valid))
            for mutant, recipe in search.witnesses.items():
                self._judgements[mutant] = judge.judge_on(mutant, recipe)
        elif judge.subject:
            self._no_inputs = NotCallable("a generated input stopped its worker. Give it a @pre")
        if not has_inputs:
            self._judgements |= {mutant: Judgement(Fate.ERROR, doubt=str(self._no_inputs)) for mutant in alike}

    def _findings(self, subject: ContractSubject | None, body: Body) -> Any:
        fates: Counter[str] = Counter(judgement.fate for judgement in self._judgements.values())
        outcome, detail = self._outcome(fates, body)
        issues = []
        if subject:
            survivors = [
                (mutant, judgement.witness) for mutant, judgement in self._judgements.items() if judgement.witness
            ]
            severity = Severity.WARN if outcome == Outcome.VIOLATED else Severity.INFO
            issues = survivor_issues(subject, body, self._path, survivors, severity)
        if outcome == Outcome.VIOLATED:
            issues.append(self._low_score(fates, detail))
        basis = None if outcome != Outcome.HELD else Basis.SAMPLED if self._request.inputs else Basis.EXAMPLES
        return findings([Check(self._subject, KIND, outcome, basis, detail)], issues, data=dict(fates))

    def _outcome(self, fates: Counter[str], body: Body) -> tuple[Outcome, str]:
        (noticed, scored), score = noticed_and_scored(fates), score_of(fates)
        alike = [mutant for mutant, judgement in self._judgements.items() if judgement.fate == Fate.INDISTINGUISHABLE]
        if score is None:
            advice = "Add a doctest that shows what it does"
            return Outcome.UNCHECKED, f"no input told any of its {len(alike)} mutant(s) from the original. {advice}"
        detail = f"score {score}%: its checks notice {noticed} of {scored} mutant(s)"
        if lines := sorted({body.line_of(mutant.edit) for mutant in alike}):
            detail += f"; no input told {len(alike)} more from the original, at line(s) {', '.join(map(str, lines))}"
        if doubts := [judgement.doubt for judgement in self._judgements.values() if judgement.fate == Fate.ERROR]:
            detail += f"; {len(doubts)} could not be judged: {doubts[0]}"
        if self._request.uncounted and noticed < scored:
            detail += f"; a test that reaches it does not count ({self._request.uncounted})"
        if score >= PASS_MARK:
            return Outcome.HELD, detail
        if 100 * (noticed + len(doubts)) < PASS_MARK * scored:
            return Outcome.VIOLATED, detail
        return Outcome.SKIPPED if isinstance(self._no_inputs, Skipped) else Outcome.UNCHECKED, detail

    def _low_score(self, fates: Counter[str], detail: str) -> Issue:
        advice = "Strengthen its contract, or add tests, until they notice the changes reported as mutant_survived."
        return Issue(
            "mutation_score_low",
            Severity.BLOCK,
            self._subject,
            f"{self._name} is below the pass mark of {PASS_MARK}%, with {detail}",
            Location(self._path, self._line),
            {"score": score_of(fates), "pass_mark": PASS_MARK, **{fate.value: fates[fate] for fate in Fate}},
            (Remediation("STRENGTHEN_CONTRACT", advice),),
        )
