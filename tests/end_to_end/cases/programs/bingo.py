from typing import List, Set
from icontract import ensure, require


@require(lambda board: len({cell for row in board for cell in row}) == 9)
@require(lambda board: len(board) == 3 and all(len(row) == 3 for row in board))
@ensure(lambda board, drawn, result: result == any(set(line) <= drawn for line in [*board, *zip(*board)]))
def has_won(board: List[List[int]], drawn: Set[int]) -> bool:
    for at in range(3):
        if all(cell in drawn for cell in board[at]):
            return True
    return any(all(row[at] in drawn for row in board) for at in range(3))  # bug: return any(all(row[at] in drawn for row in board) for at in range(2))
