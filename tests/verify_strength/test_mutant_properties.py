"""Mutants of generated functions: what a diff shows is what runs."""

import re
import subprocess
from importlib.util import decode_source

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from invar_verify_strength.mutation.mutants import Body
from invar_verify_strength.mutation.steps import Steps
from invar_verify_strength.sources import Source

SIGNS = st.sampled_from(["+", "-", "*", "//", "%", "<", ">=", "==", "is not", "and", "or"])
GAPS = st.sampled_from([" ", "  ", "  # é - <\n      "])
EXPRESSIONS = st.recursive(
    st.sampled_from(["a", "b", "0", "2", "True", "len('é+')"]),
    lambda inner: st.one_of(
        st.builds("({}{}{} {})".format, inner, GAPS, SIGNS, inner),
        st.builds("(not {})".format, inner),
        st.builds("min({}, {})".format, inner, inner),
        st.builds("({} if {} else {})".format, inner, inner, inner),
        st.builds("sum(a for a in range({} % 3) if {})".format, inner, inner),
    ),
    max_leaves=5,
)


def patched(text, diff):
    lines = text.split("\n")
    for start, length, hunk in reversed(re.findall(r"^@@ -(\d+),(\d+) .*\n((?:[-+ ].*\n)+)", diff, re.MULTILINE)):
        span, changes = slice(int(start) - 1, int(start) - 1 + int(length)), hunk.split("\n")[:-1]
        assert lines[span] == [each[1:] for each in changes if each[0] != "+"]
        lines[span] = [each[1:] for each in changes if each[0] != "-"]
    return "\n".join(lines)


def defined(text):
    names = {}
    exec(text, names)
    return names["Holder"].f


def behaviour(function):
    def ending(a, b):
        try:
            return repr(function(a, b))
        except Exception as error:
            return type(error)

    return [ending(a, b) for a in (-1, 0, 3) for b in (0, 2, 3)]


@settings(max_examples=40, derandomize=True, deadline=None, database=None)
@given(EXPRESSIONS, EXPRESSIONS)
def test_a_mutant_behaves_as_its_diff_says(first, second):
    text = f"class Holder:\n  def f(a, b):\n    b += {first}\n    return {second}\n"
    source, function = Source(text), defined(text)
    body, expected = Body(source, source.definitions[2], function.__code__), behaviour(function)
    Steps()
    function.__code__ = body.original
    assert behaviour(function) == expected
    mutants = list(body.mutants())
    texts = [patched(text, body.diff(each.edit, "a.py")) for each in mutants]
    assert len({text, *texts}) == len(mutants) + 1 > 1
    for mutant, changed in zip(mutants, texts, strict=True):
        function.__code__ = mutant.code
        assert behaviour(function) == behaviour(defined(changed))


@pytest.mark.parametrize(("start", "newline", "end"), [("\ufeff", "\r\n", "\r\n"), ("", "\r\n", ""), ("", "\n", "")])
def test_git_applies_a_diff_to_the_file_as_it_was_saved(tmp_path, start, newline, end):
    def saved(text):
        return (start + text.removesuffix("\n").replace("\n", newline) + end).encode()

    text = "def f(a):\n    a += len('é')\n    return (a\n        + 1)\n"
    code = compile(text, "a.py", "exec").co_consts[0]
    plain, source = Source(text), Source(decode_source(saved(text)), saved(text))
    expected, body = (Body(each, each.definitions[1], code) for each in (plain, source))
    for mutant in body.mutants():
        (file := tmp_path / "a.py").write_bytes(saved(text))
        subprocess.run(["git", "apply"], input=body.diff(mutant.edit, "a.py").encode(), cwd=tmp_path, check=True)
        assert file.read_bytes() == saved(patched(text, expected.diff(mutant.edit, "a.py")))
