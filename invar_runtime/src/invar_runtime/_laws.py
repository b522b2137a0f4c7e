"""Laws: promises about several calls. They only leave a note for the guard, so a call costs what it did before."""

from collections.abc import Callable
from typing import Any, Literal, NamedTuple, TypeVar, overload

from invar_runtime._markers import marker
from invar_runtime._predicate_type import Predicate

Target = TypeVar("Target")
Function = TypeVar("Function", bound=Callable[..., Any])

LAWS = "__invar_laws__"


class Law(NamedTuple):
    """A law as it was declared. `partner` is the inverse or the reference, and `of` names parameters."""

    kind: Literal["round_trip", "idempotent", "agrees_with", "order_independent"]
    partner: Callable[..., object] | None
    of: str | tuple[str, str]
    when: Callable[..., object] | None
    tolerance: float


def round_trip(
    inverse: Predicate, *, of: str = "", when: Predicate | None = None, tolerance: float = 0.0
) -> Callable[[Target], Target]:
    """Promise `inverse(f(x)) == x`, where `x` is the first argument, or the one that `of` names."""
    return _declaring(Law("round_trip", inverse, of, when, tolerance))


def agrees_with(
    reference: Predicate, *, when: Predicate | None = None, tolerance: float = 0.0
) -> Callable[[Target], Target]:
    """Promise `f(x) == reference(x)`."""
    return _declaring(Law("agrees_with", reference, "", when, tolerance))


@overload
def idempotent(function: Function, /) -> Function: ...
@overload
def idempotent(
    *, of: str = "", when: Predicate | None = None, tolerance: float = 0.0
) -> Callable[[Target], Target]: ...
def idempotent(function: Any = None, /, *, of: str = "", when: Predicate | None = None, tolerance: float = 0.0) -> Any:
    """Promise `f(f(x)) == f(x)`, where `x` is the first argument, or the one that `of` names."""
    return _bare_or_called(Law("idempotent", None, of, when, tolerance), function)


@overload
def order_independent(function: Function, /) -> Function: ...
@overload
def order_independent(
    *, of: str | tuple[str, str] = "", when: Predicate | None = None, tolerance: float = 0.0
) -> Callable[[Target], Target]: ...
def order_independent(
    function: Any = None, /, *, of: str | tuple[str, str] = "", when: Predicate | None = None, tolerance: float = 0.0
) -> Any:
    """Promise one result for every order of the first argument's items. With two names in `of`, for those swapped."""
    return _bare_or_called(Law("order_independent", None, of, when, tolerance), function)


def _declaring(law: Law) -> Callable[[Any], Any]:
    return marker(LAWS, lambda below: (law, *(below or ())))


def _bare_or_called(law: Law, function: Any) -> Any:
    if isinstance(function, str):
        raise TypeError(f"write @{law.kind}(of={function!r})")
    return _declaring(law) if function is None else _declaring(law)(function)
