"""A declared law, fitted to the parameters of its function."""

import math
from collections.abc import Mapping, Sequence
from contextlib import suppress
from inspect import Parameter, Signature
from numbers import Number
from typing import Any

from invar_core import nearest
from invar_python.calling.arguments import parameters_of
from invar_python.calling.behaviour import Behaviour
from invar_python.calling.callee import Callee, NotCallable
from invar_python.calling.wording import attributes_of
from invar_python.contracts.laws.partner import RECEIVERS, Partner
from invar_runtime.inspection import Clause, Law

RESULT = Parameter("invar_result_", Parameter.POSITIONAL_ONLY)
_MAX_DEPTH = 30


class BoundLaw:
    """`of` has the parameters that the law is about, and `when` the clause that limits it. Raises `NotCallable`."""

    def __init__(self, law: Law, target: Callee) -> None:
        self.kind, self.tolerance = law.kind, law.tolerance
        parameters = parameters_of(target)
        has_receiver = parameters[1:] and parameters[0].name in RECEIVERS
        arguments = parameters[1:] if has_receiver else parameters
        self.of = () if law.kind == "agrees_with" else self._named(law, parameters, arguments)
        self.partner = None
        if law.kind == "agrees_with":
            self.partner = Partner(law.partner, parameters, arguments)
        elif law.kind == "round_trip":
            self.partner = Partner(law.partner, [given for given in parameters if given not in self.of], [RESULT])
        self.when = None if law.when is None else Clause("pre", law.when, "", target.name, Signature(parameters))
        if self.when and self.when.problem:
            raise NotCallable(self.when.problem.replace("the precondition", f"the `when` of {self}", 1))
        if not (isinstance(law.tolerance, int | float) and 0 <= law.tolerance < 1):
            raise NotCallable(f"the tolerance of {self} is {law.tolerance!r}. Give a number from 0 to below 1")

    @staticmethod
    def _named(law: Law, parameters: list[Parameter], arguments: list[Parameter]) -> tuple[Parameter, ...]:
        known = {parameter.name: parameter for parameter in parameters}
        names = [law.of] if isinstance(law.of, str) else list(law.of)
        may_swap = law.kind == "order_independent"
        if not arguments:
            raise NotCallable(f"@{law.kind} is about an argument, and the function takes none. Remove it")
        if len(names) != 1 and not (may_swap and len(names) == len(set(names)) == 2):
            raise NotCallable(f"the `of` of @{law.kind} takes one name{', or two different ones' * may_swap}")
        for name in names:
            if name and name not in known:
                raise NotCallable(f"@{law.kind} names `{name}`, which is no parameter. {nearest(name, known)}".strip())
        return tuple(known[name] if name else arguments[0] for name in names)

    @property
    def code(self) -> list[Any]:
        """The user's functions that it runs, besides its own."""
        return [*([self.partner.function] if self.partner else []), *([self.when.predicate] if self.when else [])]

    def applies_to(self, arguments: Mapping[str, Any]) -> bool:
        """A `when` that raises leaves the input out, as a precondition does."""
        try:
            return self.when is None or self.when.holds(arguments)
        except MemoryError:
            raise
        except Exception:
            return False

    def are_equal(self, one: Any, other: Any) -> bool:
        """NaN equals NaN, and an object with no `__eq__` is its attributes."""
        with suppress(ArithmeticError, TypeError, ValueError):
            if one == other:
                return True
        if Behaviour({}, one).ends_like(Behaviour({}, other)):
            return True
        return bool(self.tolerance) and self._are_close(one, other, 0)

    def _are_close(self, one: Any, other: Any, depth: int) -> bool:
        if isinstance(one, Number) and isinstance(other, Number):
            with suppress(ArithmeticError, TypeError):
                return math.isclose(one, other, rel_tol=self.tolerance, abs_tol=self.tolerance)  # type: ignore[arg-type]
        ours, theirs = _parts(one), _parts(other)
        if not ours or type(one) is not type(other) or ours.keys() != theirs.keys() or depth > _MAX_DEPTH:
            return False
        return all(
            Behaviour({}, part).ends_like(Behaviour({}, theirs[key])) or self._are_close(part, theirs[key], depth + 1)
            for key, part in ours.items()
        )

    def __str__(self) -> str:
        return f"@{self.kind}({self.partner.name})" if self.partner else f"@{self.kind}"


def _parts(value: Any) -> Mapping[Any, Any]:
    if isinstance(value, Sequence) and not isinstance(value, str | bytes):
        return dict(enumerate(value))
    return value if isinstance(value, Mapping) else attributes_of(value)
