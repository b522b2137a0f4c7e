import enum
import re
from typing import Mapping, Set, cast
from icontract import DBC, ensure, require


class Identifier(DBC, str):
    @require(lambda value: re.fullmatch(r"[a-zA-Z][a-zA-Z0-9]*", value))
    def __new__(cls, value: str) -> "Identifier":
        return cast(Identifier, value)


class Operator(enum.Enum):
    ADD = "+"
    MAX = "max"


class Node(DBC):
    """A node of the tree."""


class Constant(Node):
    @require(lambda value: value >= 0)
    def __init__(self, value: int) -> None:
        self.value = value


class Variable(Node):
    def __init__(self, name: Identifier) -> None:
        self.name = name


class Binary(Node):
    def __init__(self, left: Node, operator: Operator, right: Node) -> None:
        self.left, self.operator, self.right = left, operator, right


def variables(node: Node) -> Set[Identifier]:
    if isinstance(node, Binary):
        return variables(node.left) | variables(node.right)
    return {node.name} if isinstance(node, Variable) else set()


@require(lambda node, values: variables(node) <= set(values))
@require(lambda values: all(value >= 0 for value in values.values()))
@ensure(lambda node, values, result: all(result >= values[name] for name in variables(node)))
def evaluate(node: Node, values: Mapping[Identifier, int]) -> int:
    if isinstance(node, Constant):
        return node.value
    if isinstance(node, Variable):
        return values[node.name]
    if isinstance(node, Binary):
        left, right = evaluate(node.left, values), evaluate(node.right, values)
        return left + right if node.operator is Operator.ADD else max(left, right)  # bug: return left + right if node.operator is Operator.ADD else left or right
    raise NotImplementedError(type(node))
