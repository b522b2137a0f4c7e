import re
from icontract import ensure, require


@require(lambda cups: re.fullmatch(r"[1-9]{9}", cups) and len(set(cups)) == 9)
@ensure(lambda cups, result: sorted(result) == sorted(cups))
def move(cups: str) -> str:
    current, picked, rest = cups[0], cups[1:4], cups[4:]
    target = int(current) - 1 or 9
    while str(target) in picked:
        target = target - 1 or 9  # bug: target = target - 1
    at = rest.index(str(target)) + 1
    return rest[:at] + picked + rest[at:] + current
