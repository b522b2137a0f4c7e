"""Whether a test is evidently out of an edit's reach. Where names cannot tell, it is taken to be within it."""

import ast
import re
from collections.abc import Sequence
from functools import cached_property
from pathlib import PurePosixPath

from invar_core.weakening.modules import Function, Module
from invar_tests_pytest.weakening.claims import Claim
from invar_tests_pytest.weakening.collection import Test
from invar_tests_pytest.weakening.edits import Edits
from invar_tests_pytest.weakening.values import called

_LOOKS_UP_NAMES = re.compile(rb"\b(globals|getattr|vars|eval|exec|import_module|getmembers|entry_points)\(")


class Reach:
    """`paths` are the edited files of the code under test."""

    def __init__(self, edits: Edits, paths: Sequence[str]) -> None:
        self._edits, self._paths = edits, paths

    def misses(self, test: Test, claim: Claim) -> bool:
        """Whether the claim is about a function of the project, and the test names none that the edit bears on."""
        definition = re.compile(rb"^def %s\(" % re.escape(called(claim.subject).encode()), re.MULTILINE)
        if not (self._affected and any(map(definition.search, self._sources.values()))):
            return False
        nodes = (*(one.node for one in test.reached), *(mark for _, mark in test.marks))
        renamed = (node for node in ast.walk(ast.Module(list(test.module.body), [])) if getattr(node, "asname", None))
        members = (member.node for name, member in test.members.items() if not name.startswith("test"))
        return all(self._affected.isdisjoint(_words(node)) for node in (*nodes, *renamed, *members))

    @cached_property
    def _sources(self) -> dict[str, bytes]:
        now = self._edits.now
        code = (path for path in now.paths if path.endswith(".py") and not self._edits.is_test_code(path))
        return {path: now.read(path) or b"" for path in code}

    @cached_property
    def _affected(self) -> set[str]:
        """The edited functions and those that name one, however indirectly.

        It is empty unless all are plain functions, since a class, a decorator or a value may be reached in other ways.
        """
        if not all(path.endswith(".py") for path in self._paths):
            return set()
        pending: list[tuple[str, ast.stmt]] = []
        for path in self._paths:
            before, after = (_statements(tree.module(path)) for tree in (self._edits.then, self._edits.now))
            pending += [(path, (before | after)[dump]) for dump in before.keys() ^ after.keys()]
        names, stems = set[str](), set[str]()
        for path, statement in pending:
            if not isinstance(statement, Function) or statement.decorator_list or statement.name.endswith("__"):
                return set()
            stems.add(PurePosixPath(path.removesuffix("/__init__.py")).stem)
            if statement.name not in names:
                names.add(statement.name)
                pending += self._users_of(statement.name)
        dynamic = (path.encode() + source for path, source in self._sources.items() if _LOOKS_UP_NAMES.search(source))
        return set() if any(stem.encode() in text for text in dynamic for stem in stems) else names

    def _users_of(self, name: str) -> list[tuple[str, ast.stmt]]:
        return [
            (path, statement)
            for path, source in self._sources.items()
            if name.encode() in source
            for statement in _statements(self._edits.now.module(path)).values()
            if name in _words(statement) and not _only_passes_on(statement)
        ]


def _statements(module: Module | None) -> dict[str, ast.stmt]:
    return {ast.dump(statement): statement for statement in module.body} if module else {}


def _only_passes_on(statement: ast.stmt) -> bool:
    match statement:
        case ast.ImportFrom(names=aliases):
            return all(alias.asname in (None, alias.name) for alias in aliases)
        case ast.Assign([ast.Name("__all__")]) | ast.Expr(ast.Constant()):
            return True
    return False


def _words(node: ast.AST) -> list[str]:
    return re.findall(r"\w+", ast.unparse(node))
