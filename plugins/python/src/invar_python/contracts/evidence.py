"""A counterexample as an issue: a call to paste, replayed from that very text, with what went wrong and what to do."""

import inspect
import re
import traceback
from types import AsyncGeneratorType, GeneratorType
from typing import Any, cast

from attrs import frozen

from invar_core import Issue, Location, Remediation, Severity, describe_exception
from invar_python.calling.completion import ENTERED_BY, RUN, block_for, entered_and_left, to_its_end
from invar_python.confinement.ownership import project_path
from invar_python.confinement.policy import Effect
from invar_python.contracts.condition import ContractBreaks
from invar_python.contracts.readers import Breach, breach_of, extras
from invar_python.contracts.target import Target
from invar_python.engine.inputs.recipes import is_ordinary
from invar_python.engine.inputs.rendering import Renderer
from invar_python.engine.inputs.shapes import Recipe, Record
from invar_python.engine.search import Example, Search
from invar_python.engine.trials import Trial, Verdict
from invar_runtime import InvariantViolation, inspection

_MAX_SHOWN = 300
_ADDRESS = re.compile(r" at 0x[0-9a-f]+>")
_FIX = Remediation(
    "FIX_IMPLEMENTATION", "Fix the function. If callers must never pass this input, rule it out in @pre instead."
)
_DECLARE_EFFECT = Remediation("FIX_IMPLEMENTATION", "Move the effect out of the function, or declare it.")


@frozen
class Fault:
    code: str
    what_happened: str
    evidence: dict[str, Any]
    remediations: tuple[Remediation, ...] = (_FIX,)


def call_source(target: Target, shape: Record, recipe: Recipe, trial: Trial | None = None) -> str:
    """An expression that makes the call in the function's own module. `trial` is how that call went."""
    renderer = Renderer(vars(target.module))
    owner = renderer.name(target.owner) if target.owner else ""
    if target.style == "constructor":
        return f"{owner}({renderer.arguments(shape.fields, recipe)})"
    if target.style == "function" or not shape.fields:
        call = f"{owner}.{target.attribute}({renderer.arguments(shape.fields, recipe)})".removeprefix(".")
    else:
        receiver = renderer.source(shape.fields[0].shape, recipe[0])
        rest = renderer.arguments(shape.fields[1:], recipe[1:])
        if target.attribute in ENTERED_BY and hasattr(target.owner, ENTERED_BY[target.attribute]):
            return entered_and_left(receiver, target.attribute, rest)
        call = {
            "getter": f"{receiver}.{target.attribute}",
            "setter": f"setattr({receiver}, {target.attribute!r}, {rest})",
            "deleter": f"delattr({receiver}, {target.attribute!r})",
        }.get(target.style, f"{receiver}.{target.attribute}({rest})")
    function = target.contracts.function
    is_async = inspect.iscoroutinefunction(function) or inspect.isasyncgenfunction(function)
    is_generator = inspect.isgeneratorfunction(function) or inspect.isasyncgenfunction(function)
    is_generator |= target.returns_iterator and trial is not None and trial.kind[:1] != ("postcondition",)
    return to_its_end(call, is_async=is_async, is_generator=is_generator, block=block_for(target.outer))


def pasted(source: str, condition: ContractBreaks, target: Target) -> Trial:
    """How the text of a call goes in the function's module."""
    source = source.replace(f"{RUN}(", "__run__(", 1)
    source = re.sub(r"^list\(", "__list__(", source) if target.returns_iterator else source
    names = {**vars(target.module), "__run__": condition.run_async, "__list__": condition.list_of}
    return condition.judge(lambda: eval(source, names))


def issue_for(target: Target, search: Search, found: Example, place: Location) -> Issue:
    call = call_source(target, search.shape, found.recipe, found.trial)
    fault = _fault(target, found.trial, search.budget.call_seconds)
    message, remediations = f"{_cut(call)} {fault.what_happened}", fault.remediations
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
        remediations = (Remediation("ADD_PRECONDITION", advice, {"parameter": name}), *remediations)
    evidence = {"call": call, **fault.evidence}
    subject = f"{place.file}::{target.name}"
    return Issue(fault.code, Severity.BLOCK, subject, message, _location(found.trial, place), evidence, remediations)


def forbidden_effect(target: Target, search: Search, place: Location) -> Issue | None:
    """A call that the guard stopped is a counterexample, if a contract rules its effect out."""
    if (stopped := search.examples.get(Verdict.STOPPED)) is None:
        return None
    effect, culprits = cast("tuple[Effect, frozenset[int]]", stopped.trial.kind)
    if id(getattr(target.contracts.function, "__code__", None)) not in culprits:
        return None  # an argument's constructor did it, or a predicate
    if source := next(filter(None, (forbids(target.outer, effect.action) for forbids in extras("forbids"))), ""):
        call = call_source(target, search.shape, stopped.recipe)
        message = f"{_cut(call)} tried to {effect.action}, which {source} does not allow"
        subject = f"{place.file}::{target.name}"
        return Issue("undeclared_effect", Severity.BLOCK, subject, message, place, {"call": call}, (_DECLARE_EFFECT,))
    return None


def _fault(target: Target, trial: Trial, seconds: float) -> Fault:
    error: Any = trial.error
    if trial.kind == ("death",):
        return Fault("process_ended", f"ended the interpreter: {error}", {})
    if trial.verdict == Verdict.EXHAUSTED:
        if isinstance(error, Exception):
            return Fault("out_of_memory", "ran out of memory", {})
        advice = "Make it end for this input, or rule the input out in @pre. If it is only slow, raise timeout_call."
        fix = Remediation("FIX_IMPLEMENTATION", advice)
        return Fault("call_never_returns", f"did not return within {seconds:g} s", {"seconds": seconds}, (fix,))
    breach = breach_of(error)
    if breach and trial.kind[0] == "postcondition":
        result = _shown(breach.values.get("result"))
        function = target.contracts.function
        is_lazy = inspect.isgeneratorfunction(function) or inspect.isasyncgenfunction(function)
        # Some libraries judge the generator itself.
        is_item = is_lazy and not isinstance(breach.values.get("result"), GeneratorType | AsyncGeneratorType)
        verb = "yielded" if is_item else "returned"
        fix = Remediation("FIX_IMPLEMENTATION", f"{_FIX.description} Do not weaken the postcondition to get a pass.")
        evidence = {"result": result, "predicate": breach.source}
        return Fault("postcondition_violated", f"{verb} {result}, which breaks {_stated(breach)}", evidence, (fix,))
    exception = _cut(_described(error))
    if trial.kind[0] == "postcondition raised":
        return Fault("postcondition_violated", f"made its postcondition raise {exception}", {"exception": exception})
    if trial.kind[0] == "invariant raised":
        return Fault("invariant_broken", f"made its class's invariant raise {exception}", {"exception": exception})
    if breach:
        return _fault_of_breach(breach, error)
    if isinstance(error, InvariantViolation):
        return Fault("assertion_violated", f"broke an invariant(): {_cut(str(error))}", {"exception": exception})
    name = type(error).__name__
    is_foreign = inspection.contracts_of(target.outer) is None
    how = f"declare it: in its `raises` if it has one, or else as `:raise {name}:` in the docstring"
    advice = f"If raising it is intended, {how if is_foreign else f'add @raises({name})'}."
    declare = Remediation("DECLARE_EXCEPTION", advice, {"exception": name})
    return Fault("undeclared_exception", f"raised {exception}", {"exception": exception}, (_FIX, declare))


def _fault_of_breach(breach: Breach, error: BaseException) -> Fault:
    if breach.kind == "invariant":
        return Fault("invariant_broken", f"broke the invariant {_stated(breach)}", {"predicate": breach.source})
    if breach.kind == "effect":
        return Fault(
            "undeclared_effect", f"{breach.message}, which {breach.source} does not allow", {}, (_DECLARE_EFFECT,)
        )
    if breach.kind == "exception":
        exception = _cut(_described(error.__cause__ or error))
        what = f"raised {exception}, which {breach.source} of {breach.function} does not allow"
        return Fault("undeclared_exception", what, {"exception": exception, "predicate": breach.source})
    values = ", ".join(f"{name}={_shown(value)}" for name, value in breach.values.items())
    evidence = {"callee": breach.function, "predicate": breach.source, "values": values}
    if breach.kind == "precondition":
        what = f"called {breach.function}({values}), which breaks its precondition {breach.source}"
        return Fault("callee_precondition_violated", what, evidence)
    what = f"called {breach.function}, which broke its postcondition {breach.source} ({values})"
    return Fault("postcondition_violated", what, evidence, (Remediation(_FIX.action, f"Fix {breach.function}."),))


def _stated(breach: Breach) -> str:
    return f"{breach.source} ({breach.message})" if breach.message else breach.source


def _location(trial: Trial, place: Location) -> Location:
    """The line that raised, where that is in the function's own file."""
    if trial.error is not None and trial.kind[:1] in (("exception",), ("inner contract",)):
        frames = traceback.walk_tb(trial.error.__traceback__)
        if lines := [line for frame, line in frames if project_path(frame.f_code.co_filename) == place.file]:
            return Location(place.file, lines[-1], 1)
    return place


def _described(error: BaseException) -> str:
    try:
        return _ADDRESS.sub(">", describe_exception(error))
    except Exception:
        return type(error).__name__


def _shown(value: object) -> str:
    try:
        return _cut(_ADDRESS.sub(">", repr(value)))
    except Exception:
        return f"<{type(value).__name__}>"


def _cut(text: str) -> str:
    return text if len(text) <= _MAX_SHOWN else f"{text[: _MAX_SHOWN - 1]}…"
