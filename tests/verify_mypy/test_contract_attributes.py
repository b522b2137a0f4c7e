from projects import Sandbox

# Each predicate hides behind a condition that no search meets. Those marked `misspelt` must be found, and no other.
PROGRAM = """\
from collections.abc import AsyncIterator, Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, Generic, TypeVar, overload

import invar_runtime
from invar_runtime import agrees_with, idempotent, invariant, post as ensure, pre, relates, relates_multi, round_trip

T = TypeVar("T")
RARE = False

class Shape: ...

@dataclass
class Circle(Shape):
    radius: int

@invariant(lambda self: not RARE or self._Box__size >= len(self.items))
@invariant(lambda self: not RARE or self.itmes)  # misspelt
class Box(Generic[T]):
    def __init__(self, size: int) -> None:
        self.size = self.__size = size
        self.items: list[T] = []

    @pre(lambda self: not RARE or self.sise)  # misspelt
    @ensure(lambda self, old: not RARE or self.size == old.self.size + self.later)
    @ensure(lambda self, old: not RARE or old.self.sise)  # misspelt
    @relates(lambda item, result: result is None)
    def put(self, item: T) -> None:
        self.later = 0

    @property
    @ensure(lambda value: not RARE or value.uper())  # misspelt
    def label(self) -> str:
        return "a"

@pre(lambda _: not RARE or _.text.upper())
@pre(lambda _: not RARE or _.txet)  # misspelt
@invar_runtime.pre(lambda text: True, lambda circles: not RARE or all(c.raduis for c in circles))  # misspelt
@ensure(lambda result: not RARE or result.lenght > len(text))  # misspelt
@relates(lambda a, b: not RARE or (a.upper() and b.radius))
@relates(lambda a, b: not RARE or a.radius)  # misspelt
@relates_multi(lambda a, b, c: not RARE or (a.upper() and b.count(c) and c.radius))
@round_trip(lambda circle: circle.raduis)  # misspelt
@agrees_with(lambda text: text.uper())  # misspelt
@idempotent(when=lambda text: text.isasci())  # misspelt
def largest(text: str, circles: list[Circle]) -> Circle:
    return Circle(1)

@pre(lambda shape: isinstance(shape, Circle))
@pre(lambda shape: shape.radius > 0)
@pre(lambda other: other is not None, lambda other: other.radius > 0)
@pre(lambda other: not RARE or other.raduis)  # misspelt
@pre(lambda thing, loose, rest: thing.anything and loose.anything and rest.count(1))
@ensure(lambda result: not isinstance(result, Circle) or result.radius > 0)
def narrowed(shape: Shape, other: Circle | None, thing: object, loose: Any, *rest: int) -> Shape:
    return shape

@ensure(lambda result: result.upper())
@ensure(lambda result: not RARE or result.uper())  # misspelt
async def fetch() -> str:
    return "a"

@ensure(lambda result: result.upper())
async def stream() -> AsyncIterator[str]:
    yield "a"

@ensure(lambda result: result.upper())
@ensure(lambda result: not RARE or result.uper())  # misspelt
@contextmanager
def entered() -> Iterator[str]:
    yield "a"

@overload
def twice(value: int) -> int: ...
@overload
def twice(value: str) -> str: ...
@ensure(lambda result: not RARE or result.uper())  # misspelt
@ensure(lambda result: not RARE or result.upper())
def twice(value: int | str) -> int | str:
    return value * 2

def as_text(function: Callable[[], int]) -> Callable[[], str]:
    return lambda: str(function())

@ensure(lambda result: result.upper())
@as_text
def one() -> int:
    return 1
"""


def test_a_misspelt_attribute_fails_the_guard_though_no_call_reaches_it(tmp_path):
    project = Sandbox(tmp_path).write({"shapes.py": PROGRAM, "invar.toml": '[guard]\nshell_paths = ["shapes.py"]'})
    marked = [number for number, line in enumerate(PROGRAM.splitlines(), 1) if "# misspelt" in line]
    issues = project.invar("guard", "--json").issues("type_error")
    found = sorted((issue["location"]["line"], issue["evidence"]["mypy_code"]) for issue in issues)
    assert found == [(line, "contract-attr") for line in marked], [issue["message"] for issue in issues]

    # With no settings, where other type errors only warn.
    short = "from invar_runtime import post\n@post(lambda result: result < 9 or result.rael)\ndef f() -> int: return 1"
    ran = project.write({"shapes.py": short, "invar.toml": ""}).invar("guard", "--json")
    assert (ran.exit_code, [issue["severity"] for issue in ran.issues("type_error")]) == (1, ["block"])
    known = f"{short}\ndef g(number): return number.rael"
    ran = project.write({"shapes.py": known}).invar("guard", "--json")
    assert [issue["severity"] for issue in ran.issues("type_error")] == ["warn"]
