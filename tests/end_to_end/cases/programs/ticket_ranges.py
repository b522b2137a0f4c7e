from typing import Iterator, List, Sequence, cast
from icontract import DBC, ensure, require


class Range:
    @require(lambda start, end: start < end)
    def __init__(self, start: int, end: int) -> None:
        self.start, self.end = start, end


class SortedRanges(DBC):
    @require(lambda ranges: all(a.end <= b.start for a, b in zip(ranges, ranges[1:])))
    def __new__(cls, ranges: Sequence[Range]) -> "SortedRanges":
        return cast(SortedRanges, ranges)

    def __getitem__(self, index: int) -> Range:
        raise NotImplementedError

    def __len__(self) -> int:
        raise NotImplementedError

    def __iter__(self) -> Iterator[Range]:
        raise NotImplementedError


@ensure(lambda ranges, result: sum(r.end - r.start for r in result) == sum(r.end - r.start for r in ranges))
def join_touching(ranges: SortedRanges) -> List[Range]:
    joined: List[Range] = []
    for at, each in enumerate(ranges):
        if joined and joined[-1].end == each.start:
            joined[-1] = Range(joined[-1].start, each.end)  # bug: joined[-1] = Range(ranges[at - 1].start, each.end)
        else:
            joined.append(each)
    return joined
