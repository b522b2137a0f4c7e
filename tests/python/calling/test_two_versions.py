"""Telling two versions of a function apart is one more condition over the search, and needs no contract."""

import json
import subprocess
import sys
from types import ModuleType

import pytest

from invar_python.calling.behaviour import observe
from invar_python.calling.callee import Caller, find_callee
from invar_python.engine.inputs.shapes import Field, Record, Scalar

CLASSES = """
from dataclasses import dataclass
from enum import Enum

class Refused(Exception): pass

class Size(Enum):
    SMALL = 1
    LARGE = 2

@dataclass
class Box:
    size: Size
    count: int
"""
NUMBER = Record((Field("n", Scalar(int)),))


def behaviour_of(body, classes=CLASSES):
    module = ModuleType(__name__)
    exec(f"{classes}\ndef f(n):\n    {body}", vars(module))
    return observe(Caller(find_callee(module, "f"), set()), NUMBER, {"n": [3]})


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("return Box(Size.SMALL, 1)", "return Box(count=1, size=Size(1))"),
        ("raise Refused('no')", "raise Refused('never')"),
        ("return {1: Size.SMALL, 2: Size.LARGE}", "return {2: Size.LARGE, 1: Size.SMALL}"),
        ("n.append(Box(Size.LARGE, 2))", "n += [Box(Size.LARGE, 2)]"),
        ("yield Size.SMALL; raise Refused", "yield from [Size.SMALL]; raise Refused"),
    ],
)
def test_each_version_has_its_own_classes_and_they_make_no_difference(old, new):
    assert behaviour_of(old).is_like(behaviour_of(new, CLASSES.replace("    SMALL", "    TINY = 0\n    SMALL")))


@pytest.mark.parametrize(
    ("old", "new", "text"),
    [
        ("return Box(Size.SMALL, 1)", "return Box(Size.LARGE, 1)", "returns Box(size=<Size.LARGE: 2>, count=1)"),
        ("raise Refused", "raise KeyError", "raises KeyError"),
        ("pass", "n.clear()", "returns None"),
        ("yield 1", "yield 2", "returns [2]"),
        ("yield 1; raise Refused", "yield 2; raise Refused", "yields [2] and raises Refused"),
        ("print(1)", "print(2)", "prints '2\\n' and returns None"),
    ],
)
def test_a_difference_is_seen_and_worded(old, new, text):
    assert not behaviour_of(old).is_like(behaviour_of(new))
    assert str(behaviour_of(new)) == text


OLD = """
def vat(net: int, rate: int) -> int:
    return (net * rate + 50) // 100

def double(n: int) -> int:
    return n * 2

class Till:
    def __init__(self) -> None:
        self.total = 0

    def add(self, cents: int) -> None:
        self.total += cents
"""
NEW = OLD.replace(" + 50", "").replace("n * 2", "n + n").replace("+= cents", "+= min(cents, 500)")
# In a process of its own, since a search confines the process for good.
COMPARE = """
import json
from pathlib import Path
from types import ModuleType
from attrs import evolve
from invar_core import Context, Kernel
from invar_python import GuardRun, load_module
from invar_python.search import Trial, Verdict, load_searchers, plain_subject_of
from invar_python.static import scan_project

project = scan_project(Context(kernel=Kernel("."), base=Path.cwd()), [], use_cache=False, workers=1).project
file, found = project.files["tax.py"], {}
earlier = ModuleType("tax")
exec(open("old.txt").read(), vars(earlier))
for function in file.functions:
    request = GuardRun(project=project, use_cache=False).search_request(file, function)
    request = evolve(request, searchers=dict(list(request.searchers.items())[:1]))
    load_searchers(request)
    old, new = plain_subject_of(earlier, request), plain_subject_of(load_module(request.module), request)

    def differs(candidate):
        before, after = old.observe(old.shape.values(candidate.recipe)), new.observe(candidate.arguments())
        return Trial(Verdict.PASSED if before.is_like(after) else Verdict.FOUND)

    search = new.search(differs)
    with search.running():
        new.explore(search, {})
    found[function.name] = new.call_source(search.found.recipe) if search.found else len(search.valid) > 0
print(json.dumps(found))
"""


def test_the_search_finds_and_shrinks_a_call_on_which_they_differ(tmp_path):
    (tmp_path / "tax.py").write_text(NEW)
    (tmp_path / "old.txt").write_text(OLD)
    ran = subprocess.run([sys.executable, "-c", COMPARE], cwd=tmp_path, capture_output=True, text=True, check=False)
    assert ran.returncode == 0, ran.stderr
    found = json.loads(ran.stdout)
    old, new = {}, {}
    exec(OLD, old)
    exec(NEW, new)
    call = found.pop("vat")
    assert eval(call, old) == eval(call, new) + 1
    assert ".add(501)" in found.pop("Till.add")
    assert found == {"double": True, "Till.__init__": True}
