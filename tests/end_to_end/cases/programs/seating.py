from typing import List, Sequence, Union, cast, overload
from icontract import DBC, ensure, require


class Layout(DBC, Sequence[str]):
    @require(lambda rows: len(rows) > 0 and all(len(row) == len(rows[0]) > 0 for row in rows))
    @require(lambda rows: all(cell in "L#." for row in rows for cell in row))
    def __new__(cls, rows: Sequence[str]) -> "Layout":
        return cast(Layout, rows)

    @overload
    def __getitem__(self, index: int) -> str: ...
    @overload
    def __getitem__(self, index: slice) -> "Layout": ...
    def __getitem__(self, index: Union[int, slice]) -> Union[str, "Layout"]:
        raise NotImplementedError

    def __len__(self) -> int:
        raise NotImplementedError


@require(lambda layout, y, x: 0 <= y < len(layout) and 0 <= x < len(layout[0]))
@ensure(lambda result: 0 <= result <= 8)
def occupied_around(layout: Layout, y: int, x: int) -> int:
    seen: List[str] = []
    for row in range(max(y - 1, 0), min(y + 2, len(layout))):
        for column in range(max(x - 1, 0), min(x + 2, len(layout[0]))):
            if (row, column) != (y, x):  # bug: if (row, column) != (x, y):
                seen.append(layout[row][column])
    return seen.count("#")
