import re
from typing import cast
from icontract import DBC, ensure, require


class Clock(DBC, str):
    @require(lambda text: re.fullmatch(r"([01][0-9]|2[0-3]):[0-5][0-9]", text))
    def __new__(cls, text: str) -> "Clock":
        return cast(Clock, text)


class Minutes(int):
    @require(lambda value: 0 <= value < 60)
    def __new__(cls, value: int) -> "Minutes":
        return super().__new__(cls, value)


@ensure(lambda start, wait, result: (int(result[3:]) - int(start[3:])) % 60 == wait)
def later(start: Clock, wait: Minutes) -> Clock:
    carry, minute = divmod(int(start[3:]) + wait, 60)
    hour = (int(start[:2]) + carry) % 24  # bug: hour = int(start[:2]) % 24 + carry
    return Clock(f"{hour:02}:{minute:02}")
