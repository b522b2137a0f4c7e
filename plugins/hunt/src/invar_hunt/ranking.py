"""Signs that an input is one that no caller would pass. Each lowers a finding's score."""

from collections.abc import Iterator
from decimal import Decimal

from invar_python.search import Many, Recipe, Record, Scalar, walk

Sign = tuple[int, str]
"""What it adds to the score, and why."""

_LARGE = 10**6
_LONG = 100


def signs_in_input(arguments: Record, recipe: Recipe) -> Iterator[Sign]:
    """The input is shrunk, so whatever is odd in it is needed for the finding."""
    parts = [(shape, part) for _, shape, part in walk(arguments, recipe)][1:]
    values = [part for shape, part in parts if isinstance(shape, Scalar | Many)]
    numbers = [Decimal(value) for value in values if isinstance(value, int | float | Decimal)]
    lengths = [len(value) for value in values if isinstance(value, str | bytes | tuple)]
    if any(not number.is_finite() or number.copy_abs() > _LARGE for number in numbers) or max([0, *lengths]) > _LONG:
        yield -3, "it takes a huge or infinite value, or NaN"
    if any(isinstance(shape, Record) and shape.style in ("function", "object") for shape, _ in parts):
        yield -4, "an argument is a made-up function or object"
    elif any(isinstance(shape, Record) and shape.style == "call" and shape.fields for shape, _ in parts):
        yield -2, "an argument is an object that was built for it"
    options = [
        (field.shape, given)
        for _, shape, part in walk(arguments, recipe)
        if isinstance(shape, Record) and shape.style == "call"
        for field, given in zip(shape.fields, part, strict=True)
        if field.shape.fits(field.default) and repr(given) != repr(field.default)
    ]
    if any(isinstance(part, str | bytes) for option in options for _, _, part in walk(*option)):
        yield -6, "it takes made-up text for an option, such as a format"
    elif options:
        yield -1, "it takes an option that is not the default"
