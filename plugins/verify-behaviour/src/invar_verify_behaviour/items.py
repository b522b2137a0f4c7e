"""A file as named items: functions, methods, constants, imports and the heads of classes."""

import ast
import re
from collections.abc import Collection, Iterator
from difflib import SequenceMatcher
from functools import cached_property
from typing import Any

from attrs import define, field

from invar_python.versions import Version

FUNCTIONS = (ast.FunctionDef, ast.AsyncFunctionDef)
TOP_LEVEL = "<module>"
"""The item of the statements that bind no name, such as `register("de", 19)`."""
_BLOCKS = ("body", "handlers", "orelse", "finalbody", "cases")
_CONTRACT_LIBRARIES = ("invar_runtime.", "deal.", "icontract.")
_SCOPES = (*FUNCTIONS, ast.ClassDef, ast.Lambda, ast.comprehension)
_WRITES = (ast.Assign, ast.AugAssign, ast.Delete, ast.Expr)
_ACCESSORS = (".setter", ".deleter")
# Any other decorator may read the annotations.
_PLAIN_DECORATOR = re.compile(r"(\w+\.)*(property|setter|deleter|staticmethod|classmethod|cached_property|override)$")


@define(eq=False, slots=False)
class Item:
    """All that binds one qualified name. `nodes` have no docstrings, and no annotations that nothing reads.

    `conditions` are the tests of the `if`s around it. An import has the dotted name that it stands for in `origins`.
    Its contracts are not among its nodes, since they have checks of their own, but in `terms`.
    """

    path: str
    name: str
    nodes: list[ast.AST] = field(factory=list)
    conditions: list[ast.AST] = field(factory=list)
    origins: list[str] = field(factory=list)
    terms: list[str] = field(factory=list)
    untyped: list[str] = field(factory=list)
    is_class: bool = False

    @property
    def subject(self) -> str:
        return f"{self.path}::{self.name}"

    @property
    def word(self) -> str:
        return self._plain_name.rpartition(".")[2]

    @property
    def owner(self) -> str:
        """The qualified name of its class, or ""."""
        return self._plain_name.rpartition(".")[0]

    @property
    def _plain_name(self) -> str:
        is_accessor = self.name.endswith(_ACCESSORS) and self.name.count(".") > 1
        return self.name.rpartition(".")[0] if is_accessor else self.name

    @property
    def function(self) -> ast.FunctionDef | ast.AsyncFunctionDef | None:
        return next((node for node in reversed(self.nodes) if isinstance(node, FUNCTIONS)), None)

    @property
    def is_private(self) -> bool:
        return any(part.startswith("_") and not part.endswith("__") for part in self.name.split("."))

    @cached_property
    def text(self) -> str:
        """The same whatever the layout and the comments."""
        return "\n".join([*self.origins, *map(ast.unparse, (*self.conditions, *self.nodes))])

    @property
    def parameters(self) -> list[str]:
        nodes = ast.walk(self.function.args) if self.function else ()
        return [node.arg for node in nodes if isinstance(node, ast.arg)]

    @cached_property
    def variables(self) -> set[str]:
        """Its parameters and local variables, less those whose names also stand for a global, as in a default."""
        if not (function := self.function):
            return set()
        own: list[ast.AST] = list(function.body)
        for node in own:
            own += () if isinstance(node, _SCOPES) else ast.iter_child_nodes(node)
        bound = {node.id for node in own if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store)}
        declared = {name for node in ast.walk(function) if isinstance(node, ast.Global) for name in node.names}
        outside = (*self.conditions, *function.decorator_list, function.args)
        read = {node.id for top in outside for node in ast.walk(top) if isinstance(node, ast.Name)}
        return {*self.parameters, *(bound if len(self.nodes) == 1 else ())} - declared - read

    @cached_property
    def mentions(self) -> list[tuple[list[str], int]]:
        """The dotted names that it reads, each with its line. One that starts with no name starts with ""."""
        found, inner = [], set[ast.AST]()
        for node in (part for top in (*self.conditions, *self.nodes) for part in ast.walk(top)):
            if isinstance(node, ast.Attribute | ast.Name) and node not in inner:
                chain, line = list[str](), node.lineno
                while isinstance(node, ast.Attribute):
                    chain.insert(0, node.attr)
                    node = node.value
                    inner.add(node)
                found.append(([node.id if isinstance(node, ast.Name) else "", *chain], line))
        return found

    @cached_property
    def own_imports(self) -> dict[str, str]:
        return dict(pair for top in self.nodes for node in ast.walk(top) for pair in _imported_by(node))

    @cached_property
    def steps(self) -> list[tuple[str, int]]:
        """Each statement of its body that runs code, less the blocks inside it, with a line that shows it has run."""
        return list(_steps(self.function.body, 0)) if self.function else []

    @property
    def uses_addresses(self) -> bool:
        """Whether its result may hold a hash or an id, which another process will not repeat."""
        calls = (node for top in self.nodes for node in ast.walk(top) if isinstance(node, ast.Call))
        return self.word == "__hash__" or any(ast.unparse(call.func) in ("hash", "id") for call in calls)

    def globals_written(self, lines: Collection[int], module: "Items") -> set[str]:
        """The module's variables that its statements at these lines bind or change in place."""
        nodes = list(ast.walk(self.function)) if self.function else []
        declared = {name for node in nodes if isinstance(node, ast.Global) for name in node.names}
        own = {node.id for node in nodes if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store)}
        shared = {
            name
            for name, item in module.by_name.items()
            if any(isinstance(node, ast.Assign) and _is_container(node.value) for node in item.nodes)
        }
        simple = (node for node in nodes if isinstance(node, _WRITES) and node.lineno in lines)
        return {name for node in simple for name in _changed_by(node)} & (
            declared | (shared - {*own, *self.parameters})
        )


class Items:
    """Those of one file, `by_name`. `docstrings` are those with examples, by their owner's name."""

    def __init__(self, version: Version, path: str) -> None:
        self.path = path
        self.by_name: dict[str, Item] = {}
        self.docstrings: dict[str, str] = {}
        self.annotated: dict[str, str] = {}
        try:
            tree = ast.parse(version.read(path) or b"")
        except (SyntaxError, ValueError, RecursionError, MemoryError):
            return  # the guard reports it
        functions = version.file(path).functions if path in version.paths else ()
        self._decorators = {function.line: function.decorators for function in functions}
        self._note_docstring("", tree)
        self._read(tree.body, "", [])

    def _note_docstring(
        self, name: str, node: ast.Module | ast.ClassDef | ast.FunctionDef | ast.AsyncFunctionDef
    ) -> None:
        if ">>>" in (text := ast.get_docstring(node) or ""):
            self.docstrings[name] = text

    def _take_terms(self, node: ast.ClassDef | ast.FunctionDef | ast.AsyncFunctionDef) -> list[str]:
        names = self._decorators.get(node.lineno, ())
        pairs = zip(node.decorator_list, names, strict=True) if len(names) == len(node.decorator_list) else ()
        terms = [decorator for decorator, name in pairs if name.startswith(_CONTRACT_LIBRARIES)]
        node.decorator_list = [decorator for decorator in node.decorator_list if decorator not in terms]
        return list(map(ast.unparse, terms))

    def _item(self, name: str, conditions: list[ast.AST]) -> Item:
        item = self.by_name.setdefault(name, Item(self.path, name))
        item.conditions += conditions
        return item

    def _read(self, body: list[ast.stmt], prefix: str, conditions: list[ast.AST]) -> None:
        for statement in body:
            match statement:
                case ast.FunctionDef() | ast.AsyncFunctionDef():
                    self._read_function(statement, prefix, conditions)
                case ast.ClassDef(name):
                    self._note_docstring(prefix + name, statement)
                    item = self._item(prefix + name, conditions)
                    item.is_class, item.terms = True, self._take_terms(statement)
                    item.nodes += [*statement.decorator_list, *statement.bases, *statement.keywords]
                    # Their order is that of a dataclass's parameters.
                    item.nodes += [member for member in statement.body if isinstance(member, ast.AnnAssign)]
                    self._read(statement.body, f"{prefix}{name}.", [])
                case ast.Import() | ast.ImportFrom():
                    for name, origin in _imported_by(statement):
                        self._item(prefix + name, conditions).origins.append(origin)
                case ast.If(test) if re.search(r"\bTYPE_CHECKING$|^__name__ == '__main__'$", ast.unparse(test)):
                    self._read(statement.orelse, prefix, conditions)
                case ast.If(test):
                    self._read(statement.body + statement.orelse, prefix, [*conditions, test])
                case ast.Try(inner, handlers, orelse, last):
                    handled = [step for handler in handlers for step in handler.body]
                    self._read(inner + handled + orelse + last, prefix, conditions)
                case ast.AnnAssign(target, value=value) if value and not prefix:
                    self._read([ast.copy_location(ast.Assign([target], value), statement)], prefix, conditions)
                case _:
                    for name in _changed_by(statement) or [TOP_LEVEL] * (not (prefix or _does_nothing(statement))):
                        self._item(prefix + name, conditions).nodes.append(statement)

    def _read_function(
        self, node: ast.FunctionDef | ast.AsyncFunctionDef, prefix: str, conditions: list[ast.AST]
    ) -> None:
        terms = self._take_terms(node)
        decorators = [ast.unparse(decorator) for decorator in node.decorator_list]
        if any(decorator.rpartition(".")[2] == "overload" for decorator in decorators):
            return
        accessor = next((ending for ending in _ACCESSORS for text in decorators if text.endswith(ending)), "")
        name = prefix + node.name + accessor
        self._note_docstring(name, node)
        self.annotated[name] = ast.unparse(node.args)
        untyped = _untyped(node.args, has_receiver=bool(prefix) and "staticmethod" not in decorators)
        stripped = _Stripper(keeps_annotations=not all(map(_PLAIN_DECORATOR.match, decorators))).visit(node)
        item = self._item(name, conditions)
        item.nodes.append(stripped)
        item.terms, item.untyped = terms, untyped
        # As with `@area.register`, which adds to what `area` does.
        for decorator in () if accessor else decorators:
            if (
                dispatcher := prefix + decorator.partition(".register")[0]
            ) in self.by_name and ".register" in decorator:
                self.by_name[dispatcher].conditions.append(stripped)


class _Stripper(ast.NodeTransformer):
    def __init__(self, *, keeps_annotations: bool) -> None:
        self._keeps_annotations = keeps_annotations

    def visit(self, node: ast.AST) -> ast.AST:
        match node:
            case ast.ClassDef():
                return node
            case ast.FunctionDef() | ast.AsyncFunctionDef():
                node.body = [statement for statement in node.body if not _does_nothing(statement)] or node.body[:0]
                node.returns = node.returns if self._keeps_annotations else None
            case ast.arg() if not self._keeps_annotations:
                node.annotation = None
            case ast.AnnAssign(target, value=value) if value:
                node = ast.copy_location(ast.Assign([target], value), node)
        return self.generic_visit(node)


def changed_lines(old: Item, new: Item) -> tuple[list[int], list[int]]:
    """Those of the statements that the old version alone has, and those that the new one alone has."""
    before, after = ([text for text, _ in item.steps] for item in (old, new))
    lost, gained = list[int](), list[int]()
    for tag, old_start, old_end, start, end in SequenceMatcher(None, before, after, autojunk=False).get_opcodes():
        if tag != "equal":
            lost += [line for _, line in old.steps[old_start:old_end]]
            gained += [line for _, line in new.steps[start:end]]
    return lost, gained


def _steps(body: list[Any], depth: int) -> Iterator[tuple[str, int]]:
    for node in body:
        blocks = [block for name in _BLOCKS if (block := getattr(node, name, None))]
        head = [value for name, value in ast.iter_fields(node) if name not in _BLOCKS]
        parts = [part for value in head for part in (value if isinstance(value, list) else [value])]
        if not (_does_nothing(node) or isinstance(node, ast.Try | ast.TryStar | ast.Global | ast.Nonlocal)):
            text = " ".join(ast.dump(part) if isinstance(part, ast.AST) else repr(part) for part in parts)
            yield f"{depth} {type(node).__name__} {text}", getattr(node, "pattern", node).lineno
        for block in blocks:
            yield from _steps(block, depth + 1)


def _untyped(arguments: ast.arguments, *, has_receiver: bool) -> list[str]:
    """The parameters with neither an annotation nor a default."""
    positional = [*arguments.posonlyargs, *arguments.args]
    named = (given for given, default in zip(arguments.kwonlyargs, arguments.kw_defaults, strict=True) if not default)
    required = [*positional[has_receiver : len(positional) - len(arguments.defaults)], *named]
    return [parameter.arg for parameter in required if parameter.annotation is None]


def _is_container(value: ast.expr) -> bool:
    if isinstance(value, ast.Call):
        return bool(re.search(r"(dict|list|set|deque|counter)$", ast.unparse(value.func), re.IGNORECASE))
    return isinstance(value, ast.Dict | ast.List | ast.Set | ast.DictComp | ast.ListComp | ast.SetComp)


def _does_nothing(node: ast.AST) -> bool:
    match node:
        case ast.Pass() | ast.Expr(ast.Constant()) | ast.AnnAssign(value=None):
            return True
    return False


def _imported_by(node: ast.AST) -> Iterator[tuple[str, str]]:
    if isinstance(node, ast.Import):
        for alias in node.names:
            yield (alias.asname, alias.name) if alias.asname else (alias.name.partition(".")[0],) * 2
    elif isinstance(node, ast.ImportFrom):
        module = "." * node.level + (f"{node.module}." if node.module else "")
        yield from ((alias.asname or alias.name, module + alias.name.strip("*")) for alias in node.names)


def _changed_by(statement: ast.stmt) -> set[str]:
    """The names that it binds, and those whose value it changes in place, as `RATES["x"] = 1` does."""
    names = set()
    for node in ast.walk(statement):
        match node:
            case (
                (ast.Name(ctx=ast.Store() | ast.Del()) as target)
                | (ast.Attribute(ctx=ast.Store() | ast.Del()) as target)
                | (ast.Subscript(ctx=ast.Store() | ast.Del()) as target)
                | ast.Expr(ast.Call(ast.Attribute() as target))
            ):
                names.add(re.split(r"\W", ast.unparse(target))[0])
    comprehended = (node.target for node in ast.walk(statement) if isinstance(node, ast.comprehension))
    return (
        names - {""} - {node.id for target in comprehended for node in ast.walk(target) if isinstance(node, ast.Name)}
    )
