"""Shapes of classes and signatures. An object is only ever made by calling its class."""

import dataclasses
import inspect
import sys
import typing
from collections.abc import Iterable, Mapping, Sequence
from inspect import Parameter
from typing import Any

from attrs import evolve

from invar_python.harness.ownership import is_project_file
from invar_python.inputs.annotations import Scope, Unsupported, describe, names_of, one_of, optional, shape_of
from invar_python.inputs.narrowing import narrowed, narrowed_by_checks
from invar_python.inputs.recipes import recipe_or_none
from invar_python.inputs.shapes import OMITTED, Choice, Field, Many, Record, Shape
from invar_python.inputs.standard_types import STANDARD_SHAPES
from invar_runtime.inspection import contracts_of

_EXTRA_KEYWORDS = Choice(("extra", "other_extra"), is_complete=False)


def class_shape(cls: type, arguments: tuple[Any, ...], scope: Scope) -> Shape:
    key = (cls, repr(arguments), scope.depth, cls in scope.enclosing, scope.nesting)
    if key not in scope.known:
        try:
            scope.known[key] = _new_class_shape(cls, arguments, scope)
        except Unsupported as refusal:
            scope.known[key] = refusal
    if isinstance(known := scope.known[key], Unsupported):
        raise known
    return known


def constructor_of(cls: type) -> Any:
    """The Python function that takes a class's arguments, if there is one."""
    for base in cls.__mro__:
        for name in ("__init__", "__new__"):
            if name in vars(base) and inspect.isfunction(function := getattr(base, name)):
                return function
    return None


def constructor_parameters(cls: type) -> list[Parameter]:
    """With each annotation that the class itself declares filled in."""
    declared = {name: each for base in reversed(cls.__mro__) for name, each in inspect.get_annotations(base).items()}
    return [
        each.replace(annotation=declared.get(each.name, each.empty)) if each.annotation is each.empty else each
        for each in inspect.signature(cls).parameters.values()
    ]


def constructor_names(cls: type) -> Mapping[str, Any]:
    return {name: value for base in reversed(cls.__mro__[:-1]) for name, value in names_of(base).items()}


def field_of(parameter: Parameter, scope: Scope, examples: Sequence[Any] = ()) -> Field:
    """`examples` are values that doctests gave the parameter. They stand in where the annotation cannot."""
    has_default = parameter.default is not parameter.empty
    is_variadic = parameter.kind in (Parameter.VAR_POSITIONAL, Parameter.VAR_KEYWORD)
    try:
        shape = _parameter_shape(parameter, scope, examples)
    except Unsupported as refusal:
        if examples and not is_variadic:
            shape = Choice(tuple(examples), is_complete=False)
        elif has_default or (is_variadic and scope.enclosing):
            return Field(parameter.name, optional(None), parameter.kind)
        else:
            raise Unsupported(f"`{parameter.name}`: {refusal}") from None
    default = recipe_or_none(shape, parameter.default) if has_default else OMITTED
    if default is None or (has_default and not _is_plain_value(parameter.default)):
        return Field(parameter.name, optional(shape), parameter.kind)
    return Field(parameter.name, shape, parameter.kind, default)


def _is_plain_value(value: Any) -> bool:
    """Whether a recipe gives this very value back, so that leaving it out of a call changes nothing."""
    return (
        value is None
        or value == ()
        or isinstance(value, int | float | str | bytes)
        or hasattr(type(value), "_member_map_")
    )


def _parameter_shape(parameter: Parameter, scope: Scope, examples: Sequence[Any]) -> Shape:
    annotation = parameter.annotation
    if parameter.kind in (Parameter.VAR_POSITIONAL, Parameter.VAR_KEYWORD):
        is_keywords = parameter.kind is Parameter.VAR_KEYWORD
        if annotation is parameter.empty:
            annotation = _inferred([item for each in examples for item in (each.values() if is_keywords else each)])
        element = shape_of(annotation, scope)
        if is_keywords:
            return Many(dict, Record((Field("0", _EXTRA_KEYWORDS), Field("1", element)), "tuple"), max_size=2)
        return Many(tuple, element)
    if annotation is not parameter.empty:
        return shape_of(annotation, scope)
    has_telling_default = parameter.default is not parameter.empty and parameter.default is not None
    return one_of(
        [_inferred([*examples, *([parameter.default] if has_telling_default else [])])], scope, is_complete=False
    )


def _inferred(values: Iterable[Any]) -> Any:
    """An annotation for the values."""
    by_type: dict[Any, list[Any]] = {}
    kind: Any
    for value in values:
        by_type.setdefault(type(value), []).append(value)
    if not by_type or object in by_type:
        raise Unsupported("no annotation")
    members: list[Any] = []
    for kind, group in by_type.items():
        if kind in (list, set, frozenset, tuple, dict) and any(group):
            items = _inferred(item for each in group for item in each)
            if kind is dict:
                members.append(kind[items, _inferred(item for each in group for item in each.values())])
            elif kind is tuple and len(group[0]) <= 3 and len(set(map(len, group))) == 1:
                members.append(kind[tuple(_inferred(column) for column in zip(*group, strict=True))])
            else:
                members.append(kind[items, ...] if kind is tuple else kind[items])
        else:
            members.append(kind)
    return typing.Union[tuple(members)]  # noqa: UP007


def _new_class_shape(cls: type, arguments: tuple[Any, ...], outer: Scope) -> Shape:
    variables = {
        variable: outer.variables.get(given, given) if isinstance(given, typing.TypeVar) else given
        for variable, given in zip(getattr(cls, "__parameters__", ()), arguments, strict=False)
    }
    scope = outer.inside(cls, names={**outer.names, **constructor_names(cls)}, owner=cls, variables=variables)
    if hasattr(cls, "__required_keys__"):
        return _typed_dict(cls, scope)
    if inspect.isabstract(cls) or getattr(cls, "_is_protocol", False):
        subclasses: list[type] = type.__subclasses__(cls)
        if concrete := list(filter(is_project_class, subclasses)):
            return one_of(concrete, scope, is_complete=False)
        raise Unsupported(f"{describe(cls)}, which is abstract and has no concrete subclass in reach")
    constructor = constructor_of(cls)
    if constructor is None:
        return _without_constructor(cls)
    if not (is_project_class(cls) or _is_data_class(cls) or hasattr(cls, "model_fields")):
        raise Unsupported(f"{describe(cls)}, a library's class")
    try:
        fields = tuple(field_of(each, scope) for each in constructor_parameters(cls))
    except (Unsupported, ValueError) as refusal:
        raise Unsupported(f"{describe(cls)}, whose constructor takes {refusal}") from None
    record = Record(fields, factory=cls, is_transparent=_is_transparent(cls))
    if not inspect.unwrap(constructor).__code__.co_filename.startswith("<"):
        record = narrowed_by_checks(record, inspect.unwrap(constructor), reads_self=False)
    elif hook := getattr(cls, "__post_init__", None):
        record = narrowed_by_checks(record, inspect.unwrap(hook), reads_self=True)
    contracts = contracts_of(constructor)
    return narrowed(record, contracts.preconditions) if contracts else record


def is_project_class(cls: type) -> bool:
    return is_project_file(getattr(sys.modules.get(cls.__module__), "__file__", None) or "")


def _without_constructor(cls: type) -> Shape:
    for base in (str, int, float, bytes):
        if issubclass(cls, base):
            field = Field("value", STANDARD_SHAPES[base], Parameter.POSITIONAL_ONLY)
            return Record((field,), factory=cls, is_transparent=False)
    if is_project_class(cls) or issubclass(cls, Exception):
        return Record((), factory=cls, is_transparent=False)
    raise Unsupported(describe(cls))


def _typed_dict(cls: Any, scope: Scope) -> Record:
    fields = []
    for name, annotation in cls.__annotations__.items():
        # `__required_keys__` cannot see into a postponed annotation.
        text = getattr(annotation, "__forward_arg__", "").partition("[")[0].rpartition(".")[2]
        if text == "Required" or (name in cls.__required_keys__ and text != "NotRequired"):
            fields.append(Field(name, shape_of(annotation, scope)))
        else:
            field = field_of(Parameter("key", Parameter.KEYWORD_ONLY, default=object(), annotation=annotation), scope)
            fields.append(evolve(field, name=name))
    return Record(tuple(fields), "dict")


def _is_data_class(cls: type) -> bool:
    return dataclasses.is_dataclass(cls) or hasattr(cls, "__attrs_attrs__") or hasattr(cls, "_fields")


def _is_transparent(cls: Any) -> bool:
    is_generated = inspect.unwrap(constructor_of(cls)).__code__.co_filename.startswith("<")
    if (
        not (_is_data_class(cls) and is_generated)
        or hasattr(cls, "__post_init__")
        or hasattr(cls, "__attrs_post_init__")
    ):
        return False
    fields = dataclasses.fields(cls) if dataclasses.is_dataclass(cls) else getattr(cls, "__attrs_attrs__", ())
    return all(each.init and not getattr(each, "converter", None) for each in fields)
