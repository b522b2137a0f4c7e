from collections.abc import AsyncIterator, Iterator
from contextlib import AbstractAsyncContextManager, AbstractContextManager, asynccontextmanager, contextmanager
from types import TracebackType
from typing import Self

from invar_runtime import post, pre


@pre(lambda seats: seats > 0)
@post(lambda result: result > 0)
@contextmanager
def good_hold(seats: int) -> Iterator[int]:
    yield seats


@post(lambda result: result > 0)
@asynccontextmanager
async def bad_async_hold(seats: int) -> AsyncIterator[int]:
    yield seats


@contextmanager
@pre(lambda seats: seats >= 0)
def bad_on_exit(seats: int) -> Iterator[int]:
    yield seats
    divmod(100, seats)


@asynccontextmanager
@pre(lambda seats: seats >= 0)
async def bad_on_async_exit(seats: int) -> AsyncIterator[int]:
    yield seats
    divmod(100, seats)


@contextmanager
@pre(lambda seats: seats >= 0)
def bad_never_yields(seats: int) -> Iterator[int]:
    if seats:
        yield seats


@pre(lambda seats: seats >= 0)
@asynccontextmanager
async def bad_yields_twice(seats: int) -> AsyncIterator[int]:
    if not seats:
        yield 0
    yield seats


class Lease:
    def __init__(self, seats: int) -> None:
        self.seats = seats

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: type[BaseException] | None, error: BaseException | None, _: TracebackType | None) -> None:
        divmod(100, self.seats)

    async def __aenter__(self) -> int:
        return 100 // self.seats

    async def __aexit__(self, *_: object) -> None: ...


@pre(lambda seats: seats > 0)
def good_lease(seats: int) -> AbstractContextManager[Lease]:
    return Lease(seats)


@pre(lambda seats: seats >= 0)
def bad_lease(seats: int) -> AbstractContextManager[Lease]:
    return Lease(seats)


@pre(lambda seats: seats >= 0)
def bad_async_lease(seats: int) -> AbstractAsyncContextManager[int]:
    return Lease(seats)


class good_nesting:
    depth = 0

    def __enter__(self) -> None:
        self.depth += 1

    @post(lambda self: self.depth >= 0)
    def __exit__(self, *_: object) -> None:
        self.depth -= 1


class bad_nesting:
    depth = 0

    async def __aenter__(self) -> None:
        self.depth += 1

    @pre(lambda self: self.depth > 0)
    @post(lambda self: self.depth == 0)
    async def __aexit__(self, *_: object) -> None:
        self.depth -= 2


@post(lambda result, items: list(result) == items)
def good_copied(items: list[int]) -> Iterator[int]:
    return iter(items)


@post(lambda result, items: list(result) == items)
def bad_read_only_once(items: list[int]) -> Iterator[int]:
    return (item for item in items)


@post(lambda result, number: good_decode(result) == number)
def good_encode(number: int) -> int:
    return number + 1000


@post(lambda result, code: good_encode(result) == code)
def good_decode(code: int) -> int:
    return code - 1000
