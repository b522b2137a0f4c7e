"""The other function of a law, its inverse or its reference: which arguments it gets, and its call as source."""

import ast
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from inspect import Parameter
from typing import Any, NamedTuple

from invar_core import read_signature
from invar_python.calling.callee import NotCallable
from invar_python.contracts.clauses import LibraryClause
from invar_python.engine.inputs.rendering import Renderer

RECEIVERS = ("self", "cls")
_STARS: dict[object, str] = {Parameter.VAR_POSITIONAL: "*", Parameter.VAR_KEYWORD: "**"}


class _Passed(NamedTuple):
    """The value called `name` goes to the partner's `parameter`. `how` is "", "=", "*" or "**"."""

    how: str
    parameter: str
    name: str


class Partner:
    """It gets those of `by_name` that it has a parameter for. The values `in_order` fill its other places.

    Raises `NotCallable`.
    """

    def __init__(self, function: Any, by_name: Sequence[Parameter], in_order: Sequence[Parameter]) -> None:
        if not callable(function):
            raise NotCallable(f"a law needs a function, not {function!r}. If it is defined later, call it in a lambda")
        self.function = function
        is_lambda = getattr(function, "__name__", "") == "<lambda>"
        self._lambda = LibraryClause(function, function, "") if is_lambda else None
        try:
            own = list(read_signature(function).parameters.values())
        except ValueError:  # some builtins, such as `int`, publish no signature
            own = [Parameter("arguments", Parameter.VAR_POSITIONAL)]
        self._passed = self._fitted(own, by_name, in_order)

    @property
    def name(self) -> str:
        """A lambda's is its body."""
        return self._lambda.source if self._lambda else getattr(self.function, "__qualname__", repr(self.function))

    def _fitted(self, own: list[Parameter], by_name: Sequence[Parameter], rest: Sequence[Parameter]) -> list[_Passed]:
        offered = {given.name for given in by_name if given.kind not in _STARS}
        # The optional `cls` of `json.loads` is not the class of a method.
        shared = {
            parameter.name
            for parameter in own
            if parameter.name in offered and (parameter.default is parameter.empty or parameter.name not in RECEIVERS)
        }
        waiting = [given for given in rest if given.name not in shared and given.kind < Parameter.KEYWORD_ONLY]
        passed, has_gap = [], False
        for parameter in own:
            how = "=" if has_gap or parameter.kind is Parameter.KEYWORD_ONLY else ""
            if parameter.kind is Parameter.VAR_POSITIONAL:
                passed += [_Passed(_STARS.get(given.kind, ""), "", given.name) for given in waiting if not has_gap]
            elif parameter.kind is Parameter.VAR_KEYWORD:
                passed += [_Passed("**", "", given.name) for given in rest if given.kind is Parameter.VAR_KEYWORD]
            elif parameter.name in shared:
                passed.append(_Passed(how, parameter.name, parameter.name))
            elif waiting and parameter.kind is not Parameter.KEYWORD_ONLY:
                passed.append(_Passed(how, parameter.name, waiting.pop(0).name))
            elif parameter.default is parameter.empty:
                advice = "Call it in a lambda that supplies one"
                raise NotCallable(f"its law has no value for the parameter `{parameter.name}` of {self.name}. {advice}")
            else:
                has_gap = True
        return passed

    def call(self, values: Mapping[str, Any]) -> Any:
        positional: list[Any] = []
        keywords: dict[str, Any] = {}
        for how, parameter, name in self._passed:
            if how in ("", "*"):
                positional += values[name] if how else [values[name]]
            else:
                keywords.update(values[name] if how == "**" else {parameter: values[name]})
        return self.function(*positional, **keywords)

    def source(self, renderer: Renderer, source_of: Callable[[str], str]) -> str:
        if inlined := self._inlined(source_of):
            return inlined
        written = (f"{parameter * (how == '=')}{how}{source_of(name)}" for how, parameter, name in self._passed)
        return f"{renderer.literal(self.function)}({', '.join(written)})"

    def _inlined(self, source_of: Callable[[str], str]) -> str:
        """`decode(encode(1))` reads better than `(lambda text: decode(text))(encode(1))`."""
        names = {parameter: name for _, parameter, name in self._passed}
        body = self._lambda.expression if self._lambda else None
        if body is None or set(names) != set(read_signature(self.function).parameters) or self.function.__closure__:
            return ""
        if any(isinstance(node, ast.Store | ast.Lambda) for node in ast.walk(body)):  # it may shadow a name
            return ""

        class Substitution(ast.NodeTransformer):
            def visit_Name(self, node: ast.Name) -> ast.expr:
                return ast.parse(source_of(names[node.id]), mode="eval").body if node.id in names else node

        with suppress(SyntaxError):
            tree = Substitution().visit(ast.parse(ast.unparse(body), mode="eval").body)
            return ast.unparse(tree) if isinstance(tree, ast.Call) else f"({ast.unparse(tree)})"
        return ""
