"""icontract's conditions as clauses."""

import ast
import inspect
from collections.abc import Callable, Mapping, Sequence
from functools import cached_property
from typing import Any

from icontract import _checkers

from invar_core import read_signature
from invar_python.search import LibraryClause, as_call


class IcontractClause(LibraryClause):
    """`function` is None for an invariant."""

    ignores_exceptions = True

    def __init__(self, contract: Any, function: Any = None, snapshots: Sequence[Any] = ()) -> None:
        super().__init__(contract, contract.condition, contract.description)
        self._contract = contract
        self._function = function
        self._snapshots = snapshots if "OLD" in contract.condition_arg_set else ()
        self.helpers = [snapshot.capture for snapshot in snapshots]
        # A lambda may return a coroutine too. `_ARGS` and `_KWARGS` depend on how the arguments were passed.
        self._sees_the_call = not contract.condition_arg_set.isdisjoint(("_ARGS", "_KWARGS"))
        self.needs_the_call = self._sees_the_call or inspect.iscoroutinefunction(function) or self._is_variadic

    def holds(self, arguments: Mapping[str, Any]) -> bool:
        return self._accepts(self._resolved(arguments))

    def expects(self, arguments: Mapping[str, Any]) -> Callable[[object], bool]:
        given = self._resolved(arguments)
        old = {
            snapshot.name: _awaited(snapshot.capture(**{name: given[name] for name in snapshot.args}))
            for snapshot in self._snapshots
        }
        given = {**given, "OLD": _checkers.Old(old)}
        return lambda result: self._accepts({**given, "result": result})

    def missing(self, *extra: str) -> list[str]:
        """The names that the condition wants, and that no call can give it."""
        if any(parameter.kind is parameter.VAR_KEYWORD for parameter in self._parameters):
            return []
        known = {"_ARGS", "_KWARGS", *extra, *(parameter.name for parameter in self._parameters)}
        wanted = [*self._contract.mandatory_args, *(name for snapshot in self._snapshots for name in snapshot.args)]
        return [name for name in wanted if name not in known]

    @cached_property
    def expression(self) -> ast.expr | None:
        return None if self._sees_the_call or self._is_variadic else self.written.expression

    @property
    def namespace(self) -> Mapping[str, Any]:
        given = {"result", "OLD", "self", *(parameter.name for parameter in self._parameters)}
        own = read_signature(self.predicate).parameters.items()
        fixed = {
            name: parameter.default
            for name, parameter in own
            if name not in given and parameter.default is not parameter.empty
        }
        return {**self.written.namespace, **fixed}

    def _resolved(self, arguments: Mapping[str, Any]) -> Mapping[str, Any]:
        if not (self._sees_the_call or self._is_variadic):
            return arguments
        names = [parameter.name for parameter in self._parameters]
        return _checkers.kwargs_from_call(names, {}, *as_call(self._parameters, arguments))

    def _accepts(self, given: Mapping[str, Any]) -> bool:
        wanted = {name: given[name] for name in self._contract.condition_args if name in given}
        return bool(_awaited(self.predicate(**wanted)) if self.needs_the_call else self.predicate(**wanted))

    @cached_property
    def _parameters(self) -> list[inspect.Parameter]:
        return list(read_signature(self._function).parameters.values()) if self._function else []

    @cached_property
    def _is_variadic(self) -> bool:
        """Then icontract binds the name of `*args` to its first item, and spreads `**kwargs` out."""
        return any(
            parameter.kind in (parameter.VAR_POSITIONAL, parameter.VAR_KEYWORD) for parameter in self._parameters
        )


def _awaited(value: object) -> Any:
    if not inspect.iscoroutine(value):
        return value
    try:
        value.send(None)
    except StopIteration as stop:
        return stop.value
    value.close()
    raise RuntimeError("an async condition that waits can only be evaluated in a call")
