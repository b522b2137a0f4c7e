"""Examples in Markdown, examples that need Sphinx's set-up, and examples that only illustrate."""

import pytest

from invar_python import examples_in
from projects import Sandbox

QUICK = '[tool.invar.guard]\nskip_verifiers = ["mypy"]\n'


@pytest.mark.parametrize(
    ("docstring", "outputs"),
    [
        ("```python\n>>> f()\n1\n```\nText\n~~~\n>>> g()\n~~~", ["1\n", ""]),
        ("```pycon\n    >>> f()\n    1\n```", ["1\n"]),
        ("```\n>>> f()\n1\n\n```\n>>> g()\n```\n", ["1\n", "```\n"]),
        (">>> f()\n```\ncode\n```", ["```\ncode\n```\n"]),
        ("````\n>>> f()\n```\ncode\n```\n````", ["```\ncode\n```\n"]),
        ("```\n>>> f()\n```sql\ncode\n```\n```", ["```sql\ncode\n```\n"]),
        ("Title\n~~~~~\n\n>>> f()\nHead\n~~~~~~", ["Head\n~~~~~~\n"]),
    ],
)
def test_only_a_closing_fence_is_left_out(docstring, outputs):
    assert [example.want for example in examples_in(docstring)] == outputs


def outcomes(project):
    checks = project.invar("guard", "--json").checks("doctest")
    return {subject.partition("::")[2]: check["outcome"] for subject, check in checks.items()}


def module(**docstrings):
    return "".join(f'def {name}():\n    """\n{text}\n"""\n    return typo\n' for name, text in docstrings.items())


def test_an_illustration_is_neither_a_failure_nor_a_pass(tmp_path):
    lacking = {"name": ">>> x = client.get()\n>>> x\n1", "library": ">>> import absent", "file": ">>> open('a.csv')"}
    faulty = {"bug": ">>> bug()\n1", "earlier": ">>> 1\n2\n>>> client"}
    project = Sandbox(tmp_path).write({"pyproject.toml": QUICK, "shop.py": module(**lacking, **faulty)})
    assert outcomes(project) == dict.fromkeys(lacking, "skipped") | dict.fromkeys(faulty, "violated")
    project.write({"tox.ini": "[testenv]\ncommands = pytest --doctest-modules"})
    assert set(outcomes(project).values()) == {"violated"}


def test_sphinx_gives_names_and_flags(tmp_path):
    conf = """
        import doctest, a_theme
        doctest_global_setup = "from math import floor, tau as own"
        doctest_default_flags = doctest.NORMALIZE_WHITESPACE | doctest.ELLIPSIS
    """
    source = module(right=">>> [floor(1.5), 2]\n[1,\n   2]", own=">>> callable(own)\nTrue", wrong=">>> floor(1.5)\n2")
    project = Sandbox(tmp_path).write({"pyproject.toml": QUICK, "shop.py": source, "docs/conf.py": conf})
    assert outcomes(project) == {"right": "held", "own": "held", "wrong": "violated"}
