"""Giving today's functions their old code, so that every reference to them runs it."""

import gc
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from itertools import product
from types import FunctionType

from invar_verify_behaviour.live.tracing import Places


@contextmanager
def undone(subjects: Mapping[str, str], earlier: Places, later: Places) -> Iterator[bool]:
    """`subjects` are the base's, by today's. It gives false if one cannot be found, or cannot take its old code."""
    gc.unfreeze()
    functions = [found for found in gc.get_objects() if type(found) is FunctionType]

    def only(subject: str, places: Places) -> FunctionType:
        path, _, name = subject.partition("::")
        namesakes = (function for function in functions if function.__code__.co_qualname == name)
        [function] = (function for function in namesakes if places.path_of(function.__code__) == path)
        return function

    try:
        pairs = [(only(new, later), only(old, earlier)) for new, old in subjects.items()]
    except ValueError:
        pairs = []
    if not pairs or any(len(new.__closure__ or ()) != len(old.__closure__ or ()) for new, old in pairs):
        yield False
        return
    _swap(pairs)
    try:
        yield True
    finally:
        _swap(pairs)


def _swap(pairs: list[tuple[FunctionType, FunctionType]]) -> None:
    for (new, old), name in product(pairs, ("__code__", "__defaults__", "__kwdefaults__")):
        todays = getattr(new, name)
        setattr(new, name, getattr(old, name))
        setattr(old, name, todays)
