import deal


@deal.pre(lambda names, grades, weights: len(names) == len(grades) == len(weights) >= 3)
@deal.pre(lambda names, grades, weights: len(set(names)) == len(names))
@deal.pre(lambda names, grades, weights: all(1 <= g <= 6 for g in grades) and all(w > 0 for w in weights))
@deal.ensure(lambda names, grades, weights, result: len(result) == len(names) - 1)
def without_worst(names: list[str], grades: list[int], weights: list[int]) -> list[str]:
    scores = [grade * weight for grade, weight in zip(grades, weights)]
    worst = min(scores)
    return [name for at, name in enumerate(names) if at != scores.index(worst)]  # bug: return [name for name, score in zip(names, scores) if score != worst]
