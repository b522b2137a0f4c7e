"""Model-written functions, each with one bug behind comparisons that chance seldom meets."""

import re
from decimal import Decimal

from invar_runtime import post, pre, raises


@pre(lambda grams, rate: 0 < grams <= 30_000 and 0 < rate <= 500)
@post(lambda result: result > 0)
def postage(grams: int, rate: int) -> int:
    price = grams * 3 + rate * 11
    if price > 41_280:  # bug: if price >= 41_280:
        return 100_000 // (price - 41_280) + 1
    return price


@pre(lambda net: net.is_finite() and 0 <= net <= 100_000)
@post(lambda result: result in ("small", "large"))
def order_class(net: Decimal) -> str:
    gross = net * Decimal("1.25") + Decimal("4.90")
    if gross <= 750:  # bug: if gross < 750:
        return "small"
    return "large" if gross > 750 else ""


@pre(lambda low, high, reading: -1e6 <= low < high <= 1e6 and -1e6 <= reading <= 1e6)
@post(lambda result: result >= 0)
def drift(low: float, high: float, reading: float) -> float:
    offset = reading * 1.8 + 32 - (high - low)
    if 451.2 < offset < 451.3:
        return offset  # bug: return -offset
    return 0.0


@post(lambda result: result >= 0)
def frame_length(packet: bytes) -> int:
    if len(packet) < 6 or packet[0] != 0xCA or packet[1] != 0x7E:
        return 0
    if packet[2] >> 4 == 3 and packet[3] == 0x91:
        return max(packet[4] - 2, 0)  # bug: return packet[4] - 2
    return packet[4]


@raises(ValueError)
@post(lambda result: result[0] <= result[1])
def byte_range(header: str) -> tuple[int, int]:
    name, _, value = header.partition(":")
    if name.strip().lower() != "range":
        raise ValueError(name)
    unit, _, span = value.strip().partition("=")
    if unit != "bytes":
        raise ValueError(unit)
    first, _, last = span.partition("-")
    start, end = int(first), int(last)
    return min(start, end), max(start, end)  # bug: return start, end


@post(lambda result: result >= 0)
def stack_depth(program: list[str]) -> int:
    depth, marks = 0, []
    for word in program:
        if word == "push":
            depth += 1
        elif word == "mark" and depth >= 2:
            marks.append(depth)
        elif word == "drop" and depth:
            depth -= 1
        elif word == "unwind" and marks:
            depth = max(depth - marks.pop(), 0)  # bug: depth -= marks.pop()
    return depth


@post(lambda result: len(result) < 10**6)
def frames(trace: str) -> list[str]:
    lines = trace.splitlines()
    if not lines or lines[0] != "Call stack:":
        return []
    found = []
    for at, line in enumerate(lines):
        if re.fullmatch(r"  at \w+:\d+", line):
            found.append(lines[min(at + 1, len(lines) - 1)])  # bug: found.append(lines[at + 1])
    return found


@post(lambda result, word: len(result) <= len(word) and (not result or result[0] == word[0]))
def stem(word: str) -> str:
    if word.endswith("ies") and len(word) > 4:
        return word[:-3] + "y"
    if word.endswith("ing") and len(word) > 6 and word[-4] == word[-5]:
        return word[:-4]  # bug: return word[1:-4]
    return word


@pre(lambda sizes: all(0 < size < 10_000 for size in sizes))
@post(lambda result: result >= 0)
def spare_room(sizes: list[int]) -> int:
    used = sum(size + 16 for size in sizes)
    if len(sizes) >= 3 and used == 8192:
        return 0  # bug: return -1
    return 1


@pre(lambda options: len(options) <= 10)
@post(lambda result: result > 0)
def timeout_of(options: dict[str, str]) -> int:
    if options.get("mode") == "retry" and options.get("backoff") == "linear":
        return 5 if "limit" in options else 1  # bug: return 0 if "limit" in options else 1
    return 30
