"""Shapes of classes and signatures. An object is only ever made by calling its class."""

import ast
import dataclasses
import inspect
import pickle
import typing
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from inspect import Parameter
from itertools import chain
from typing import Any

from attrs import evolve

from invar_core import read_annotations, read_signature
from invar_python.confinement.ownership import is_project_class, is_project_file
from invar_python.engine.inputs.captured import made_in
from invar_python.engine.inputs.families import is_mere_base, subclasses_of
from invar_python.engine.inputs.inference import (
    OfType,
    annotation_of,
    observed_shape,
    unannotated_shape,
    with_items,
    with_observed,
)
from invar_python.engine.inputs.narrowing import definition_of, narrowed, narrowed_by_checks
from invar_python.engine.inputs.predicates import PREDICATES
from invar_python.engine.inputs.protocols import built_in_shape, implementers, stub_shape
from invar_python.engine.inputs.recipes import recipe_or_none
from invar_python.engine.inputs.scope import (
    Scope,
    Unsupported,
    describe,
    joined,
    names_of,
    optional,
    plugin_shape,
    stand_in,
    type_parameters,
    union,
)
from invar_python.engine.inputs.shapes import OMITTED, Choice, Field, Many, Record, Shape
from invar_python.engine.inputs.standard_types import STANDARD_SHAPES
from invar_python.engine.inputs.steering import steered, strategies_of, strategy_shape

_BUILT_IN_BASES = (str, int, float, bytes, list, tuple, set, frozenset, dict)
_VARIADIC = inspect.CO_VARARGS | inspect.CO_VARKEYWORDS
_EXTRA_KEYWORDS = ("extra", "other_extra")


def class_shape(cls: type, arguments: tuple[Any, ...], scope: Scope) -> Shape:
    """Its own instances, and those of the classes that can stand for it."""
    is_protocol = getattr(cls, "_is_protocol", False)
    if is_protocol and (built_in := built_in_shape(cls, arguments, scope)):
        return built_in
    is_abstract = is_protocol or (inspect.isabstract(cls) and not is_wrapper(cls))
    others = [
        subclass for subclass in subclasses_of(cls, scope, anywhere=is_abstract) if not is_mere_base(subclass, scope)
    ]
    if is_protocol:
        others += [implementer for implementer in implementers(cls, arguments, scope) if implementer not in others]
        if not others:
            return _remembered(stub_shape, cls, arguments, scope)
    if is_abstract and not others:
        raise Unsupported(f"{describe(cls)}, which is abstract and has no concrete subclass in reach")
    is_base = is_abstract or is_mere_base(cls, scope)
    if scope.method:
        # An override has a check of its own.
        method = inspect.getattr_static(cls, scope.method, None)
        heirs = [other for other in others if inspect.getattr_static(other, scope.method, None) is method]
        others = heirs if is_base and (heirs or not is_abstract) else others if is_abstract else []
    if not others:
        return _remembered(_instance_shape, cls, arguments, scope)
    return _family_shape(cls, others if is_base else [cls, *others], arguments, scope)


def _family_shape(cls: type, classes: list[type], arguments: tuple[Any, ...], outer: Scope) -> Shape:
    scope = outer.inside(f"any {describe(cls)}")
    members, refusals = [], []
    for candidate in classes:
        own_arguments = _arguments_for(candidate, cls, arguments, scope)
        try:
            members += [] if own_arguments is None else [_remembered(_instance_shape, candidate, own_arguments, scope)]
        except Unsupported as refusal:
            refusals.append(refusal)
    if not members:
        raise refusals[0] if refusals else Unsupported(f"{describe(cls)}, which has no subclass for these types")
    return union(members, is_complete=False)


def _arguments_for(subclass: type, cls: type, arguments: tuple[Any, ...], scope: Scope) -> tuple[Any, ...] | None:
    """The type arguments that make a subclass a `cls[arguments]`. None if it fixes others."""
    inherited = _inherited_variables(subclass, evolve(scope, variables={}))
    wanted = {}
    for variable, given in zip(type_parameters(cls), arguments, strict=False):
        passed = inherited.get(variable, variable)
        if isinstance(passed, typing.TypeVar):
            wanted[passed] = given
        elif passed != given and given is not Any and not isinstance(given, typing.TypeVar):
            return None
    return tuple(wanted.get(variable, variable) for variable in type_parameters(subclass))


def _inherited_variables(cls: type, scope: Scope) -> dict[Any, Any]:
    """The scope's variables, and the values that the class gives to those of its bases."""
    variables = dict(scope.variables)
    for base in (base for ancestor in cls.__mro__ for base in vars(ancestor).get("__orig_bases__", ())):
        given = map(evolve(scope, variables=dict(variables)).substituted, typing.get_args(base))
        variables.update(zip(type_parameters(typing.get_origin(base)), given, strict=False))
    return variables


def _remembered(make: Callable[[Any, Scope], Shape], cls: type, arguments: tuple[Any, ...], outer: Scope) -> Shape:
    arguments = tuple(map(outer.substituted, arguments))
    key = (cls, repr(arguments), outer.depth, outer.repeats(cls), outer.nesting)
    if key not in outer.known:
        own = dict(zip(type_parameters(cls), arguments, strict=False))
        variables = _inherited_variables(cls, evolve(outer, variables=own))
        names = joined(constructor_names(cls), outer.names)
        try:
            outer.known[key] = make(cls, outer.inside(cls, names=names, owner=cls, variables=variables))
        except Unsupported as refusal:
            outer.known[key] = refusal
    if isinstance(known := outer.known[key], Unsupported):
        raise known
    return known


def constructor_of(cls: type) -> Any:
    """The Python function that takes a class's arguments, if there is one."""
    for base in cls.__mro__:
        for name in ("__init__", "__new__"):
            if name in vars(base) and inspect.isfunction(function := getattr(base, name)) and not _is_relay(function):
                return function
    return None


def _is_relay(constructor: Any) -> bool:
    """One that a library put into a class with none of its own, to check an invariant after the inherited one."""
    function = inspect.unwrap(constructor)
    if function is object.__new__ or not inspect.isfunction(function):
        return function is object.__new__ and function is not constructor
    code = function.__code__
    takes_anything = code.co_argcount == 1 and code.co_flags & _VARIADIC == _VARIADIC
    return takes_anything and "<locals>" in function.__qualname__ and not is_project_file(code.co_filename)


def _own_constructor(cls: type) -> Any:
    """Not a built-in one that a class invariant has wrapped."""
    candidates = filter(None, (constructor_of(cls), cls.__new__))
    return next((candidate for candidate in candidates if inspect.isfunction(inspect.unwrap(candidate))), None)


def _built_in_value(cls: type) -> Parameter | None:
    """What a subclass of `str` or of `list[int]`, say, is made from."""
    base = next((built_in for built_in in _BUILT_IN_BASES if issubclass(cls, built_in)), None)
    written = (generic for owner in cls.__mro__ for generic in vars(owner).get("__orig_bases__", ()))
    annotation = next((generic for generic in written if typing.get_origin(generic) is base), base)
    if base and (base in STANDARD_SHAPES or (annotation is not base and is_project_class(cls))):
        return Parameter("value", Parameter.POSITIONAL_ONLY, annotation=annotation)
    return None


def constructor_parameters(cls: type) -> list[Parameter]:
    """With each annotation that the class itself declares filled in."""
    if _own_constructor(cls) is None and (value := _built_in_value(cls)):
        return [value]
    if _is_relay(cls.__init__) or _is_relay(cls.__new__):  # type: ignore[misc]
        inherited = constructor_of(cls)
        parameters = list(read_signature(inherited).parameters.values())[1:] if inherited else []
    else:
        parameters = list(read_signature(cls).parameters.values())
    declared = {
        name: annotation for base in reversed(cls.__mro__) for name, annotation in read_annotations(base).items()
    }
    return [
        parameter.replace(annotation=declared.get(parameter.name, parameter.empty))
        if parameter.annotation is parameter.empty
        else parameter
        for parameter in parameters
    ]


def constructor_names(cls: type) -> Mapping[str, Any]:
    return joined(*map(names_of, cls.__mro__[:-1]))


def names_in(function: Any, owner: type | None) -> Mapping[str, Any]:
    return joined(names_of(function), constructor_names(owner) if owner else {})


def field_of(parameter: Parameter, scope: Scope, examples: Sequence[Any] = ()) -> Field:
    """`examples` are values that the parameter was seen with. They stand in where the annotation cannot."""
    has_default = parameter.default is not parameter.empty
    is_variadic = parameter.kind in (Parameter.VAR_POSITIONAL, Parameter.VAR_KEYWORD)
    try:
        shape = _parameter_shape(parameter, scope, examples)
    except Unsupported as refusal:
        may_be_left_out = has_default or (is_variadic and bool(scope.enclosing))
        given = {} if is_variadic else {_fingerprint(value): value for value in examples if type(value) is not OfType}
        given.pop(_fingerprint(parameter.default), None)
        if not (values := [OMITTED] * may_be_left_out + list(given.values())):
            raise Unsupported(f"`{parameter.name}`: {refusal}") from None
        return Field(parameter.name, stand_in(values, refusal), parameter.kind)
    if scope.keeps_observed and not is_variadic:
        shape = with_observed(shape, examples, evolve(scope, parameter=parameter.name))
    default = recipe_or_none(shape, parameter.default) if has_default else OMITTED
    if default is None or (has_default and not _is_plain_value(parameter.default)):
        return Field(parameter.name, optional(shape), parameter.kind)
    return Field(parameter.name, shape, parameter.kind, default)


def steered_field(parameter: Parameter, scope: Scope, examples: Sequence[Any], strategies: Mapping[str, Any]) -> Field:
    """As `field_of`, within what `@strategy` allows. Raises `BadStrategy` too."""
    if parameter.name not in strategies:
        return field_of(parameter, scope, examples)
    options = strategies[parameter.name]
    if listed := strategy_shape(options, evolve(scope, examples=examples)):
        return Field(parameter.name, listed, parameter.kind)
    if parameter.annotation is parameter.empty and isinstance(options, Mapping):
        examples = [*examples, *(options[key] for key in ("min_value", "max_value") if key in options)]
    return steered(field_of(parameter, scope, examples), options)


def _fingerprint(value: Any) -> object:
    """The same for copies of one value, whose `==` may give an array or raise."""
    try:
        return pickle.dumps(value)
    except Exception:
        return id(value)


def _is_plain_value(value: Any) -> bool:
    """Whether a recipe gives this very value back, so that leaving it out of a call changes nothing."""
    return (
        value is None
        or (type(value) is tuple and not value)
        or isinstance(value, int | float | str | bytes)
        or hasattr(type(value), "_member_map_")
    )


def _parameter_shape(parameter: Parameter, scope: Scope, examples: Sequence[Any]) -> Shape:
    annotation = parameter.annotation
    has_default = parameter.default is not parameter.empty and parameter.default is not None
    values = [*examples, *[parameter.default] * has_default]
    scope = evolve(scope, parameter=parameter.name, examples=list(with_items(values)) or scope.examples)
    if parameter.kind in (Parameter.VAR_POSITIONAL, Parameter.VAR_KEYWORD):
        is_keywords = parameter.kind is Parameter.VAR_KEYWORD
        if (unpacked := _unpacked(annotation, scope)) is not None:
            return unpacked
        if annotation is parameter.empty:
            annotation = annotation_of(
                [item for example in examples for item in (example.values() if is_keywords else example)]
            )
        element = scope.shape_of(annotation)
        if is_keywords:
            keys = Choice(tuple(dict.fromkeys(chain(*examples))) or _EXTRA_KEYWORDS, is_complete=False)
            entry = Record((Field("0", keys), Field("1", element)), "tuple")
            return Many(dict, entry, max_size=max(2, len(keys.values)))
        return Many(tuple, element)
    if annotation is parameter.empty:
        return unannotated_shape(values, scope)
    try:
        return scope.shape_of(annotation)
    except Unsupported:
        if not any(made_in(list(examples))):
            raise
        return observed_shape(examples, scope)


def _unpacked(annotation: Any, scope: Scope) -> Shape | None:
    """For `*args: *tuple[int, str]` and `**kwargs: Unpack[Options]`, the shape of all the arguments together."""
    if isinstance(annotation, str):
        with suppress(Exception):
            annotation = eval(f"({annotation},)[0]", {}, scope.names)
    if getattr(annotation, "__unpacked__", False) is True:
        return scope.shape_of(typing.get_origin(annotation)[typing.get_args(annotation)])
    if getattr(typing.get_origin(annotation), "_name", "") != "Unpack":
        return None
    [packed] = typing.get_args(annotation)
    return scope.shape_of(tuple[Any, ...] if isinstance(packed, typing.TypeVarTuple) else packed)


def _instance_shape(cls: type, scope: Scope) -> Shape:
    if hasattr(cls, "__required_keys__"):
        return _typed_dict(cls, scope)
    if shape := plugin_shape("instances", cls, scope):
        return shape
    constructor = _own_constructor(cls)
    if constructor is None:
        return _without_constructor(cls, scope)
    if not (is_project_class(cls) or _is_data_class(cls)):
        raise Unsupported(f"{describe(cls)}, a library's class")
    try:
        strategies = strategies_of(cls, constructor)
        fields = tuple(
            steered_field(
                parameter, scope.calling(constructor), scope.doctest_values(constructor, parameter.name), strategies
            )
            for parameter in constructor_parameters(cls)
        )
    except (Unsupported, ValueError) as refusal:
        raise Unsupported(f"{describe(cls)}, whose constructor takes {refusal}") from None
    is_transparent = _is_transparent(cls, constructor) and not strategies  # which leave values out, so prove nothing
    record = Record(fields, factory=cls, is_transparent=is_transparent, is_wrapper=is_wrapper(cls))
    if not inspect.unwrap(constructor).__code__.co_filename.startswith("<"):
        record = narrowed_by_checks(record, constructor, {field.name: (field.name,) for field in fields})
    elif hook := getattr(cls, "__post_init__", None):
        record = narrowed_by_checks(record, hook, {"self": ()})
    if record.is_transparent:
        record = narrowed(record, PREDICATES.on_instances(cls), whole="self")
    clauses = PREDICATES.on_arguments(constructor, cls)
    return narrowed(record, clauses) if clauses else record


def is_wrapper(cls: type) -> bool:
    """Whether `__new__` only hands its one argument on: as it is, in a `cast`, or to the base's `__new__`."""
    definition = definition_of(cls.__new__) if inspect.isfunction(cls.__new__) else None
    if definition is None or len(parameters := list(read_signature(cls.__new__).parameters)) != 2:
        return False
    nodes = [node for statement in definition.body for node in ast.walk(statement)]
    if any(
        isinstance(node, ast.Name) and node.id == parameters[1] and isinstance(node.ctx, ast.Store) for node in nodes
    ):
        return False
    results = [node.value for node in nodes if isinstance(node, ast.Return)]
    return bool(results) and all(_handed_on(result) == parameters[1] for result in results)


def _handed_on(node: ast.expr | None) -> str:
    match node:
        case ast.Call(func=ast.Name("cast") | ast.Attribute(attr="cast" | "__new__"), args=[_, inner]):
            return _handed_on(inner)
    return node.id if isinstance(node, ast.Name) else ""


def _without_constructor(cls: type, scope: Scope) -> Shape:
    if value := _built_in_value(cls):
        return Record((field_of(value, scope),), factory=cls, is_transparent=False, is_wrapper=True)
    if is_project_class(cls) or issubclass(cls, Exception):
        return Record((), factory=cls, is_transparent=False)
    raise Unsupported(describe(cls))


def _typed_dict(cls: Any, scope: Scope) -> Record:
    fields = []
    for name, annotation in read_annotations(cls).items():
        # `__required_keys__` cannot see into a postponed annotation.
        text = getattr(annotation, "__forward_arg__", "").partition("[")[0].rpartition(".")[2]
        if listed := strategy_shape(strategies_of(cls).get(name), scope):
            fields.append(Field(name, listed if name in cls.__required_keys__ else optional(listed)))
        elif text == "Required" or (name in cls.__required_keys__ and text != "NotRequired"):
            fields.append(Field(name, scope.shape_of(annotation)))
        else:
            field = field_of(Parameter("key", Parameter.KEYWORD_ONLY, default=object(), annotation=annotation), scope)
            fields.append(evolve(field, name=name))
    return Record(tuple(fields), "dict", title=cls.__qualname__)


def _is_data_class(cls: type) -> bool:
    return dataclasses.is_dataclass(cls) or hasattr(cls, "__attrs_attrs__") or hasattr(cls, "_fields")


def _is_transparent(cls: Any, constructor: Any) -> bool:
    is_generated = inspect.unwrap(constructor).__code__.co_filename.startswith("<")
    if (
        not (_is_data_class(cls) and is_generated)
        or hasattr(cls, "__post_init__")
        or hasattr(cls, "__attrs_post_init__")
    ):
        return False
    fields = dataclasses.fields(cls) if dataclasses.is_dataclass(cls) else getattr(cls, "__attrs_attrs__", ())
    return all(field.init and not getattr(field, "converter", None) for field in fields)
