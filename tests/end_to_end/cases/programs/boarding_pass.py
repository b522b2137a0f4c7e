import re
from typing import cast
from icontract import DBC, ensure, require


class Code(DBC, str):
    @require(lambda text: re.fullmatch("[FB]{7}[LR]{3}", text))
    def __new__(cls, text: str) -> "Code":
        return cast(Code, text)


@ensure(lambda result: 0 <= result < 1024)
@ensure(lambda code, result: (result % 8 == 7) == code.endswith("RRR"))
def seat_id(code: Code) -> int:
    row = int(code[:7].replace("F", "0").replace("B", "1"), 2)
    low, high = 0, 7
    for letter in code[7:]:
        middle = (low + high) // 2
        low, high = (low, middle) if letter == "L" else (middle + 1, high)  # bug: low, high = (low, middle) if letter == "L" else (middle, high)
    return row * 8 + low
