import datetime as dt

import pytest

import called
from called import Account, add, head, initial
from called import mean as average


def report(marks: list[int] | None, unknown):
    name = "Ada"
    if marks:
        average(marks)
    initial(name, fallback=f"{unknown}")
    called.next_month(dt.date(2024, 1, 31))
    add(1, 2), add("a", "b"), add([1], unknown)
    called.size({"a": 1})
    called.opaque(unknown)
    head([1, 2, 3])
    Account(balance=10)
    with pytest.raises(TypeError):
        called.size(5)
    try:
        called.size(None)
    except TypeError:
        pass
