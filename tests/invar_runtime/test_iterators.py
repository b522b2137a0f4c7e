"""No predicate takes an item from the function or its caller."""

import asyncio
import contextlib
import inspect
import io
import tempfile
from collections import deque, namedtuple
from collections.abc import Iterator
from dataclasses import make_dataclass
from functools import partial

import pytest

from invar_runtime import AllPositive, ContractDefinitionError, PreconditionViolation, post, pre, relates
from invar_runtime.inspection import contracts_of

ITEMS = [1, 2, 3]


class Countdown:
    def __init__(self, items):
        self.left = list(items)

    def __iter__(self):
        return self

    def __next__(self):
        if not self.left:
            raise StopIteration
        return self.left.pop(0)


def generator(items):
    yield from items


@pre(AllPositive)
def total(items):
    return sum(items)


def swallowing(items):
    with contextlib.suppress(Exception):
        list(items)
    return True


COPYABLE = [iter, *(lambda items, kind=kind: iter(kind(items)) for kind in (tuple, set, deque, dict.fromkeys))]
ONE_SHOT = [generator, Countdown, lambda items: map(int, items), lambda items: filter(None, items)]
READING = [
    pre(lambda items: all(item > 0 for item in items)),
    pre(lambda items: 3 in items),
    pre(lambda items: [*items] == ITEMS),
    pre(lambda items: next(items) == 1),
    pre(lambda _: sum(_.items) == 6),
    pre(lambda items: total(items) == 6),
    pre(lambda *, items: isinstance(items, Iterator) and max(items) == 3),
    pre(lambda items: max(items, key=abs) == 3),
    pre(AllPositive),
    pre(swallowing),
    post(lambda result: sorted(result) == ITEMS),
    relates(lambda items, result: items is result and len(list(result)) == 3),
]


@pytest.mark.parametrize("contract", READING)
def test_a_predicate_reads_a_copy_or_is_refused(contract):
    same = contract(lambda items: items)
    for make in COPYABLE:
        items = make(ITEMS)
        assert same(items) is items
        assert list(items) == ITEMS
    for make in ONE_SHOT:
        items = make(ITEMS)
        with pytest.raises(ContractDefinitionError, match="read only once"):
            same(items)
        assert list(items) == ITEMS


def test_the_verdict_on_a_copy_counts():
    with pytest.raises(PreconditionViolation):
        total(iter([1, -1]))
    items = iter(ITEMS)
    assert contracts_of(total).preconditions[0].holds({"items": items})
    assert list(items) == ITEMS


def test_a_predicate_that_does_not_read_gets_the_iterator_itself():
    items = generator(ITEMS)

    @pre(lambda given: inspect.isgenerator(given) and given is items)
    @post(lambda result: type(result) is Countdown and len(result.left) == 3)
    def counted(given):
        return Countdown(given)

    assert list(counted(items)) == ITEMS


def test_iterators_among_several_arguments_or_results():
    @pre(lambda streams, named: all(map(list, (*streams, *named.values()))))
    @post(lambda result: list(result[0]) == list(result[1]))
    def gathered(*streams, **named):
        return (*streams, *named.values())

    for streams in (gathered(iter(ITEMS), iter(ITEMS)), gathered(a=iter(ITEMS), b=iter(ITEMS))):
        assert list(map(list, streams)) == [ITEMS, ITEMS]


@pytest.mark.parametrize(
    "make", [io.StringIO, partial(tempfile.TemporaryFile, "w+"), partial(tempfile.NamedTemporaryFile, "w+")]
)
def test_a_file_is_wound_back(make):
    @pre(lambda file: not file.closed and file.read() == "b\n", lambda file: list(file) == ["b\n"])
    def rest(file):
        return file.read()

    with make() as file:
        file.write("a\nb\n")
        file.seek(2)
        assert rest(file) == "b\n"


def test_a_file_that_cannot_be_wound_back_is_not_read(tmp_path):
    (tmp_path / "lines").write_text("a\nb\n")
    with (tmp_path / "lines").open() as file:
        next(file)
        with pytest.raises(ContractDefinitionError):
            pre(lambda file: bool(file.readline()))(lambda file: None)(file)
        assert list(file) == ["b\n"]


def test_an_async_iterator_is_not_read():
    async def stream():
        yield 1

    async def collect(items):
        return [item async for item in items]

    items = stream()
    with pytest.raises(ContractDefinitionError):
        post(lambda result: asyncio.run(collect(result)) == [1])(lambda: items)()
    assert asyncio.run(collect(items)) == [1]


def test_each_postcondition_reads_old_from_its_start():
    @post(lambda result, old: result == sum(old.items), lambda result, old: result > max(old.items))
    def added(items):
        return sum(items)

    assert added(iter(ITEMS)) == 6


def test_old_holds_an_object_without_its_generator():
    class Reader:
        def __init__(self):
            self.items, self.count = generator(ITEMS), 0
            self.view = memoryview(b"nor can this be copied")

        @post(lambda self, old: self.count == old.self.count + 1)
        def take(self):
            self.count += 1
            return next(self.items)

        @post(lambda old: list(old.self.items))
        def wait(self): ...

    reader = Reader()
    assert reader.take() == 1
    with pytest.raises(ContractDefinitionError, match="cannot hold a copy of a generator"):
        reader.wait()
    assert list(reader.items) == [2, 3]


@pytest.mark.parametrize(
    "holder",
    [
        make_dataclass("Page", ["rows", "total"]),
        make_dataclass("Page", ["rows", "total"], slots=True, frozen=True),
        namedtuple("Page", ["rows", "total"]),
    ],
)
def test_an_iterator_in_an_attribute_is_spared(holder):
    @pre(lambda page: sum(row for row in page.rows) == page.total)
    def rows_of(page):
        return list(page.rows)

    assert rows_of(holder(iter(ITEMS), 6)) == rows_of(holder(ITEMS, 6)) == ITEMS
    with pytest.raises(PreconditionViolation):
        rows_of(holder(iter(ITEMS), 7))
    page = holder(generator(ITEMS), 6)
    with pytest.raises(ContractDefinitionError, match="use up a generator"):
        rows_of(page)
    assert list(page.rows) == ITEMS
