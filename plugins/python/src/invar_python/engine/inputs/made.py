"""The shape of objects like those that were seen being made. Only calls are varied, so every state is reachable."""

from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from inspect import Parameter, getattr_static, isfunction
from typing import Any

from attrs import evolve

from invar_core import read_signature
from invar_python.engine.inputs.captured import Captured, Invocation, Made, built
from invar_python.engine.inputs.classes import constructor_names, constructor_of, constructor_parameters, field_of
from invar_python.engine.inputs.histories import history_of, step_of, steps_of
from invar_python.engine.inputs.inference import Alike
from invar_python.engine.inputs.origins import MAX_STEPS
from invar_python.engine.inputs.recipes import bound
from invar_python.engine.inputs.scope import Scope, Unsupported, joined, names_of, stand_in, union
from invar_python.engine.inputs.shapes import Choice, Field, Record, Shape
from invar_python.engine.inputs.states import is_own_class


def alike_shape(alike: Alike, scope: Scope) -> Shape:
    if isinstance(alike.values[0], Made):
        with suppress(Unsupported):
            return _made_shape(alike.values, scope)
    return stand_in(dict.fromkeys(alike.values), Unsupported("values that can only be taken whole from the tests"))


def _made_shape(objects: Sequence[Made], outer: Scope) -> Shape:
    maker = objects[0].start.callee
    live = built(maker.node, {}) if isinstance(maker, Captured) else maker
    cls = live if isinstance(live, type) else None
    constructor = constructor_of(cls) if cls else None
    names = joined(constructor_names(cls), outer.names) if cls else outer.names
    scope = evolve(outer.inside(live), names=names, owner=cls, examples=(), has_iterators=False, keeps_observed=True)
    parameters = constructor_parameters(cls) if cls and constructor else None
    forms = _forms([made.start for made in objects], parameters, scope.calling(constructor))
    starts = [Record(fields, factory=maker, is_transparent=False) for fields in forms]
    start = starts[0] if len(starts) == 1 else union(starts, is_complete=False)
    calls = defaultdict(list)
    for step in (step for made in objects for step in made.steps):
        calls[step.callee].append(step)
    steps = [step for name, group in calls.items() for step in _seen_steps(cls, name, group, scope)]
    if cls and is_own_class(cls):
        steps += [step for step in steps_of(cls, scope)[0] if step.factory.name not in calls]
    return history_of(start, tuple(steps), MAX_STEPS) if steps else start


def _seen_steps(cls: type | None, name: str, calls: list[Invocation], scope: Scope) -> list[Record]:
    if name in ("__setattr__", "__getattribute__", "__delattr__"):
        # An attribute keeps its name, and the kind of value that it was given.
        steps = []
        for attribute in dict.fromkeys(call.positional[0] for call in calls):
            own = [call._replace(positional=call.positional[1:]) for call in calls if call.positional[0] == attribute]
            first = Field("name", Choice((attribute,), is_complete=False), Parameter.POSITIONAL_ONLY)
            steps += [step_of(name, (first, *fields)) for fields in _forms(own, None, scope)]
        return steps
    method = getattr_static(cls, name, None)
    if not isfunction(method):
        return [step_of(name, fields) for fields in _forms(calls, None, scope)]
    inner = evolve(scope.calling(method), names=joined(names_of(method), scope.names))
    parameters = list(read_signature(method).parameters.values())[1:]
    return [step_of(name, fields) for fields in _forms(calls, parameters, inner)]


def _forms(calls: list[Invocation], parameters: list[Parameter] | None, scope: Scope) -> list[tuple[Field, ...]]:
    """The fields of the `parameters`. Where those are unknown or do not fit, fields for each form of call."""
    if parameters is not None:
        with suppress(TypeError, Unsupported):
            return [_fields(calls, parameters, scope)]
    by_form = defaultdict(list)
    for call in calls:
        by_form[len(call.positional), tuple(call.named)].append(call)
    forms = []
    for (count, names), group in by_form.items():
        positional = [Parameter(f"argument_{index}", Parameter.POSITIONAL_ONLY) for index in range(count)]
        rest = [Parameter("named", Parameter.VAR_KEYWORD)] if names else []
        forms.append(_fields(group, [*positional, *rest], evolve(scope, function=None)))
    return forms


def _fields(calls: list[Invocation], parameters: list[Parameter], scope: Scope) -> tuple[Field, ...]:
    arguments: list[dict[str, Any]] = [bound(parameters, call) for call in calls]
    return tuple(
        field_of(parameter, scope, [given[parameter.name] for given in arguments if parameter.name in given])
        for parameter in parameters
    )
