"""Today's source, with some functions as they were at the base."""

import ast
from collections.abc import Sequence
from functools import cache

from invar_python.versions import History
from invar_verify_behaviour.changes import Change
from invar_verify_behaviour.items import FUNCTIONS, Item


def with_undone(changes: Sequence[Change], history: History) -> dict[str, str]:
    """By path. It is empty if a change is more than an edit of one `def`, such as a new value of a constant."""
    if not all(map(_is_only_a_definition, changes)):
        return {}
    then = cache(lambda path: ast.parse(history.then.read(path) or b""))
    now = {change.new.path: ast.parse(history.now.read(change.new.path) or b"") for change in changes}
    places = [(_definition(then(one.old.path), one.old), _definition(now[one.new.path], one.new)) for one in changes]
    for old, new in places:
        new.args, new.body, new.decorator_list = old.args, old.body, old.decorator_list
    return {path: ast.unparse(tree) for path, tree in now.items()}


def earlier_subjects(changes: Sequence[Change]) -> dict[str, str]:
    """By today's. It is empty unless the changes can be undone by giving today's functions their old code."""

    def decorators(item: Item) -> list[str]:
        return list(map(ast.dump, item.function.decorator_list)) if item.function else []

    can_be_undone = all(_is_only_a_definition(one) and decorators(one.old) == decorators(one.new) for one in changes)
    return {change.new.subject: change.old.subject for change in changes if can_be_undone}


def _is_only_a_definition(change: Change) -> bool:
    old, new = change.old, change.new
    is_alone = all(len(item.nodes) == 1 and not (item.conditions or item.origins) for item in (old, new))
    return is_alone and not change.values and type(old.function) is type(new.function)


def _definition(tree: ast.Module, item: Item) -> ast.FunctionDef | ast.AsyncFunctionDef:
    """With the contracts and annotations that the item's own node has lost."""
    assert item.function is not None
    return next(node for node in ast.walk(tree) if isinstance(node, FUNCTIONS) and node.lineno == item.function.lineno)
