"""A digest of a contract and of all the project's code that it can reach. Equal digests need no search.

Where the code stands is no part of it, so a moved contract keeps its digest. When in doubt, more is taken in.
"""

import ast
import copy
import re
from collections.abc import Iterable, Iterator, Mapping
from functools import cache, lru_cache
from pathlib import PurePosixPath

from invar_core import digest
from invar_verify_strength.weakening.texts.sources import DEFINITIONS, Sources, Unit, imported_by

READS_DATA = re.compile(r"\b(?:open|read_text|read_bytes|get_data|read)\(")
_LIBRARIES = ("invar_runtime", "deal", "icontract")
_ABOUT_INPUTS = {"pre", "require", "strategy"}
_ABOUT_RESULTS = {"post", "ensure", "relates", "relates_multi", "snapshot"}
_ABOUT_NEITHER = {"raises", "skip_property_test", "must_use", "example", "has", "safe", "pure", "reason"}
_ABOUT_NEITHER |= {"round_trip", "idempotent", "agrees_with", "order_independent"}
_IMPORTS_BY_CALL = {"import_module", "__import__"}
_MAX_HOPS = 50


class Fingerprint:
    """`outside` has the digests of the changed files that the guard does not parse, by path.

    The code `imports_late` when it imports as it runs. `libraries` are the packages outside the project that it names.
    """

    def __init__(self, unit: Unit, sources: Sources, outside: Mapping[str, str]) -> None:
        self._unit, self._sources, self._outside = unit, sources, outside
        closure = self._closure(set())
        self.whole = digest(closure.digest, *_documented_exceptions(unit))
        self.imports_late, self.libraries = closure.imports_late, closure.libraries

    @property
    def inputs(self) -> str:
        return self._closure(_ABOUT_RESULTS | _ABOUT_NEITHER).digest

    @property
    def results(self) -> str:
        return self._closure(_ABOUT_INPUTS | _ABOUT_NEITHER).digest

    def _closure(self, left_out: set[str]) -> "_Closure":
        roles = zip(getattr(self._unit.node, "decorator_list", ()), _roles(self._unit), strict=True)
        decorators = [given for given, role in roles if role not in left_out]
        return _Closure(self._unit, self._sources, self._outside).of([*decorators, *self._surroundings()])

    def _surroundings(self) -> Iterator[ast.AST]:
        unit, node = self._unit, self._unit.node
        if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef):
            yield from filter(None, (node.args, node.returns))
        elif not isinstance(node, ast.ClassDef):
            yield node
        for definition in (*unit.holders, node):
            yield from getattr(definition, "type_params", ())
        # As in `f = pre(...)(f)`.
        rebindings = self._sources[unit.file.path].bindings.get(unit.word, ())
        yield from (
            statement for statement in rebindings if isinstance(statement, ast.Assign) and statement is not node
        )
        for holder in unit.holders:
            if not isinstance(holder, ast.ClassDef):
                yield from (holder.args, *(member for member in holder.body if not isinstance(member, DEFINITIONS)))
        yield from [definition for definition in (*unit.holders, node) if isinstance(definition, ast.ClassDef)][-1:]


def _documented_exceptions(unit: Unit) -> list[str]:
    """With deal or icontract, the docstring may declare them."""
    docstring = ast.get_docstring(unit.node) if isinstance(unit.node, DEFINITIONS) else None
    is_foreign = any(decorator.startswith(("deal.", "icontract.")) for decorator in unit.function.decorators)
    return re.findall(r"(?ms)^:?(?:[Rr]aises?|except).*", docstring or "") if is_foreign else []


def _roles(unit: Unit) -> Iterator[str]:
    names = unit.function.decorators
    is_aligned = len(names) == len(getattr(unit.node, "decorator_list", ())) and not unit.function.is_class
    for index in range(len(getattr(unit.node, "decorator_list", ()))):
        library, _, role = names[index].partition(".") if is_aligned else ("", "", "")
        yield role if library in _LIBRARIES else ""


class _Closure:
    def __init__(self, unit: Unit, sources: Sources, outside: Mapping[str, str]) -> None:
        self._unit, self._sources, self._outside = unit, sources, outside
        self._texts: list[str] = []
        self._numbers: dict[ast.AST, int] = {}
        self._pending: list[tuple[str, ast.AST]] = []
        self._methods: list[tuple[str, ast.FunctionDef | ast.AsyncFunctionDef]] = []
        self._words: set[str] = set()
        self._entered: set[str] = set()
        self._resolved: set[tuple[str, str]] = set()
        self.imports_late = False
        self.libraries: set[str] = set()

    @property
    def digest(self) -> str:
        return digest(*self._texts)

    def of(self, nodes: Iterable[ast.AST]) -> "_Closure":
        for node in nodes:
            self._add(self._unit.file.path, node)
        self._enter(self._unit.file.path)
        while self._pending:
            batch, self._pending = self._pending, []
            for path, node in batch:
                self._read(path, node)
            # Which class an attribute belongs to is not known, so a method counts once its name is used at all.
            methods, self._methods = self._methods, []
            for path, method in methods:
                if method.name in self._words or method.name.endswith("__"):
                    self._add(path, method)
                else:
                    self._methods.append((path, method))
        return self

    def _add(self, path: str, node: ast.AST) -> None:
        # A predicate that calls its own function does not change with that function's body.
        if node is self._unit.node and not isinstance(node, ast.ClassDef | ast.Assign | ast.AnnAssign):
            return
        if node not in self._numbers:
            self._pending.append((path, node))
        self._texts.append(str(self._numbers.setdefault(node, len(self._numbers))))

    def _enter(self, path: str) -> None:
        """A module's loose statements may change any of its values."""
        if path not in self._entered:
            self._entered.add(path)
            for statement in self._sources[path].bindings.get("", ()):
                if isinstance(statement, ast.stmt):
                    self._add(path, statement)

    def _read(self, path: str, node: ast.AST) -> None:
        if isinstance(node, ast.ClassDef):
            self._read_class(path, node)
            return
        text, chains, words, imports = _summary(node)
        self._texts.append(text)
        self._words |= words
        self.imports_late |= bool(imports) or not _IMPORTS_BY_CALL.isdisjoint(words)
        if READS_DATA.search(text) or not _IMPORTS_BY_CALL.isdisjoint(words):
            self._texts += [value for name, value in self._outside.items() if not name.endswith(".py")]
        if not _IMPORTS_BY_CALL.isdisjoint(words):
            for literal in re.findall(r"'([\w.]+)'", text):
                self._follow(path, literal, 0)
        for head, *rest in chains:
            if head in imports:
                self._follow(path, ".".join([imports[head], *rest]), 0)
            self._look_up(path, head, rest, 0)

    def _read_class(self, path: str, node: ast.ClassDef) -> None:
        self._texts.append("class")
        head = (*node.decorator_list, *getattr(node, "type_params", ()), *node.bases, *node.keywords)
        for part in (*head, *_without_docstring(node.body)):
            if not isinstance(part, ast.FunctionDef | ast.AsyncFunctionDef):
                self._add(path, part)
                continue
            self._methods.append((path, part))
            if part.name == self._unit.word and part is not self._unit.node:  # its contract may be inherited
                for decorator in part.decorator_list:
                    self._add(path, decorator)

    def _look_up(self, path: str, name: str, rest: list[str], hops: int) -> None:
        bindings = self._sources[path].bindings
        for binding in bindings.get(name, ()):
            if isinstance(binding, str):
                self._follow(path, ".".join([binding, *rest]), hops)
            else:
                self._enter(path)
                self._add(path, binding)
                for patch in self._sources.patches.get(name, ()):
                    self._add(*patch)
        if hops and name not in bindings:
            self._enter(path)
        for module in bindings.get("*", ()):
            if (path, dotted := ".".join([f"{module}{name}", *rest])) not in self._resolved:
                self._resolved.add((path, dotted))
                self._follow(path, dotted, hops)

    def _follow(self, path: str, dotted: str, hops: int) -> None:
        files, rest = self._sources.version.locate(path, dotted)
        parts = set(dotted.split("."))
        for name, content in self._outside.items():
            self._texts += [content] if name.endswith(".py") and module_word(name) in parts else []
        if not files or hops > _MAX_HOPS:
            self._texts.append(dotted)
            self.libraries.add(dotted.partition(".")[0])
        elif rest := [part for part in rest if part]:
            self._look_up(files[-1], rest[0], rest[1:], hops + 1)
        else:  # a module that is passed around
            self._add(files[-1], self._sources[files[-1]].tree)


@cache
def module_word(path: str) -> str:
    """The word by which an import names the file."""
    return PurePosixPath(path.removesuffix("/__init__.py")).stem


@lru_cache(maxsize=2**15)
def _summary(node: ast.AST) -> tuple[str, list[list[str]], set[str], dict[str, str]]:
    """Its text, the dotted names that it reads, the words that may name a method, and its own imports."""
    if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef):
        node = copy.copy(node)
        node.body = _without_docstring(node.body) or [ast.Pass()]
    chains, words, inner = [], set(), set()
    for part in ast.walk(node):
        if isinstance(part, ast.Attribute):
            words.add(part.attr)
            inner.add(part.value)
        elif isinstance(part, ast.Constant) and isinstance(part.value, str):
            words.add(part.value)
        if isinstance(part, ast.Attribute | ast.Name) and part not in inner and (chain := _chain(part)):
            chains.append(chain)
            words.add(chain[0])
        for annotation in (getattr(part, "annotation", None), getattr(part, "returns", None)):
            chains += _quoted_names(annotation) if annotation else []
    chains += _quoted_names(node) if isinstance(node, ast.Constant | ast.Subscript | ast.BinOp) else []
    imports = dict(pair for inner in ast.walk(node) for pair in imported_by(inner))
    return ast.unparse(node), chains, words, imports


def _quoted_names(annotation: ast.AST) -> list[list[str]]:
    texts = (inner.value for inner in ast.walk(annotation) if isinstance(inner, ast.Constant))
    return [name.split(".") for text in texts if isinstance(text, str) for name in re.findall(r"\w+(?:\.\w+)*", text)]


def _chain(node: ast.expr) -> list[str]:
    attributes: list[str] = []
    while isinstance(node, ast.Attribute):
        attributes.insert(0, node.attr)
        node = node.value
    return [node.id, *attributes] if isinstance(node, ast.Name) else []


def _without_docstring(body: list[ast.stmt]) -> list[ast.stmt]:
    return [
        statement
        for statement in body
        if not (isinstance(statement, ast.Expr) and isinstance(statement.value, ast.Constant))
    ]
