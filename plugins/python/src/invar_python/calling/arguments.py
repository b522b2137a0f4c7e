"""The shape of a function's arguments, from its annotations, its doctests, its predicates and `@strategy`."""

import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from datetime import datetime, tzinfo
from inspect import Parameter, isroutine
from typing import Any, TypeGuard
from zoneinfo import ZoneInfo

from attrs import evolve

from invar_core import nearest, read_signature
from invar_python.calling.callee import Callee, NotCallable
from invar_python.calling.examples import Observed
from invar_python.calling.kindred import presumed_calls, with_kindred
from invar_python.engine.inputs.annotations import new_scope
from invar_python.engine.inputs.callers import written_calls
from invar_python.engine.inputs.captured import Captured, Made
from invar_python.engine.inputs.classes import constructor_parameters, field_of, names_in, steered_field
from invar_python.engine.inputs.constants import Constants, constants_of
from invar_python.engine.inputs.histories import with_history
from invar_python.engine.inputs.inference import OfType
from invar_python.engine.inputs.narrowing import narrowed
from invar_python.engine.inputs.recipes import DOCTEST_TIE
from invar_python.engine.inputs.scope import BadStrategy, Scope, Unsupported
from invar_python.engine.inputs.shapes import Choice, Field, OneOf, Record, Shape, builder_of, shapes_in
from invar_python.engine.inputs.standard_types import named_zones
from invar_python.engine.inputs.steering import strategies_of

_ZONE_WORDS = {"tzinfo", "utcoffset", "astimezone"}
_MAX_ZONES = 4
_COLLECTIONS = (list, tuple, set, frozenset, dict)


def parameters_of(target: Callee) -> list[Parameter]:
    if target.style == "constructor" and target.owner:
        return constructor_parameters(target.owner)
    parameters = list(read_signature(target.outer).parameters.values())
    if target.style != "function" and parameters and parameters[0].kind is not Parameter.VAR_POSITIONAL:
        parameters[0] = parameters[0].replace(annotation=target.owner)
    return parameters


def arguments_shape(target: Callee, observed: Observed, constants: Constants, seed: int) -> Record:
    """Raises `NotCallable`."""
    parameters, hints, written = parameters_of(target), target.hints, written_calls(target.module)
    calls = _with_written(observed.calls, written.get(getattr(target.body, "__code__", None), []))
    if observed.is_compared:
        known = {name for call in calls for name, value in call.items() if _is_telling(value)}
        calls += presumed_calls([parameter for parameter in parameters if parameter.name not in known], target)
    others = {code: _with_written(observed.others.get(code, []), more) for code, more in written.items()}
    strategies = target.marker("__invar_strategies__") or {}
    if target.style == "constructor":
        strategies = {**strategies_of(target.owner), **strategies}
    names = names_in(target.body, target.owner)
    values = [value for call in calls for value in call.values()]
    has_zones = bool(_ZONE_WORDS & constants.names) or any(getattr(value, "tzinfo", None) for value in values)
    zones = _zones_with_names([*values, *constants.values], constants.names)
    scope = new_scope(
        names=names,
        owner=target.owner,
        has_zones=has_zones,
        zones=zones,
        calls=observed.others | others,
        function=target.body,
        constants=constants.values,
        seed=seed,
        keeps_observed=observed.is_compared,
    )
    # A predicate that reads an iterator would use it up.
    clauses = (*hints.on_arguments, *hints.on_results)
    mentioned = {word for clause in clauses for word in re.findall(r"\w+", clause.source)}
    if any(clause.expression is None for clause in clauses):
        mentioned = {parameter.name for parameter in parameters}
    receiver = parameters[0] if parameters and target.style not in ("function", "constructor") else None
    try:
        for name in strategies.keys() - {parameter.name for parameter in parameters}:
            raise BadStrategy(
                f"there is no parameter `{name}`. {nearest(name, [parameter.name for parameter in parameters])}"
            )
        tied = _tied_fields([parameter for parameter in parameters if parameter.name not in strategies], calls, scope)
        fields = [
            tied.get(parameter.name)
            or steered_field(
                parameter,
                evolve(
                    scope,
                    has_iterators=parameter.name not in mentioned,
                    method=target.attribute if parameter is receiver else "",
                ),
                [call[parameter.name] for call in calls if parameter.name in call],
                strategies,
            )
            for parameter in (parameters[1:] if target.style == "classmethod" else parameters)
        ]
    except BadStrategy as error:
        raise NotCallable(f"its @strategy cannot be followed: {error}".strip()) from None
    except Unsupported as error:
        advice = "Annotate it with a type that can be built, list values in @strategy, or add doctests that vary it"
        raise NotCallable(f"no input can be made for {error}. {advice}") from None
    if target.style == "classmethod":
        fields.insert(0, Field(parameters[0].name, Choice((target.owner,)), parameters[0].kind))
    elif fields and target.style not in ("function", "constructor"):
        fields[0] = evolve(fields[0], shape=with_history(fields[0].shape, scope, [target.attribute, *mentioned]))
    required = {word for clause in hints.on_arguments for word in re.findall(r"\w+", clause.source)}
    fields = [
        evolve(field, shape=with_history(field.shape, scope)) if _needs_history(field, required) else field
        for field in fields
    ]
    if observed.is_compared and not strategies:
        fields = with_kindred(fields, target, scope, constants.names)
    record = Record(tuple(fields), is_transparent=not strategies)
    # Valid objects are made of the constants in their constructors, however deep in the arguments they are.
    instances = filter(_is_instance, shapes_in(record))
    constants.extend(constants_of(code for instance in instances for code in (instance.factory, *instance.checks)))
    builders = filter(None, map(builder_of, shapes_in(record)))
    constants.extend(Constants(list(dict.fromkeys(value for builder in builders for value in builder.constants))))
    # A hook such as `__post_init__` names `self`, not the constructor's parameters.
    return record if target.attribute.endswith("post_init__") else narrowed(record, hints.on_arguments)


def _with_written(calls: list[dict[str, Any]], written: list[dict[str, Any]]) -> list[dict[str, Any]]:
    """A call with arguments of unknown type cannot show which types go together, so it only fills what is left open."""
    names = {name for call in written for name in call}
    calls = [*calls, *(call for call in written if call.keys() == names)]
    known = {name for call in calls for name, value in call.items() if _is_telling(value)}
    rest = (
        {name: value for name, value in call.items() if name not in known} for call in written if call.keys() != names
    )
    return [*calls, *filter(None, rest)]


def _zones_with_names(values: list[Any], names_in_code: set[str]) -> tuple[tzinfo, ...]:
    """Only code that knows of such zones is held to their changes of clock."""
    candidates = (value.tzinfo if isinstance(value, datetime) else value for value in values)
    zones = [candidate for candidate in candidates if isinstance(candidate, ZoneInfo)]
    return tuple(dict.fromkeys(zones))[:_MAX_ZONES] or (named_zones() if "ZoneInfo" in names_in_code else ())


def _needs_history(field: Field, required: set[str]) -> bool:
    """A predicate may ask for a state that no constructor gives, and one with no parameters gives only one."""
    return _is_instance(field.shape) and (field.name in required or not field.shape.fields)


def _is_instance(shape: Shape) -> TypeGuard[Record]:
    return isinstance(shape, Record) and isinstance(shape.factory, type)


def _tied_fields(parameters: list[Parameter], calls: Sequence[Mapping[str, Any]], scope: Scope) -> dict[str, Field]:
    """Unannotated parameters whose types differ from call to call. One input keeps to one call's types.

    `add(1, 2)` and `add("a", "b")` do not make `add(1, "b")` valid, and one doctest's lambda suits only its own data.
    """
    mixed = [
        parameter
        for parameter in parameters
        if parameter.annotation is parameter.empty and type(parameter.default) is not object
        if parameter.kind not in (Parameter.VAR_POSITIONAL, Parameter.VAR_KEYWORD)
        if len({_kind(call[parameter.name]) for call in calls if _is_telling(call.get(parameter.name))}) > 1
    ]
    calls = [call for call in calls if all(parameter.name in call for parameter in mixed)]
    if len(mixed) < 2 or not calls:
        return {}
    groups = defaultdict(list)
    for call in calls:
        groups[tuple(_kind(call[parameter.name]) for parameter in mixed)].append(call)

    def member(parameter: Parameter, values: list[Any]) -> Shape:
        if not any(map(_is_telling, values)):
            return Choice(tuple(values[:1]), is_complete=False)
        return field_of(parameter.replace(default=parameter.empty), scope, values).shape

    fields = {}
    for parameter in mixed:
        members = tuple(member(parameter, [call[parameter.name] for call in group]) for group in groups.values())
        fields[parameter.name] = Field(parameter.name, OneOf(members, False, tie=DOCTEST_TIE), parameter.kind)
    return fields


def _is_telling(value: Any) -> bool:
    return value is not None and not (type(value) in _COLLECTIONS and not value)


def _kind(value: Any) -> object:
    if type(value) in _COLLECTIONS:
        return type(value), frozenset(map(type, value))
    if isinstance(value, Captured):
        return value.start.callee if isinstance(value, Made) else value
    return value.annotation if type(value) is OfType else id(value) if isroutine(value) else type(value)
