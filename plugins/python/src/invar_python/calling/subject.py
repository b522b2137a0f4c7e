"""A function made ready for searches: how to call it, and what inputs it takes."""

from collections.abc import Iterable, Mapping
from types import ModuleType
from typing import Any

from attrs import frozen

from invar_core import read_annotations
from invar_python.calling.arguments import arguments_shape
from invar_python.calling.behaviour import Behaviour, observe
from invar_python.calling.callee import Callee, Caller, find_callee
from invar_python.calling.concrete import concrete
from invar_python.calling.examples import Observed, observe_doctests
from invar_python.calling.recorded import add_recorded
from invar_python.engine.candidate import Condition
from invar_python.engine.inputs.callers import use_callers
from invar_python.engine.inputs.constants import Constants, constants_of
from invar_python.engine.inputs.input_types import use_input_types
from invar_python.engine.inputs.shapes import OneOf, Recipe, Record, shapes_in
from invar_python.engine.search import Search
from invar_python.engine.searchers import Exploration, explore
from invar_python.jobs import Budget, SearchRequest


@frozen(kw_only=True)
class Subject:
    """`examples` are inputs known to be valid, such as its doctests'. `searchers` holds addresses by name."""

    target: Callee
    caller: Caller
    shape: Record
    constants: Constants
    examples: tuple[Recipe, ...]
    budget: Budget
    searchers: Mapping[str, str]

    def search(self, condition: Condition) -> Search:
        """One that has tried nothing yet."""
        return Search(self.shape, condition, self.constants, self.budget)

    def explore(self, search: Search, starts: Mapping[str, Iterable[Recipe]]) -> Exploration:
        """Try the named inputs, and then ask every searcher. Call it inside `search.running()`."""
        return explore(search, starts, self.searchers)

    def observe(self, arguments: dict[str, Any]) -> Behaviour:
        """What a call does. It is confined only if a condition or a `Confinement` makes it."""
        return observe(self.caller, self.shape, arguments)

    def call_source(self, recipe: Recipe) -> str:
        return self.target.call_source(self.shape, recipe)


def plain_subject_of(module: ModuleType, request: SearchRequest) -> Subject:
    """Any function, as its callers see it. Raises `NotCallable`, of which `Skipped` is one kind."""
    use_input_types(request.input_types)
    use_callers(request.passed)
    target = concrete(find_callee(module, request.function.name))
    observed = observe_doctests(target)
    add_recorded(observed, target, request.recorded)
    shape, constants = inputs_of(target, observed, request.budget.seed)
    return Subject(
        target=target,
        caller=Caller(target, constants.names),
        shape=shape,
        constants=constants,
        examples=observed.recipes(shape),
        budget=request.budget,
        searchers=request.searchers,
    )


def inputs_of(target: Callee, observed: Observed, seed: int, more_code: Iterable[Any] = ()) -> tuple[Record, Constants]:
    """The shape of its arguments, and the constants that it and `more_code` mention. Raises `NotCallable`."""
    constants = constants_of([target.outer, target.owner, *_annotated_classes(target), *more_code])
    # An object that stands for a function may run code that nothing here leads to.
    constants.is_self_contained &= hasattr(target.body, "__code__")
    shape = arguments_shape(target, observed, constants, seed)
    # The solver's arguments never share an object, but a caller's may.
    constants.is_self_contained &= not (constants.changes_objects and _may_share_an_object(shape))
    return shape, constants


def _may_share_an_object(shape: Record) -> bool:
    """Whether two places in the arguments take the same class."""
    places = [field.shape for part in shapes_in(shape) if isinstance(part, Record) for field in part.fields]
    options = [option for place in places for option in (place.members if isinstance(place, OneOf) else [place])]
    classes = [option.factory for option in options if isinstance(option, Record) and option.style == "call"]
    return len(set(classes)) < len(classes)


def _annotated_classes(target: Callee) -> list[Any]:
    """Their constructors hold the constants that valid objects are made of."""
    annotations = read_annotations(target.body).values()
    return [
        vars(target.module).get(annotation) if isinstance(annotation, str) else annotation
        for annotation in annotations
        if isinstance(annotation, str | type)
    ]
