import re
from typing import Set, Tuple
from icontract import ensure, require

FOLD_RE = re.compile(r"^fold along (?P<axis>[xy])=(?P<at>[1-9][0-9]?)$")


@require(lambda fold, dots: all(0 <= v <= 2 * int(fold[13:]) for dot in dots for v in dot))
@require(lambda fold: FOLD_RE.match(fold) is not None)
@ensure(lambda result: all(x >= 0 and y >= 0 for x, y in result))
@ensure(lambda fold, result: all(dot["xy".index(fold[11])] <= int(fold[13:]) for dot in result))
def apply_fold(dots: Set[Tuple[int, int]], fold: str) -> Set[Tuple[int, int]]:
    at = int(fold[13:])
    if fold[11] == "x":
        return {(min(x, 2 * at - x), y) for x, y in dots}
    return {(x, min(y, 2 * at - y)) for x, y in dots}  # bug: return {(x, y if x < at else min(y, 2 * at - y)) for x, y in dots}
