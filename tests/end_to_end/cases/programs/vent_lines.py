import re
from typing import List, Tuple
from icontract import ensure, require

SEGMENT_RE = re.compile(r"^([0-9]{1,2}),([0-9]{1,2}) -> ([0-9]{1,2}),([0-9]{1,2})\Z")


def ends(line: str) -> Tuple[int, ...]:
    return tuple(map(int, re.findall("[0-9]+", line)))


@require(lambda line: ends(line)[0] == ends(line)[2] or ends(line)[1] == ends(line)[3])
@require(lambda line: SEGMENT_RE.match(line))
@ensure(lambda line, result: ends(line)[:2] in result and ends(line)[2:] in result)
def points(line: str) -> List[Tuple[int, int]]:
    x1, y1, x2, y2 = ends(line)
    xs = range(min(x1, x2), max(x1, x2) + 1)
    ys = range(min(y1, y2), max(y1, y2) + 1)  # bug: ys = range(y1, y2 + 1)
    return [(x, y) for x in xs for y in ys]
