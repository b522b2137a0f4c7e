"""deal's validators as clauses. deal itself evaluates them, so they mean what they mean in a call."""

import ast
import copy
import inspect
from collections.abc import Callable, Mapping, Sequence
from functools import cached_property
from typing import Any, Literal

from deal._state import state

from invar_core import read_signature
from invar_python.search import AnyOf, LibraryClause, as_call

Form = Literal["pre", "post", "ensure", "reason", "inv", "example"]
MARK = "__invar_deal_failure__"
_BY_POSITION = (inspect.Parameter.POSITIONAL_ONLY, inspect.Parameter.POSITIONAL_OR_KEYWORD)


class DealClause(LibraryClause):
    def __init__(self, form: Form, validator: Any, function: Any) -> None:
        super().__init__(validator, validator.raw_validator, validator.message)
        self._form = form
        self._validator = validator
        self._function = function

    def holds(self, arguments: Mapping[str, Any]) -> bool:
        if self._form == "inv":
            return self._accepts((arguments["self"],), {})
        return self._accepts(*as_call(self._parameters, arguments))

    def expects(self, arguments: Mapping[str, Any]) -> Callable[[object], bool]:
        if self._form == "post":
            return lambda result: self._accepts((result,), {})
        positional, keywords = as_call(self._parameters, arguments)
        return lambda result: self._accepts(positional, {**keywords, "result": result})

    def _accepts(self, positional: tuple[Any, ...], keywords: dict[str, Any]) -> bool:
        # deal checks no contract of the functions that a pre- or postcondition calls.
        was_on, state.debug = state.debug, self._form in ("inv", "example")
        try:
            self._validator.validate(positional, keywords)
        except Exception as error:
            if getattr(getattr(error, MARK, None), "validator", None) is not self._validator:
                raise
            return False
        finally:
            state.debug = was_on
        return True

    @cached_property
    def problem(self) -> str:
        """Why deal could never call the predicate, if so."""
        if self._is_short or inspect.isclass(self.predicate):
            return ""
        positional, keywords = ((None,), {}) if self._form in ("post", "inv") else as_call(self._parameters, {})
        try:
            self._own.bind(*positional, **keywords, **({"result": None} if self._form == "ensure" else {}))
        except TypeError as error:
            return f"deal cannot call the predicate of @deal.{self._form} ({error}). Correct its parameters"
        return ""

    @cached_property
    def tells_omitted(self) -> list[str]:  # type: ignore[override]
        """The predicate gets the arguments as passed, so for one that is left out its own default wins."""
        if self._form == "post" or self._is_short:
            return []
        defaults = {self._renames.get(name): parameter.default for name, parameter in self._own.parameters.items()}
        return [
            parameter.name
            for parameter in self._parameters
            if parameter.default is not parameter.empty
            and not _is_same(defaults.get(parameter.name, parameter.empty), parameter.default)
        ]

    @cached_property
    def needs_the_call(self) -> bool:  # type: ignore[override]
        return bool(self.tells_omitted)

    @property
    def source(self) -> str:
        """As written, unless that would call an argument by another name."""
        is_renamed = self._form in ("pre", "ensure") and any(old != new for old, new in self._renames.items())
        return ast.unparse(self.expression) if is_renamed and self.expression else super().source

    @cached_property
    def expression(self) -> ast.expr | None:
        tree = copy.deepcopy(self.written.expression)
        if tree is None:
            return None
        names = {node.id for node in ast.walk(tree) if isinstance(node, ast.Name)}
        names |= {node.arg for node in ast.walk(tree) if isinstance(node, ast.arg)}
        if self._is_short and self._form == "post":
            return None  # deal gives the result the name of the first parameter
        if self._is_short:
            taken = names - {"_"}
            return _Unpacked("self" if self._form == "inv" else "", taken).rewritten(tree)
        unknown = self._own.parameters.keys() - self._renames.keys() - self._fixed.keys()
        if names & unknown or (names - self._renames.keys()) & set(self._renames.values()):
            return None
        for node in ast.walk(tree):
            if isinstance(node, ast.Name):
                node.id = self._renames.get(node.id, node.id)
            elif isinstance(node, ast.arg):
                node.arg = self._renames.get(node.arg, node.arg)
        return tree

    @property
    def namespace(self) -> Mapping[str, Any]:
        return {**self.written.namespace, **self._fixed}

    @cached_property
    def _parameters(self) -> list[inspect.Parameter]:
        return list(read_signature(self._function).parameters.values()) if self._function else []

    @cached_property
    def _own(self) -> inspect.Signature:
        return read_signature(self.predicate)

    @property
    def _is_short(self) -> bool:
        return set(self._own.parameters) == {"_"}

    @cached_property
    def _renames(self) -> dict[str, str]:
        """The function's name for each of the predicate's parameters."""
        if self._is_short:
            return {}
        own = [name for name, parameter in self._own.parameters.items() if parameter.kind in _BY_POSITION]
        if self._form in ("post", "inv"):
            return dict(zip(own, ["result" if self._form == "post" else "self"], strict=False))
        by_position = [parameter.name for parameter in self._parameters if parameter.kind in _BY_POSITION]
        by_name = [parameter.name for parameter in self._parameters if parameter.kind is parameter.KEYWORD_ONLY]
        by_name += ["result"] if self._form == "ensure" else []
        same = {name: name for name in by_name if name in self._own.parameters}
        return {**dict(zip(own, by_position, strict=False)), **same}

    @cached_property
    def _fixed(self) -> dict[str, Any]:
        """Defaults that no argument ever replaces."""
        if any(parameter.kind in (parameter.VAR_POSITIONAL, parameter.VAR_KEYWORD) for parameter in self._parameters):
            return {}
        own = self._own.parameters.items()
        return {
            name: parameter.default
            for name, parameter in own
            if name not in self._renames and parameter.default is not parameter.empty
        }


class AnyImplementation(AnyOf):
    """A dispatcher's precondition. Its implementations may name their parameters otherwise."""

    def __init__(self, dispatcher: Any, groups: Sequence[Sequence[DealClause]]) -> None:
        super().__init__(dispatcher, groups)
        self.helpers, self.needs_the_call, self.expression = dispatcher._functions, False, None
        self._parameters = list(read_signature(dispatcher).parameters.values())

    def holds(self, arguments: Mapping[str, Any]) -> bool:
        call = as_call(self._parameters, arguments)
        return any(all(clause._accepts(*call) for clause in group) for group in self._groups)


def _is_same(first: object, second: object) -> bool:
    is_plain = type(first) is type(second) and isinstance(first, int | float | str | bytes | tuple)
    return first is second or (is_plain and first == second)


class _Unpacked(ast.NodeTransformer):
    """Turns `_.x` and `_["x"]` into `x`, or into an attribute of `holder`."""

    def __init__(self, holder: str, taken: set[str]) -> None:
        self._holder = holder
        self._taken = taken
        self._is_exact = True

    def rewritten(self, tree: ast.expr) -> ast.expr | None:
        result: ast.expr = ast.fix_missing_locations(self.visit(tree))
        return result if self._is_exact else None

    def visit(self, node: ast.AST) -> Any:
        match node:
            case ast.Attribute(ast.Name("_"), name) | ast.Subscript(ast.Name("_"), ast.Constant(str(name))):
                # `_` is a dict, whose own attributes win.
                self._is_exact &= isinstance(node, ast.Subscript) or not hasattr(dict, name)
                if self._holder:
                    return ast.Attribute(ast.Name(self._holder, ast.Load()), name, ast.Load())
                self._is_exact &= name not in self._taken
                return ast.Name(name, ast.Load())
            case ast.Name("_"):
                self._is_exact = False
        return self.generic_visit(node)
