"""Between plain data and attrs classes, with errors that say where and what to write."""

import reprlib
from collections.abc import Callable, Iterator
from enum import Enum
from functools import cache
from typing import Any, Literal, TypeVar, get_args, get_origin

import attrs
from cattrs import Converter
from cattrs.cols import homogenous_tuple_structure_factory, list_structure_factory, mapping_structure_factory
from cattrs.errors import ClassValidationError, ForbiddenExtraKeysError, IterableValidationError
from cattrs.gen import make_dict_unstructure_fn, override
from cattrs.strategies import configure_union_passthrough

from invar_core.errors import UsageError, nearest
from invar_core.plain import TRANSIENT

T = TypeVar("T")

_WANTED: dict[Any, str] = {bool: "true or false", int: "a whole number", float: "a number", str: "text"}
_MAX_PROBLEMS = 10


def structure(data: object, model: type[T], *, where: str = "", ignore_unknown: bool = False) -> T:
    """Build `model` from plain data. A wrong key or type is a `UsageError` whose path starts with `where`."""
    try:
        return _reader(ignore_unknown).structure(data, model)
    except Exception as error:
        problems = "\n".join(list(_problems(error, where))[:_MAX_PROBLEMS])
        raise UsageError(problems, "Correct it and run the command again.", code="invalid_value") from None


def unstructure(value: object) -> Any:
    """The JSON data for an attrs instance."""
    return _writer().unstructure(value)


@cache
def _writer() -> Converter:
    writer = Converter(unstruct_collection_overrides={tuple: list, set: sorted, frozenset: sorted})

    def record_hook(model: Any) -> Any:
        fields = attrs.fields(attrs.resolve_types(model))
        omitted: dict[str, Any] = {field.name: override(omit=True) for field in fields if field.metadata == TRANSIENT}
        return make_dict_unstructure_fn(model, writer, _cattrs_include_init_false=True, **omitted)

    writer.register_unstructure_hook_factory(attrs.has, record_hook)
    return writer


@cache
def _reader(ignore_unknown: bool) -> Converter:
    reader = Converter(forbid_extra_keys=not ignore_unknown)
    configure_union_passthrough(bool | int | float | str | None, reader)
    # cattrs would coerce: "no" to True, and "src" to ("s", "r", "c").
    for scalar in _WANTED:
        reader.register_structure_hook(scalar, _exactly)
    reader.register_structure_hook_func(_is_choice, _choice)
    for choices in (Enum, *Enum.__subclasses__()):
        reader.register_structure_hook(choices, _choice)

    def sequence_hook(kind: Any) -> Any:
        if get_origin(kind) is list:
            return list_structure_factory(kind, reader)
        if get_args(kind)[-1] is ...:
            return homogenous_tuple_structure_factory(kind, reader)
        return reader.gen_structure_hetero_tuple(kind)

    def table_hook(kind: Any) -> Any:
        # gen_structure_mapping would register its hook, in place of the one that checks the type.
        return reader.gen_structure_attrs_fromdict(kind) if attrs.has(kind) else mapping_structure_factory(kind, reader)

    reader.register_structure_hook_factory(
        lambda kind: _origin(kind) in (tuple, list), _only_from((list, tuple), "a list", sequence_hook)
    )
    reader.register_structure_hook_factory(
        lambda kind: attrs.has(kind) or _origin(kind) is dict, _only_from((dict,), "a table", table_hook)
    )
    return reader


def _origin(kind: object) -> Any:
    return get_origin(kind)


def _only_from(containers: tuple[type, ...], wanted: str, hook_for: Callable[[Any], Any]) -> Callable[[Any], Any]:
    def factory(kind: Any) -> Any:
        # Built on first use, which also lets a class refer to itself.
        inner = cache(lambda: hook_for(kind))

        def hook(value: object, _: Any) -> Any:
            if not isinstance(value, containers):
                raise ValueError(f"expected {wanted}, got {reprlib.repr(value)}")
            return inner()(value, kind)

        return hook

    return factory


def _exactly(value: Any, kind: Any) -> Any:
    if _is_choice(kind):
        return _choice(value, kind)
    if type(value) is kind or (kind is str and isinstance(value, str)):
        return value
    if kind is float and type(value) is int:
        return float(value)
    raise ValueError(f"expected {_WANTED.get(kind, kind.__name__)}, got {reprlib.repr(value)}")


def _is_choice(kind: Any) -> bool:
    return get_origin(kind) is Literal or (isinstance(kind, type) and issubclass(kind, Enum))


def _choice(value: Any, kind: Any) -> Any:
    """One of the allowed values, in any letter case."""
    is_literal = get_origin(kind) is Literal
    allowed = list(get_args(kind)) if is_literal else [member.value for member in kind]
    for candidate in allowed:
        if isinstance(value, type(candidate)) and str(candidate).lower() == str(value).lower():
            return candidate if is_literal else kind(candidate)
    if not is_literal and isinstance(value, str) and (synonym := kind._missing_(value.lower())):
        return synonym
    raise ValueError(f"expected one of {', '.join(map(repr, allowed))}, got {reprlib.repr(value)}")


def _problems(error: BaseException, path: str) -> Iterator[str]:
    if isinstance(error, ClassValidationError):
        with_notes, without = error.group_exceptions()
        for inner, note in with_notes:
            yield from _problems(inner, _join(path, note.name))
        for inner in without:
            yield from _problems(inner, path)
    elif isinstance(error, IterableValidationError):
        items, others = error.group_exceptions()
        for inner, item in items:
            place = f"{path}[{item.index}]" if isinstance(item.index, int) else _join(path, item.index)
            yield from _problems(inner, place)
        for inner in others:
            yield from _problems(inner, path)
    elif isinstance(error, ForbiddenExtraKeysError):
        known = [field.name for field in attrs.fields(error.cl) if field.init]
        for key in sorted(map(str, error.extra_fields)):
            yield f"{_join(path, key)}: unknown key. {nearest(key, known) or 'The keys are: ' + ', '.join(known) + '.'}"
    else:
        cause = "this key is required" if isinstance(error, KeyError) else str(error.args[0] if error.args else error)
        yield f"{path}: {cause}.".removeprefix(": ")


def _join(path: str, key: str) -> str:
    return f"{path}.{key}" if path else key
