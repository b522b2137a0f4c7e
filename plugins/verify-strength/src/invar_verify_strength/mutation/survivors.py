"""A surviving mutant as an issue: its diff, a call on which it differs, and the doctest that would catch it."""

import re
from typing import Any

from invar_core import Issue, Location, Remediation, Severity
from invar_python.search import Behaviour, ContractSubject, abridged, shown
from invar_verify_strength.mutation.judging import Witness
from invar_verify_strength.mutation.mutants import Body, Mutant

_ADVISED = 3
_MAX_EXAMPLE = 400


def survivor_issues(
    subject: ContractSubject, body: Body, path: str, survivors: list[tuple[Mutant, Witness]], severity: Severity
) -> list[Issue]:
    """Only the first few repeat the advice."""
    issues = []
    for rank, (mutant, witness) in enumerate(survivors):
        evidence = {
            "diff": body.diff(mutant.edit, path),
            "operator": mutant.edit.operator,
            **_contrast(subject, witness),
        }
        difference = f"{abridged(evidence['call'])} {evidence['original']}, but the mutant {evidence['mutant']}"
        changed = [line.rstrip("\r") for line in evidence["diff"].split("\n")[2:] if line.startswith(("-", "+"))]
        message = "\n".join(["No check notices this change:", *map(abridged, changed), difference])
        advice = _advice(evidence.get("doctest")) if rank < _ADVISED else ()
        place = Location(path, body.line_of(mutant.edit))
        name = f"{path}::{subject.target.name}"
        issues.append(Issue("mutant_survived", severity, name, message, place, evidence, advice))
    return issues


def _advice(doctest: str | None) -> tuple[Remediation, ...]:
    strengthen = "Strengthen the contract so that it rejects what the mutant does"
    if doctest is None:
        return (Remediation("STRENGTHEN_CONTRACT", f"{strengthen}, or add a doctest that shows this difference."),)
    description = f"{strengthen}, or add this doctest if it is right:\n{doctest}"
    return (Remediation("STRENGTHEN_CONTRACT", description, {"doctest": doctest}),)


def _contrast(subject: ContractSubject, witness: Witness) -> dict[str, Any]:
    original, mutant = witness.case.behaviour, witness.behaviour
    call = subject.call_source(witness.case.recipe)
    if original.was_drained:
        call = f"list({call})"
    if probe := original.differing_probe(mutant):
        arguments, original, mutant = probe
        call = f"{call}({arguments})"
    if not original.ends_like(mutant):
        contrast = {"call": call, "original": str(original), "mutant": str(mutant)}
        # A doctest that expects an exception sees nothing that came before it.
        fail_alike = original.error is not None and type(original.error) is type(mutant.error)
        doctest = "" if fail_alike else _doctest(call, original)
        return {**contrast, "doctest": doctest} if doctest else contrast
    name = original.differing_argument(mutant)
    states = [abridged(f"leaves `{name}` as {shown(side.arguments[name])}") for side in (original, mutant)]
    return {"call": call, "original": states[0], "mutant": states[1]}


def _doctest(call: str, behaviour: Behaviour) -> str:
    """Nothing where the output holds an address, or would not read back as it is."""
    if (error := behaviour.error) is not None:
        kind = type(error)
        name = kind.__qualname__ if kind.__module__ == "builtins" else f"{kind.__module__}.{kind.__qualname__}"
        output = f"Traceback (most recent call last):\n{name}: {error}".removesuffix(": ")
    elif behaviour.result is None and not behaviour.printed:
        call, output = f"{call} is None", "True"
    else:
        result = "" if behaviour.result is None else shown(behaviour.result)
        output = (behaviour.printed + result).removesuffix("\n")
        if re.search(r"<[\w.]+ |<function", result) and " object" in result + repr(type(behaviour.result).__repr__):
            return ""
    # A docstring that is not raw would undo the escapes.
    is_unfit = (
        behaviour.probes is not None or "\\" in call + output or '"""' in call + output or "\n\n" in f"\n{output}\n"
    )
    return "" if is_unfit or len(call + output) > _MAX_EXAMPLE else f">>> {call}\n{output}"
