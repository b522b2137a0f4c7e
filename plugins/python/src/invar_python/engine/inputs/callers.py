"""The calls that the project's source makes, as observed ones whose values are known by their type alone."""

import inspect
import sys
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from functools import reduce
from types import ModuleType
from typing import Any

from invar_core import read_signature
from invar_python.engine.inputs.annotations import new_scope
from invar_python.engine.inputs.inference import OfType
from invar_python.engine.inputs.scope import joined, names_of

# As with input types, shapes are made far from the request that has these.
_passed: dict[str, Sequence[Mapping[str, str]]] = {}


def use_callers(passed: Mapping[str, Sequence[Mapping[str, str]]]) -> None:
    _passed.clear()
    _passed.update(passed)


def written_calls(module: ModuleType) -> dict[Any, list[dict[str, Any]]]:
    """By the callee's code, what each call gives the parameters that have no annotation."""
    found = {}
    for name, calls in _passed.items():
        with suppress(AttributeError, TypeError, ValueError):  # the name no longer leads to a plain function
            member: Any = reduce(inspect.getattr_static, name.split("."), module)
            function = inspect.unwrap(getattr(member, "__func__", member))
            has_receiver = "." in name and not isinstance(member, staticmethod)
            found[function.__code__] = list(_bound(function, calls, has_receiver=has_receiver))
    return found


def _bound(function: Any, calls: Sequence[Mapping[str, str]], *, has_receiver: bool) -> Iterator[dict[str, Any]]:
    signature = read_signature(function)
    signature = signature.replace(parameters=list(signature.parameters.values())[has_receiver:])
    untyped = [
        parameter
        for parameter in signature.parameters.values()
        if parameter.annotation is parameter.empty
        if parameter.kind not in (parameter.VAR_POSITIONAL, parameter.VAR_KEYWORD)
    ]
    scope = new_scope(names=names_of(function))
    for call in calls:
        positional = [text for place, text in call.items() if place.isdecimal()]
        keywords = {place: text for place, text in call.items() if not place.isdecimal()}
        with suppress(TypeError):  # the call itself is wrong
            texts = signature.bind(*positional, **keywords).arguments
            values = {parameter.name: parameter.default for parameter in untyped if parameter.name not in texts}
            for parameter in untyped:
                with suppress(Exception):  # it is unknown, or names what this module lacks
                    annotation = eval(texts[parameter.name], {}, joined(sys.modules, scope.names))
                    scope.shape_of(annotation)
                    values[parameter.name] = None if annotation is None else OfType(annotation)
            yield values
