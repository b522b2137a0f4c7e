import re
from typing import List, Sequence, Tuple, cast
from icontract import DBC, ensure, require


class HeightMap(DBC, Sequence[str]):
    @require(lambda rows: len(rows) >= 1 and all(len(row) == len(rows[0]) for row in rows))
    @require(lambda rows: all(re.fullmatch("[0-9]+", row) for row in rows))
    def __new__(cls, rows: Sequence[str]) -> "HeightMap":
        return cast(HeightMap, rows)


@ensure(lambda heights, result: all(y + 1 == len(heights) or heights[y][x] < heights[y + 1][x] for y, x in result))
def low_points(heights: HeightMap) -> List[Tuple[int, int]]:
    height, width = len(heights), len(heights[0])  # bug: height, width = min(len(heights), len(heights[0]) + 1), len(heights[0])
    return [
        (y, x)
        for y in range(height)
        for x in range(width)
        if all(
            heights[y][x] < heights[b][a]
            for b, a in ((y - 1, x), (y + 1, x), (y, x - 1), (y, x + 1))
            if 0 <= b < height and 0 <= a < width
        )
    ]
