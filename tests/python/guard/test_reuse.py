"""After an edit of one function, only what used it is checked again, and the report is that of a full run."""

import os
import random
import re

import pytest

from projects import Sandbox

SETTINGS = '[guard]\nskip_verifiers = ["mypy"]\nmax_examples = 10\nmax_paths = 2\n'
LIBRARY = """
import functools

from invar_runtime import invariant, post, pre

RATE = 0
HANDLERS = {}


def register(function):
    HANDLERS["only"] = function
    return function


def shifted(function):
    @functools.wraps(function)
    def wrapper(n):
        return function(n) + 0  # wrapper

    return wrapper


def at_import():
    return 0  # at_import


START = at_import()


@register
def registered():
    return 0  # registered


def by_name():
    return 0  # by_name


def in_predicate():
    return 0  # in_predicate


def unused():
    return 0  # unused


def called():
    return 0  # called


def lazy():
    return 0  # lazy


@shifted
def decorated(n):
    return n


@invariant(lambda self: self.size == 0)
class Box:
    def __init__(self) -> None:
        self.size = 0

    def shake(self) -> None:
        self.size = 0  # shake

    def __len__(self):
        return 0  # length


@pre(lambda n: 0 <= n <= 3)
@post(lambda result, n: result == n + in_predicate() + 0)  # predicate
def same(n: int) -> int:
    '''
    >>> same(1) + 0  # example
    1
    '''
    return n + 0  # same


@pre(lambda n: 0 <= n <= 3)
@post(lambda result: result >= 0)
def weak(n: int) -> int:
    return max(n, 0) * 2 + called()


@pre(lambda n: 0 <= n <= 3)
@post(lambda result: result >= 0)
def broken(n: int) -> int:
    '''
    >>> broken(1)
    2
    '''
    return 1 // n
"""
USES = {
    "direct": "library.called()",
    "table": "library.HANDLERS['only']()",
    "attribute": "getattr(library, 'by_' + 'name')()",
    "names": "vars(library)['BY_NAME'.lower()]()",
    "constant": "library.START + library.RATE",
    "decorator": "library.decorated(0)",
    "operator": "len(library.Box())",
    "contracted": "library.same(0)",
    "unstarted": "int(library.lazy() != 0)",
    "text": "open('library.py').read().count('1  # unused')",
}
USER = "import library\n" + "".join(
    f'\n\ndef {name}():\n    """\n    >>> {name}()\n    0\n    """\n    return {use}\n' for name, use in USES.items()
)
MARKS = re.findall(r"# (\w+)$", LIBRARY, re.MULTILINE)


@pytest.fixture
def project(tmp_path):
    return Sandbox(tmp_path).write({"library.py": LIBRARY, "user.py": USER, "invar.toml": SETTINGS})


def guard(project, *flags):
    return project.invar("guard", "--json", "--mutation", *flags).json


def toggled(source, mark):
    return re.sub(rf"([01])(\)?  # {mark})$", lambda found: f"{1 - int(found[1])}{found[2]}", source, flags=re.M)


def with_longer_body(source, mark):
    return re.sub(rf"^( +)(?=(return|self).*# {mark}$)", r"\1pass\n\n\1", source, flags=re.M)


def checked_again(report):
    ran = (check for check in report["checks"] if check["seconds"] and not check["cached"])
    return {f"{check['kind']} {check['subject'].partition('::')[2]}" for check in ran if check["kind"] != "rules"}


def assert_as_full_run(project, report):
    def verdicts(report):
        checks = [(check["subject"], check["kind"], check["outcome"], check["basis"]) for check in report["checks"]]
        mutants = [check["detail"] for check in report["checks"] if check["kind"] == "mutation"]
        return report["status"], checks, mutants, report["issues"]

    assert verdicts(report) == verdicts(guard(project, "--no-cache"))


def test_only_the_users_of_an_edited_function_are_checked_again_and_lines_move(project):
    guard(project)
    project.write({"library.py": "# A licence\n\n" + with_longer_body(toggled(LIBRARY, "by_name"), "by_name")})
    report = guard(project)
    expected = {"doctest attribute", "doctest names", "doctest text", "mutation text", "mutation by_name"}
    assert checked_again(report) == expected
    assert_as_full_run(project, report)
    again = checked_again(guard(project.write({"library.py": toggled(LIBRARY, "predicate")})))
    assert {name for name in again if name.startswith("contract")} == {"contract same"}


@pytest.mark.parametrize("edit", [("return 0  # unused", "break"), ("return 0  # lazy", "yield 0")])
def test_an_edit_that_acts_without_being_run_is_noticed(project, edit):
    source = LIBRARY if "break" in edit else LIBRARY.replace(*edit)
    project.write({"library.py": source}).invar("guard")
    project.write({"library.py": LIBRARY.replace(*edit) if "break" in edit else LIBRARY})
    expected = "unchecked" if "break" in edit else "held"
    assert project.invar("guard", "--json").checks("doctest")["user.py::unstarted"]["outcome"] == expected


def test_random_edits_give_the_report_of_a_full_run(project):
    chance, source = random.Random(0), LIBRARY
    guard(project)
    for _ in range(2 * int(os.environ.get("INVAR_FUZZ", "1"))):
        for mark in chance.sample(MARKS, 3):
            source = chance.choice([toggled, toggled, with_longer_body])(source, mark)
        if chance.random() < 0.1:
            source = source.replace("RATE = 0", "RATE = 1")
        assert_as_full_run(project, guard(project.write({"library.py": source})))
