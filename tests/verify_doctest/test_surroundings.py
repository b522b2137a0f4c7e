"""Examples in Markdown, examples that need Sphinx's set-up, and examples that only illustrate."""

import pytest

from invar_python import SourceFile, Zone, examples_in
from invar_verify_doctest.upkeep import Promises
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
    ran = project.write({"tests/test_shop.py": "", "pyproject.toml": ""}).invar("guard", "--json")
    assert ran.exit_code == 0
    assert {check["outcome"] for check in ran.checks("doctest").values()} == {"skipped", "warned"}
    assert len(ran.issues("doctest_failed")) == len(faulty)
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


@pytest.mark.parametrize(
    ("name", "text", "upkeep"),
    [
        ("pytest.ini", "[pytest]\naddopts = --doctest-modules", "promised"),
        ("pytest.ini", "[pytest]\naddopts = --doctest-modules\ntestpaths = tests ./src/", "promised"),
        ("tox.ini", "[pytest]\naddopts = --doctest-modules\ntestpaths = tests", "left_out"),
        ("Makefile", "test:\n\tpytest -q \\\n\t  --doctest-modules src", "promised"),
        ("Makefile", "# pytest --doctest-modules", "left_out"),
        ("noxfile.py", 'session.run(\n    "pytest",\n    "--doctest-modules",\n)', "promised"),
        ("tests/test_docs.py", "suite = doctest.DocTestSuite(shop)", "promised"),
    ],
)
def test_whether_the_project_runs_its_doctests(tmp_path, name, text, upkeep):
    Sandbox(tmp_path).write({"tests/test_shop.py": "", name: text})
    file = SourceFile(path="src/shop.py", module="shop", import_root="src", zone=Zone.SHELL, digest="")
    assert Promises(tmp_path, has_settings=False).of(file, "total") == upkeep


def test_an_example_may_save_a_file_but_not_in_the_project(tmp_path):
    source = module(saves=">>> open('out', 'w').write('ab')\n2", spoils=f">>> _ = open({str(tmp_path / 'out')!r}, 'w')")
    project = Sandbox(tmp_path).write({"pyproject.toml": QUICK, "shop.py": source})
    assert outcomes(project) == {"saves": "held", "spoils": "unchecked"}
    assert not (tmp_path / "out").exists()
