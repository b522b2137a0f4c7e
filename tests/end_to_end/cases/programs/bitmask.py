import re
from typing import cast
from icontract import ensure, require

MASK_RE = re.compile(r"^mask = (?P<mask>[01X]{36})\Z")


class Word(int):
    @require(lambda value: 0 <= value < 2**36)
    def __new__(cls, value: int) -> "Word":
        return cast(Word, value)


@require(lambda line: MASK_RE.fullmatch(line))
@ensure(lambda line, result: all(m == "X" or m == b for m, b in zip(line[7:], f"{result:036b}")))
def apply_mask(line: str, value: Word) -> Word:
    mask = line[7:]
    setting = int(mask.replace("X", "0"), 2)
    keeping = int(mask.replace("X", "1"), 2)
    return Word((value | setting) & keeping)  # bug: return Word((value | setting) & keeping & 0xFFFFFFFF)
