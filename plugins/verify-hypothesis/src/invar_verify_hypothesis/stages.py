"""The sampler's stages. `STAGES`, at the end, lists them in order: cheap and likely inputs first."""

from collections.abc import Callable, Iterator
from itertools import islice, product

from attrs import frozen

from invar_python.search import Choice, Recipe, Scalar, Shape, replaced, walk
from invar_verify_hypothesis.boundaries import LETTERS
from invar_verify_hypothesis.feedback import Feedback
from invar_verify_hypothesis.sampler import Sampler
from invar_verify_hypothesis.structured import StructuredInputs

_Values = Callable[[Shape, Recipe], list[Recipe]]

_VALID_STARTS = 3
_MAX_PARTS = 40
_MAX_ROUNDS = 4


@frozen
class Stage:
    name: str
    run: Callable[[Sampler], None]


def _try_boundaries(sampler: Sampler) -> None:
    search, boundaries = sampler.search, sampler.boundaries
    simplest = search.shape.simplest()
    sampler.attempt(simplest)
    for path, shape, _ in walk(search.shape, simplest):
        if isinstance(shape, Scalar) and shape.patterns:
            simplest = replaced(simplest, path, boundaries.of(shape)[0])
    starts = [*sampler.unlike_starts(_VALID_STARTS), simplest]
    # Many bugs need one parameter at its upper limit and another at a boundary.
    highest = starts[0]
    for path, shape, _ in walk(search.shape, highest):
        if isinstance(shape, Scalar) and shape.high is not None:
            highest = replaced(highest, path, shape.high)
    _sweep(sampler, [*starts, highest], lambda shape, _: boundaries.of(shape), 6 * sampler.examples)


def _try_round_numbers(sampler: Sampler) -> None:
    valid = sampler.search.valid
    starts = [*valid[:1], *sampler.rng.sample(valid, min(len(valid), 1))]
    _sweep(sampler, starts, lambda shape, _: sampler.boundaries.near_round(shape), 2 * sampler.examples)


def _try_awkward_letters(sampler: Sampler) -> None:
    letters = dict.fromkeys((*sampler.boundaries.suspect_letters, *LETTERS))

    def with_letters(_: Shape, text: Recipe) -> list[Recipe]:
        places = dict.fromkeys((0, len(text), len(text) // 2)) if type(text) is str and text else ()
        return [text[:at] + letter + text[at:] for letter in letters for at in places]

    _sweep(sampler, sampler.search.valid[:2], with_letters, 2 * sampler.examples)


def _sweep(sampler: Sampler, starts: list[Recipe], values_of: _Values, limit: int) -> None:
    """Gives each part of each start each of its values, the likeliest of every part first."""
    parts = [
        (start, path, values_of(shape, part))
        for start in {repr(start): start for start in starts}.values()
        for path, shape, part in islice(walk(sampler.search.shape, start), 1, _MAX_PARTS)
    ]
    ranks = range(max((len(values) for _, _, values in parts), default=0))
    changed = (
        replaced(start, path, values[rank]) for rank in ranks for start, path, values in parts if rank < len(values)
    )
    for recipe in islice(changed, limit):
        sampler.attempt(recipe)


def _try_combinations(sampler: Sampler) -> None:
    fields, limit = sampler.search.shape.fields, 2 * sampler.examples
    width = max(2, int(limit ** (1 / max(len(fields), 1))))
    for recipe in islice(product(*(sampler.boundaries.of(field.shape)[:width] for field in fields)), limit):
        sampler.attempt(recipe)


def _try_random(sampler: Sampler) -> None:
    for _ in range(sampler.examples):
        sampler.attempt(sampler.fresh())


def _try_duplicates(sampler: Sampler) -> None:
    for _ in range(sampler.examples):
        sampler.variation.forget_ties()
        sampler.attempt(sampler.variation.with_duplicates(sampler.search.shape))


def _try_structured(sampler: Sampler) -> None:
    shape = sampler.search.shape
    if not all(_is_number_or_choice(field.shape) for field in shape.fields):
        inputs = StructuredInputs(shape, sampler.variation, sampler.boundaries, sampler.rng)
        for _ in _in_rounds(sampler, 2 * sampler.examples):
            inputs.try_one(sampler.attempt)


def _is_number_or_choice(shape: Shape) -> bool:
    return isinstance(shape, Choice) or (isinstance(shape, Scalar) and shape.kind is not str)


def _try_variations(sampler: Sampler) -> None:
    for _ in _in_rounds(sampler, 3 * sampler.examples):
        sampler.attempt(sampler.variation.vary(sampler.start()))


def _in_rounds(sampler: Sampler, count: int) -> Iterator[int]:
    """Refusals are cheap, so a narrow precondition gets more rounds."""
    for _ in range(_MAX_ROUNDS):
        yield from range(count)
        if not sampler.is_starved:
            return


STAGES = (
    # One part at a limit, a constant of the code or an awkward value: f(7, "ab") -> f(0, "ab"), f(7, "İ")
    Stage("boundaries", _try_boundaries),
    # Every parameter at one of its first boundaries: f(0, ""), f(0, "a"), f(-1, "")
    Stage("combinations", _try_combinations),
    # One number beside a power of ten, of two or of a unit in the code: f(4.7) -> f(999.9999999)
    Stage("round numbers", _try_round_numbers),
    # One odd letter in a doctest's text: f("red fox") -> f("İred fox"), f("red fox\r")
    Stage("awkward letters", _try_awkward_letters),
    # Any values of the right types: f(5821, "k-Q")
    Stage("random", _try_random),
    # Very few different values, so that keys and items meet: f({"a": 1}, ["a", "a"])
    Stage("duplicates", _try_duplicates),
    # Rows of one length, rising numbers, an index into another argument: f([[1, 2], [4, 6]], 1)
    Stage("structured", _try_structured),
    # A small change to a valid input: f([3, 5], "09:30") -> f([3, 5, 5], "09:99")
    Stage("variations", _try_variations),
    # Towards an outcome that a comparison has not had, as for `3 * n + 1 == 8212`: f(10) -> f(2737)
    Stage("feedback", lambda sampler: Feedback(sampler).run()),
)
