"""What became of the code under test: whether it was edited, and which of its names are gone."""

import ast
import re
from collections.abc import Iterator
from functools import cached_property

from invar_core.weakening.modules import Function, Module, without_docstring
from invar_tests_pytest.weakening.collection import assigned, body_of, parameters, statements
from invar_tests_pytest.weakening.edits import Edits
from invar_tests_pytest.weakening.reach import Reach

_NOT_CODE = re.compile(
    r"\.(md|rst)$|(^|/)(\.|docs?/|(README|CHANGE|NEWS|HISTORY|LICEN|AUTHORS|invar[-.])[^/]*(?<!\.py)$)"
)


class Code:
    def __init__(self, edits: Edits) -> None:
        self._edits = edits
        self._paths = [path for path in edits.paths if not (edits.is_test_code(path) or _NOT_CODE.search(path))]
        self.reach = Reach(edits, self._paths)

    @cached_property
    def is_edited(self) -> bool:
        """Data and dependencies count. Comments, docstrings and layout do not."""
        then, now = self._edits.then, self._edits.now
        sources = [path for path in self._paths if path.endswith(".py")]
        has_other_data = any(path in then.paths for path in self._paths if path not in sources)
        return has_other_data or any(_form(then.module(path)) != _form(now.module(path)) for path in sources)

    @cached_property
    def _gone(self) -> set[tuple[str, str]]:
        """Each name with its owner: a method's class, a parameter's function, or none. A renamed one is not gone."""
        before, after = (
            [
                entry
                for path in self._paths
                if path.endswith(".py") and (module := tree.module(path))
                for entry in _defined(module.body, "")
            ]
            for tree in (self._edits.then, self._edits.now)
        )
        had, has = ({(owner, name) for owner, name, _ in entries} for entries in (before, after))
        new_bodies = {body for owner, name, body in after if body and (owner, name) not in had}
        return {(owner, name) for owner, name, body in before if body not in new_bodies} - has

    def is_gone_from(self, source: str, surroundings: str) -> bool:
        """Whether `source` uses deleted code. The owner of a name must stand in its `surroundings`."""
        for owner, name in self._gone:
            use = (
                rf"\b{name}" if name.endswith("=") else rf"\.{name}\b" if owner else rf"(?<!['\"])\b{name}\b(?![='\"])"
            )
            if name in source and re.search(use, source) and re.search(rf"\b{owner}\b", surroundings):
                return True
        return False


def _defined(body: list[ast.stmt], owner: str) -> Iterator[tuple[str, str, str]]:
    for node, _ in statements(body):
        if isinstance(node, Function | ast.ClassDef):
            code = without_docstring(node.body)
            is_telling = sum(1 for statement in code for _ in ast.walk(statement)) > 5  # `pass` tells nothing
            yield owner, node.name, "".join(map(ast.dump, code)) * is_telling
            if isinstance(node, ast.ClassDef):
                yield from _defined(body_of(node), node.name)
            callee = owner if node.name in ("__init__", "__new__") else node.name
            yield from ((callee, f"{name}=", "") for name in parameters(node))
        elif not isinstance(node, ast.Delete):
            yield from ((owner, name, "") for name in assigned(node))


def _form(module: Module | None) -> list[str]:
    if module is None:
        return []
    copy = ast.parse("\n".join(map(ast.unparse, module.body)))
    for node in ast.walk(copy):
        if isinstance(node, Function | ast.ClassDef | ast.Module):
            node.body = without_docstring(node.body)
    return list(map(ast.dump, copy.body))
