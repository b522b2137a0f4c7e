"""Strategies that are given, registered or inferred. Their values shrink and paste."""

from typing import Annotated, NewType

from hypothesis import strategies as st

from invar_runtime import post, strategy


class Even:
    def __init__(self, number: int):
        self.number = number


Port = NewType("Port", int)
st.register_type_strategy(Even, st.builds(Even, st.integers().map(lambda number: 2 * number)))
st.register_type_strategy(Port, st.integers(1024, 65535))


@post(lambda result: result == 0)
def parity(even: Even):  # -> held
    return even.number % 2


@post(lambda result: result < 100)
def largest(evens: list[Even]):  # -> postcondition_violated largest([Even(100)])
    return max((even.number for even in evens), default=0)


@post(lambda result: result >= 1024)
def port_number(port: Port):  # -> held
    return port


@post(lambda result: result < 3)
def length(words: Annotated[list[str], st.lists(st.sampled_from(["x", "y"]))]):  # -> postcondition_violated (['x', 'x', 'x'])
    return len(words)


@strategy(code=st.from_regex(r"[A-C]{2}", fullmatch=True))
@post(lambda result: result == 2)
def width(code):  # -> held
    return len(code)


@post(lambda result: result >= 0)
def first_index(part: slice):  # -> undeclared_exception first_index(slice(None, None, 0))
    return len([1, 2, 3][part])


@strategy(number=st.nothing())
@post(lambda result: result)
def no_values(number):  # -> unchecked gave no value
    return number
