# The implicit form reads parameters that its lambda does not list.
# ruff: noqa: F821
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from invar_runtime import ContractDefinitionError, PostconditionViolation, post

SLACK = 0
rate = "a global that the parameter hides"


@pytest.mark.parametrize(
    "predicate",
    [
        lambda result: result >= 100,
        lambda total: total >= 100,
        lambda result, principal: result >= principal,
        lambda principal, total: total >= principal,
        lambda principal, rate=5, result=None: result >= principal,
        lambda result, old: result >= old.principal,
        lambda result: result >= principal,
        lambda result: rate >= 0,
        lambda result: all(result + SLACK >= abs(principal) for _ in range(2)),
        lambda *args: args[0] >= 100,
    ],
)
def test_forms_of_a_predicate(predicate):
    @post(predicate)
    def grow(principal, rate=0):
        principal += rate
        return principal

    assert [grow(100) for _ in range(50)] == [100] * 50  # Enough calls for the interpreter to specialise.
    with pytest.raises(PostconditionViolation):
        grow(100, rate=-1)


def test_implicit_parameters_are_not_shared_between_threads():
    both_checking = threading.Barrier(2, timeout=10)

    @post(lambda result: both_checking.wait() >= 0 and result == value)
    def echo(value):
        return value

    with ThreadPoolExecutor(2) as pool:
        assert list(pool.map(echo, [1, 2])) == [1, 2]
    assert "value" not in globals()


def test_a_captured_default_is_not_mistaken_for_the_result():
    @post(lambda items, limit=2: len(items) <= limit)
    def push(items):
        items.append(0)
        return 99

    assert push([]) == 99
    with pytest.raises(PostconditionViolation):
        push([1, 2])


def is_sorted(items):
    return items == sorted(items)


def test_a_named_test_of_one_value_gets_the_result_whatever_its_parameter_is_called():
    @post(is_sorted)
    def reverse(items):
        return items[::-1]

    assert reverse([2, 1]) == [1, 2]
    with pytest.raises(PostconditionViolation):
        reverse([1, 2])


def test_a_named_test_binds_by_name_where_there_is_no_result():
    @post(is_sorted)
    def reverse(items) -> None:
        items.reverse()

    reverse([2, 1])
    with pytest.raises(PostconditionViolation):
        reverse([1, 2])


def test_parameters_called_old_and_result():
    @post(lambda result, old: old not in result)
    def replace(text, old, new):
        return text.replace(old, new)

    @post(lambda result, returned: returned > result)
    def add(result, step):
        return result + step

    assert (replace("ab", "a", "c"), add(1, 1)) == ("cb", 2)
    with pytest.raises(PostconditionViolation):
        replace("ab", "a", "aa")
    with pytest.raises(PostconditionViolation) as caught:
        add(1, -1)
    assert caught.value.values == {"result (the argument)": 1, "step": -1, "result": 0}


@pytest.mark.parametrize(
    "predicate",
    [
        lambda rows, old: len(rows[0]) == len(old.rows[0]) + 1,
        lambda old, rows: old.rows[0] == rows[0][:-1],
        lambda rows, old: all(len(rows[i]) == len(old.rows[i]) + 1 for i in [0]),
        lambda rows, old: [len(old.rows[i]) + 1 for i in [0]] == [len(rows[0])],
    ],
)
def test_old_is_a_deep_copy_of_only_the_arguments_that_it_reads(predicate):
    @post(predicate)
    def extend(rows, cells, lock):
        rows[0].extend(cells)

    extend([[1]], [2], threading.Lock())
    with pytest.raises(PostconditionViolation):
        extend([[1]], [], (each for each in ()))


def test_old_used_whole_holds_every_argument_and_names_one_that_cannot_be_copied():
    @post(lambda result, old: vars(old) == {"first": 1, "second": 2})
    def pair(first, second):
        return first, second

    assert pair(1, 2) == (1, 2)
    with pytest.raises(TypeError, match="copying the argument 'second'"):
        pair(1, (each for each in ()))


def test_old_shares_locks_and_copies_the_rest():
    class Meter:
        def __init__(self):
            self.counts = [0]
            self.guards = {"plain": threading.Lock(), "waiting": threading.Condition()}

        @post(lambda self, by, old: self.counts == [old.self.counts[0] + 1])
        def add(self, by):
            self.counts[0] += by

    Meter().add(1)
    with pytest.raises(PostconditionViolation):
        Meter().add(2)


def test_a_method_that_is_not_called_is_no_pass_but_a_callback_is():
    with pytest.raises(ContractDefinitionError, match=r"write isdigit\(\)"):
        post(lambda result: result.isdigit)(lambda: "x")()
    assert post(lambda result: result)(lambda: "x".isdigit)()


def test_an_attribute_read_straight_from_old_gets_advice():
    with pytest.raises(ContractDefinitionError, match=r"write old\.self\.balance"):
        post(lambda self, old: self.balance > old.balance)(lambda self: None)(object())


def test_a_postcondition_may_call_its_own_function():
    @post(lambda result: shorten(result) == result)
    def shorten(text):
        return text.removeprefix("a")

    assert shorten("ab") == "b"
    with pytest.raises(PostconditionViolation):
        shorten("aab")


def test_recursive_calls_are_checked():
    @post(lambda result: result >= 0)
    def count(n):
        return count(n - 1) + 5 if n else -1

    with pytest.raises(PostconditionViolation) as caught:
        count(2)
    assert caught.value.values == {"n": 0, "result": -1}
