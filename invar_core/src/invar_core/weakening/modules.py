"""One version's Python files, and what the names in them stand for, for comparers that read tests."""

import ast
import json
import posixpath
import warnings
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from functools import cached_property
from itertools import islice
from typing import NamedTuple

from invar_core import digest

__all__ = [
    "Definition",
    "Function",
    "Module",
    "Version",
    "bound_by",
    "code_digest",
    "is_test_path",
    "looked_up",
    "without_docstring",
]

Function = ast.FunctionDef | ast.AsyncFunctionDef
_MAX_HOPS = 20


class Definition(NamedTuple):
    """A statement at a module's top level that binds a name."""

    module: "Module"
    node: ast.stmt


class Version:
    """`read` gives the bytes of a file, by its path from the root, or None. `listed` are the committed paths."""

    def __init__(self, read: Callable[[str], bytes | None], listed: Iterable[str]) -> None:
        self.read, self.listed = read, listed
        self._modules: dict[str, Module | None] = {}

    def module(self, path: str) -> "Module | None":
        if path not in self._modules:
            source = self.read(path)
            self._modules[path] = None if source is None else Module(self, path, source)
        return self._modules[path]


class Module:
    """One that cannot be parsed has a `problem`, and no statements."""

    def __init__(self, version: Version, path: str, source: bytes) -> None:
        self.version, self.path, self.problem = version, path, ""
        self.is_test_code = is_test_path(path)
        self._meanings: dict[str, Definition | Module | str] = {}
        try:
            with warnings.catch_warnings(action="ignore"):
                self.body = ast.parse(source).body
        except (SyntaxError, ValueError, RecursionError) as error:
            self.body, self.problem = [], f"it cannot be parsed: {error}"

    @cached_property
    def bindings(self) -> dict[str, ast.stmt | str]:
        """The last statement that binds each name, or the dotted name that is imported under it."""
        return dict(pair for statement in self.body for pair in bound_by(statement))

    def resolve(self, name: str, hops: int = 0) -> "Definition | Module | str":
        """A definition or a module of the project, or else the dotted name of something outside it."""
        if hops:
            return self._resolved(name, hops)
        if name not in self._meanings:
            self._meanings[name] = self._resolved(name, 0)
        return self._meanings[name]

    def _resolved(self, name: str, hops: int) -> "Definition | Module | str":
        binding = self.bindings.get(name)
        if binding is None:
            stars = (key.removesuffix("*") for key in self.bindings if key.endswith("*") and hops < _MAX_HOPS)
            found = (self.imported(star + name, hops + 1) for star in stars)
            return next((one for one in found if isinstance(one, Definition)), name)
        return self.imported(binding, hops + 1) if isinstance(binding, str) else Definition(self, binding)

    def imported(self, dotted: str, hops: int = 0) -> "Definition | Module | str":
        if module := self._find(dotted):
            return module
        parent, _, name = dotted.rpartition(".")
        holder = self._find(f"{parent}." if not parent.strip(".") else parent) if "." in dotted else None
        return holder.resolve(name, hops) if holder and hops < _MAX_HOPS else dotted

    def data(self, name: object) -> object:
        """The content of the JSON file that a string in this module names, or None."""
        if not (isinstance(name, str) and name.endswith((".json", ".jsonl"))):
            return None
        nearby = (posixpath.normpath(posixpath.join(folder, name)) for folder in self._folders())
        contents = list(islice(filter(None, map(self.version.read, nearby)), 1))
        # Its folder may be computed, so every file of that name counts.
        namesakes = (path for path in self.version.listed if path.endswith(f"/{name.lstrip('./')}"))
        contents = contents or list(filter(None, map(self.version.read, namesakes)))
        with suppress(ValueError, RecursionError):
            if len(contents) == 1:
                return json.loads(contents[0])
        return digest(*(line for content in contents for line in content.splitlines())) if contents else None

    def _folders(self) -> list[str]:
        parts = self.path.split("/")[:-1]
        return [*("/".join(parts[:length]) for length in range(len(parts), -1, -1)), "src"]

    def _find(self, dotted: str) -> "Module | None":
        dots = len(dotted) - len(dotted.lstrip("."))
        for folder in self._folders()[dots - 1 : dots] if dots else self._folders():
            stem = posixpath.join(folder, *filter(None, dotted.split(".")))
            if module := self.version.module(f"{stem}.py") or self.version.module(posixpath.join(stem, "__init__.py")):
                return module
        return None


def is_test_path(path: str) -> bool:
    *folders, name = path.split("/")
    is_named_so = name.startswith(("test_", "conftest")) or name.endswith("_test.py") or name in ("test.py", "tests.py")
    return is_named_so or not {"test", "tests"}.isdisjoint(folders)


def bound_by(statement: ast.stmt) -> Iterator[tuple[str, ast.stmt | str]]:
    match statement:
        case ast.Import(names):
            for alias in names:
                package = alias.name.partition(".")[0]
                yield (alias.asname, alias.name) if alias.asname else (package, package)
        case ast.ImportFrom(module, names, level):
            prefix = "." * level + (f"{module}." if module else "")
            for alias in names:
                yield prefix + "*" if alias.name == "*" else alias.asname or alias.name, prefix + alias.name
        case ast.FunctionDef(name) | ast.AsyncFunctionDef(name) | ast.ClassDef(name):
            yield name, statement
        case ast.Assign([ast.Name(name)]) | ast.AnnAssign(ast.Name(name)):
            yield name, statement
        case ast.If() | ast.Try():
            imports = (node for node in ast.walk(statement) if isinstance(node, ast.Import | ast.ImportFrom))
            yield from (pair for node in imports for pair in bound_by(node))


def without_docstring(body: list[ast.stmt]) -> list[ast.stmt]:
    return [node for node in body if not (isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant))]


def code_digest(start: Definition, follows: Callable[[Definition], bool]) -> str:
    """Of a definition and of those that it reaches. Their names, places, layout and docstrings are no part of it."""
    numbers, texts = {start.node: 0}, []
    pending = [start]
    for module, node in pending:
        copy = ast.parse(ast.unparse(node)).body[0]
        if hasattr(copy, "name"):
            copy.name = "_"
        for part in ast.walk(copy):
            if isinstance(part, Function | ast.ClassDef):
                part.body = without_docstring(part.body) or [ast.Pass()]
            elif isinstance(part, ast.Constant) and (content := module.data(part.value)) is not None:
                part.value = json.dumps(content, sort_keys=True)
            elif isinstance(part, ast.Name | ast.Attribute):
                found = looked_up(module, part)
                if isinstance(found, Definition) and follows(found):
                    if found.node not in numbers:
                        numbers[found.node] = len(numbers)
                        pending.append(found)
                    setattr(part, "id" if isinstance(part, ast.Name) else "attr", f"_{numbers[found.node]}")
        texts.append(ast.unparse(copy))
    return digest(*texts)


def looked_up(module: Module, node: ast.expr) -> "Definition | Module | str | None":
    """What a name stands for, or an attribute of a module."""
    if isinstance(node, ast.Name):
        return module.resolve(node.id)
    if isinstance(node, ast.Attribute):
        holder = looked_up(module, node.value)
        if isinstance(holder, Module):
            package = holder.path.removesuffix("/__init__.py").replace("/", ".")
            return (
                holder.resolve(node.attr) if node.attr in holder.bindings else module.imported(f"{package}.{node.attr}")
            )
    return None
