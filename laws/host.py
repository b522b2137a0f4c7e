"""What the host's pure logic promises."""

from invar_core import Shard, UsageError, shards
from invar_core.reporters import lines
from invar_runtime import post, pre, raises


def _none_would_end_sooner_elsewhere(result: list[set[str]], times: dict[str, float], head_start: float) -> bool:
    seconds = [[times[unit] for unit in share] for share in result]
    loads = [sum(own) + (0 if index else head_start) for index, own in enumerate(seconds)]
    return all(load - min(own) <= min(loads) + 1e-6 for own, load in zip(seconds, loads, strict=True) if own)


@pre(lambda count: 1 <= count <= shards.MAX_SHARDS)
@pre(lambda times, head_start: 0 <= head_start <= 1e6 and all(0 <= time <= 1e6 for time in times.values()))
@post(
    lambda result, times, count: len(result) == count and sorted(u for shard in result for u in shard) == sorted(times)
)
@post(
    lambda result, times, count, head_start: result == shards.balanced(dict(reversed(times.items())), count, head_start)
)
@post(_none_would_end_sooner_elsewhere)
def balanced(times: dict[str, float], count: int, head_start: float) -> list[set[str]]:
    """
    >>> [sorted(share) for share in balanced({"a": 1, "b": 2, "c": 4, "d": 1}, 2, 1.0)]
    [['a', 'b'], ['c', 'd']]
    """
    return shards.balanced(times, count, head_start)


@raises(UsageError)
@post(lambda result: 1 <= result.index <= result.count <= shards.MAX_SHARDS)
@post(lambda result, text: [*map(int, text.replace("/", " ").split())] == [result.index, result.count])
def shard_named(text: str) -> Shard:
    """
    >>> shard_named("1 / 1000")
    Shard(index=1, count=1000, head_start=0.0)
    """
    return Shard.parse(text)


@post(lambda result: not {"\x1b", "\x9b", "\r", "\b", "\u202e"} & set(result), "it would take over the terminal")
@post(lambda result, text: result.encode().decode() == text or not text.isprintable())
def printable(text: str) -> str:
    r"""
    >>> print(printable("\x1b[2J\r\x9b\u202eé"))
    \x1b[2J\r\x9b\u202eé
    """
    return lines.printable(text)
