import asyncio
from contextlib import asynccontextmanager, contextmanager, suppress

import pytest

from invar_runtime import InvariantViolation, PostconditionViolation, PreconditionViolation, invariant, post, pre

needs, promises = pre(lambda seats: seats >= 0), post(lambda result, seats: 0 < result <= seats)


def hold(seats, events):
    try:
        with suppress(KeyError):
            yield seats
    finally:
        events.append("released")


async def async_hold(seats, events):
    try:
        with suppress(KeyError):
            yield seats
    finally:
        events.append("released")


def use(manager, block=lambda: None):
    async def use_async():
        async with manager as entered:
            block()
        return entered

    if hasattr(manager, "__aenter__"):
        return asyncio.run(use_async())
    with manager as entered:
        block()
    return entered


@pytest.mark.parametrize("position", range(3))
@pytest.mark.parametrize("contracts", [[needs, promises], [promises, needs]])
@pytest.mark.parametrize(("function", "manager"), [(hold, contextmanager), (async_hold, asynccontextmanager)])
def test_the_result_is_what_with_gives_in_any_order_of_decorators(function, manager, contracts, position):
    for decorator in [*contracts[:position], manager, *contracts[position:]]:
        function = decorator(function)
    events = []
    assert use(function(2, events), lambda: {}["suppressed"]) == 2
    with pytest.raises(PreconditionViolation):
        use(function(-1, events))
    with pytest.raises(PostconditionViolation):
        use(function(0, events), lambda: events.append("entered"))
    assert events == ["released", "released"]


@invariant(lambda self: self.free >= 0)
class Pool:
    def __init__(self, lost=0):
        self.free, self.lost = 0, lost

    @contextmanager
    def lease(self):
        self.free -= 1
        yield self
        self.free += 1 - self.lost

    @asynccontextmanager
    async def async_lease(self):
        yield self
        self.free -= self.lost

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.free -= self.lost


@pytest.mark.parametrize("manager_of", [Pool.lease, Pool.async_lease, lambda pool: pool])
def test_an_invariant_is_checked_on_entry_and_on_exit(manager_of):
    pool = Pool()
    assert use(manager_of(pool)) is pool
    with pytest.raises(InvariantViolation):
        use(manager_of(Pool(lost=1)))
    manager = manager_of(pool)
    pool.free = -1
    with pytest.raises(InvariantViolation):
        use(manager, lambda: pytest.fail("the block was entered"))


def test_a_checked_manager_still_serves_as_a_decorator():
    pool, events = Pool(), []
    free = pool.lease()(promises(contextmanager(hold))(1, events)(lambda: pool.free))
    assert (free(), free(), events) == (-1, -1, ["released", "released"])
