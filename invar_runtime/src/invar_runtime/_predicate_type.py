"""The type of a predicate, as users' type checkers see it.

No annotation can say that a lambda takes the parameters of the function below it, by name. `Callable[..., object]`
accepts every predicate, but strict pyright then reports each parameter of a lambda as unknown. So the type has two
members: one accepts every callable without having a signature, and the other lends its `Any` to the lambda.
"""

from typing import Any, Protocol, TypeAlias


class AnyCallable(Protocol):
    @property
    def __call__(self) -> Any: ...


class LambdaContext(Protocol):
    def __call__(
        self, a: Any, b: Any, c: Any, d: Any, e: Any, f: Any, g: Any, h: Any, i: Any, j: Any, k: Any, m: Any,
        n: Any, o: Any, p: Any, q: Any, r: Any, s: Any, t: Any, u: Any, v: Any, w: Any, x: Any, y: Any, /,
    ) -> object: ...  # fmt: skip


Predicate: TypeAlias = LambdaContext | AnyCallable
