import ast
import functools
import inspect

import pytest

from invar_runtime import ContractDefinitionError, InRange, NonEmpty, Positive, Sorted, Unique, post, pre, raises
from invar_runtime.inspection import contracts_of

LIMIT = 10


def clause_of(predicate):
    return contracts_of(pre(predicate)(lambda items: None)).preconditions[0]


def test_clauses_are_gathered_through_other_decorators_in_checking_order():
    @pre(lambda n: n > 0)
    @post(lambda result: result < 9)
    @raises(KeyError)
    @functools.cache
    @pre(lambda n: n < 5)
    @post(lambda result: result > 1)
    @raises(KeyError, ValueError)
    def echo(n):
        return n

    contracts = contracts_of(echo)
    assert [clause.source for clause in contracts.preconditions] == ["n > 0", "n < 5"]
    assert [clause.source for clause in contracts.postconditions] == ["result > 1", "result < 9"]
    assert (contracts.raises, contracts.problems) == ((KeyError, ValueError), ())
    assert contracts.function is inspect.unwrap(echo)


@pytest.mark.parametrize("kind", [staticmethod, classmethod, property, functools.cached_property])
def test_descriptors_are_looked_into(kind):
    assert len(contracts_of(kind(post(Positive)(lambda self: 1))).postconditions) == 1
    assert contracts_of(kind(lambda self: 1)) is None


def test_holds_checks_a_precondition_without_a_call():
    clause = clause_of(lambda items: len(items) > 0 or "empty")
    assert (clause.holds({"items": [1]}), clause.holds({"items": []})) == (True, False)


def test_a_misfit_is_listed_and_never_holds():
    contracts = contracts_of(pre(lambda typo: True)(lambda items: None))
    assert "names 'typo'" in contracts.problems[0]
    with pytest.raises(ContractDefinitionError):
        contracts.preconditions[0].holds({"items": []})


def test_lambdas_on_one_line_are_told_apart():
    predicates = [lambda items: "é" in items, lambda items: any(map(lambda items: items, items))]  # noqa: C417
    assert [clause_of(each).source for each in predicates] == ['"é" in items', "any(map(lambda items: items, items))"]


def is_short(values):
    """Has a docstring."""
    return len(values) < LIMIT


@pytest.mark.parametrize(
    "predicate",
    [
        lambda items: len(items) < LIMIT,
        lambda items, least=2: len(items) >= least,
        is_short,
        NonEmpty & Sorted,
        ~Unique | ~NonEmpty,
        InRange([1], [1, 1]),
    ],
)
def test_the_expression_in_its_namespace_agrees_with_the_predicate(predicate):
    clause = clause_of(predicate)
    code = compile(ast.Expression(clause.expression), "<expression>", "eval")
    samples = [[], [1], [1, 1], [2, 1], list(range(LIMIT))]
    verdicts = [clause.holds({"items": items}) for items in samples]
    assert [eval(code, {**clause.namespace, "items": items}) for items in samples] == verdicts
    assert set(verdicts) == {True, False}


def test_a_defaulted_result_is_not_in_the_namespace():
    function = post(lambda n=1, result=None: result > n)(lambda n=1: n)
    assert {"n", "result"}.isdisjoint(contracts_of(function).postconditions[0].namespace)
