"""Generators as inputs, each with the source that makes one from a list."""

from collections.abc import AsyncIterator, Iterator
from typing import Any


def stream(items: list[Any]) -> Iterator[Any]:
    yield from items


async def async_stream(items: list[Any]) -> AsyncIterator[Any]:
    for item in items:
        yield item


SOURCES: dict[Any, str] = {
    stream: "(each for each in {})",
    async_stream: "(await __import__('asyncio').sleep(0, each) for each in {})",
}
