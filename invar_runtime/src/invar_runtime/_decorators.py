"""The decorators that attach clauses to a function."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, Any, TypeVar

from invar_runtime._descriptors import decorate_inside
from invar_runtime._predicate_type import Predicate
from invar_runtime._switch import checks_enabled

if TYPE_CHECKING:
    from invar_runtime._binding import Form

Target = TypeVar("Target")


def pre(*contracts: Predicate | str, message: str = "") -> Callable[[Target], Target]:
    """Require something of the arguments: `@pre(lambda items: len(items) > 0, "why")`."""
    return _decorator("pre", *_split_message(contracts, message))


def post(*contracts: Predicate | str, message: str = "") -> Callable[[Target], Target]:
    """Promise something of the result: `@post(lambda result: result >= 0, "why")`."""
    return _decorator("post", *_split_message(contracts, message))


def relates(relation: Predicate, message: str = "") -> Callable[[Target], Target]:
    """Promise `relation(first argument, result)`."""
    return _decorator("relates", (relation,), message)


def relates_multi(relation: Predicate, message: str = "") -> Callable[[Target], Target]:
    """Promise `relation(*positional arguments, result)`."""
    return _decorator("relates_multi", (relation,), message)


def raises(*types: type[BaseException]) -> Callable[[Target], Target]:
    """Declare the exceptions that are part of a function's behaviour, and so no bug."""
    return _decorator("pre", (), "", types)


def _split_message(contracts: tuple[Any, ...], message: str) -> tuple[tuple[Any, ...], str]:
    if len(contracts) > 1 and isinstance(contracts[-1], str) and not message:
        return contracts[:-1], contracts[-1]
    # An empty `@pre()` checks nothing, so it is reported like any other non-predicate.
    return contracts or (None,), message


def _decorator(
    form: Form,
    predicates: tuple[Predicate, ...],
    message: str,
    exceptions: tuple[type[BaseException], ...] = (),
) -> Callable[[Any], Any]:
    def decorate(target: Any) -> Any:
        if not checks_enabled():
            return target
        # Imported late, so that a program with checks off never loads `inspect`.
        from invar_runtime._layer import add_clauses

        return decorate_inside(target, lambda function: add_clauses(function, form, predicates, message, exceptions))

    return decorate
