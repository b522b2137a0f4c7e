"""The rules on predicates must fire exactly where the runtime would raise."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from invar_runtime.inspection import contracts_of

NAMES = ["x", "y", "self", "result", "old", "_"]
IMPORTS = "from invar_runtime import pre, post, relates, relates_multi\n"


@st.composite
def signatures(draw):
    names = draw(st.lists(st.sampled_from(NAMES), unique=True, max_size=4))
    count = draw(st.integers(0, len(names))) if draw(st.booleans()) else len(names)
    first_default = draw(st.integers(0, count)) if draw(st.booleans()) else count
    parts = [f"{name}=1" if index >= first_default else name for index, name in enumerate(names[:count])]
    keywords = [name + draw(st.sampled_from(["", "=1"])) for name in names[count:]]
    rest = draw(st.sampled_from([[], [], ["*rest"]])) or (["*"] if keywords else [])
    return ", ".join([*parts, *rest, *keywords, *draw(st.sampled_from([[], [], ["**extra"]]))])


@settings(max_examples=600, derandomize=True, deadline=None, database=None)
@given(
    form=st.sampled_from(["pre", "post", "post", "relates", "relates_multi"]),
    own=signatures(),
    target=signatures(),
    body=st.sampled_from(["old.x", "old.y and old.x", "old.y and old", "old"]),
    returns=st.sampled_from(["", "-> None", "-> int"]),
    is_named=st.booleans(),
)
def test_param_mismatch(messages, form, own, target, body, returns, is_named):
    predicate = "named" if is_named else f"lambda {own}: {body}"
    source = f"{IMPORTS}old = 1\ndef named({own}): return {body}\n@{form}({predicate})\ndef f({target}) {returns}: ..."
    namespace = {}
    exec(source, namespace)
    assert bool(messages("param_mismatch", source)) == bool(contracts_of(namespace["f"]).problems)


@pytest.mark.parametrize(
    "body",
    ["x", "local", "LATER", "IN_CLASS", "outer", "len([n for n in [x]])", "[x for n in [1]] and n", "(n := 1) and n"],
)
@pytest.mark.parametrize("form", ["post(lambda result", "relates(lambda first, result", "pre(lambda"])
def test_scope_errors(messages, form, body):
    source = f"""{IMPORTS}
def make(outer):
    class Holder:
        IN_CLASS = 1
        @{form}: {body})
        def f(self, x):
            local = 1
    return Holder()
LATER = 1
"""
    namespace = {}
    exec(source, namespace)
    try:
        namespace["make"](1).f(1)
        raised = False
    except NameError:
        raised = True
    assert bool(messages("param_mismatch" if form.startswith("pre") else "postcondition_scope_error", source)) == raised
