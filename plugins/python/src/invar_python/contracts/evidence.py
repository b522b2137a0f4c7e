"""A counterexample as an issue: a call to paste, replayed from that very text, with what went wrong and what to do."""

import re
import traceback
from types import AsyncGeneratorType, GeneratorType
from typing import Any

from attrs import frozen

from invar_core import Issue, Location, Remediation, Severity
from invar_python.calling.aliasing import Aliased
from invar_python.calling.callee import Caller
from invar_python.calling.completion import RUN
from invar_python.calling.wording import abridged, shown, shown_exception
from invar_python.confinement.ownership import project_path
from invar_python.contracts.condition import ContractBreaks, Fault, Violation
from invar_python.contracts.laws.condition import LawBroken
from invar_python.contracts.readers import Breach, breach_of, extras
from invar_python.contracts.target import Target
from invar_python.engine.inputs.recipes import is_ordinary
from invar_python.engine.search import Example, Search
from invar_python.engine.trials import PASSED, Trial, Verdict
from invar_runtime import InvariantViolation, inspection

NARROWER_PRE = "a @pre that also rejects inputs that worked"
_FIX_OR_RULE_OUT = "Fix the function. If callers must never pass this input, rule it out in @pre instead."
_FIX = Remediation("FIX_IMPLEMENTATION", _FIX_OR_RULE_OUT).needing_acceptance(NARROWER_PRE)
_DECLARE_EFFECT = Remediation("FIX_IMPLEMENTATION", "Move the effect out of the function, or declare it.")


@frozen
class Diagnosis:
    code: str
    what_happened: str
    evidence: dict[str, Any]
    remediations: tuple[Remediation, ...] = (_FIX,)


def pasted(source: str, condition: ContractBreaks, target: Target) -> Trial:
    """How the text of a call goes in the function's module."""
    source = source.replace(f"{RUN}(", "__run__(", 1)
    source = re.sub(r"^list\(", "__list__(", source) if condition.caller.laziness.returns_iterator else source
    consumer = condition.caller.consumer
    names = {**vars(target.module), "__run__": consumer.run_async, "__list__": consumer.list_of}
    return condition.judge(lambda: eval(source, names))


def pasted_equation(source: str, caller: Caller, target: Target) -> Trial:
    """How the text of a law's equation goes in the function's module."""
    names = {**vars(target.module), "__run__": caller.consumer.run_async}
    try:
        return (
            PASSED if eval(source.replace(f"{RUN}(", "__run__("), names) else Trial(Verdict.FOUND, Violation(Fault.LAW))
        )
    except (Exception, SystemExit) as error:
        return Violation(Fault.LAW).found(error)


def issue_for(target: Target, search: Search, found: Example, place: Location) -> Issue:
    # A postcondition judges a returned iterator as it is. Any other fault may show only as it is consumed.
    call = target.call_source(search.shape, found.recipe, drains_iterator=_fault_of(found.trial) != Fault.POSTCONDITION)
    diagnosis = _diagnosis(target, found.trial, search.budget.call_seconds)
    opening = "" if _fault_of(found.trial) == Fault.LAW else f"{abridged(call)} "  # a law tells of several calls
    message, remediations = opening + diagnosis.what_happened, diagnosis.remediations
    if not is_ordinary(found.recipe):
        message += ". Only an input with NaN or an infinity was found to do this"
        pairs = zip(search.shape.fields, found.recipe, strict=True)
        name, part = next((field.name, part) for field, part in pairs if not is_ordinary(part))
        test = (
            f"math.isfinite({name})"
            if not isinstance(part, tuple)
            else f"every number in `{name}` to be finite (math.isfinite)"
        )
        advice = f"If NaN and the infinities cannot occur, say so in @pre: require {test}."
        bound = Remediation("ADD_PRECONDITION", advice, {"parameter": name}).needing_acceptance(NARROWER_PRE)
        remediations = (bound, *remediations)
    if isinstance(search.shape, Aliased):
        first, second = search.shape.names
        message += f". `{first}` and `{second}` are one object"
        advice = f"If callers never pass one object for both, say so in @pre: require {first} is not {second}."
        remediations = (*remediations, Remediation("ADD_PRECONDITION", advice, {"parameter": second}))
    evidence = {"call": call, **diagnosis.evidence}
    subject = f"{place.file}::{target.name}"
    return Issue(
        diagnosis.code, Severity.BLOCK, subject, message, _location(found.trial, place), evidence, remediations
    )


def forbidden_effect(target: Target, search: Search, place: Location) -> Issue | None:
    """A call that the guard stopped is a counterexample, if a contract rules its effect out."""
    stopped = search.examples.get(Verdict.STOPPED)
    if stopped is None or (effect := stopped.trial.effect) is None:
        return None
    if id(getattr(target.body, "__code__", None)) not in stopped.trial.culprits:
        return None  # an argument's constructor did it, or a predicate
    if source := next(filter(None, (forbids(target.outer, effect.action) for forbids in extras("forbids"))), ""):
        call = target.call_source(search.shape, stopped.recipe)
        message = f"{abridged(call)} tried to {effect.action}, which {source} does not allow"
        subject = f"{place.file}::{target.name}"
        return Issue("undeclared_effect", Severity.BLOCK, subject, message, place, {"call": call}, (_DECLARE_EFFECT,))
    return None


def _fault_of(trial: Trial) -> Fault | None:
    """None for a call that ran out of time or memory."""
    return getattr(trial.evidence, "fault", None)


def _diagnosis(target: Target, trial: Trial, seconds: float) -> Diagnosis:
    error: Any = trial.error
    fault = _fault_of(trial)
    if fault == Fault.PROCESS_ENDED:
        return Diagnosis("process_ended", f"ended the interpreter: {error}", {})
    if trial.verdict == Verdict.EXHAUSTED:
        if isinstance(error, Exception):
            return Diagnosis("out_of_memory", "ran out of memory", {})
        advice = "Make it end for this input, or rule the input out in @pre. If it is only slow, raise timeout_call."
        fix = Remediation("FIX_IMPLEMENTATION", advice).needing_acceptance(f"{NARROWER_PRE}, or that setting")
        return Diagnosis("call_never_returns", f"did not return within {seconds:g} s", {"seconds": seconds}, (fix,))
    if isinstance(error, LawBroken):
        advice = "Fix the code. If the law is not meant for this input, leave it out with `when=`, or in @pre."
        fix = Remediation("FIX_IMPLEMENTATION", advice).needing_acceptance("a narrower law")
        about = {"law": str(error.law), "equation": error.equation}
        return Diagnosis("law_broken", f"{error}, which breaks {error.law}", about, (fix,))
    breach = breach_of(error)
    if breach and fault == Fault.POSTCONDITION:
        result = _shown(breach.values.get("result"))
        is_lazy = target.laziness.is_generator
        # Some libraries judge the generator itself.
        is_item = is_lazy and not isinstance(breach.values.get("result"), GeneratorType | AsyncGeneratorType)
        verb = "yielded" if is_item else "returned"
        advice = f"{_FIX_OR_RULE_OUT} Do not weaken the postcondition to get a pass."
        fix = Remediation("FIX_IMPLEMENTATION", advice).needing_acceptance(NARROWER_PRE)
        evidence = {"result": result, "predicate": breach.source}
        return Diagnosis("postcondition_violated", f"{verb} {result}, which breaks {_stated(breach)}", evidence, (fix,))
    exception = shown_exception(error)
    if fault == Fault.POSTCONDITION_RAISED:
        return Diagnosis(
            "postcondition_violated", f"made its postcondition raise {exception}", {"exception": exception}
        )
    if fault == Fault.INVARIANT_RAISED:
        return Diagnosis("invariant_broken", f"made its class's invariant raise {exception}", {"exception": exception})
    if breach:
        return _diagnosis_of_breach(breach, error)
    if isinstance(error, InvariantViolation):
        return Diagnosis(
            "assertion_violated", f"broke an invariant(): {abridged(str(error))}", {"exception": exception}
        )
    name = type(error).__name__
    is_foreign = inspection.contracts_of(target.outer) is None
    how = f"declare it: in its `raises` if it has one, or else as `:raise {name}:` in the docstring"
    advice = f"If raising it is intended, {how if is_foreign else f'add @raises({name})'}."
    declare = Remediation("DECLARE_EXCEPTION", advice, {"exception": name})
    steps = (_FIX, declare.needing_acceptance("a newly declared exception"))
    return Diagnosis("undeclared_exception", f"raised {exception}", {"exception": exception}, steps)


def _diagnosis_of_breach(breach: Breach, error: BaseException) -> Diagnosis:
    if breach.kind == "invariant":
        return Diagnosis("invariant_broken", f"broke the invariant {_stated(breach)}", {"predicate": breach.source})
    if breach.kind == "effect":
        return Diagnosis(
            "undeclared_effect", f"{breach.message}, which {breach.source} does not allow", {}, (_DECLARE_EFFECT,)
        )
    if breach.kind == "exception":
        exception = shown_exception(error.__cause__ or error)
        what = f"raised {exception}, which {breach.source} of {breach.function} does not allow"
        return Diagnosis("undeclared_exception", what, {"exception": exception, "predicate": breach.source})
    values = ", ".join(f"{name}={_shown(value)}" for name, value in breach.values.items())
    evidence = {"callee": breach.function, "predicate": breach.source, "values": values}
    if breach.kind == "precondition":
        what = f"called {breach.function}({values}), which breaks its precondition {breach.source}"
        return Diagnosis("callee_precondition_violated", what, evidence)
    what = f"called {breach.function}, which broke its postcondition {breach.source} ({values})"
    return Diagnosis("postcondition_violated", what, evidence, (Remediation(_FIX.action, f"Fix {breach.function}."),))


def _stated(breach: Breach) -> str:
    return f"{breach.source} ({breach.message})" if breach.message else breach.source


def _location(trial: Trial, place: Location) -> Location:
    """The line that raised, where that is in the function's own file."""
    if trial.error is not None and _fault_of(trial) in (Fault.UNDECLARED_EXCEPTION, Fault.INNER_CONTRACT):
        frames = traceback.walk_tb(trial.error.__traceback__)
        if lines := [line for frame, line in frames if project_path(frame.f_code.co_filename) == place.file]:
            return Location(place.file, lines[-1], 1)
    return place


def _shown(value: object) -> str:
    return abridged(shown(value))
