"""One predicate, bound to one function."""

from __future__ import annotations

import ast
import copy
import inspect
from collections.abc import Callable, Mapping
from functools import cached_property
from types import FunctionType
from typing import Any

from invar_runtime._binding import OLD, RESULT, Binding, BindingError, Form, Predicate, bind
from invar_runtime._contract import Contract
from invar_runtime._equivalent import Equivalent
from invar_runtime._errors import (
    ClauseViolation,
    ContractDefinitionError,
    InvariantViolation,
    PostconditionViolation,
    PreconditionViolation,
    RelationViolation,
)
from invar_runtime._implicit import is_lambda
from invar_runtime._signatures import signature_of
from invar_runtime._snapshot import take_snapshot
from invar_runtime._source import expression_of, source_of, variables_of
from invar_runtime._verdicts import accepts

_KINDS: dict[Form, tuple[str, type[ClauseViolation]]] = {
    "pre": ("precondition", PreconditionViolation),
    "post": ("postcondition", PostconditionViolation),
    "relates": ("relation", RelationViolation),
    "relates_multi": ("relation", RelationViolation),
    "invariant": ("invariant", InvariantViolation),
}


def name_of(function: object) -> str:
    return getattr(function, "__qualname__", type(function).__qualname__)


class Clause:
    """One predicate of a contract.

    Tools may rely on `predicate`, `message`, `source`, `expression`, `namespace`, `holds` and `expects`.
    """

    def __init__(
        self,
        form: Form,
        predicate: Predicate,
        message: str,
        function_name: str,
        signature: inspect.Signature,
    ) -> None:
        self.predicate = predicate
        self.message = message
        self.function_name = function_name
        self.kind, self._violation = _KINDS[form]
        self.problem = ""
        self._form = form
        self._is_about_result = form not in ("pre", "invariant")
        self._parameters = tuple(signature.parameters)
        try:
            self.binding = bind(form, predicate, function_name, signature)
        except BindingError as error:
            self.binding = Binding(predicate)
            self.problem = f"the {self.kind} of {function_name} {error}"

    @cached_property
    def source(self) -> str:
        """A lambda's body as written, a Contract's description, or a callable's name."""
        if isinstance(self.predicate, Contract):
            return self.predicate.description
        if isinstance(self.predicate, FunctionType) and is_lambda(self.predicate):
            return source_of(self.predicate) or "<lambda>"
        return getattr(self.predicate, "__name__", type(self.predicate).__name__)

    @cached_property
    def expression(self) -> ast.expr | None:
        """The condition as a syntax tree, if it is a single expression with known source."""
        if self._equivalent:
            return self._equivalent.expression
        function = inspect.unwrap(self.predicate)
        return copy.deepcopy(expression_of(function)) if isinstance(function, FunctionType) else None

    @property
    def namespace(self) -> Mapping[str, Any]:
        """The values of the names in `expression`, other than parameters and builtins."""
        if self._equivalent:
            return dict(self._equivalent.namespace)
        function = inspect.unwrap(self.predicate)
        if not isinstance(function, FunctionType):
            return {}
        own = signature_of(function).parameters
        hidden = {*own, *self.binding.inputs}.difference(function.__code__.co_freevars)
        names = {n: v for n, v in variables_of(function).items() if n not in hidden}
        given = {*self._parameters, *map(self._label, self.binding.inputs)}
        return names | {name: p.default for name, p in own.items() if p.default is not p.empty and name not in given}

    def holds(self, arguments: Mapping[str, object]) -> bool:
        """Whether a precondition or invariant accepts these arguments, given by name with defaults filled in."""
        verdict = self.verdict_on(arguments)
        return verdict is True or self.accepts(verdict)

    def verdict_on(self, arguments: Mapping[str, object]) -> object:
        if self.problem:
            raise ContractDefinitionError(self.problem)
        if self._is_about_result:
            raise TypeError(f"only a precondition can be checked without a call, not a {self.kind}")
        try:
            return self.binding.evaluate(arguments)
        except Exception as error:
            self.annotate(error)
            raise

    def expects(self, arguments: Mapping[str, object]) -> Callable[[object], bool]:
        """Whether a postcondition accepts a result. Call this before the function, which may change `arguments`."""
        if self.problem:
            raise ContractDefinitionError(self.problem)
        if not self._is_about_result:
            raise TypeError(f"the {self.kind} says nothing about the result")
        values = {**arguments, OLD: take_snapshot({name: arguments[name] for name in self.binding.copies})}
        return lambda result: self.accepts(self.binding.evaluate({**values, RESULT: result}))

    def accepts(self, verdict: object) -> bool:
        """Whether what the predicate returned is a pass."""
        try:
            return accepts(verdict, self.predicate)
        except Exception as error:
            self.annotate(error)
            raise

    def annotate(self, error: Exception) -> None:
        """Name this clause on an exception that came out of its predicate."""
        note = f"while checking the {self.kind} of {self.function_name}: {self.source}"
        if note not in getattr(error, "__notes__", ()):
            error.add_note(note)

    def violation(self, verdict: object, inputs: dict[str, Any]) -> ClauseViolation:
        """The exception for a call that this clause refused."""
        values = {self._label(name): value for name, value in inputs.items()}
        return self._violation.of(self, values, verdict if isinstance(verdict, str) else "")

    def reads(self, label: str) -> bool:
        """Whether the entry `label` of a violation's values bears on this clause."""
        inputs = (*self.binding.inputs, RESULT) if self._is_about_result else self.binding.inputs
        return label in map(self._label, inputs)

    def _label(self, name: str) -> str:
        if name == "result" and self._is_about_result:
            return "result (the argument)"
        return {RESULT: "result", OLD: "old"}.get(name, name)

    @cached_property
    def _equivalent(self) -> Equivalent | None:
        subject = self.binding.subject
        return Equivalent(self.predicate, self._label(subject), self._parameters) if subject else None

    def __repr__(self) -> str:
        return f"<{self.kind} of {self.function_name}: {self.source}>"

    def __reduce__(self) -> tuple[Any, ...]:
        # Lambdas do not pickle, so a copy describes the clause but cannot check it.
        arguments = (self._form, None, self.message, self.function_name, inspect.Signature())
        problem = "a pickled clause has no predicate; get the original from contracts_of()"
        return Clause, arguments, {"source": self.source, "problem": problem}
