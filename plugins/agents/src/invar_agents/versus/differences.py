"""Whether a figure differs between paired runs by more than chance. Pure arithmetic."""

from collections.abc import Sequence
from itertools import compress, product
from random import Random

from invar_agents.paired import Estimate

LEVEL = 0.05
FEWEST_PAIRS = 6  # five that all agree still come by chance once in 16 times
_SUBSETS = 1999


def mean_difference(differences: Sequence[float]) -> tuple[Estimate, float]:
    """The mean of at least `FEWEST_PAIRS` differences with its 95% interval, and the two-sided p-value.

    If the sides are alike, each difference is as likely to have had the other sign, however skewed the figure is.
    Flipping the signs of a subset lowers the mean just when that subset's mean is above 0. So the subsets' means give
    both the sign-flip test and the interval that agrees with it (Hartigan's typical values). Few pairs get every
    subset, and more get a seeded sample.

    >>> found, chance = mean_difference([1, 2, 3, 4, 5, 6])
    >>> found.value, found.low, found.high, chance
    (3.5, 1.0, 6.0, 0.03125)
    """
    count, random = len(differences), Random(0)
    subsets = (
        product((0, 1), repeat=count)
        if 2**count <= _SUBSETS
        else (tuple(byte & 1 for byte in random.randbytes(count)) for _ in range(_SUBSETS))
    )
    means = sorted(sum(compress(differences, chosen)) / sum(chosen) for chosen in subsets if any(chosen))
    against = min(sum(mean <= 0 for mean in means), sum(mean >= 0 for mean in means))
    tail = int(LEVEL / 2 * (len(means) + 1))
    estimate = Estimate(sum(differences) / count, means[tail - 1], means[-tail])
    return estimate, min(1.0, 2 * (against + 1) / (len(means) + 1))
