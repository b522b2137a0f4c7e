"""Annotations that changed in a way that no generated value shows: a narrower container, and a wider result."""

import inspect
import types
import typing
from collections import deque
from collections.abc import Callable
from typing import Annotated, Any, Literal, get_args, get_origin

from invar_python.versions import Terms
from invar_verify_strength.weakening.live.annotations import conforms, unaliased
from invar_verify_strength.weakening.live.searching import VersionPair

# The guard gives an abstract container only one kind of value, such as a list for a Sequence.
_CONTAINERS: dict[str, Any] = {
    "a tuple": (),
    "a list": [],
    "a set": set(),
    "a frozenset": frozenset(),
    "a deque": deque(),
    "a read-only mapping": types.MappingProxyType({}),
    "an iterator": iter(()),
}
_ANYTHING = (Any, object, inspect.Parameter.empty)


def compare_containers(pair: VersionPair, old: Terms, new: Terms, names: dict[str, str]) -> None:
    before, after = ({one.name: one.annotation for one in terms.parameters} for terms in (old, new))
    for name, today in names.items():
        if lost := _lost_container(before[name], after[today], old, new):
            written = f"{today}: {inspect.formatannotation(new.resolved(after[today]))}"
            message = f"`{name}` could be or hold {lost}, and the annotation `{written}` now rejects that"
            pair.answer.report(message, change="annotation", predicate=written)


def _lost_container(before: Any, after: Any, old: Terms, new: Terms, depth: int = 0) -> str | None:
    members = _members(before, old)
    if any(getattr(get_origin(member) or member, "__module__", "") == "collections.abc" for member in members):
        for kind, value in _CONTAINERS.items():
            if conforms(value, before, old.resolved) and not conforms(value, after, new.resolved):
                return kind
    for first, second in zip(members, _members(after, new), strict=False) if depth < 5 else ():
        is_callable = get_origin(first) is Callable
        for inner in zip(get_args(first), get_args(second), strict=False) if not is_callable else ():
            if lost := _lost_container(*inner, old, new, depth + 1):
                return lost
    return None


def compare_result_types(pair: VersionPair, old: Terms, new: Terms, name: str) -> None:
    """A type that gained a case lets mypy pass a result that it refused. Another type altogether is a new design."""
    before, after = old.result_annotation, new.result_annotation
    if old.yields != new.yields or old.is_constructor:
        return

    def is_within(inner: Any, outer: Any, inner_terms: Terms, outer_terms: Terms, depth: int = 0) -> bool:
        def fits(first: Any, second: Any) -> bool:
            if second in _ANYTHING or first == second or depth > 5:
                return True
            if get_origin(first) is Literal:
                return conforms(get_args(first)[0], second, outer_terms.resolved)
            kinds = [
                pair.forward.counterpart(kind) if isinstance(kind := get_origin(one) or one, type) else None
                for one in (first, second)
            ]
            if not (kinds[0] and kinds[1] and kinds[1] in kinds[0].__mro__) and not _is_subclass(*kinds):
                return repr(first) == repr(second)
            arguments = zip(get_args(first) or [Any] * len(get_args(second)), get_args(second), strict=False)
            return all(is_within(*pair, inner_terms, outer_terms, depth + 1) for pair in arguments)

        wider = _members(outer, outer_terms)
        return all(any(fits(member, other) for other in wider) for member in _members(inner, inner_terms))

    if is_within(before, after, old, new) and not is_within(after, before, new, old):
        was, now = (inspect.formatannotation(one) if one not in _ANYTHING else "anything" for one in (before, after))
        pair.answer.report(f"{name} returned {was}, and may now return {now}", change="result_type", was=was, now=now)


def _is_subclass(first: type | None, second: type | None) -> bool:
    is_abstract = second is not None and second.__module__ == "collections.abc"
    return bool(first and second and is_abstract and issubclass(first, second))


def _members(annotation: Any, terms: Terms) -> list[Any]:
    """The cases of a union, or the values of a literal, without aliases and metadata."""
    annotation = unaliased(terms.resolved(annotation))
    origin, arguments = get_origin(annotation), get_args(annotation)
    if origin is Literal:
        return [Literal[value] for value in arguments]
    if origin in (Annotated, typing.Union, types.UnionType):
        return [member for part in arguments[: 1 if origin is Annotated else None] for member in _members(part, terms)]
    return [type(None) if annotation is None else annotation]
