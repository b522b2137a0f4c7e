import deal


@deal.pre(lambda grid: len(grid) == 9 and all(len(row) == 9 for row in grid))
@deal.pre(lambda grid: all(0 <= cell <= 9 for row in grid for cell in row))
@deal.ensure(lambda grid, result: sum(map(sum, result)) == sum(map(sum, grid)))
def boxes(grid: list[list[int]]) -> list[list[int]]:
    found = []
    for box in range(9):
        top, left = box // 3 * 3, box % 3 * 3  # bug: top, left = box // 3 * 3, box % 3
        found.append([grid[top + y][left + x] for y in range(3) for x in range(3)])
    return found
