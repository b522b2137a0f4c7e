"""Shapes of the containers of `returns`. Its modules are taken from the annotation, so it is never imported here."""

import sys
from collections.abc import Callable
from inspect import Parameter
from typing import Any, cast, get_args, get_origin

from invar_python.inputs import Choice, Field, OneOf, Record, Scope, Shape, Unsupported, shape_of

# For each container: what makes one, and which of the type arguments it holds.
_MAKERS: dict[str, dict[str, int]] = {
    "Result": {"Success": 0, "Failure": 1},
    "IOResult": {"IOSuccess": 0, "IOFailure": 1},
    "FutureResult": {"FutureSuccess": 0, "FutureFailure": 1},
    "Maybe": {"Some": 0},
    **{name: {name: 0} for name in ("Success", "Failure", "Some", "IO", "IOSuccess", "IOFailure")},
}


def container_shape(annotation: Any, scope: Scope) -> Shape | None:
    cls = get_origin(annotation) or annotation
    if not isinstance(cls, type) or cls.__module__.partition(".")[0] != "returns":
        return None
    module, held = sys.modules[cls.__module__], (*get_args(annotation), Any, Any)
    if cls.__name__ == "RequiresContext":
        return _holding(cls, shape_of(cast(Any, Callable)[[held[1]], held[0]], scope))
    if cls.__name__ not in _MAKERS:
        return None
    members: list[Shape] = [Choice((module.Nothing,))] if cls.__name__ == "Maybe" else []
    for maker, index in _MAKERS[cls.__name__].items():
        try:
            members.append(_holding(getattr(module, maker), shape_of(held[index], scope)))
        except Unsupported:
            # At the bottom of a recursive type, one side is enough.
            if not (members and scope.enclosing):
                raise
    return OneOf(tuple(members), is_complete=False)


def _holding(maker: Any, shape: Shape) -> Record:
    return Record((Field("inner_value", shape, Parameter.POSITIONAL_ONLY),), factory=maker, is_transparent=False)
