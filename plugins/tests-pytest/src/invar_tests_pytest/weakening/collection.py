"""The tests that pytest or unittest would collect from a file, and the test code that each of them uses."""

import ast
import posixpath
import re
from collections.abc import Iterable, Iterator
from functools import cached_property

from attrs import define

from invar_core import digest
from invar_core.weakening.modules import Definition, Function, Module, Version, looked_up, without_docstring
from invar_tests_pytest.weakening.configuration import Read, Selection

_SET_UP = re.compile(r"(async)?set_?up(_?(class|module|method|function|testdata))?|(async)?tear_?down(_method)?", re.I)
_UNITTEST_FILE = re.compile(r"(^|/)test[^/]*\.py$")


@define(eq=False, slots=False)
class Test:
    """`module` is the file that collects it, and `classes` are those that it stands in, each followed by its bases.

    `conditions` are the `if` and `try` statements that its definition stands under.
    """

    __test__ = False

    tree: "Tree"
    module: Module
    name: str
    definition: Definition
    classes: tuple[Definition, ...]
    conditions: tuple[str, ...]

    @property
    def id(self) -> str:
        return f"{self.module.path}::{self.name}"

    @property
    def node(self) -> Function:
        assert isinstance(self.definition.node, Function)
        return self.definition.node

    @cached_property
    def members(self) -> dict[str, Definition]:
        return self.tree.members(self.classes)

    @cached_property
    def fixtures(self) -> dict[str, Definition]:
        """Those that it asks for, directly or not, and all that is set up for it unasked."""
        offered = self.tree.offered(self.module) | _fixtures(self.members)
        marks = (mark for owner in (self.definition, *self.classes) for mark in decorators(owner.node))
        named = (node.value for mark in marks for node in getattr(mark, "args", ()) if isinstance(node, ast.Constant))
        pending = [*parameters(self.node), *map(str, named), *(name for name in offered if name.startswith("*"))]
        used: dict[str, Definition] = {}
        for name in pending:
            if name in offered and name not in used:
                used[name] = offered[name]
                pending += parameters(offered[name].node)
        return used

    @cached_property
    def marks(self) -> list[tuple[Module, ast.expr]]:
        """Its decorators, those of its classes, and `pytestmark`."""
        owners = (self.definition, *self.classes)
        marks = [(owner.module, mark) for owner in owners for mark in decorators(owner.node)]
        for module, body in (
            (self.module, self.module.body),
            *((one.module, body_of(one.node)) for one in self.classes),
        ):
            for statement, _ in statements(body):
                value = getattr(statement, "value", None)
                if value and assigned(statement) == ["pytestmark"]:
                    marks += [(module, mark) for mark in getattr(value, "elts", [value])]
        return marks

    @cached_property
    def reached(self) -> list[Definition]:
        """Itself, its fixtures, and the helpers, constants and methods in test code that they name."""
        found = dict.fromkeys([self.definition, *self.fixtures.values()])
        found |= dict.fromkeys(one for module, mark in self.marks for one in self.tree.uses(module, mark)[0])
        pending = list(found)
        for module, node in pending:
            definitions, attributes = self.tree.uses(module, node)
            for one in (*definitions, *(self.members[name] for name in attributes if name in self.members)):
                if one not in found:
                    found[one] = None
                    pending.append(one)
        return pending

    @cached_property
    def fingerprint(self) -> str:
        """Its name, place and layout are no part of it."""
        nodes = (*(one.node for one in self.reached), *(mark for _, mark in self.marks))
        return digest(*map(self.tree.text, nodes))


class Tree:
    """One version of the project."""

    def __init__(self, read: Read, paths: Iterable[str]) -> None:
        self.read, self.paths = read, set(paths)
        self.selection = Selection(read)
        self._version = Version(lambda path: read(path) if path in self.paths else None, ())
        self._texts: dict[ast.AST, str] = {}
        self._uses: dict[ast.AST, tuple[list[Definition], list[str]]] = {}
        self._offered: dict[Module, dict[str, Definition]] = {}
        self._members: dict[tuple[Definition, ...], dict[str, Definition]] = {}

    def module(self, path: str) -> Module | None:
        return self._version.module(path)

    def may_hold_tests(self, path: str) -> bool:
        return path in self.paths and (self.selection.is_test_file(path) or bool(_UNITTEST_FILE.search(path)))

    def tests(self, path: str) -> list[Test]:
        if not (self.may_hold_tests(path) and (module := self.module(path))):
            return []
        module.is_test_code = True
        return list(self._collected(module, _namespace(module, module.body), "", (), ()))

    def _collected(
        self,
        module: Module,
        namespace: dict[str, tuple[Definition, tuple[str, ...]]],
        prefix: str,
        classes: tuple[Definition, ...],
        above: tuple[str, ...],
    ) -> Iterator[Test]:
        if "__test__" in namespace and not getattr(getattr(namespace["__test__"][0].node, "value", 0), "value", True):
            return
        path, is_case = module.path, _is_test_case(classes)
        is_pytest = self.selection.is_test_file(path)
        for name, (definition, conditions) in namespace.items():
            if isinstance(definition.node, Function) and not _fixture_mark(definition.node):
                is_taken = is_pytest and self.selection.takes_name(path, "python_functions", name)
                if name.startswith("test") if is_case else is_taken:
                    yield Test(self, module, prefix + name, definition, classes, above + conditions)
            elif isinstance(definition.node, ast.ClassDef):
                lineage = _lineage(definition, set())
                inner = {
                    k: v for one in reversed(lineage) for k, v in _namespace(one.module, body_of(one.node)).items()
                }
                is_taken = is_pytest and self.selection.takes_name(path, "python_classes", name)
                is_plain = is_taken and not {"__init__", "__new__"} & inner.keys()
                if (is_plain or _is_test_case(lineage)) and definition not in classes:
                    yield from self._collected(
                        module, inner, f"{prefix}{name}::", lineage + classes, above + conditions
                    )

    def members(self, classes: tuple[Definition, ...]) -> dict[str, Definition]:
        if classes not in self._members:
            spaces = (_namespace(one.module, body_of(one.node)) for one in reversed(classes))
            self._members[classes] = {name: found for space in spaces for name, (found, _) in space.items()}
        return self._members[classes]

    def conftests(self, path: str) -> list[Module]:
        """The outermost first."""
        parts = path.split("/")
        found = (self.module(posixpath.join(*parts[:length], "conftest.py")) for length in range(len(parts)))
        return [module for module in found if module]

    def offered(self, module: Module) -> dict[str, Definition]:
        if module not in self._offered:
            self._offered[module] = {}
            for source in (*self.conftests(module.path), module):
                found = {name: source.resolve(name) for name in source.bindings if not name.endswith("*")}
                self._offered[module] |= _fixtures({k: v for k, v in found.items() if isinstance(v, Definition)})
        return self._offered[module]

    def text(self, node: ast.AST) -> str:
        if node not in self._texts:
            is_function = isinstance(node, Function)
            parts = [*decorators(node), node.args, *without_docstring(node.body)] if is_function else [node]  # type: ignore[attr-defined]
            self._texts[node] = "async " * isinstance(node, ast.AsyncFunctionDef) + "\n".join(map(ast.dump, parts))
        return self._texts[node]

    def uses(self, module: Module, node: ast.AST) -> tuple[list[Definition], list[str]]:
        """The definitions in test code that it names, and the attributes of `self` that it reads."""
        if node not in self._uses:
            names = [part for part in ast.walk(node) if isinstance(part, ast.Name | ast.Attribute)]
            found = (looked_up(module, name) for name in names)
            self._uses[node] = (
                [one for one in found if isinstance(one, Definition) and one.module.is_test_code],
                [name.attr for name in names if isinstance(name, ast.Attribute) and is_self(name.value)],
            )
        return self._uses[node]


def is_self(node: ast.AST) -> bool:
    return isinstance(node, ast.Name) and node.id in ("self", "cls")


def decorators(node: ast.AST) -> list[ast.expr]:
    return getattr(node, "decorator_list", [])


def body_of(node: ast.AST) -> list[ast.stmt]:
    return getattr(node, "body", [])


def parameters(node: ast.AST) -> list[str]:
    if not isinstance(node, Function):
        return []
    return [one.arg for one in (*node.args.posonlyargs, *node.args.args, *node.args.kwonlyargs)]


def assigned(statement: ast.stmt) -> list[str]:
    targets = getattr(statement, "targets", [getattr(statement, "target", None)])
    return [target.id for target in targets if isinstance(target, ast.Name)]


def statements(body: list[ast.stmt], conditions: tuple[str, ...] = ()) -> Iterator[tuple[ast.stmt, tuple[str, ...]]]:
    """Those of a module or a class, with the conditions under which each runs."""
    for statement in body:
        if isinstance(statement, ast.If):
            yield from statements(statement.body, (*conditions, f"if {ast.unparse(statement.test)}"))
            yield from statements(statement.orelse, (*conditions, f"if not {ast.unparse(statement.test)}"))
        elif isinstance(statement, ast.Try):
            yield from statements([*statement.body, *statement.orelse], (*conditions, "try"))
            for handler in statement.handlers:
                yield from statements(handler.body, (*conditions, "except"))
            yield from statements(statement.finalbody, conditions)
        elif isinstance(statement, ast.With):
            yield from statements(statement.body, conditions)
        else:
            yield statement, conditions


def _namespace(module: Module, body: list[ast.stmt]) -> dict[str, tuple[Definition, tuple[str, ...]]]:
    """A later definition hides an earlier one, as does an assignment or `del`."""
    found = {}
    for statement, conditions in statements(body):
        entry = (Definition(module, statement), conditions)
        match statement:
            case ast.FunctionDef(name) | ast.AsyncFunctionDef(name) | ast.ClassDef(name):
                found[name] = entry
            case ast.Assign([ast.Attribute(ast.Name(name), "__test__")], ast.Constant(False)):
                found[name] = entry
            case _:
                found |= dict.fromkeys(assigned(statement), entry)
    return found


def _lineage(definition: Definition, seen: set[ast.stmt]) -> tuple[Definition, ...]:
    seen.add(definition.node)
    lineage = [definition]
    for base in getattr(definition.node, "bases", ()):
        found = looked_up(definition.module, base.value if isinstance(base, ast.Subscript) else base)
        if isinstance(found, Definition) and isinstance(found.node, ast.ClassDef) and found.node not in seen:
            lineage += _lineage(found, seen)
    return tuple(lineage)


def _is_test_case(lineage: tuple[Definition, ...]) -> bool:
    bases = ((one.module, base) for one in lineage for base in getattr(one.node, "bases", ()))
    names = (found if isinstance(found := looked_up(*base), str) else ast.unparse(base[1]) for base in bases)
    return any(name.endswith("TestCase") for name in names)


def _fixture_mark(node: ast.AST) -> ast.expr | None:
    marks = (mark for mark in decorators(node) if ast.unparse(getattr(mark, "func", mark)).endswith("fixture"))
    return next(marks, None)


def _fixtures(definitions: dict[str, Definition]) -> dict[str, Definition]:
    """By name. One that runs unasked also stands under its name after a star."""
    found = {}
    for name, definition in definitions.items():
        if mark := _fixture_mark(definition.node):
            given = {one.arg: getattr(one.value, "value", True) for one in getattr(mark, "keywords", ())}
            found[str(given.get("name", name))] = definition
            if given.get("autouse"):
                found[f"*{name}"] = definition
        elif isinstance(definition.node, Function) and _SET_UP.fullmatch(name):
            found[f"*{name}"] = definition
    return found
