"""A sequence of calls as source to paste, and as an issue."""

from collections.abc import Sequence
from types import ModuleType

from invar_core import Issue, Location, Remediation, Severity
from invar_python.contracts.evidence import NARROWER_PRE
from invar_python.contracts.sequences.condition import Broken
from invar_python.contracts.sequences.steps import Member, Usage
from invar_python.engine.inputs.rendering import Renderer
from invar_python.engine.inputs.shapes import Recipe
from invar_python.engine.search import Example

_MAX_SHOWN = 8


def expressions(module: ModuleType, cls: type, usage: Usage, recipe: Recipe) -> list[str]:
    """The construction, and then each call on the object `it`."""
    renderer = Renderer(vars(module))
    start, steps = recipe
    calls = [
        _call(usage.steps[index].factory, renderer.arguments(usage.steps[index].fields, part)) for index, part in steps
    ]
    return [f"{renderer.name(cls)}({renderer.arguments(usage.start.fields, start)})", *calls]


def _call(member: Member, arguments: str) -> str:
    if member.style == "setter":
        return f"setattr(it, {member.name!r}, {arguments})"
    return member.laziness.source(f"it.{member.name}({arguments})")


def sequence_text(sequence: Sequence[str]) -> str:
    calls = sequence[1:]
    if len(calls) > _MAX_SHOWN:
        calls = [*calls[:3], f"{len(calls) - 5} more calls", *calls[-2:]]
    return f"it = {sequence[0]}, then {', '.join(calls)}" if calls else sequence[0]


def issue_for(subject: str, place: Location, sequence: list[str], found: Example, seconds: float) -> Issue:
    broken = found.trial.error
    if not isinstance(broken, Broken):
        advice = "Make the calls end, or rule these arguments out in @pre."
        fix = Remediation("FIX_IMPLEMENTATION", advice).needing_acceptance(NARROWER_PRE)
        message = f"{sequence_text(sequence)} did not return within {seconds:g} s, or ran out of memory"
        return Issue("call_never_returns", Severity.BLOCK, subject, message, place, _evidence(sequence, []), (fix,))
    sequence = sequence[: len(broken.raised) + 1]
    last = broken.raised[-1] if broken.raised else None
    what = f"raises {type(last).__name__} half-way, which breaks" if last else "breaks"
    reason = f" ({broken.message})" if broken.message else ""
    culprit = "last method" if broken.raised else "constructor"
    advice = f"Fix the {culprit}, or rule these arguments out in its @pre. Do not weaken the invariant to get a pass."
    return Issue(
        "invariant_broken",
        Severity.BLOCK,
        subject,
        f"{sequence_text(sequence)} {what} {broken.source}{reason}",
        place,
        {**_evidence(sequence, broken.raised), "predicate": broken.source},
        (Remediation("FIX_IMPLEMENTATION", advice).needing_acceptance(NARROWER_PRE),),
    )


def _evidence(sequence: list[str], raised: Sequence[BaseException | None]) -> dict[str, object]:
    """`call` is one expression, unless a call that raises has to be caught."""
    start, *calls = sequence
    if any(raised):
        lines = (
            f"try: {c}\nexcept BaseException: pass" if error else c for c, error in zip(calls, raised, strict=True)
        )
        call = "\n".join([f"it = {start}", *lines])
    else:
        call = f"(lambda it: [{', '.join(calls)}])({start})" if calls else start
    return {"call": call, "sequence": sequence}
