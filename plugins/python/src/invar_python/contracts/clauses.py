"""What readers of contract libraries build their clauses from."""

import ast
import copy
import inspect
import textwrap
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from typing import Any

from invar_core import read_signature
from invar_runtime.inspection import Clause

# Not `functools.cache`, which a solver bypasses. A clause keeps its predicate, and so its id, alive.
_written: dict[int, Clause] = {}


class LibraryClause:
    """A subclass adds `holds` or `expects`. Clauses are equal when they stand for one object of the library, `origin`.

    `helpers` are other functions of the user's that it runs. A precondition that only the library's own wrapper can
    judge `needs_the_call`. It `tells_omitted` the parameters whose default it treats unlike the same value passed.
    A clause `ignores_exceptions` if its library has no way to declare them.
    """

    helpers: Sequence[Any] = ()
    needs_the_call = False
    ignores_exceptions = False
    tells_omitted: Sequence[str] = ()

    def __init__(self, origin: object, predicate: Any, message: str | None) -> None:
        self.origin = origin
        self.predicate = predicate
        self.message = message or ""

    @property
    def written(self) -> Clause:
        """The predicate in terms of its own parameters."""
        if id(self.predicate) not in _written:
            _written[id(self.predicate)] = Clause("pre", self.predicate, "", "", read_signature(self.predicate))
        return _written[id(self.predicate)]

    @property
    def source(self) -> str:
        """On one line."""
        written = self.written
        return ast.unparse(written.expression) if "\n" in written.source and written.expression else written.source

    @cached_property
    def expression(self) -> ast.expr | None:
        return self.written.expression

    @property
    def namespace(self) -> Mapping[str, Any]:
        return self.written.namespace

    def __eq__(self, other: object) -> bool:
        return isinstance(other, LibraryClause) and other.origin is self.origin

    def __hash__(self) -> int:
        return id(self.origin)

    def __repr__(self) -> str:
        return f"<clause: {self.source}>"


class AnyOf(LibraryClause):
    """A precondition that holds when all the clauses of one group do."""

    def __init__(self, origin: object, groups: Sequence[Sequence[Any]]) -> None:
        self._groups = groups
        self._clauses = [clause for group in groups for clause in group]
        super().__init__(origin, self._clauses[0].predicate, "")
        self.helpers = [clause.predicate for clause in self._clauses]
        self.needs_the_call = any(clause.needs_the_call for clause in self._clauses)

    @property
    def source(self) -> str:
        return " or ".join(" and ".join(f"({clause.source})" for clause in group) for group in self._groups)

    @cached_property
    def expression(self) -> ast.expr | None:
        names = self.namespace
        for clause in self._clauses:
            used = {node.id for node in ast.walk(clause.expression or ast.Pass()) if isinstance(node, ast.Name)}
            own = clause.namespace
            if clause.expression is None or any(own.get(name) is not names.get(name) for name in used):
                return None
        parts = [_joined(ast.And(), [copy.deepcopy(clause.expression) for clause in group]) for group in self._groups]
        return ast.fix_missing_locations(_joined(ast.Or(), parts))

    @property
    def namespace(self) -> Mapping[str, Any]:
        return {name: value for clause in self._clauses for name, value in clause.namespace.items()}

    def holds(self, arguments: Mapping[str, Any]) -> bool:
        return any(all(clause.holds(arguments) for clause in group) for group in self._groups)


def _joined(operator: ast.boolop, parts: list[ast.expr]) -> ast.expr:
    return ast.BoolOp(operator, parts) if len(parts) > 1 else parts[0]


def functions_of(clauses: Iterable[Any]) -> list[Any]:
    """The users' functions that these clauses run."""
    return [function for clause in clauses for function in (clause.predicate, *getattr(clause, "helpers", ()))]


def as_call(
    parameters: Sequence[inspect.Parameter], arguments: Mapping[str, Any]
) -> tuple[tuple[Any, ...], dict[str, Any]]:
    """Arguments by name, as a call that passes by position whatever it can."""
    positional: list[Any] = []
    keywords: dict[str, Any] = {}
    for parameter in parameters:
        if parameter.kind is parameter.VAR_POSITIONAL:
            positional.extend(arguments.get(parameter.name, ()))
        elif parameter.kind is parameter.VAR_KEYWORD:
            keywords.update(arguments.get(parameter.name, {}))
        elif parameter.kind is parameter.KEYWORD_ONLY:
            keywords[parameter.name] = arguments.get(parameter.name, parameter.default)
        else:
            positional.append(arguments.get(parameter.name, parameter.default))
    return tuple(positional), keywords


def written_decorators(definition: Any) -> Iterator[tuple[Any, Callable[[str, Any], Any]]]:
    """Each decorator in the source of a function or class, with a way to get a keyword's value or else a default.

    A decorator that is switched off leaves no other trace. A value that cannot be worked out again is None.
    """
    try:
        node: Any = ast.parse("if 1:\n" + textwrap.indent(inspect.getsource(definition), " ")).body[0]
        decorators = node.body[0].decorator_list
    except (OSError, TypeError, SyntaxError, AttributeError):
        return
    names = getattr(definition, "__globals__", None) or getattr(inspect.getmodule(definition), "__dict__", {})

    def value_of(expression: ast.expr) -> Any:
        try:
            return eval(ast.unparse(expression), names)
        except Exception:
            return None

    for decorator in decorators:
        callee = decorator.func if isinstance(decorator, ast.Call) else decorator
        keywords = {keyword.arg: keyword.value for keyword in getattr(decorator, "keywords", ())}

        def keyword(name: str, default: Any, given: Mapping[str, ast.expr] = keywords) -> Any:
            return value_of(given[name]) if name in given else default

        if all(isinstance(part, ast.Name | ast.Attribute | ast.Load) for part in ast.walk(callee)):
            yield value_of(callee), keyword
