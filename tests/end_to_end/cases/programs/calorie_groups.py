import re
from typing import List
from icontract import ensure, require


@require(lambda text: all(line == "" or re.fullmatch("[1-9][0-9]*", line) for line in text.split("\n")))
@ensure(lambda text, result: sum(result) == sum(map(int, text.split())))
def group_totals(text: str) -> List[int]:
    groups = text.strip().split("\n\n")
    return [sum(map(int, group.split())) for group in groups]  # bug: return [sum(map(int, group.split("\n"))) for group in groups if group]
