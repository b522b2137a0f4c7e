"""A test's cases at one version, read without running anything."""

import ast
import posixpath
import re
from contextlib import suppress
from fnmatch import fnmatch
from itertools import chain, repeat
from pathlib import PurePath
from typing import Any

from attrs import field, frozen

from invar_agents.cases.dataset import PARAMETER, Dataset, Variant, as_tag
from invar_agents.cases.files import SUFFIXES, Row, bad_dataset, rows_of
from invar_agents.cases.identity import as_id
from invar_agents.cases.parametrized import PARAMETRIZE_ARGUMENTS, from_parametrize
from invar_agents.weakening.expressions import MAX_DEPTH, readable, top_level_value
from invar_core import UsageError, digest
from invar_core.weakening.modules import Definition, Module, code_digest, looked_up

CASE_OPTIONS = ("cases", "id_field", "tag_fields", "tags")
_NOT_LITERAL = (ValueError, TypeError, SyntaxError, RecursionError)


@frozen
class WrittenCase:
    content: str
    tags: tuple[str, ...] = ()


@frozen(kw_only=True)
class CaseList:
    """The cases of one `cases=` or `parametrize`, by id. If only running code would give them, `code` is its digest."""

    cases: dict[str, WrittenCase] = field(factory=dict)
    code: str = ""
    problem: str = ""


def case_lists(decorators: list[ast.expr], module: Module) -> dict[str, CaseList]:
    """By the parameters that each fills."""
    lists = {}
    for call, home in (_followed(decorator, module) for decorator in decorators):
        if not isinstance(call, ast.Call):
            continue
        given = {keyword.arg or "**": keyword.value for keyword in call.keywords}
        if is_parametrize(call):
            given |= dict(zip(PARAMETRIZE_ARGUMENTS, call.args, strict=False))
            names = _literal(given.get("argnames"), home) or ""
            key = "".join((names if isinstance(names, str) else ",".join(map(str, names))).split())
            lists[key] = _parametrized(given, home) or _computed(call, home)
        elif "cases" in given and ast.unparse(top_level_value(call.func, home)).endswith("agent_test"):
            try:
                lists[PARAMETER] = _dataset(given, home) or _computed(given["cases"], home)
            except UsageError as error:
                lists[PARAMETER] = CaseList(code=digest(error.message), problem=error.message)
    return lists


def is_parametrize(node: ast.expr) -> bool:
    return isinstance(node, ast.Call) and ast.unparse(node.func).rpartition(".")[2] == "parametrize"


def words_in(node: ast.expr | None, module: Module) -> tuple[str, ...]:
    value = _literal(node, module) or ()
    return tuple(map(str, value)) if isinstance(value, list | tuple | set) else (str(value),)


def _dataset(given: dict[str, ast.expr], module: Module) -> CaseList | None:
    node, home = _followed(given["cases"], module)
    dataset = Dataset(
        source=(),
        id_field=_literal(given.get("id_field"), module),
        tag_fields=words_in(given.get("tag_fields"), module),
    )
    if isinstance(node, ast.List | ast.Tuple):
        rows = [Row(f"case {at}", _literal(element, home)) for at, element in enumerate(node.elts, 1)]
        plain = [row for row in rows if row.value is not None]
        cases = _by_id(dataset.variants_of("cases", plain)) if plain else {}
        others = (_text(element, home) for element, row in zip(node.elts, rows, strict=True) if row.value is None)
        return CaseList(cases=cases | {as_id(readable(text)): WrittenCase(text) for text in others})
    if (path := _path(node, home)) is None:
        return None

    def read(file: PurePath) -> str:
        if (content := module.version.read(posixpath.normpath(file))) is None:
            raise bad_dataset(f"There is no file {file}.")
        return content.decode("utf-8-sig", "replace")

    beside = posixpath.normpath(posixpath.join("/", posixpath.dirname(module.path), path)).lstrip("/")
    file = next(
        (one for one in (beside, posixpath.normpath(path).lstrip("/")) if module.version.read(one) is not None), beside
    )
    return CaseList(cases=_by_id(dataset.variants_of(file, rows_of(PurePath(file), read))))


def _by_id(variants: list[Variant]) -> dict[str, WrittenCase]:
    return {variant.id: WrittenCase(variant.fingerprint, variant.tags) for variant in variants}


def _parametrized(given: dict[str, ast.expr], module: Module) -> CaseList | None:
    if "argvalues" not in given or given.keys() & {"indirect", "**"}:
        return None
    rows, home = _followed(given["argvalues"], module)
    if not isinstance(rows, ast.List | ast.Tuple):
        return None
    names, ids = (_literal(given.get(key), module) for key in ("argnames", "ids"))
    cases = {}
    for row, label in zip(rows.elts, chain(ids if isinstance(ids, list | tuple) else (), repeat(None)), strict=False):
        options: dict[str | None, ast.expr] = {}
        values = row
        if isinstance(row, ast.Call) and ast.unparse(row.func).rpartition(".")[2] == "param":
            options = {keyword.arg: keyword.value for keyword in row.keywords}
            values = row.args[0] if len(row.args) == 1 else ast.Tuple(row.args)
        marks = _text(options["marks"], home) if "marks" in options else ""
        tags = re.findall(r"pytest\.mark\.(\w+)", marks)
        text = _text(values, home)
        name = str(_literal(options.get("id"), home) or label or "")
        with suppress(UsageError, *_NOT_LITERAL):
            name = name or from_parametrize(names, [ast.literal_eval(text)])[0].id
        name = as_id(name or readable(text))
        is_label = not re.search(r"skip|xfail|\(", marks)
        case = WrittenCase(text if is_label else f"{text} {marks}", tuple(map(as_tag, tags)))
        cases[name if name not in cases else f"{name}-{digest(text)[:8]}"] = case
    return CaseList(cases=cases)


def _computed(node: ast.expr, module: Module) -> CaseList:
    """Of the code that makes the cases, and of every file that has the name of a dataset which that code mentions."""
    start = Definition(module, ast.Expr(node))
    reached = {start.node}

    def follows(definition: Definition) -> bool:
        reached.add(definition.node)
        return True

    code = code_digest(start, follows)
    texts = (part.value for top in reached for part in ast.walk(top) if isinstance(part, ast.Constant))
    names = {posixpath.basename(text) for text in texts if isinstance(text, str) and text.lower().endswith(SUFFIXES)}
    files = sorted(
        path for path in module.version.listed if any(fnmatch(posixpath.basename(path), name) for name in names)
    )
    return CaseList(
        code=digest(code, *(line for file in files for line in (module.version.read(file) or b"").splitlines()))
    )


def _followed(node: ast.expr, module: Module) -> tuple[ast.expr, Module]:
    """The expression that a name was given, with the module where that stands."""
    for _ in range(MAX_DEPTH):
        found = looked_up(module, node)
        if not (isinstance(found, Definition) and (value := getattr(found.node, "value", None))):
            break
        node, module = value, found.module
    return node, module


def _literal(node: ast.expr | None, module: Module) -> Any:
    with suppress(*_NOT_LITERAL):
        return ast.literal_eval(node) if node else None
    with suppress(*_NOT_LITERAL):
        return ast.literal_eval(_text(node, module)) if node else None
    return None


def _text(node: ast.expr, module: Module) -> str:
    return ast.unparse(top_level_value(node, module, is_judge=True))


def _path(node: ast.expr, module: Module, depth: int = 0) -> str | None:
    """What the usual ways to write a path give, with `/` for the project's root."""
    node, module = _followed(node, module)
    parts: list[ast.expr]
    match node:
        case ast.Constant(str(text)):
            return text
        case ast.Name("__file__"):
            return f"/{module.path}"
        case ast.BinOp(left, ast.Div(), right):
            parts = [left, right]
        case ast.Attribute(inner, "parent") | ast.Call(ast.Attribute(attr="dirname"), [inner]):
            parts = [inner, ast.Constant("..")]
        case ast.Subscript(ast.Attribute(inner, "parents"), ast.Constant(int(levels))) if 0 <= levels < MAX_DEPTH:
            parts = [inner, *[ast.Constant("..")] * (levels + 1)]
        case ast.Call(ast.Attribute(inner, "with_name"), [name]):
            parts = [inner, ast.Constant(".."), name]
        case ast.Call(ast.Attribute(inner, "resolve" | "absolute" | "joinpath"), more):
            parts = [inner, *more]
        case ast.Call(callee, [_, *_] as parts) if ast.unparse(callee).endswith(("Path", "path.join", "str")):
            pass
        case _:
            return None
    texts = [_path(part, module, depth + 1) if depth < 2 * MAX_DEPTH else None for part in parts]
    return None if None in texts else posixpath.join(*map(str, texts))
