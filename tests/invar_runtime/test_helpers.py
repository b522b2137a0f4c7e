"""Contract objects, relations, invariants and markers."""

import pytest

import invar_runtime as runtime
from invar_runtime import (
    Contract,
    ContractDefinitionError,
    InRange,
    InvariantViolation,
    Negative,
    NonEmpty,
    Positive,
    PostconditionViolation,
    PreconditionViolation,
    RelationViolation,
    invariant,
    is_must_close,
    must_close,
    must_use,
    post,
    pre,
    relates,
    relates_multi,
    skip_property_test,
    strategy,
    to_post_contract,
)

NAN = float("nan")


@pytest.mark.parametrize(
    ("contract", "accepted", "refused"),
    [
        (NonEmpty, [[0], "a", {1: 2}], [[], ""]),
        (runtime.Sorted, [[], [1, 1, 2], "abc"], [[2, 1], [1, NAN]]),
        (runtime.Unique, [[], [1, 2], [[1], [2]]], [[1, 1], [[1], [1]]]),
        (runtime.SortedNonEmpty, [[1, 2]], [[], [2, 1]]),
        (Positive, [0.1], [0, NAN]),
        (runtime.NonNegative, [0], [-1, NAN]),
        (Negative, [-1], [0, NAN]),
        (runtime.Percentage, [0, 100], [-0.1, 100.1, NAN]),
        (runtime.NonBlank, [" a"], ["", " \t\n"]),
        (runtime.AllPositive, [[], [1]], [[1, 0]]),
        (runtime.AllNonNegative, [[], [0]], [[0, -1]]),
        (runtime.NoNone, [[0, ""]], [[0, None]]),
        (InRange(1, 3), [1, 3], [0, 4]),
        (Positive | Negative, [1, -1], [0]),
        (~Positive & InRange(-1, 1), [0, -1], [1, -2]),
    ],
    ids=lambda value: getattr(value, "description", ""),
)
def test_ready_made_contracts(contract, accepted, refused):
    assert all(contract(value) is True for value in accepted)
    assert all(contract.check(value) is False for value in refused)


def test_a_contract_is_unhashable_and_combines_only_with_contracts():
    assert Contract(predicate=bool, description="true") == Contract(bool, "true")
    with pytest.raises(TypeError, match="unhashable"):
        hash(Positive)
    with pytest.raises(TypeError, match="unsupported operand"):
        _ = Positive & bool


def test_contracts_test_the_first_argument_and_the_result():
    @pre(NonEmpty, runtime.Sorted)
    @post(Positive)
    def pick(items, index=0):
        return items[index]

    assert pick(index=1, items=[0, 1]) == 1
    with pytest.raises(PreconditionViolation, match="sorted"):
        pick([2, 1])
    with pytest.raises(PostconditionViolation, match="positive"):
        pick([0, 1])


def test_the_first_argument_of_a_variadic_function():
    count = pre(Positive)(lambda *args, **kwargs: len(args) + len(kwargs))
    assert count(1, 0) == count(a=1, b=0) == 2
    with pytest.raises(PreconditionViolation):
        count(a=0)


def test_relates():
    @relates(lambda given, got: len(got) == len(given), "keeps the length")
    def unique(items, reverse=False):
        return sorted(set(items), reverse=reverse)

    assert unique(items=[2, 1]) == [1, 2]
    with pytest.raises(RelationViolation, match="keeps the length"):
        unique([1, 1])


@pytest.mark.parametrize(
    "function", [lambda x, y: abs(x) + y, lambda x, y, z=0: abs(x) + y, lambda *n: abs(n[0]) + n[1]]
)
def test_relates_multi(function):
    add = relates_multi(lambda a, b, total: total == a + b)(function)
    assert add(1, 2) == 3
    with pytest.raises(RelationViolation):
        add(-1, 2)


@pytest.mark.parametrize("decorator", [relates, relates_multi])
def test_a_relation_that_does_not_fit(decorator):
    with pytest.raises(ContractDefinitionError, match="the result"):
        decorator(lambda only: True)(lambda x: x)(1)


def test_to_post_contract():
    echo = post(to_post_contract(lambda limit, result: result <= limit, 3))(lambda n: n)
    assert echo(3) == 3
    with pytest.raises(PostconditionViolation):
        echo(4)


def test_invariant():
    invariant([0], "holds")
    with pytest.raises(InvariantViolation, match="low <= high"):
        invariant(False, "low <= high")


@pytest.mark.parametrize(
    ("marker", "attribute", "value"),
    [
        (must_use("has errors"), "__invar_must_use__", "has errors"),
        (must_use(), "__invar_must_use__", "The result must be used"),
        (must_use, "__invar_must_use__", "The result must be used"),
        (strategy(n={"min_value": 1}), "__invar_strategies__", {"n": {"min_value": 1}}),
        (skip_property_test("slow"), "__invar_skip_property_test__", "slow"),
        (skip_property_test, "__invar_skip_property_test__", ""),
    ],
)
def test_markers_survive_in_any_position(marker, attribute, value):
    class Owner:
        below = staticmethod(pre(Positive)(marker(lambda n: n)))
        between = staticmethod(pre(Positive)(marker(post(Positive)(lambda n: n))))
        above = marker(staticmethod(pre(Positive)(lambda n: n)))

    for function in (Owner.below, Owner.between, Owner.above):
        assert (function(1), getattr(function, attribute)) == (1, value)


def test_stacked_strategies_merge():
    assert strategy(a=1)(strategy(b=2)(lambda a, b: 0)).__invar_strategies__ == {"a": 1, "b": 2}


def test_must_close_closes_on_an_exception_and_lets_it_through():
    @must_close
    class Handle:
        is_closed = False

        def close(self):
            self.is_closed = True
            return True

    with pytest.raises(KeyError), Handle() as handle:
        raise KeyError
    assert handle.is_closed
    assert [is_must_close(each) for each in (Handle, handle, object())] == [True, True, False]
    assert issubclass(runtime.MustCloseViolation, Exception)
    assert issubclass(runtime.ResourceWarning, UserWarning)
