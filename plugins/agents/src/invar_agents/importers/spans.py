"""One step of a trace, whichever format it came from."""

from collections.abc import Iterator
from datetime import UTC, datetime
from typing import Any

from attrs import frozen

MAX_DEPTH = 500
UNFINISHED = "The tool did not finish."


@frozen(eq=False)
class Span:
    """Times are in nanoseconds. `error` is None unless the span failed. `children` are ids that the trace must hold.

    One that `is_update` completes the span with its id: it gives the end, the error and further attributes.
    """

    trace: str
    id: str
    parent: str
    name: str
    start: int
    end: int
    attributes: dict[str, Any]
    error: str | None
    dropped_attributes: int = 0
    children: tuple[str, ...] = ()
    is_update: bool = False


def nanoseconds(time: str | int) -> int:
    """A time in ISO 8601, which is UTC unless it says otherwise, or one that is in nanoseconds already."""
    if not isinstance(time, str) or time.isdecimal():
        return int(time)
    moment = datetime.fromisoformat(time)
    return round(moment.replace(tzinfo=moment.tzinfo or UTC).timestamp() * 1e6) * 1000


def ancestors(span: Span, by_id: dict[object, Span]) -> Iterator[Span]:
    for _ in range(MAX_DEPTH):
        if (parent := by_id.get(span.parent)) is None:
            return
        yield (span := parent)
    raise ValueError(f"spans are nested more than {MAX_DEPTH} deep, or are their own parents")
