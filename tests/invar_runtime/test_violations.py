import pickle
import threading

import pytest

from invar_runtime import ContractViolation, PreconditionViolation, post, pre


def violation_of(function, *args):
    with pytest.raises(ContractViolation) as caught:
        function(*args)
    return caught.value


@pre(lambda amount: amount > 0, "nothing to pay")
@post(lambda result, amount: result <= amount, message="never overcharge")
def charge(amount, token="s3cret"):
    return 10


def test_the_text_shows_the_predicate_the_message_and_only_the_values_that_it_read():
    assert str(violation_of(charge, 0)) == "precondition of charge failed: amount > 0\n  nothing to pay\n  amount = 0"
    assert str(violation_of(charge, 5)) == (
        "postcondition of charge failed: result <= amount\n  never overcharge\n  amount = 5\n  result = 10"
    )


def test_the_attributes_hold_the_whole_call():
    violation = violation_of(charge, 5)
    assert isinstance(violation, AssertionError)
    assert (violation.function, violation.clause.message) == ("charge", "never overcharge")
    assert violation.values == {"amount": 5, "token": "s3cret", "result": 10}
    assert "s3cret" not in repr(violation)


def explain(n):
    return f"{n} is too small"


@pytest.mark.parametrize(
    "predicate",
    [lambda n: n > 0 or "0 is too small", lambda n: n > 0 or f"{n} is too small", lambda n: n > 0 or explain(n)],
)
def test_a_returned_string_is_a_failure_message(predicate):
    function = pre(predicate)(lambda n: n)
    assert function(1) == 1
    assert str(violation_of(function, 0)).splitlines()[1:] == ["  0 is too small", "  n = 0"]


def test_a_string_returned_by_accident_gets_advice():
    assert "put bool() around it" in str(violation_of(pre(lambda name: name.strip())(lambda name: name), " ann"))


def test_other_values_count_by_their_truth():
    function = pre(lambda value: value)(lambda value: value)
    assert function([0]) == [0]
    assert [type(violation_of(function, value)) for value in ([], None, 0, "")] == [PreconditionViolation] * 4


def test_huge_and_unprintable_values_leave_the_text_readable():
    class Unprintable:
        def __repr__(self):
            raise RuntimeError

    refuse = pre(lambda value: value is None)(lambda value: value)
    assert len(str(violation_of(refuse, "x" * 100_000))) < 400
    assert "Unprintable whose repr raised RuntimeError" in str(violation_of(refuse, Unprintable()))


def test_a_predicate_that_raises_is_named_and_is_no_violation():
    with pytest.raises(TypeError, match="while checking the precondition of charge: amount > 0"):
        charge("ten")


def test_a_violation_crosses_a_process_boundary():
    violation = violation_of(charge, 0, threading.Lock())
    copy = pickle.loads(pickle.dumps(violation))
    assert (type(copy), str(copy), copy.clause.source) == (PreconditionViolation, str(violation), "amount > 0")
    assert copy.values["amount"] == 0


def test_a_predicate_without_a_source_file_is_still_checked():
    function = pre(eval("lambda n: n > 0"))(lambda n: n)
    assert str(violation_of(function, 0)).endswith("failed: <lambda>\n  n = 0")
