"""Probes report what a call compares, and change neither its result nor the function."""

import random

import pytest

from invar_verify_hypothesis.probes import Probes, Relation


def tariff(kind, weights):
    total = sum(weight for weight in weights if 0 < weight <= 50)
    if kind.startswith("air") and total > 60:
        return total // len(weights)
    return total or 1 // len(kind)


def test_a_watched_call_returns_what_a_plain_one_does():
    probes, rng = Probes([tariff]), random.Random(0)
    for _ in range(200):
        arguments = (rng.choice(("air", "sea")), [rng.randint(-5, 60) for _ in range(rng.randint(0, 5))])
        result, trace = probes.watch(lambda arguments=arguments: tariff(*arguments))
        assert result == tariff(*arguments)
        assert trace.comparisons


def test_the_operands_of_comparisons_are_reported():
    _, trace = Probes([tariff]).watch(lambda: tariff("airmail", [40]))
    assert [comparison[2:] for comparison in trace.comparisons] == [
        (0, 40, Relation.ORDER),
        (40, 50, Relation.ORDER),
        ("air", "airmail", Relation.MEMBERSHIP),
        (40, 60, Relation.ORDER),
    ]


def test_the_function_gets_its_code_back_after_an_exception():
    code = tariff.__code__
    with pytest.raises(ZeroDivisionError):
        Probes([tariff]).watch(lambda: tariff("", []))
    assert tariff.__code__ is code


def test_code_that_differs_from_its_source_is_left_alone(monkeypatch):
    constants = tuple(70 if constant == 60 else constant for constant in tariff.__code__.co_consts)
    monkeypatch.setattr(tariff, "__code__", tariff.__code__.replace(co_consts=constants))
    result, _ = Probes([tariff]).watch(lambda: tariff("air", [30, 35]))
    assert result == 65
