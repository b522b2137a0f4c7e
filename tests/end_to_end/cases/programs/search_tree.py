from __future__ import annotations
from dataclasses import dataclass
from typing import Optional
from invar_runtime import post, pre


@dataclass(frozen=True)
class Tree:
    key: int
    left: Optional[Tree] = None
    right: Optional[Tree] = None


def keys(tree: Optional[Tree]) -> list[int]:
    return [] if tree is None else [*keys(tree.left), tree.key, *keys(tree.right)]


@pre(lambda tree: keys(tree) == sorted(set(keys(tree))))
@post(lambda result, tree, key: keys(result) == [each for each in keys(tree) if each != key])
def remove(tree: Optional[Tree], key: int) -> Optional[Tree]:
    if tree is None:
        return None
    if key != tree.key:
        return Tree(tree.key, remove(tree.left, key), remove(tree.right, key))
    if tree.left is None or tree.right is None:
        return tree.left or tree.right
    successor = keys(tree.right)[0]  # bug: successor = tree.right.key
    return Tree(successor, tree.left, remove(tree.right, successor))
