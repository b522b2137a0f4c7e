"""Source that runs a call to its end, where the call alone gives only a coroutine or a generator."""

RUN = "__import__('asyncio').run"


def to_its_end(call: str, *, is_async: bool, is_generator: bool) -> str:
    """
    >>> to_its_end("f(1)", is_async=False, is_generator=True)
    'list(f(1))'
    """
    if is_async and is_generator:
        # The only way to collect an async generator in one expression.
        return f"{RUN}(anext([item async for item in {call}] for _ in [0]))"
    return f"{RUN}({call})" if is_async else f"list({call})" if is_generator else call
