"""Every name in `typing`, `collections.abc` and `typing_extensions` is generated, or refused by its name."""

import collections.abc
import random
import sys
import typing

import pytest
import typing_extensions

from invar_python.engine.inputs.annotations import new_scope, shape_of
from invar_python.engine.inputs.constants import Constants
from invar_python.engine.inputs.rendering import Renderer
from invar_python.engine.inputs.scope import Unsupported
from invar_verify_hypothesis.boundaries import Boundaries
from invar_verify_hypothesis.variation import Variation

# What a parameter can be annotated with, yet gets no values. The manual lists these.
REFUSED_TYPES = {"Match", "Pattern", "Never", "NoReturn", "CapsuleType", "TypeForm"}
if sys.version_info >= (3, 14):  # protocols until then, and now abstract classes
    REFUSED_TYPES |= {"Reader", "Writer"}
# Type constructors, markers and helpers, which are not the type of a parameter by themselves.
NO_TYPES = {
    *("ClassVar", "Concatenate", "ForwardRef", "Generic", "NamedTuple", "NewType", "ParamSpec", "ParamSpecArgs"),
    *("ParamSpecKwargs", "Self", "TYPE_CHECKING", "TypeAlias", "TypeAliasType", "TypeVar", "TypeVarTuple", "TypedDict"),
    *("Unpack", "Doc", "IntVar", "NoDefault", "NoExtraItems", "Sentinel"),
}
ARGUMENTS = {"Annotated": (int, "note"), "Literal": ("a", 2), "Union": (int, str), "IO": bytes}
NAMES = [(module, name) for module in (typing, collections.abc, typing_extensions) for name in module.__all__]

pytestmark = pytest.mark.filterwarnings("ignore::DeprecationWarning", "ignore:coroutine .* was never awaited")


def subscripted(form, name):
    for arguments in (ARGUMENTS.get(name, int), (str, int), (int, None, None), ([int], int), (int, ...)):
        try:
            return form[arguments]
        except (TypeError, KeyError):
            continue
    return form


def values_of(annotation):
    """Pairs of a generated value and the one that its source gives."""
    shape = shape_of(annotation, new_scope(names={}))
    variation = Variation(shape, Boundaries(Constants()), random.Random(0))
    recipes = [shape.simplest(), *(variation.fresh(shape) for _ in range(5))]
    return [(shape.build(recipe), eval(Renderer({}).source(shape, recipe))) for recipe in recipes]


def is_of_its_class(value, annotation):
    cls = typing.get_origin(annotation) or annotation
    if isinstance(cls, type) and cls.__module__ in ("builtins", "collections", "collections.abc", "contextlib"):
        return isinstance(value, cls)
    return not getattr(cls, "_is_runtime_protocol", False) or isinstance(value, cls)


@pytest.mark.parametrize(("module", "name"), NAMES, ids=[f"{module.__name__}.{name}" for module, name in NAMES])
def test_a_name_is_generated_or_refused_by_name(module, name):
    bare = getattr(module, name)
    full = subscripted(bare, name)
    for annotation in (bare, full):
        try:
            pairs = values_of(annotation)
        except Unsupported as refusal:
            assert str(refusal) and " at 0x" not in str(refusal)
            assert annotation is not full or name[0].islower() or name in REFUSED_TYPES | NO_TYPES
            if name in REFUSED_TYPES:
                assert name.removesuffix("Type") in str(refusal)
        else:
            assert name not in REFUSED_TYPES
            assert all(is_of_its_class(value, annotation) for pair in pairs for value in pair)


def test_tuples_have_the_length_that_their_annotation_gives():
    assert {value for value, _ in values_of(typing.Tuple[()])} == {()}  # noqa: UP006
    with pytest.raises(Unsupported, match=r"tuple\[str, \.\.\.\]"):
        values_of(tuple[int, *tuple[str, ...]])
