"""From type annotations to shapes."""

import ast
import collections
import collections.abc as abc
import contextlib
import datetime
import enum
import functools
import inspect
import itertools
import operator
import types
import typing
from collections.abc import Mapping
from decimal import Decimal
from typing import Any, get_args, get_origin
from zoneinfo import ZoneInfo

from attrs import evolve

from invar_python.confinement.sandbox import SANDBOX, SideEffect
from invar_python.confinement.watchdog import OutOfTime, time_limit
from invar_python.engine.inputs.callables import awaitable_shape, callable_shape
from invar_python.engine.inputs.classes import class_shape
from invar_python.engine.inputs.families import subclasses_of
from invar_python.engine.inputs.inference import Alike, Keyed, keyed_shape
from invar_python.engine.inputs.made import alike_shape
from invar_python.engine.inputs.scope import (
    Scope,
    Unsupported,
    describe,
    joined,
    names_of,
    one_of,
    plugin_shape,
    stand_in,
)
from invar_python.engine.inputs.shapes import Choice, Field, Many, OneOf, Record, Scalar, Shape
from invar_python.engine.inputs.standard_types import STANDARD_SHAPES, aware_datetime, named_zones
from invar_python.engine.inputs.streams import async_stream, stream

_CONTAINERS: dict[Any, Any] = {
    **{kind: kind for kind in (list, set, frozenset, collections.deque)},
    **dict.fromkeys((abc.Sequence, abc.MutableSequence, abc.Collection, abc.Iterable, abc.Container), list),
    abc.Sized: list,
    abc.Reversible: list,
    abc.Set: frozenset,
    abc.MutableSet: set,
    abc.Iterator: iter,
    abc.Generator: stream,
    **dict.fromkeys((abc.AsyncIterable, abc.AsyncIterator, abc.AsyncGenerator), async_stream),
}
_MAPPINGS: dict[Any, Any] = {
    **dict.fromkeys((dict, abc.Mapping, abc.MutableMapping, collections.defaultdict), dict),
    collections.OrderedDict: collections.OrderedDict,
}
# Classes that wrap a mapping, each with how its type arguments give the mapping's.
_OF_A_MAPPING: dict[Any, abc.Callable[[tuple[Any, ...]], tuple[Any, ...]]] = {
    **dict.fromkeys((abc.ItemsView, abc.KeysView, abc.MappingView, collections.ChainMap), tuple),
    abc.ValuesView: lambda arguments: (int, *arguments),
}
_TRANSPARENT_WRAPPERS = ("Annotated", "Required", "NotRequired", "ReadOnly", "Final")
_USUAL_SIZES = (8, 4, 3, 2)
_MAX_FLAGS = 8
_FALLBACK_SECONDS = 20.0
_PLAIN = OneOf((Scalar(int), Scalar(str), Choice((None, False, True)), Scalar(float)), is_complete=False)
_ENTRY = Record((Field("0", Scalar(str)), Field("1", _PLAIN)), "tuple")
ANYTHING = evolve(_PLAIN, members=(*_PLAIN.members, Many(list, _PLAIN, usual_size=2), Many(dict, _ENTRY, usual_size=2)))


def new_scope(**fields: Any) -> Scope:
    """An outermost scope. The others are made from it."""
    return Scope(reader=shape_of, **fields)


def shape_of(annotation: Any, scope: Scope) -> Shape:
    """Raises `Unsupported`."""
    if isinstance(annotation, str | typing.ForwardRef):
        return _resolved(annotation, scope)
    if isinstance(annotation, Alike):
        return alike_shape(annotation, scope)
    if isinstance(annotation, Keyed):
        return keyed_shape(annotation, scope)
    origin, arguments = get_origin(annotation) or annotation, get_args(annotation)
    if type(origin).__hash__ is None or _is_unpacked(annotation):
        raise Unsupported(describe(annotation))
    if origin not in STANDARD_SHAPES and (shape := plugin_shape("shape", annotation, scope)):
        return shape
    if origin in STANDARD_SHAPES:
        is_aware = origin is datetime.datetime and scope.has_zones
        return aware_datetime(scope.zones) if is_aware else STANDARD_SHAPES[origin]
    if origin is ZoneInfo and (zones := named_zones()):
        return Choice(zones, is_complete=False)
    if origin in (Any, object, abc.Hashable):
        return _PLAIN if origin is abc.Hashable else ANYTHING
    if origin in (typing.Union, types.UnionType) and arguments:
        return one_of(sorted(arguments, key=lambda member: member is not type(None)), scope)
    if _special_name(origin) == "Literal" and arguments:
        return Choice(arguments)
    if _special_name(origin) in ("TypeGuard", "TypeIs"):  # the result of a callable
        return STANDARD_SHAPES[bool]
    if _special_name(origin) in ("Buffer", "ByteString"):
        return one_of((bytes, bytearray), scope, is_complete=False)
    if origin is typing.IO:
        return shape_of(typing.BinaryIO if arguments == (bytes,) else typing.TextIO, scope)
    if origin in _OF_A_MAPPING:
        pair = _OF_A_MAPPING[origin](arguments) if arguments else ()
        mapping = Field("mapping", _collection(dict, pair, annotation, scope), inspect.Parameter.POSITIONAL_ONLY)
        return Record((mapping,), factory=origin, is_transparent=False)
    if origin in (contextlib.AbstractContextManager, contextlib.AbstractAsyncContextManager):
        entered = Field("enter_result", shape_of(arguments[0] if arguments else Any, scope))
        return Record((entered,), factory=contextlib.nullcontext, is_transparent=False)
    if origin is typing.LiteralString:
        return Scalar(str)
    if origin is typing.Self and scope.owner:
        return shape_of(scope.owner, scope)
    if arguments and _special_name(origin) in _TRANSPARENT_WRAPPERS:
        return shape_of(arguments[0], scope)
    if isinstance(origin, typing.TypeVar):
        return _variable(origin, scope)
    if hasattr(origin, "__supertype__"):
        return shape_of(origin.__supertype__, scope)
    if type(origin).__name__ == "TypeAliasType":
        variables = dict(zip(origin.__type_params__, map(scope.substituted, arguments), strict=False))
        return shape_of(origin.__value__, scope.inside(origin, names=names_of(origin), variables=variables))
    if type(annotation).__name__ == "InitVar":
        return shape_of(annotation.type, scope)
    if origin is tuple or origin in _CONTAINERS or origin in _MAPPINGS or origin is collections.Counter:
        return _collection(origin, arguments, annotation, scope)
    if origin in (abc.Callable, abc.Awaitable, abc.Coroutine):
        result = arguments[-1] if arguments else Any
        if origin is abc.Callable:
            return callable_shape(arguments[0] if arguments else ..., result, scope)
        return awaitable_shape(result, scope)
    if origin is type and arguments and isinstance(arguments[0], type) and arguments[0] is not Any:
        classes = [arguments[0], *subclasses_of(arguments[0], scope)]
        return Choice(tuple(cls for cls in classes if not inspect.isabstract(cls)) or arguments[:1], is_complete=False)
    if isinstance(origin, enum.EnumType) and len(origin):
        return _members(origin)
    if isinstance(origin, type):
        try:
            return class_shape(origin, arguments, scope)
        except Unsupported:
            if shape := _fallback_shape(annotation, scope):
                return shape
            raise
    raise Unsupported(describe(annotation))


def _fallback_shape(annotation: Any, scope: Scope) -> Shape | None:
    """A fallback may try out a constructor that nobody chose, so it is confined like a call."""
    SANDBOX.is_closed = True
    try:
        with time_limit(_FALLBACK_SECONDS):
            shape = plugin_shape("fallback", annotation, scope)
    except (SideEffect, OutOfTime):
        shape = None
    finally:
        SANDBOX.is_closed = False
    was_stopped = SANDBOX.attempted is not None
    SANDBOX.forget_attempt()
    return None if was_stopped else shape


def _special_name(form: Any) -> str:
    """Its name, if it is of `typing`, `collections.abc` or `typing_extensions`, whose forms may be other objects."""
    is_special = getattr(form, "__module__", "") in ("typing", "typing_extensions", "collections.abc")
    return getattr(form, "__name__", "") if is_special and not isinstance(form, typing.TypeVar) else ""


def _is_unpacked(annotation: Any) -> bool:
    """`*tuple[int, ...]` inside another tuple stands for several items, not for one."""
    return getattr(annotation, "__unpacked__", False) is True


def _resolved(reference: str | typing.ForwardRef, scope: Scope) -> Shape:
    text = reference if isinstance(reference, str) else reference.__forward_arg__
    try:
        # From Python 3.14, the parts of a reference that could be evaluated stand under made-up names.
        annotation = _evaluated(text, dict(getattr(reference, "__extra_names__", None) or {}), scope.names)
    except Exception as error:
        raise Unsupported(f"{text}, which cannot be resolved at run time ({error})") from None
    is_alias = text.isidentifier() and not isinstance(annotation, type | typing.TypeVar)
    # In `Json = Union[int, "list[Json]"]`, the text leads back to itself, and the alias's name never comes up.
    if is_alias or text in scope.resolving:
        return shape_of(annotation, scope.inside(text))
    return shape_of(annotation, evolve(scope, resolving=(*scope.resolving, text)))


def _evaluated(text: str, extra_names: dict[str, Any], names: Mapping[str, Any]) -> Any:
    """A class that is generic only in its stubs cannot be subscripted at run time, yet its arguments tell much."""
    try:
        return eval(text, extra_names, names)
    except TypeError:
        tree = ast.fix_missing_locations(_LenientSubscripts().visit(ast.parse(text, mode="eval")))
        return eval(compile(tree, "<annotation>", "eval"), {**extra_names, "__subscript__": _subscript}, names)


class _LenientSubscripts(ast.NodeTransformer):
    def visit_Subscript(self, node: ast.Subscript) -> ast.expr:
        return ast.Call(ast.Name("__subscript__", ast.Load()), [self.visit(node.value), self.visit(node.slice)], [])


def _subscript(generic: Any, arguments: Any) -> Any:
    is_plain_class = isinstance(generic, type) and not hasattr(generic, "__class_getitem__")
    return types.GenericAlias(generic, arguments) if is_plain_class else generic[arguments]


def _variable(variable: Any, scope: Scope) -> Shape:
    """One type for each variable, so that parameters which share it agree."""
    bound = scope.variables.get(variable, variable)
    if bound is not variable:
        return shape_of(bound, evolve(scope, variables={}))
    bound = variable.__bound__
    is_union = get_origin(bound) in (typing.Union, types.UnionType)
    candidates = get_args(bound) if is_union else [bound] if bound else variable.__constraints__ or [int]
    shape = one_of(candidates, evolve(scope, names=joined(scope.names, names_of(variable))))
    return evolve(shape, is_complete=False, tie=variable if len(shape.members) > 1 else None)


def _collection(origin: Any, arguments: tuple[Any, ...], annotation: Any, scope: Scope) -> Shape:
    if origin is tuple and (annotation in (tuple[()], typing.Tuple[()]) or (arguments and arguments[-1] is not ...)):  # noqa: UP006
        return _tuple(arguments, scope)
    inner = evolve(scope, nesting=scope.nesting + 1)
    is_mapping = origin in _MAPPINGS or origin is collections.Counter
    container = _MAPPINGS.get(origin, dict) if is_mapping else _CONTAINERS.get(origin, tuple)
    try:
        pair = (*arguments, int)[:2] if arguments else (str, int)
        element = _tuple(pair, inner) if is_mapping else shape_of(arguments[0] if arguments else int, inner)
    except Unsupported as refusal:
        if not scope.enclosing:
            raise
        return Many(container, stand_in([None], refusal), max_size=0)
    items = Many(container, element, usual_size=_USUAL_SIZES[min(scope.nesting, len(_USUAL_SIZES) - 1)])
    if origin is collections.Counter:
        return Record((Field("counts", items),), factory=origin, is_transparent=False)
    if origin is collections.defaultdict:
        default = Field("default_factory", Choice((_default_factory(pair[1]),), is_complete=False))
        return Record((default, Field("items", items)), factory=origin, is_transparent=False)
    if origin is abc.Iterable and scope.has_iterators and not (scope.enclosing or scope.nesting):
        return OneOf((items, evolve(items, container=iter)))
    return items


def _default_factory(annotation: Any) -> Any:
    """Without the real one, a missing key would raise and the code would be blamed."""
    kind = get_origin(annotation) or annotation
    if kind not in (int, float, str, Decimal, list, set, dict, collections.deque, collections.Counter):
        raise Unsupported(f"a defaultdict of {describe(annotation)}, whose default cannot be told")
    return kind


def _tuple(members: tuple[Any, ...], scope: Scope) -> Record:
    return Record(tuple(Field(str(index), shape_of(member, scope)) for index, member in enumerate(members)), "tuple")


def _members(kind: Any) -> Choice:
    if not issubclass(kind, enum.Flag):
        return Choice(tuple(kind))
    if len(kind) <= _MAX_FLAGS:
        sets = (combination for size in range(2, len(kind) + 1) for combination in itertools.combinations(kind, size))
        return Choice((*kind, kind(0), *(functools.reduce(operator.or_, flags) for flags in sets)), is_complete=False)
    return Choice((*kind, kind(0), functools.reduce(operator.or_, kind)), is_complete=False)
