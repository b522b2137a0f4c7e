import re
from typing import List
from icontract import ensure, require


@require(lambda lines: len(lines) > 0 and len(lines[0]) > 0)
@require(lambda lines: all(len(line) == len(lines[0]) for line in lines))
@require(lambda lines: all(re.match(r"^[.#]+\Z", line) for line in lines))
@require(lambda right, down: right >= 0 and down >= 1)
@ensure(lambda lines, result: 0 <= result <= len(lines))
def count_trees(lines: List[str], right: int, down: int) -> int:
    width, x, trees = len(lines[0]), 0, 0
    for y in range(0, len(lines), down):
        trees += lines[y][x] == "#"
        x = (x + right) % width  # bug: x = x + right - width if x + right >= width else x + right
    return trees
