"""A file's definitions and the names that it uses, from the index that the rules also read."""

import ast
import json
import re
from collections import defaultdict
from collections.abc import Iterator
from operator import attrgetter
from typing import Any

from invar_python.static.facts import CONTRACT_DECORATORS, UNKNOWN, Outline, SymbolRow, Use, last_word
from invar_python.static.syntax.module import Module, head_of
from invar_python.static.syntax.scopes import FunctionNode, Scope
from invar_python.static.syntax.trails import Trails, unquoted

_CONTRACT_KINDS = {"require": "pre", "ensure": "post"}
_CONTRACT_WORDS = {name.partition(".")[2] for name in CONTRACT_DECORATORS}
_KEYWORD = re.compile(r"(?:def|class)\s+")
_ADDRESS = re.compile(r"(?:\w+[.:])+(\w+)")


def outline_of(module: Module) -> Outline:
    index = module._index
    trails = Trails(index)
    symbols = [*definitions_of(module, trails), *_variables(module, trails)]
    uses = _Uses(module, trails)
    last = {name: max(bindings, key=attrgetter("line")).value for name, bindings in index.top.bindings.items()}
    imports = {name: value for name, value in last.items() if isinstance(value, str)}
    aliases = [*imports.items(), *((row.name, row.types[0]) for row in symbols if row.kind == "alias")]
    renames = {(last_word(old), last_word(new)) for new, old in aliases}
    return Outline(
        symbols=_packed([symbols, imports]),
        uses=_packed([[*uses.holders], uses.places]),
        words=" ".join({last_word(trail): None for trail in uses.places}),
        renames=sorted(pair for pair in renames if pair[0] != pair[1] and pair[0].isidentifier()),
    )


def _packed(data: object) -> str:
    return json.dumps(data, separators=(",", ":"), check_circular=False)


def definitions_of(module: Module, trails: Trails) -> Iterator[SymbolRow]:
    index = module._index
    nodes = [node for node in index.opened_by if isinstance(node, FunctionNode | ast.ClassDef)]
    for node in sorted(nodes, key=attrgetter("lineno")):
        scope = index.scope_of[node]
        docstring = ast.get_docstring(node, clean=False)
        if isinstance(node, ast.ClassDef):
            kind, bases = "class", [*node.bases, *node.keywords]
            signature = f"({', '.join(map(_source, bases))})" if bases else ""
            types = [trails.of(base.value if isinstance(base, ast.Subscript) else base) for base in node.bases]
        else:
            kind = "method" if isinstance(scope.node, ast.ClassDef) else "function"
            signature = _signature(node)
            types = [trails.of_annotation(node.returns, scope)] if node.returns else []
        text = module.lines[node.lineno - 1]
        named = _KEYWORD.search(text)
        yield SymbolRow(
            index.opened_by[node].name,
            kind,
            node.lineno,
            named.end() if named else 0,
            _type_parameters(node) + signature,
            docstring,
            [contract for decorator in node.decorator_list for contract in _contracts(module, decorator)],
            [trails.of(head_of(decorator)) for decorator in node.decorator_list],
            types,
            isinstance(node, ast.AsyncFunctionDef),
            all(map(_is_placeholder, node.body)),
        )


def _is_placeholder(statement: ast.stmt) -> bool:
    if isinstance(statement, ast.Expr | ast.Return):
        return statement.value is None or isinstance(statement.value, ast.Constant)
    return isinstance(statement, ast.Pass | ast.Raise)


def _source(node: ast.AST) -> str:
    if isinstance(node, ast.Name):
        return node.id
    if isinstance(node, ast.Constant) and (node.value is None or isinstance(node.value, bool)):
        return str(node.value)
    try:
        return ast.unparse(node)
    except (RecursionError, ValueError):  # too deep, or a number too long, to print
        return "..."


def _type_parameters(node: FunctionNode | ast.ClassDef) -> str:
    written = ", ".join(map(_source, getattr(node, "type_params", ())))
    return f"[{written}]" if written else ""


def _signature(node: FunctionNode) -> str:
    arguments = node.args
    plain = [*arguments.posonlyargs, *arguments.args]
    defaults = [None] * (len(plain) - len(arguments.defaults)) + [*arguments.defaults]
    parts = list(map(_parameter, plain, defaults))
    if arguments.posonlyargs:
        parts.insert(len(arguments.posonlyargs), "/")
    if arguments.vararg or arguments.kwonlyargs:
        parts.append(f"*{_parameter(arguments.vararg, None) if arguments.vararg else ''}")
    parts += map(_parameter, arguments.kwonlyargs, arguments.kw_defaults)
    if arguments.kwarg:
        parts.append(f"**{_parameter(arguments.kwarg, None)}")
    return f"({', '.join(parts)}){f' -> {_source(node.returns)}' if node.returns else ''}"


def _parameter(node: ast.arg, default: ast.expr | None) -> str:
    text = f"{node.arg}: {_source(node.annotation)}" if node.annotation else node.arg
    return f"{text}{' = ' if node.annotation else '='}{_source(default)}" if default else text


def _contracts(module: Module, decorator: ast.expr) -> Iterator[tuple[str, str]]:
    """From this file alone, so a `pre` that the project re-exports is known by its name and its lambda."""
    call = module.value_of(decorator)
    if not isinstance(call, ast.Call):
        return
    name = module.resolve(call.func)
    word = name.rpartition(".")[2]
    predicates = call.args or [keyword.value for keyword in call.keywords[:1]]
    if name in CONTRACT_DECORATORS or (word in _CONTRACT_WORDS and any(type(e) is ast.Lambda for e in predicates)):
        for predicate in predicates:
            if not isinstance(predicate, ast.Constant):
                yield _CONTRACT_KINDS.get(word, word), _source(predicate)


def _variables(module: Module, trails: Trails) -> Iterator[SymbolRow]:
    """The names assigned in the module, in its classes, and on `self`."""
    index = module._index
    nodes: list[Any] = [*index.by_type[ast.Assign], *index.by_type[ast.AnnAssign]]
    for node in sorted(nodes, key=attrgetter("lineno")):
        scope = index.scope_of[node]
        is_shared = isinstance(scope.node, ast.Module | ast.ClassDef)
        targets = node.targets if type(node) is ast.Assign else [node.target]
        for target in (element for outer in targets for element in getattr(outer, "elts", (outer,))):
            if type(target) is ast.Name and is_shared:
                name = scope.qualified(target.id)
            elif type(target) is ast.Attribute and getattr(target.value, "id", "") == "self":
                name = f"{trails.of(target.value).partition(' ')[0][1:]}.{target.attr}"
            else:
                continue
            trail = trails.of_annotation(node.annotation, scope) if type(node) is ast.AnnAssign else UNKNOWN
            is_whole = target in targets and node.value is not None
            is_alias = is_whole and is_shared and trail == UNKNOWN and isinstance(node.value, ast.Name | ast.Attribute)
            if is_whole and trail == UNKNOWN:
                trail = trails.of(node.value)
            line, column = _position(module, target)
            yield SymbolRow(
                name, "alias" if is_alias else "variable", line, column, "", None, [], [], [trail], False, False
            )


def _position(module: Module, node: Any) -> tuple[int, int]:
    """Where the last word of a name starts. The parser counts bytes, and we count characters."""
    is_attribute = type(node) is ast.Attribute
    line, column = (node.end_lineno, node.end_col_offset) if is_attribute else (node.lineno, node.col_offset)
    if not (text := module.lines[line - 1]).isascii():
        column = len(text.encode()[:column].decode(errors="ignore"))
    return line, column - len(node.attr) if is_attribute else column


class _Uses:
    """`places` has four numbers for each use of a trail: line, column, position in `holders`, and `Use` bits."""

    def __init__(self, module: Module, trails: Trails) -> None:
        self.places: dict[str, list[int]] = defaultdict(list)
        self.holders: dict[str, int] = {}
        self._module = module
        self._trails = trails
        self._by_type, self._scope_of = module._index.by_type, module._index.scope_of
        self._dormant = self._dormant_lines()
        self._add_names()
        self._add_imports()
        self._add_strings()

    def _dormant_lines(self) -> set[int]:
        lines: set[int] = set()
        for node in self._by_type[ast.If]:
            match node.test:
                case ast.Compare(ast.Name("__name__"), [ast.Eq()], [ast.Constant("__main__")]):
                    lines.update(range(node.lineno, node.body[-1].end_lineno + 1))
                case ast.Name() | ast.Attribute() if last_word(self._trails.of(node.test)) == "TYPE_CHECKING":
                    lines.update(range(node.lineno, node.body[-1].end_lineno + 1))
        return lines

    def _add(self, trail: str, position: tuple[int, int], scope: Scope, bits: int) -> None:
        holder = self.holders.setdefault(scope.name, len(self.holders))
        self.places[trail] += (*position, holder, bits | Use.DORMANT if position[0] in self._dormant else bits)

    def _add_names(self) -> None:
        by_type, scope_of, trail_of = self._by_type, self._scope_of, self._trails.of
        calls = {
            call.func: Use.CALL if call.args or call.keywords else Use.CALL | Use.BARE for call in by_type[ast.Call]
        }
        for statement in by_type[ast.Expr]:
            value = statement.value.value if type(statement.value) is ast.Await else statement.value
            if type(value) is ast.Call:
                calls[value.func] |= Use.DISCARDED
        for node in by_type[ast.Name]:
            scope, bits = scope_of[node], calls.pop(node, 0)
            if not bits:
                if type(node.ctx) is ast.Store:
                    continue
                bindings = scope.bindings.get(node.id)
                if bindings and isinstance(scope.node, FunctionNode) and not _is_named(bindings[-1].value):
                    continue  # a local value, which is most names
            trail = trail_of(node)
            if bits or not (" " in trail or trail.startswith((UNKNOWN, "builtins."))):
                self._add(trail, _position(self._module, node), scope, bits)
        for node in by_type[ast.Attribute]:
            self._add(trail_of(node), _position(self._module, node), scope_of[node], calls.pop(node, 0))
        for node, bits in calls.items():
            self._add(UNKNOWN, (node.lineno, 0), scope_of[node], bits)
        for node in (*by_type[ast.With], *by_type[ast.AsyncWith]):
            self._add(UNKNOWN, (node.lineno, 0), scope_of[node], Use.CALL)

    def _add_imports(self) -> None:
        for node in (*self._by_type[ast.Import], *self._by_type[ast.ImportFrom]):
            source = "." * getattr(node, "level", 0) + (getattr(node, "module", None) or "")
            for alias in node.names:
                trail = f"{source}.{alias.name}" if source.strip(".") else source + alias.name
                trail = source if alias.name == "*" else trail
                self._add(trail, _position(self._module, alias), self._scope_of[node], Use.IMPORT)

    def _add_strings(self) -> None:
        by_type, scope_of = self._by_type, self._scope_of
        annotations = [node.annotation for node in (*by_type[ast.arg], *by_type[ast.AnnAssign])]
        annotations += [function.returns for function in (*by_type[ast.FunctionDef], *by_type[ast.AsyncFunctionDef])]
        while annotations:
            match node := annotations.pop():
                case ast.Constant(str(text)) if quoted := unquoted(text):
                    line, column = _position(self._module, node)
                    for part in ast.walk(quoted):
                        if isinstance(part, ast.Name | ast.Attribute):
                            start = (part.end_col_offset or 0) - len(
                                getattr(part, "attr", "") or getattr(part, "id", "")
                            )
                            trail = self._trails.of_dotted(part, scope_of[node])
                            self._add(trail, (line, column + 1 + start), scope_of[node], 0)
                case ast.Subscript(generic, inner) if last_word(self._trails.of(generic)) != "Literal":
                    annotations.append(inner)
                case ast.Tuple(items) | ast.List(items):
                    annotations += items
                case ast.BinOp(left, _, right):
                    annotations += [left, right]
        for node in by_type[ast.Constant]:
            is_dotted = type(text := node.value) is str and len(text) < 200 and ("." in text or ":" in text)
            if is_dotted and (found := _ADDRESS.fullmatch(text)):
                self._add(f"{UNKNOWN} {found[1]}", (node.lineno, 0), scope_of[node], Use.TEXT)
        for node in by_type[ast.Call]:
            if getattr(node.func, "id", "") in ("getattr", "hasattr"):
                match node.args:
                    case [_, ast.Constant(str(word)), *_] if word.isidentifier():
                        self._add(f"{UNKNOWN} {word}", (node.lineno, 0), scope_of[node], Use.TEXT)
        for node in (*by_type[ast.Assign], *by_type[ast.AnnAssign], *by_type[ast.AugAssign]):
            target = node.targets[0] if type(node) is ast.Assign else node.target
            for part in ast.walk(node) if getattr(target, "id", "") == "__all__" else ():
                if isinstance(part, ast.Constant) and isinstance(part.value, str) and part.value.isidentifier():
                    line, column = _position(self._module, part)
                    trail = self._trails.of_name(
                        ast.Name(part.value, lineno=len(self._module.lines) + 1), scope_of[node]
                    )
                    self._add(trail, (line, column + 1), scope_of[node], Use.EXPORT)


def _is_named(value: object) -> bool:
    return isinstance(value, str | FunctionNode | ast.ClassDef)
