"""What can stand for a protocol: built-in types, the project's classes that have its members, or else a stub."""

import collections.abc as abc
import inspect
import sys
import typing
from inspect import Parameter
from typing import Any

from attrs import evolve

from invar_core import read_annotations, read_signature
from invar_python.confinement.ownership import is_project_class
from invar_python.engine.inputs.callables import callable_shape
from invar_python.engine.inputs.families import is_mere_base
from invar_python.engine.inputs.scope import Scope, Unsupported, describe, joined, names_of, one_of, type_parameters
from invar_python.engine.inputs.shapes import Field, Record, Shape

_OF_TEXT = {f"__{name}__" for name in ("lt", "le", "gt", "ge", "eq", "ne", "hash", "len", "add", "str")}
_OF_LISTS = {f"__{name}__" for name in ("len", "iter", "getitem", "contains", "reversed")}
_MACHINERY = ("__init__", "__subclasshook__", "__init_subclass__", "__class_getitem__", "__annotate_func__")


def built_in_shape(protocol: type, arguments: tuple[Any, ...], scope: Scope) -> Shape | None:
    """For a protocol of operators alone. One input keeps to one type, so that its values can be compared."""
    members = _members(protocol)
    if not members or not all(name.startswith("__") for name in members):
        return None
    if set(members) <= _OF_LISTS:
        if (item := _item_of(members)) is None:
            return None
        variables = dict(zip(type_parameters(protocol), map(scope.substituted, arguments), strict=False))
        names = joined(names_of(protocol), scope.names)
        listed: Any = list
        return evolve(scope, names=names, variables=variables).shape_of(listed[item])
    kinds: list[type] = [int] if all(hasattr(0, name) for name in members) else []
    kinds += [str] if set(members) <= _OF_TEXT else []
    return evolve(one_of(kinds, scope, is_complete=False), tie=protocol) if kinds else None


def implementers(protocol: type, arguments: tuple[Any, ...], scope: Scope) -> list[type]:
    """The classes beside the protocol or in scope that have each of its members, with the same types."""
    members = _members(protocol)
    variables = zip(type_parameters(protocol), arguments, strict=False)
    types = {variable.__name__: _text(scope.substituted(given)) for variable, given in variables}
    in_reach = (*vars(sys.modules[protocol.__module__]).values(), *scope.names.values())
    return [
        cls
        for cls in dict.fromkeys(cls for cls in in_reach if isinstance(cls, type) and is_project_class(cls))
        if not is_mere_base(cls, scope) and not hasattr(cls, "__required_keys__")
        if all(_provides(cls, name, member, types) for name, member in members.items())
    ]


def stub_shape(protocol: type, scope: Scope) -> Shape:
    fields = []
    for name, member in _members(protocol).items():
        try:
            fields.append(Field(name, _member_shape(name, member, scope)))
        except Unsupported as refusal:
            raise Unsupported(f"{describe(protocol)}, whose `{name}` needs {refusal}") from None
    return Record(tuple(fields), "object", is_transparent=False)


def _members(cls: type) -> dict[str, Any]:
    """A method's function, or an attribute's annotation."""
    members: dict[str, Any] = {}
    for base in reversed(cls.__mro__):
        if base in (object, typing.Generic) or base.__name__ == "Protocol":
            continue
        members.update({name: annotation for name, annotation in read_annotations(base).items() if name[0] != "_"})
        for name, member in vars(base).items():
            if isinstance(member, property):
                members[name] = read_annotations(member.fget).get("return", Parameter.empty)
            elif inspect.isfunction(function := getattr(member, "__func__", member)) and name not in _MACHINERY:
                members[name] = function
    return members


def _item_of(members: dict[str, Any]) -> Any:
    if "__getitem__" in members:
        signature = read_signature(members["__getitem__"])
        is_by_index = _text(list(signature.parameters.values())[-1].annotation) in ("int", "")
        return _or_any(signature.return_annotation) if is_by_index else None
    if "__iter__" in members:
        try:
            return (*typing.get_args(typing.get_type_hints(members["__iter__"]).get("return")), int)[0]
        except NameError:
            return None
    return None if "__contains__" in members else int


def _provides(cls: type, name: str, wanted: Any, types: dict[str, str]) -> bool:
    own = _members(cls)
    if name not in own:
        constructor = getattr(inspect.unwrap(inspect.getattr_static(cls, "__init__")), "__code__", None)
        is_set = constructor is not None and name in constructor.co_names
        return not inspect.isfunction(wanted) and (is_set or hasattr(cls, name))
    if inspect.isfunction(wanted) != inspect.isfunction(own[name]):
        return False
    expected, actual = ([_text(annotation) for annotation in _annotations(member)] for member in (wanted, own[name]))
    return len(expected) == len(actual) and all(
        not one or not other or types.get(one, one) == other for one, other in zip(expected, actual, strict=True)
    )


def _annotations(member: Any) -> list[Any]:
    """A method's, for each parameter after `self` and then for its result."""
    if not inspect.isfunction(member):
        return [member]
    signature = read_signature(member)
    return [
        *(parameter.annotation for parameter in list(signature.parameters.values())[1:]),
        signature.return_annotation,
    ]


def _text(annotation: Any) -> str:
    return "" if annotation in (Parameter.empty, Any) else describe(annotation).lstrip("~+-")


def _or_any(annotation: Any) -> Any:
    return Any if annotation is Parameter.empty else annotation


def _member_shape(name: str, member: Any, scope: Scope) -> Shape:
    *parameters, result = map(_or_any, _annotations(member))
    if not inspect.isfunction(member):
        return scope.shape_of(result)
    awaitable: Any = abc.Awaitable
    result = awaitable[result] if inspect.iscoroutinefunction(member) else result
    if name == "__len__":
        result = typing.Literal[0, 1, 2, 10]
    kinds = {parameter.kind for parameter in list(read_signature(member).parameters.values())[1:]}
    function = callable_shape(parameters, result, scope, by_position=kinds == {Parameter.POSITIONAL_ONLY})
    if isinstance(function, Record):
        return function
    # Unlike a constant, these would take the stub itself for their first argument.
    return Record((Field("function", function, Parameter.POSITIONAL_ONLY),), factory=staticmethod, is_transparent=False)
