"""Reading an operation's request and output types from its function."""

import keyword
import re
from collections.abc import Callable
from functools import cache
from types import NoneType, UnionType
from typing import Any, Union, get_args, get_origin, get_type_hints

import attrs

from invar_core.descriptors import Operation
from invar_core.errors import InvarError, UsageError, describe_exception
from invar_core.lazy import resolve
from invar_core.parameters import parameter, parameter_of
from invar_core.registry import Registry

# The command line adds these to a request's own.
_SHARED_FLAGS = ("agent", "executor", "format", "help", "human", "json", "output", "root", "scheduler", "watch")


@attrs.frozen
class Signature:
    run: Callable[..., Any]
    request: type[Any]
    output: type[Any]

    def fields(self, *, for_people: bool) -> list["attrs.Attribute[Any]"]:
        declared = (field for field in attrs.fields(self.request) if field.init)
        given = ((field, parameter_of(field)) for field in declared)
        return [field for field, how in given if for_people or not (how.people_only or how.command_only)]


def signature_of(operation: Operation, registry: Registry) -> Signature:
    """With the flags that other plugins add."""
    signature = _declared_signature(operation)
    request: Any = signature.request
    for field in attrs.fields(request):
        if hook := parameter_of(field).flags_from:
            request = _with_flags(request, field.name, _offered_flags(registry, hook, request))
    return attrs.evolve(signature, request=request)


def _offered_flags(registry: Registry, hook: str, request: type[Any]) -> tuple[tuple[str, str], ...]:
    """Each one's name and help."""
    offers = [offer for offer in registry.offers(hook) if getattr(offer.descriptor, "has_flag", True)]
    taken = {*_SHARED_FLAGS, *dir(request), *attrs.fields_dict(request)}
    for field in attrs.fields(request):
        taken.update(_identifier(flag) for flag in re.findall(r"--([\w-]+)", " ".join(parameter_of(field).flags)))
    for offer in offers:
        name = offer.descriptor.name
        if _identifier(name) in taken or keyword.iskeyword(name) or not re.fullmatch(r"[a-z][a-z0-9_-]*", name):
            raise UsageError(
                f"The plugin {offer.plugin!r} gives {name!r} to {hook}, but --{name} is taken or cannot be a flag.",
                "Rename it, with lower-case letters, digits and hyphens.",
                code="name_clash",
            )
        taken.add(_identifier(name))
    return tuple((offer.descriptor.name, offer.descriptor.summary) for offer in offers)


@cache
def _with_flags(request: type[Any], gatherer: str, flags: tuple[tuple[str, str], ...]) -> type[Any]:
    """A subclass with a boolean field for each flag, so that commands, tools and schemas need no special case."""

    def gather(self: Any) -> None:
        object.__setattr__(self, gatherer, tuple(name for name, _ in flags if getattr(self, _identifier(name))))
        getattr(request, "__attrs_post_init__", lambda _: None)(self)

    switches = {_identifier(name): parameter(text, default=False) for name, text in flags}
    namespace = {
        **switches,
        gatherer: attrs.field(init=False, default=()),
        "__annotations__": {**dict.fromkeys(switches, bool), gatherer: tuple[str, ...]},
        "__attrs_post_init__": gather,
    }
    return attrs.frozen(type(request.__name__, (request,), namespace), kw_only=True, slots=False, eq=False)


def _identifier(name: str) -> str:
    return name.replace("-", "_")


def _declared_signature(operation: Operation) -> Signature:
    try:
        run = resolve(operation.run)
        hints = get_type_hints(run)
        request, output = hints[run.__code__.co_varnames[0]], hints["return"]
        return Signature(run, attrs.resolve_types(request), attrs.resolve_types(output))
    except Exception as error:
        raise InvarError(
            f"The operation {operation.name!r} cannot be loaded: {describe_exception(error)}.",
            "Reinstall its plugin. An operation is `run(request: In, context) -> Out`, with attrs classes In and Out.",
            code="plugin_failed",
        ) from error


def is_union(kind: Any) -> bool:
    return get_origin(kind) in (Union, UnionType)


def without_none(kind: Any) -> Any:
    members = [member for member in get_args(kind) if member is not NoneType]
    return members[0] if is_union(kind) and len(members) == 1 else kind


def is_text_list(kind: Any) -> bool:
    """A tool accepts one string for such a parameter, as well as a list."""
    return bool(without_none(kind) == tuple[str, ...])
