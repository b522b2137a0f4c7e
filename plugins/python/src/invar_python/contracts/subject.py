"""A contracted function, made ready for searches: the contract check's, and those of audits."""

import dis
import inspect
from types import ModuleType
from typing import Any

from attrs import evolve, frozen

from invar_core import read_annotations
from invar_python.calling.callee import NotCallable
from invar_python.calling.subject import Subject
from invar_python.contracts.arguments import arguments_shape
from invar_python.contracts.clauses import functions_of
from invar_python.contracts.condition import ContractBreaks, caller_of
from invar_python.contracts.examples import Observed, observe_doctests
from invar_python.contracts.readers import invariants_of, readers_in_use
from invar_python.contracts.target import Skipped, Target, find_target
from invar_python.engine.inputs.annotations import Scope, optional
from invar_python.engine.inputs.classes import is_wrapper
from invar_python.engine.inputs.constants import constants_of
from invar_python.engine.inputs.families import subclasses_of
from invar_python.engine.inputs.input_types import use_input_types
from invar_python.engine.inputs.recipes import recipe_of_arguments
from invar_python.engine.inputs.shapes import OMITTED, OneOf, Record, shapes_in
from invar_python.jobs import SearchRequest

_MADE_WHEN_ABSTRACT = (str, bytes, int, float, tuple, frozenset)


@frozen(kw_only=True)
class ContractSubject(Subject):
    """`breaks` is the condition that its contract check searches for."""

    target: Target
    breaks: ContractBreaks


def subject_of(
    module: ModuleType, request: SearchRequest, *, runs_doctests: bool = True, may_be_bare: bool = False
) -> ContractSubject:
    """One that `may_be_bare` needs no contract. Raises `NotCallable`, of which `Skipped` is one kind."""
    readers_in_use(request.libraries)
    use_input_types(request.input_types)
    target = find_target(module, request.function.name, request.function.line, may_be_bare=may_be_bare)
    if (reason := target.marker("__invar_skip_property_test__")) is not None:
        raise Skipped(f"@skip_property_test: {reason}".removesuffix(": "))
    if (
        target.marker("__isabstractmethod__")
        or getattr(target.owner, "_is_protocol", False)
        or _is_left_to_heirs(target)
    ):
        raise Skipped("it is abstract, so it has no body to check")
    if target.style == "constructor" and target.owner and inspect.isabstract(target.owner):
        target = evolve(target, owner=_callable_class(target.owner, target.attribute))
    if target.contracts.problems:
        raise NotCallable("; ".join(target.contracts.problems))
    observed = observe_doctests(target) if runs_doctests else Observed()
    budget = request.budget
    constants = constants_of([target.outer, target.owner, *_annotated_classes(target), *_predicates(target)])
    # An object that stands for a function may run code that nothing here leads to.
    constants.is_self_contained &= hasattr(target.contracts.function, "__code__")
    shape = _with_omissions(arguments_shape(target, observed, constants, budget.seed), target)
    # Generated arguments never share an object, but a caller's may.
    constants.is_self_contained &= not (constants.changes_objects and _may_share_an_object(shape))
    caller = caller_of(target, constants.names)
    return ContractSubject(
        target=target,
        caller=caller,
        shape=shape,
        constants=constants,
        examples=tuple(recipe_of_arguments(shape, call, observed.constructions) for call in observed.calls),
        breaks=ContractBreaks(target, shape, caller),
        budget=budget,
        searchers=request.searchers,
    )


def _may_share_an_object(shape: Record) -> bool:
    """Whether two places in the arguments take the same class."""
    places = [field.shape for each in shapes_in(shape) if isinstance(each, Record) for field in each.fields]
    options = [each for place in places for each in (place.members if isinstance(place, OneOf) else [place])]
    classes = [each.factory for each in options if isinstance(each, Record) and each.style == "call"]
    return len(set(classes)) < len(classes)


def _callable_class(abstract: type, attribute: str) -> type:
    """A class whose call runs an abstract class's constructor. Raises `Skipped`."""
    # Only `object.__new__` refuses an abstract class, so one that returns a cast or a `str` can be called.
    if attribute == "__new__" and (is_wrapper(abstract) or issubclass(abstract, _MADE_WHEN_ABSTRACT)):
        return abstract
    constructor = inspect.unwrap(getattr(abstract, attribute))
    for heir in subclasses_of(abstract, Scope(names={})):
        if not inspect.isabstract(heir) and inspect.unwrap(getattr(heir, attribute)) is constructor:
            return heir
    raise Skipped("its class is abstract, so it only runs as part of a subclass's constructor")


def _is_left_to_heirs(target: Target) -> bool:
    """Abstract by convention: it only raises NotImplementedError, and a subclass overrides it."""
    code = getattr(target.contracts.function, "__code__", None)
    if not (code and target.owner and code.co_names[:1] == ("NotImplementedError",)):
        return False
    heirs: list[type] = type.__subclasses__(target.owner)
    never_returns = not any(each.opname.startswith("RETURN") for each in dis.get_instructions(code))
    return never_returns and any(target.attribute in vars(each) for each in heirs)


def _predicates(target: Target) -> list[Any]:
    invariants = invariants_of(target.owner) if target.owner else ()
    return functions_of((*target.contracts.preconditions, *target.contracts.postconditions, *invariants))


def _with_omissions(shape: Record, target: Target) -> Record:
    """Where leaving an argument out differs from passing its default, those are two inputs."""
    clauses = (*target.contracts.preconditions, *target.contracts.postconditions)
    names = {name for clause in clauses for name in getattr(clause, "tells_omitted", ())}
    fields = tuple(
        evolve(each, shape=optional(each.shape), default=OMITTED)
        if each.name in names and each.default is not OMITTED
        else each
        for each in shape.fields
    )
    return evolve(shape, fields=fields) if names else shape


def _annotated_classes(target: Target) -> list[Any]:
    """Their constructors hold the constants that valid objects are made of."""
    annotations = read_annotations(target.contracts.function).values()
    return [
        vars(target.module).get(each) if isinstance(each, str) else each
        for each in annotations
        if isinstance(each, str | type)
    ]
