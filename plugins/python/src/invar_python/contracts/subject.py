"""A contracted function, made ready for searches: the contract check's, and those of audits."""

from types import ModuleType
from typing import Any

from attrs import evolve, frozen

from invar_python.calling.callee import NotCallable
from invar_python.calling.concrete import concrete
from invar_python.calling.examples import Observed, observe_doctests
from invar_python.calling.recorded import add_recorded
from invar_python.calling.subject import Subject, inputs_of
from invar_python.contracts.clauses import functions_of
from invar_python.contracts.condition import ContractBreaks, caller_of
from invar_python.contracts.laws.binding import BoundLaw
from invar_python.contracts.laws.condition import LawsBreak
from invar_python.contracts.readers import invariants_of, readers_in_use
from invar_python.contracts.target import Target, find_target
from invar_python.engine.inputs.callers import use_callers
from invar_python.engine.inputs.constants import constants_of
from invar_python.engine.inputs.input_types import use_input_types
from invar_python.engine.inputs.scope import optional
from invar_python.engine.inputs.shapes import OMITTED, Record
from invar_python.jobs import SearchRequest
from invar_runtime.inspection import laws_of


@frozen(kw_only=True)
class ContractSubject(Subject):
    """`breaks` is the condition that its contract check searches for."""

    target: Target
    breaks: ContractBreaks


def subject_of(
    module: ModuleType,
    request: SearchRequest,
    *,
    runs_doctests: bool = True,
    may_be_bare: bool = False,
    is_compared: bool = False,
    like: Subject | None = None,
) -> ContractSubject:
    """One that `may_be_bare` needs no contract. Raises `NotCallable`, of which `Skipped` is one kind.

    One that `is_compared` with another version also gets inputs that its annotations do not promise to take.
    One that is only called with another version's inputs takes them from the subject that it is `like`.
    """
    readers_in_use(request.libraries)
    use_input_types(request.input_types)
    use_callers(request.passed)
    target = concrete(find_target(module, request.function.name, request.function.line, may_be_bare=may_be_bare))
    if target.contracts.problems:
        raise NotCallable("; ".join(target.contracts.problems))
    laws = [BoundLaw(law, target) for law in laws_of(target.outer)]
    observed = observe_doctests(target) if runs_doctests and not like else Observed()
    observed.is_compared = is_compared
    add_recorded(observed, target, () if like else request.recorded)
    budget = request.budget
    shape, constants = (
        (like.shape, constants_of([target.outer, target.owner]))
        if like
        else inputs_of(
            target, observed, budget.seed, [*_predicates(target), *(code for law in laws for code in law.code)]
        )
    )
    shape = _with_omissions(shape, target)
    caller = caller_of(target, constants.names)
    return ContractSubject(
        target=target,
        caller=caller,
        shape=shape,
        constants=constants,
        examples=observed.recipes(shape),
        breaks=LawsBreak(target, shape, caller, laws) if laws else ContractBreaks(target, shape, caller),
        budget=budget,
        searchers=request.searchers,
    )


def _predicates(target: Target) -> list[Any]:
    invariants = invariants_of(target.owner) if target.owner else ()
    return functions_of((*target.contracts.preconditions, *target.contracts.postconditions, *invariants))


def _with_omissions(shape: Record, target: Target) -> Record:
    """Where leaving an argument out differs from passing its default, those are two inputs."""
    clauses = (*target.contracts.preconditions, *target.contracts.postconditions)
    names = {name for clause in clauses for name in getattr(clause, "tells_omitted", ())}
    fields = tuple(
        evolve(field, shape=optional(field.shape), default=OMITTED)
        if field.name in names and field.default is not OMITTED
        else field
        for field in shape.fields
    )
    return evolve(shape, fields=fields) if names else shape
