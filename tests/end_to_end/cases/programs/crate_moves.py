import re
from typing import List, Sequence, cast
from icontract import DBC, ensure, require

MOVE_RE = re.compile(r"move (?P<count>[1-9]) from (?P<source>[1-3]) to (?P<target>[1-3])")


class Lines(DBC):
    @require(lambda lines: all("\n" not in line and "\r" not in line for line in lines))
    def __new__(cls, lines: Sequence[str]) -> "Lines":
        return cast(Lines, lines)

    def __iter__(self):
        raise NotImplementedError("only for type annotations")


@require(lambda lines: all(MOVE_RE.fullmatch(line) for line in lines))
@require(lambda stacks: len(stacks) == 3)
@ensure(lambda stacks, result: sorted("".join(result)) == sorted("".join(stacks)))
def rearrange(stacks: List[str], lines: Lines) -> List[str]:
    piles = list(stacks)
    for line in lines:
        count, source, target = map(int, re.findall("[0-9]", line))
        kept, moved = piles[source - 1][:-count], piles[source - 1][-count:]
        piles[source - 1] = kept  # bug: piles[source - 1] = kept if source != target else piles[source - 1]
        piles[target - 1] += moved
    return piles
