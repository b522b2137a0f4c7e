"""`invar guard --fix` and `--preview`, through the real command."""

import ast
import subprocess
import sys

import pytest

from projects import Sandbox

# Each function is broken while `check` raises. It does not name the input, so the counterexamples are the simplest.
CHECK = "def check() -> None:\n    {}\n"
SHAPES = r'''
import asyncio
import datetime
import os
from collections.abc import AsyncIterator, Iterator
from dataclasses import dataclass
from typing import Literal

import deal
import icontract
from helper import check
from invar_runtime import post, pre, raises

@pre(lambda n: n >= 0)
def bare(n: int) -> int:
    # A comment.
    check()
    return n + 1

@pre(lambda n: n >= 0)
def inline(n: int) -> int: check(); return n  # kept

@pre(lambda n: n >= 0)
def documented(n: int) -> int:
    """Double it.

    Examples:
        >>> documented(2)
        4
    """
    check()
    return 2 * n

@pre(lambda text: text != "")
def quoted(text: Literal['a\n"""\\']) -> str:
    r'Matches \d.'
    check()
    return text + "\'\'\'"

@pre(lambda n: n >= 0)
@raises(ValueError)
def refuses(n: int) -> int:
    check()
    if n == 0:
        raise ValueError("no\\zero")
    return n

@pre(lambda n: n >= 0)  # LIMIT
def ruled_out(n: int) -> int:
    return 10 // n

@post(lambda result: result > 0)
def still_broken(n: int) -> int:
    return n

@pre(lambda n: n >= 0)
def resigned(n: int) -> int:
    check()
    return n

@pre(lambda n: n >= 0)
def counted(n: int) -> Iterator[int]:
    check()
    yield n

@pre(lambda n: n >= 0)
async def awaited(n: int) -> int:
    check()
    await asyncio.sleep(0)
    return n + 7

@pre(lambda n: n >= 0)
async def streamed(n: int) -> AsyncIterator[int]:
    check()
    yield n

@pre(lambda n: n >= 0)
def opaque(n: int) -> object:
    check()
    return object()

@pre(lambda n: n >= 0)
def huge(n: int) -> str:
    check()
    return "x" * 5000

@pre(lambda n: n >= 0)
def year(n: int) -> int:
    check()
    return datetime.date.today().year

@pre(lambda n: n >= 0)
def local(n: int) -> list[str]:
    check()
    return [os.environ["TOKEN"]]

@pre(lambda n: n >= 0)
def here(n: int) -> tuple[str]:
    check()
    return (__file__,)

@deal.pre(lambda n: n >= 0)
def dealt(n: int) -> int:
    """
    >>> dealt(0)  # doctest: +SKIP
    """
    check()
    return n

@icontract.require(lambda n: n >= 0)
def required(n: int) -> int:
    check()
    return n

@dataclass(repr=False)
class Box:
    size: int

    def __repr__(self) -> str:
        return "top\n\nbottom"

    @pre(lambda n: n >= 0)
    def grown(self, n: int) -> "Box":
        check()
        return self

    @property
    @post(lambda result: result >= 0)
    def area(self) -> int:
        check()
        return self.size**2
'''
SETS = """
from helper import check
from invar_runtime import pre

@pre(lambda n: n >= 0)
def tags(n: int) -> set[str]:
\tcheck()
\treturn {"b", "a"}

@pre(lambda n: n >= 0)
def listed(n: int) -> list[str]:
\tcheck()
\treturn list({"b", "a"})
"""
SECRET = {"TOKEN": "not-for-docstrings"}
SETTINGS = "[tool.invar.guard]\nmax_examples = 5\nmax_paths = 2\n"


@pytest.fixture(scope="module")
def repaired(tmp_path_factory):
    project = Sandbox(tmp_path_factory.mktemp("fix"))
    sets = b"\xef\xbb\xbf" + SETS.strip().replace("\n", "\r\n").encode()
    files = {"shapes.py": SHAPES, "sets.py": sets, "helper.py": CHECK.format("raise KeyError")}
    project.write({**files, "pyproject.toml": SETTINGS})
    assert project.invar("guard", **SECRET).exit_code == 1
    shapes = SHAPES.replace("n >= 0)  # LIMIT", "n * n > 0)").replace("resigned(n: int)", "resigned(n: int, m: int)")
    project.write({"shapes.py": shapes, "helper.py": CHECK.format("return")})
    return project, project.invar("guard", "--fix", "--json", **SECRET)


def test_counterexamples_become_doctests_that_pass(repaired):
    project, fixed = repaired
    text = (project.root / "shapes.py").read_text()
    functions = (each for each in ast.walk(ast.parse(text)) if isinstance(each, ast.FunctionDef | ast.AsyncFunctionDef))
    docstrings = {each.name: found for each in functions if (found := ast.get_docstring(each))}
    assert docstrings.pop("streamed").endswith("\n[0]")
    argument = 'a\n"""\\'
    assert docstrings == {
        "bare": ">>> bare(0)\n1",
        "inline": ">>> inline(0)\n0",
        "documented": "Double it.\n\nExamples:\n    >>> documented(2)\n    4\n    >>> documented(0)\n    0",
        "quoted": f"Matches \\d.\n\n>>> quoted({argument!r})\n{argument + 3 * chr(39)!r}",
        "refuses": ">>> refuses(0)\nTraceback (most recent call last):\n    ...\nValueError: no\\zero",
        "counted": ">>> list(counted(0))\n[0]",
        "awaited": ">>> __import__('asyncio').run(awaited(0))\n7",
        "opaque": ">>> type(opaque(0)).__name__\n'object'",
        "huge": ">>> len(huge(0))\n5000",
        "year": ">>> type(year(0)).__name__\n'int'",
        "local": ">>> len(local(0))\n1",
        "here": ">>> len(here(0))\n1",
        "dealt": ">>> dealt(0)  # doctest: +SKIP\n>>> dealt(0)\n0",
        "required": ">>> required(0)\n0",
        "grown": ">>> Box(0).grown(0)\ntop\n<BLANKLINE>\nbottom",
        "area": ">>> Box(0).area\n0",
    }
    assert "# A comment." in text and "check(); return n  # kept" in text
    assert [each["outcome"] for each in fixed.checks("doctest").values()] == ["held"] * 19
    notes = "\n".join(fixed.json["notes"])
    assert notes.count("Fixed ") == 19
    assert "ruled_out(0) is now ruled out by a precondition" in notes
    assert "still_broken: it still fails the guard" in notes
    assert "resigned: a kept input no longer fits" in notes
    assert fixed.exit_code == 1


def test_the_order_of_sets_is_not_pinned_and_the_file_keeps_its_form(repaired):
    data = (repaired[0].root / "sets.py").read_bytes()
    assert b"\t>>> sorted(tags(0))\r\n\t['a', 'b']\r\n" in data
    assert b"\t>>> len(listed(0))\r\n\t2\r\n" in data
    assert data.startswith(b"\xef\xbb\xbffrom") and data.endswith(b"})") and data.count(b"\n") == data.count(b"\r\n")


def test_a_second_run_changes_nothing(repaired):
    project = repaired[0]
    before = {each: each.read_bytes() for each in project.root.glob("*.py")}
    assert "There is nothing that --fix can fix." in project.invar("guard", "--fix", **SECRET).stdout
    assert {each: each.read_bytes() for each in before} == before


DEAD = "def total(net: int) -> int:\n    spare = 0\n    return net\n"
CLEAN = "def total(net: int) -> int:\n    return net\n"


@pytest.mark.zoned
def test_rule_fixes_and_their_preview(sandbox):
    sandbox.write({"accepted.py": DEAD})
    sandbox.write({"invar.toml": '[guard]\nrule_exclusions = [{pattern = "excluded.py", rules = ["*"]}]\n'})
    sandbox.invar("guard", "--static", "--update-baseline")
    escape = f"# @invar:allow dead_param: {'a long reason ' * 20}\n"
    kept = {"accepted.py": DEAD, "excluded.py": DEAD, "escaped.py": "# @invar:allow dead_assign: shown\n" + DEAD}
    windows = b"\xef\xbb\xbf" + (escape + DEAD).strip().replace("\n", "\r\n").encode()
    sandbox.write({**kept, "windows.py": windows, "real.txt": DEAD})
    (sandbox.root / "link.py").symlink_to("real.txt")
    (sandbox.root / "windows.py").chmod(0o750)

    assert f"\n  -{escape.rstrip()}\n" in sandbox.invar("guard", "--static", "--preview").stdout
    preview = sandbox.invar("guard", "--static", "--strict", "--preview", "--json")
    assert preview.exit_code == 1 and (sandbox.root / "windows.py").read_bytes() == windows
    diffs = {each["subject"]: each["evidence"]["diff"] for each in preview.issues("fix_preview")}
    assert set(diffs) == {"link.py", "windows.py"}

    assert sandbox.invar("guard", "--static", "--strict", "--fix").exit_code == 0
    fixed = sandbox.root / "windows.py"
    assert fixed.read_bytes() == b"\xef\xbb\xbf" + CLEAN.strip().replace("\n", "\r\n").encode()
    assert fixed.stat().st_mode & 0o777 == 0o750
    assert (sandbox.root / "link.py").is_symlink() and (sandbox.root / "real.txt").read_text() == CLEAN
    assert {name: (sandbox.root / name).read_text() for name in kept} == kept
    subprocess.run(["git", "apply", "--reverse"], input=diffs["windows.py"].encode(), cwd=sandbox.root, check=True)
    assert fixed.read_bytes() == windows
    assert sandbox.invar("guard", "--fix", "--update-baseline").exit_code == 2


HOUSE_RULE = '''
import ast
from pathlib import Path

from invar_core import Severity, hookimpl
from invar_python import Edit, Finding, rule

@rule(severity=Severity.WARN, category="style", reason="", bad="7", good="8", next_step="Use 8.", fix="writes 8.")
def seven(module):
    """A seven."""
    for node in module.nodes(ast.Constant):
        if node.value == 7:
            yield Finding(node, "seven", fix=[Edit(node, "8")])
        if node.value == 6:
            yield Finding(node, "six", fix=[Edit(node, "(")])
        if node.value == 5:
            yield from (Finding(node, f"five {new}", fix=[Edit(node, new)]) for new in "12")
    if module.path == "busy.py":
        Path("busy.py").write_text("saved = 7\\n")

@hookimpl
def invar_rules():
    yield seven
'''
CONTRACTED = """
from invar_runtime import invariant, pre
from limits import is_small

@pre(lambda n: n > 7 and is_small(n))
def scaled(n: int, by: int = 7) -> int:
    invariant(n != 7)
    return n * by * 7  # free
"""
LIMITS = """
LIMIT = 7
SIZES = [0]
SIZES.append(7)
OTHER = ("é", 7)  # free
BROKEN = 6
TWICE = 5

def is_small(n: int) -> bool:
    return n < LIMIT * 7 or n in SIZES
"""


def test_a_third_party_fix_cannot_change_a_contract_or_break_a_file(sandbox):
    settings = '[tool.invar]\nlocal_plugins = ["house.py"]\n[tool.invar.guard]\nexclude_paths = ["house.py"]\n'
    files = {"house.py": HOUSE_RULE, "scale.py": CONTRACTED, "limits.py": LIMITS, "busy.py": "first = 7\n"}
    sandbox.write({**files, "pyproject.toml": settings})
    assert "Fixable: `invar guard --fix` writes 8." in sandbox.invar("rules", "seven").stdout
    shown = sandbox.invar("guard", "--static", "--fix").stdout
    assert (sandbox.root / "scale.py").read_text() == CONTRACTED.lstrip().replace("7  # free", "8  # free")
    assert (sandbox.root / "limits.py").read_text() == LIMITS.lstrip().replace("7)  #", "8)  #").replace("5", "1")
    for reason in ("change a contract", "'LIMIT', which a contract", "not be valid Python", "overlaps", "was saved"):
        assert reason in shown
    assert (sandbox.root / "busy.py").read_text() == "saved = 7\n"


@pytest.mark.skipif(sys.version_info < (3, 12), reason="`make test-pythons` runs it on 3.12 and later")
def test_a_third_party_fix_cannot_change_the_bound_of_a_type_parameter(sandbox):
    settings = '[tool.invar]\nlocal_plugins = ["house.py"]\n[tool.invar.guard]\nexclude_paths = ["house.py"]\n'
    module = "from invar_runtime import pre\n@pre(lambda n: n > 0)\ndef same[T: Literal[7]](n: T) -> T: ...\n"
    sandbox.write({"house.py": HOUSE_RULE, "same.py": module, "pyproject.toml": settings})
    assert "change a contract" in sandbox.invar("guard", "--static", "--fix").stdout
    assert (sandbox.root / "same.py").read_text() == module
