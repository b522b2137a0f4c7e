"""The predicates that code states about its values. They narrow shapes, and their constants are worth trying.

The engine does not know how predicates are written down. A higher layer tells it, once for each worker.
"""

from collections.abc import Callable, Sequence
from typing import Any

from attrs import define


def _none(*_: Any) -> Sequence[Any]:
    return ()


@define
class Predicates:
    """`on_arguments` and `on_results` give the clauses of a function and its class, if any; `on_instances` a class's.

    `body_of` gives the function inside the wrapper that checks them, or None if there is no such wrapper.
    """

    on_arguments: Callable[[Any, type | None], Sequence[Any]] = _none
    on_results: Callable[[Any, type | None], Sequence[Any]] = _none
    on_instances: Callable[[type], Sequence[Any]] = _none
    body_of: Callable[[Any], Any] = lambda _: None


PREDICATES = Predicates()
