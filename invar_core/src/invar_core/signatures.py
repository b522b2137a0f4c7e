"""Reading an operation's request and output types from its function."""

from collections.abc import Callable
from types import NoneType, UnionType
from typing import Any, Union, get_args, get_origin, get_type_hints

import attrs

from invar_core.descriptors import Operation
from invar_core.errors import InvarError, describe_exception
from invar_core.lazy import resolve
from invar_core.parameters import parameter_of


@attrs.frozen
class Signature:
    run: Callable[..., Any]
    request: type[Any]
    output: type[Any]

    def fields(self, *, for_people: bool) -> list["attrs.Attribute[Any]"]:
        declared = (field for field in attrs.fields(self.request) if field.init)
        return [field for field in declared if for_people or not parameter_of(field).people_only]


def signature_of(operation: Operation) -> Signature:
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
