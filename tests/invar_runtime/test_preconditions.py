import functools
import math

import pytest

from invar_runtime import ContractDefinitionError, PreconditionViolation, pre, raises


def test_a_refused_call_never_reaches_the_body():
    seen = []

    @pre(lambda items: len(items) > 0)
    def record(items):
        seen.append(items)

    record([1])
    with pytest.raises(PreconditionViolation):
        record([])
    assert seen == [[1]]


def test_stacked_clauses_run_top_down_so_that_one_guards_the_next():
    @pre(lambda items: len(items) > 0)
    @pre(lambda items: items[0] > 0, lambda items: items[-1] > 0)
    def first(items):
        return items[0]

    assert first([1]) == 1
    for items, source in [([], "len(items) > 0"), ([0, 0], "items[0] > 0"), ([1, 0], "items[-1] > 0")]:
        with pytest.raises(PreconditionViolation) as caught:
            first(items)
        assert caught.value.clause.source == source


def test_the_functions_default_wins_over_the_lambdas():
    @pre(lambda size=1: size > 0)
    def page(number, size=0):
        return number * size

    assert page(2, size=3) == 6
    with pytest.raises(PreconditionViolation):
        page(2)


@pytest.mark.parametrize(
    "predicate",
    [
        lambda high, low: low < high,
        lambda *, low, high: low < high,
        lambda _: _.low < _.high,
        lambda low, high, gap=0: low + gap < high,
        lambda *args: args[0] < args[1],
        lambda **kwargs: kwargs["low"] < kwargs["high"],
        lambda low, *rest: low < rest[0],
        functools.partial(lambda gap, low, high: low + gap < high, 0),
    ],
)
def test_forms_of_a_predicate(predicate):
    width = pre(predicate)(lambda low, high=10: high - low)
    assert (width(1), width(high=3, low=1)) == (9, 2)
    with pytest.raises(PreconditionViolation):
        width(10)


def test_a_defaulted_name_is_looked_up_in_the_functions_kwargs():
    @pre(lambda timeout=1: timeout > 0)
    def connect(**options):
        return options

    assert connect() == {}
    with pytest.raises(PreconditionViolation):
        connect(timeout=0)


def is_positive(number):
    return number > 0


@pytest.mark.parametrize(
    ("predicate", "good", "bad"),
    [(is_positive, 1, 0), (math.isfinite, 1, math.inf), (bool, 1, 0), (str.isdigit, "1", "x")],
)
def test_a_named_test_of_one_value_gets_the_only_argument(predicate, good, bad):
    echo = pre(predicate)(lambda value: value)
    assert echo(good) == good
    with pytest.raises(PreconditionViolation):
        echo(bad)


def test_parameters_may_shadow_the_names_that_the_wrapper_uses():
    @pre(lambda Exception, _invar_function: Exception / _invar_function > 0)
    def odd(Exception, _invar_function, größe=3):
        return größe

    assert odd(1, 1) == 3
    with pytest.raises(ZeroDivisionError):
        odd(1, 0)


@pytest.mark.parametrize(
    ("decorator", "advice"),
    [
        (pre(lambda itmes: True), "names 'itmes', which the function lacks; its parameters are: items, size"),
        (pre(is_positive), "names 'number'"),
        (pre("len(items) > 0"), "needs a predicate"),
        (pre(lambda items: True, message=lambda size: False), "has to be a string"),
        (pre(), "needs a predicate"),
        (pre(lambda items: (item > 0 for item in items)), "needs all"),
        (raises("ValueError"), "takes exception classes"),
    ],
)
def test_a_contract_that_cannot_be_checked_imports_but_never_passes(decorator, advice):
    function = decorator(lambda items, size: None)
    with pytest.raises(ContractDefinitionError, match=advice):
        function([1], 1)


def test_an_async_predicate_is_refused():
    async def never(value):
        return False

    with pytest.raises(ContractDefinitionError, match="synchronous"):
        pre(never)(lambda value: value)(1)


def test_a_class_is_refused_with_advice():
    with pytest.raises(ContractDefinitionError, match="__init__"):
        pre(lambda: True)(dict)


def test_raises_lets_every_exception_through():
    @raises(ValueError)
    def parse(text):
        return int(text)

    assert parse("1") == 1
    with pytest.raises(ValueError, match="invalid literal"):
        parse("x")
    with pytest.raises(TypeError, match="int"):
        parse(None)
