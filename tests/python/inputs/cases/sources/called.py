"""No annotations and no doctests: the types come from callers.py, from defaults, and from the code."""

from invar_runtime import post


@post(lambda result: result >= 0)
def mean(numbers):  # -> undeclared_exception mean([])
    return abs(sum(numbers)) // len(numbers)


@post(lambda result: result)
def initial(name, fallback=None):  # -> postcondition_violated initial('')
    return name[:1] or fallback


@post(lambda result: result.month != 2)
def next_month(day):  # -> postcondition_violated .date(
    return day


@post(lambda result, first: type(result) is type(first))
def add(first, second):  # -> held
    return first + second


@post(lambda result: result >= 0)
def size(items):  # -> held
    return len(items)


@post(lambda result: result)
def opaque(thing):  # -> unchecked no annotation
    return thing


@post(lambda result, rows, limit: limit is None or len(result) <= max(limit, 0) or limit < 0)
def head(rows, limit=None):  # -> postcondition_violated head([0], 0)
    return rows if limit is None else rows[: limit + 1]


class Account:
    def __init__(self, balance):
        self.balance = balance

    @post(lambda result: result >= 0)
    def after(self, amount):  # -> postcondition_violated Account(
        return self.balance - amount

    def after_fee(self):
        return self.after(2)


@post(lambda result: result != "")
def first_word(text):  # -> postcondition_violated first_word('')
    return text.partition(" ")[0]


@post(lambda result: result >= 0)
def weight(word):  # -> held
    return len(word)


def greeting(person):
    return first_word(person["name"]) + "!" * weight(person["name"])


def letter(people):
    """
    >>> letter([{"name": "Ada Lovelace"}])
    ['Ada!!!!!!!!!!!!']
    >>> letter([{"name": None}])
    Traceback (most recent call last):
    AttributeError: 'NoneType' object has no attribute 'partition'
    """
    return [greeting(person) for person in people]
