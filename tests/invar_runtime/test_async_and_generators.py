import asyncio
import contextlib
import inspect

import pytest

from invar_runtime import PostconditionViolation, PreconditionViolation, post, pre


def checked(function):
    return pre(lambda items: len(items) > 0)(post(lambda result: result > 0)(function))


def test_an_async_function_is_checked_on_its_awaited_result():
    @checked
    async def first(items):
        await asyncio.sleep(0)
        return items[0]

    assert inspect.iscoroutinefunction(first)
    assert asyncio.run(first([1])) == 1
    with pytest.raises(PreconditionViolation):
        asyncio.run(first([]))
    with pytest.raises(PostconditionViolation):
        asyncio.run(first([0]))


def test_a_generator_is_checked_item_by_item_and_closed_on_a_violation():
    events = []

    @checked
    def each(items):
        try:
            yield from items
        finally:
            events.append("closed")

    assert inspect.isgeneratorfunction(each)
    with pytest.raises(PreconditionViolation):
        next(each([]))
    with pytest.raises(PostconditionViolation):
        events.extend(each([1, 2, 0, 3]))
    assert events == [1, 2, "closed"]


def test_a_generator_keeps_send_throw_and_its_return_value():
    @checked
    def echo(items):
        try:
            yield (yield items[0])
        except KeyError:
            yield 9
        return "done"

    generator = echo([1])
    assert [next(generator), generator.send(5), generator.throw(KeyError())] == [1, 5, 9]
    with pytest.raises(StopIteration, match="done"):
        next(generator)


def test_a_context_manager_still_sees_the_exception_of_its_block():
    @contextlib.contextmanager
    @checked
    def forgiving(items):
        with contextlib.suppress(KeyError):
            yield items[0]

    with forgiving([1]) as value:
        raise KeyError
    assert value == 1


def async_echo(events):
    @checked
    async def echo(items):
        try:
            for item in items:
                events.append((yield item))
        except KeyError:
            yield 9
        finally:
            await asyncio.sleep(0)
            events.append("closed")

    return echo


def test_an_async_generator_is_checked_item_by_item():
    events = []
    echo = async_echo(events)

    async def collect(items):
        return [item async for item in echo(items)]

    assert inspect.isasyncgenfunction(echo)
    with pytest.raises(PreconditionViolation):
        asyncio.run(collect([]))
    with pytest.raises(PostconditionViolation):
        asyncio.run(collect([1, 0, 2]))
    assert events == [None, "closed"]
    assert asyncio.run(collect([1, 2])) == [1, 2]


def test_an_async_generator_keeps_asend_and_athrow_and_is_closed_once_when_abandoned(caplog):
    events = []
    generator = async_echo(events)([1, 2])

    async def drive():
        return [await anext(generator), await generator.asend("sent"), await generator.athrow(KeyError())]

    assert asyncio.run(drive()) == [1, 2, 9]
    assert events == ["sent", "closed"]
    assert caplog.records == []
