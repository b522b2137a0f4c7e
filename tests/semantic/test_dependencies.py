import random

import pytest

from invar_semantic.plan.dependencies import Dependencies


def plain_closure(facts, given):
    known = set(given)
    while more := {effect for causes, effect in facts if known.issuperset(causes)} - known:
        known |= more
    return known


@pytest.mark.parametrize("seed", range(5))
def test_a_closure_is_that_of_applying_every_dependency(seed):
    pick = random.Random(seed)
    for _ in range(40):
        dependencies, facts = Dependencies(), []
        for _ in range(3):
            dependencies.new()
        for _ in range(25):
            causes = tuple(pick.sample(range(dependencies.count), pick.choice([0, *[1, 2, 2, 3] * 4])))
            if pick.random() < 0.6:
                effect = dependencies.function_of(causes)
            else:
                dependencies.add(causes, effect := pick.randrange(dependencies.count))
            facts.append((causes, effect))
            given = pick.sample(range(dependencies.count), pick.randrange(3))
            settled = dependencies.closure(given)
            assert {each for each in range(dependencies.count) if each in settled} == plain_closure(facts, given)
