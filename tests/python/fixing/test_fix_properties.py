"""Whatever a file's form and an example's text, the example arrives whole and nothing else moves."""

import ast
import re

from hypothesis import given, settings
from hypothesis import strategies as st

from invar_python.fixing.docstrings import examples_in, with_examples
from invar_python.fixing.source import Replacement, Source

QUICK = settings(max_examples=200, derandomize=True, deadline=None, database=None)
ENCODINGS = {"utf-8": "# é", "utf-8-sig": "# é", "latin-1": "# coding: latin-1"}
BODIES = [
    ": return 1  # why",
    ": return 1  # @invar:allow dead_param: why",
    ': "Doc."; return 1',
    ":  # why\n\t# more: é\n\treturn 1",
    ":\n\t@(lambda f: f)\n\tdef inner(): ...",
    ':\n\t"""Doc é."""  # why\n\treturn 1',
    ":\n\t'Say \"\"\" \\'a\\''",
    ":\n\tr'''Match \\d and \"a\"\n\n\t'''",
    ':\n\tR"a\\"b"',
    ':\n\tu"""Line\\n."""',
    ':\n\t("One "\n\t "two")',
    ':\n\t""',
    ':\n\t"""\n\t>>> 1\n\t1\n\t"""',
    ':\n\t"""Doc.\n\n\t>>> 1\n\t1"""',
    ':\n\t"""Doc.\n\n\t>>> 1\n\t1\n\n\tProse.\n\t"""',
]


@QUICK
@given(
    body=st.sampled_from(BODIES),
    value=st.lists(st.sampled_from(['"', "'", '"""', "'''", "\\", "\n", "é", "€", "{x}", "a"]), max_size=5).map(
        "".join
    ),
    encoding=st.sampled_from(list(ENCODINGS)),
    ending=st.sampled_from(["\n", "\r\n", "\r"]),
    unit=st.sampled_from(["\t", "  ", "    "]),
    tail=st.sampled_from(["", "\n", "\nlast  =  1 # end", "\n\x0c\nlast = 1\n"]),
)
def test_examples_arrive_whole(body, value, encoding, ending, unit, tail):
    text = f"{ENCODINGS[encoding]}\n@pre(lambda é: é)\ndef f(é: 'a:b' = {{1: 2}}){body}{tail}".replace("\t", unit)
    old = Source(text.replace("\n", ending).encode(encoding))
    output = f"<{value.replace(chr(10), '')}"
    new = old.edited(with_examples(old, old.tree.body[0], f">>> f({value!r})\n{output}\n"))

    before, after = (ast.get_docstring(each.tree.body[0], clean=False) or "" for each in (old, new))
    assert examples_in(after) == [*examples_in(before), (f"f({value!r})\n", f"{output}\n")]
    assert after.startswith(before.rstrip())
    for each in (old, new):
        if ast.get_docstring(each.tree.body[0]) is not None:
            del each.tree.body[0].body[0]
    assert ast.dump(new.tree) == ast.dump(old.tree)
    assert new.data.startswith(old.data[: old.data.index(b"})")])
    written = new.data.decode(encoding)
    assert set(re.findall(r"\r\n|\r|\n", written)) == {ending}
    assert written.endswith(tail.replace("\n", ending)) and written.endswith(ending) == tail.endswith("\n")
    assert re.findall(r"#[^\r\n]*", written) == re.findall(r"#.*", text)


@QUICK
@given(st.lists(st.tuples(st.sampled_from(["\n", "\r\n", "\r"]), st.sampled_from(["", "drop", "add"])), min_size=1))
def test_mixed_line_endings_stay_with_their_lines(plan):
    replacements, old, expected = [], "", ""
    for line, (ending, action) in enumerate(plan, 1):
        text = f"x = {line}  # é{ending}"
        old += text
        expected += {"": text, "drop": "", "add": f"y = 0{ending}{text}"}[action]
        if action:
            replacements.append(Replacement((line, 0), (line + (action == "drop"), 0), "y = 0\n" * (action == "add")))
    assert Source(old.encode()).edited(replacements).data == expected.encode()
