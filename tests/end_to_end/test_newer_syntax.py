"""Code that only Python 3.12 and later can parse, in every command that reads or runs code."""

import sys

import pytest

from verdicts import QUICK

is_newer = pytest.mark.skipif(sys.version_info < (3, 12), reason="`make test-pythons` runs it on 3.12 and later")

GENERICS = '''
from collections.abc import Callable
from dataclasses import dataclass
from typing import Annotated

from annotated_types import Ge

from invar_runtime import invariant, post, pre

type Cents = Annotated[int, Ge({least})]
type Pair[T] = tuple[T, T]
type Tree[T] = T | list[Tree[T]]


@pre(lambda items: len(items) > {least})
@post(lambda result, items: result == items[0])
def first[T: (int, str)](items: list[T]) -> T:
    """
    >>> first([3, 4])
    3
    """
    return items[0]


@post(lambda result, pair: result == pair[::-1])
def swapped[T: int](pair: Pair[T]) -> Pair[T]:
    """
    >>> swapped((1, 2))
    (2, 1)
    """
    kept: list[T] = [pair[1], pair[0]]
    return kept[0], kept[1]


@post(lambda result: result >= 0)
def leaves(tree: Tree[int]) -> int:
    """
    >>> leaves([1, [2, 3]])
    3
    """
    return sum([leaves(each) for each in tree]) if isinstance(tree, list) else 1


@post(lambda result, price: 0 <= result <= price)
def half(price: Cents) -> Cents:
    """
    >>> half(8)
    4
    """
    type Local = int
    result: Local = price // 2
    return result


@post(lambda result: result >= 0)
def applied[**P, *Ts](action: Callable[P, int], *rest: *Ts) -> int:
    return len(rest)


@post(lambda result, name: result == f"{{"<"}}{{f"{{name}}"}}>")
def tag(name: str) -> str:
    """
    >>> tag("a")
    '<a>'
    """
    return f"<{{"".join([f"{{letter}}" for letter in name])  # each letter
    }}" + ">"


@dataclass(frozen=True)
class Box[T]:
    item: T

    @post(lambda result, self: result[0] is self.item)
    def beside[U](self, other: U) -> tuple[T, U]:
        """
        >>> Box(1).beside("a")
        (1, 'a')
        """
        return self.item, other


@post(lambda result: result >= 0)
def size(box: Box[str]) -> int:
    """
    >>> size(Box("ab"))
    2
    """
    return len(box.item)


@invariant(lambda self: len(self.items) <= 2)
class Shelf[T: int]:
    def __init__(self) -> None:
        self.items: list[T] = []

    def put(self, item: T) -> None:
        if len(self.items) < 2:
            self.items.append(item)
'''
BUGGY = """
from invar_runtime import post

type Sizes[T] = list[T]


@post(lambda result: result != f"{"?"}")
def mean[T: (int, bool), U: dict[str, int]](sizes: Sizes[T], spare: U | None = None) -> str:
    unused = f"{ {"a": 1}["a"]:{"d"}}"
    return f"{sum(sizes) // COUNT:>{len(spare or "")}}"
"""


def outcomes(ran, kind):
    return {name.partition("::")[2] or name: check["outcome"] for name, check in ran.checks(kind).items()}


@is_newer
@pytest.mark.zoned
def test_every_layer_of_the_guard(sandbox):
    sandbox.write({"pyproject.toml": QUICK.replace('"skip"', '"silent"'), "core/generics.py": GENERICS.format(least=0)})
    ran = sandbox.invar("guard", "--json", "--mutation", "--coverage")
    functions = dict.fromkeys(["first", "swapped", "leaves", "half", "tag", "Box.beside", "size"], "held")
    assert outcomes(ran, "types") == {"core/generics.py": "held"}
    assert outcomes(ran, "doctest") == functions
    assert outcomes(ran, "contract") == functions | {"Shelf": "held", "applied": "held"}
    # The invariant of a shelf does not say that anything is put on it.
    assert outcomes(ran, "mutation").items() >= (functions | {"Shelf.put": "violated"}).items()
    assert ran.checks("coverage")["core/generics.py"]["detail"].startswith("100%")
    warned = {each["code"] for each in ran.json["issues"] if not each["code"].startswith("muta")}
    assert warned == {"missing_doctest", "dead_param"}


@is_newer
def test_a_narrower_alias_or_bound_is_a_weakening(sandbox):
    sandbox.write({"pyproject.toml": QUICK, "generics.py": GENERICS.format(least=0)}).commit()
    sandbox.write({"generics.py": GENERICS.format(least=1).replace("swapped[T: int]", "swapped[T: bool]")})
    weakened = sandbox.invar("guard", "--json", "--base", "HEAD").issues("contract_weakened")
    assert {each["subject"].partition("::")[2] for each in weakened} == {"first", "half", "swapped"}


@is_newer
def test_a_counterexample_becomes_a_doctest(sandbox):
    sandbox.write({"pyproject.toml": QUICK, "sizes.py": BUGGY.replace("COUNT", "len(sizes)")})
    assert outcomes(sandbox.invar("guard", "--json"), "contract") == {"mean": "violated"}
    ran = sandbox.write({"sizes.py": BUGGY.replace("COUNT", "max(len(sizes), 1)")}).invar("guard", "--fix", "--json")
    assert (outcomes(ran, "contract"), outcomes(ran, "doctest")) == ({"mean": "held"}, {"mean": "held"})
    assert '-> str:\n    """\n    >>> mean([]' in (sandbox.root / "sizes.py").read_text()


@is_newer
def test_navigation(sandbox):
    use = "from generics import Box\ntype Boxes = list[Box[int]]\ndef bounded[B: Box[int]](box: B): ...\n"
    sandbox.write({"generics.py": GENERICS.format(least=0), "use.py": use})
    outline = sandbox.invar("sig", "generics.py").stdout
    assert "first[T: (int, str)](items: list[T]) -> T" in outline
    assert "class Shelf[T: int]\n" in outline
    references = sandbox.invar("refs", "generics.py::Box", "--json").json["references"]
    assert [each["line"] for each in references if each["file"].endswith("use.py")] == [1, 2, 3]


@pytest.mark.skipif(sys.version_info >= (3, 12), reason="this Python can parse it")
def test_an_older_python_does_not_pass_what_it_cannot_parse(sandbox):
    ran = sandbox.write({"generics.py": GENERICS.format(least=0)}).invar("guard", "--json")
    assert (ran.exit_code, outcomes(ran, "rules")) == (3, {"generics.py": "unchecked"})
