"""On any signature and any call, contracts see what `inspect.Signature.bind` gives."""

import functools
from inspect import Parameter, Signature, signature

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from invar_runtime import PreconditionViolation, post, pre

NAMES = ["a", "b", "self", "args", "len", "_invar_function", "_invar_args", "größe"]
seeded = settings(max_examples=120, derandomize=True, database=None, deadline=None)


@st.composite
def signatures(draw):
    names = iter(draw(st.permutations(NAMES)))
    parameters, needs_default = [], False
    for kind, most in [
        ("POSITIONAL_ONLY", 2),
        ("POSITIONAL_OR_KEYWORD", 2),
        ("VAR_POSITIONAL", 1),
        ("KEYWORD_ONLY", 2),
        ("VAR_KEYWORD", 1),
    ]:
        for _ in range(draw(st.integers(0, most))):
            name = next(names)
            optional = "VAR" not in kind and (draw(st.booleans()) or (needs_default and "POSITIONAL" in kind))
            needs_default |= optional
            default = f"default {name}" if optional else Parameter.empty
            parameters.append(Parameter(name, getattr(Parameter, kind), default=default))
    return Signature(parameters)


@st.composite
def calls(draw):
    """A signature and a call that mostly fits it."""
    shape = draw(signatures())
    args = tuple(range(draw(st.integers(0, 1 + sum(p.kind <= p.VAR_POSITIONAL for p in shape.parameters.values())))))
    keywords = []
    for index, each in enumerate(shape.parameters.values()):
        is_open = each.kind == each.KEYWORD_ONLY or (each.kind == each.POSITIONAL_OR_KEYWORD and index >= len(args))
        if is_open and (each.default is each.empty or draw(st.booleans())):
            keywords.append(each.name)
        if each.kind == each.VAR_KEYWORD and draw(st.booleans()):
            keywords.append("extra")
    return shape, args, {name: f"keyword {name}" for name in keywords}


def dict_of(names):
    return "{" + ", ".join(f"{name!r}: {name}" for name in names) + "}"


def echo_function(shape, is_decorated):
    function = eval(f"lambda {str(shape)[1:-1]}: {dict_of(shape.parameters)}")
    return functools.wraps(function)(lambda *a, **k: function(*a, **k)) if is_decorated else function


def expected_arguments(shape, args, kwargs):
    try:
        bound = shape.bind(*args, **kwargs)
    except TypeError:
        return None
    bound.apply_defaults()
    return dict(bound.arguments)


@seeded
@given(calls(), st.booleans(), st.data())
def test_predicates_get_any_subset_in_any_order(call, is_decorated, data):
    shape, args, kwargs = call
    subset = data.draw(st.permutations(list(shape.parameters)))[: data.draw(st.integers(0, len(shape.parameters)))]
    seen = []

    def spy(parameters):
        return eval(f"lambda {', '.join(parameters)}: seen.append({dict_of(subset)}) is None", {"seen": seen})

    function = post(spy(["result", *subset]), spy(["result"]))(echo_function(shape, is_decorated))
    function = pre(spy(subset))(function)
    assert signature(function) == shape

    expected = expected_arguments(shape, args, kwargs)
    if expected is None:
        with pytest.raises(TypeError):
            function(*args, **kwargs)
        assert seen == []
    else:
        assert function(*args, **kwargs) == expected
        assert seen == [{name: expected[name] for name in subset}] * 3


@seeded
@given(calls().filter(lambda call: expected_arguments(*call) is not None), st.booleans())
def test_the_underscore_form_and_the_violation_hold_every_argument(call, is_decorated):
    shape, args, kwargs = call
    seen = []
    function = pre(lambda _: seen.append(vars(_)))(echo_function(shape, is_decorated))
    with pytest.raises(PreconditionViolation) as caught:
        function(*args, **kwargs)
    assert seen == [caught.value.values] == [expected_arguments(shape, args, kwargs)]
