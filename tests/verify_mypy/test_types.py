import os
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from projects import Sandbox

CASES = Path(__file__).parents[1] / "end_to_end/cases/contracts/correct"
WRONG = "number: int = 'text'\n"
RIGHT = "number: int = 123456\n"
UNTYPED = "def double(number):\n    return number * 2\n"
CONTRACTS = """
    from invar_runtime import post as ensure, pre

    @pre(lambda rate: rate < principal)
    @ensure(lambda result: result >= principal and len(input) > 0)
    @ensure(lambda result: result >= principal + principle)
    def grow(principal: int, rate: int, input: str) -> int:
        return principal

    other = lambda: principal
"""
FILES = {
    "invar.toml": '[guard]\ncore_paths = ["app/core"]\nshell_paths = ["app/shell"]',
    "app/__init__.py": "",
    "app/core/wrong.py": "\n" + WRONG,
    "app/core/untyped.py": UNTYPED,
    "app/shell/untyped.py": UNTYPED,
    "app/loose.py": UNTYPED,
    "app/loose_read.py": "# mypy: check-untyped-defs\n" + UNTYPED,
    "app/syntax.py": "def broken(:\n",
    "app/blocker.py": "break\n",
    "app/importer.py": "from app.syntax import broken\nimport app.blocker\n" + WRONG,
    "app/libraries.py": "import yaml\nimport jsonschema\nimport absent_library\n",
    "app/typo.py": "import app.cor\n",
    "app/shell/contracts.py": CONTRACTS,
    "app/stubbed.py": WRONG,
    "app/stubbed.pyi": "number: int\n",
    "app/inline.py": "# mypy: ignore-errors\n" + WRONG,
    "app/top.py": "#!/usr/bin/env python\n# type: ignore\n" + WRONG,
    "app/windows.py": "name: str = 'é'\r\n".encode("utf-8-sig"),
    "app/twin.py": WRONG,
    "app/twin/__init__.py": RIGHT,
    "first-job/helper.py": "value = 1\n",
    "first-job/main.py": "import helper\nnumber: int = helper.value\n",
    "second-job/helper.py": "value = 'text'\n",
    "second-job/main.py": "import helper\nnumber: int = helper.value\n",
}


def outcomes(ran):
    return {path: check["outcome"] for path, check in ran.checks("types").items()}


def errors(ran, path):
    issues = [issue for issue in ran.issues("type_error") if issue["location"]["file"] == path]
    return [(issue["location"]["line"], issue["evidence"]["mypy_code"]) for issue in issues]


@pytest.fixture(scope="module")
def mixed(tmp_path_factory):
    return Sandbox(tmp_path_factory.mktemp("mixed")).write(FILES)


@pytest.fixture(scope="module")
def ran(mixed):
    return mixed.invar("guard", "--json")


@pytest.fixture
def guard(sandbox, mixed, ran):
    """Starts from a copy of mypy's cache, which saves analysing the standard library again."""
    shutil.copytree(mixed.root / ".invar/cache/mypy", sandbox.root / ".invar/cache/mypy")
    return lambda files, *arguments: sandbox.write(files).invar("guard", "--json", *arguments)


@pytest.mark.parametrize(
    ("path", "outcome", "expected"),
    [
        ("app/core/wrong.py", "violated", [(1, "assignment")]),
        ("app/core/untyped.py", "violated", [(1, "no-untyped-def")]),
        ("app/shell/untyped.py", "violated", [(1, "no-untyped-def")]),
        ("app/loose.py", "skipped", []),
        ("app/loose_read.py", "held", []),
        ("app/syntax.py", "unchecked", []),
        ("app/blocker.py", "warned", [(1, "misc")]),
        ("app/importer.py", "warned", [(3, "assignment")]),
        ("app/libraries.py", "held", []),
        ("app/typo.py", "warned", [(1, "import-not-found")]),
        ("app/shell/contracts.py", "violated", [(5, "name-defined"), (9, "name-defined")]),
        ("app/stubbed.py", "skipped", []),
        ("app/inline.py", "skipped", []),
        ("app/top.py", "skipped", []),
        ("app/windows.py", "held", []),
        ("app/twin.py", "warned", [(1, "assignment")]),
        ("app/twin/__init__.py", "held", []),
        ("first-job/main.py", "held", []),
        ("second-job/main.py", "warned", [(2, "assignment")]),
    ],
)
def test_each_file_gets_its_own_verdict(ran, path, outcome, expected):
    assert (outcomes(ran)[path], errors(ran, path)) == (outcome, expected)


def test_type_errors_fail_only_where_types_were_asked_for(guard):
    ran = guard({"core/a.py": WRONG, "core/b.py": UNTYPED})
    assert (ran.exit_code, [issue["severity"] for issue in ran.json["issues"]]) == (0, ["warn"])
    ran = guard({"pyproject.toml": "[tool.mypy]", "docs/conf.py": WRONG})
    assert (ran.exit_code, outcomes(ran)["core/a.py"], outcomes(ran)["docs/conf.py"]) == (1, "violated", "warned")
    assert outcomes(guard({"pyproject.toml": "[tool.mypy]\nfiles = ['docs']"}))["docs/conf.py"] == "violated"


def test_the_correct_cases_pass(guard):
    # As shell code they need full annotations, and their contracts are not run.
    files = {f"shell/{case.name}": case.read_bytes() for case in CASES.glob("*.py")}
    assert files and outcomes(guard(files | {"invar.toml": '[guard]\nshell_paths = ["shell"]'})) == dict.fromkeys(
        files, "held"
    )


def test_an_error_that_stops_mypy_stops_it_on_that_file_alone(guard):
    ran = guard({"stops.py": "class A(B): ...\nclass B(A): ...\n", "bad.pyi": "def (", "a.py": "import bad\n" + WRONG})
    assert outcomes(ran) == {"stops.py": "warned", "a.py": "warned"}


def test_the_projects_own_settings_rule(guard):
    settings = """
        [tool.mypy]
        exclude = ["^generated/$"]
        warn_unused_ignores = true
        pretty = true
        no_such_option = true
        [[tool.mypy.overrides]]
        module = "legacy"
        ignore_errors = true
    """
    files = {"core/a.py": UNTYPED, "generated/b.py": WRONG, "legacy.py": WRONG, "c.py": "a = 1  # type: ignore\n"}
    ran = guard({"pyproject.toml": settings, **files})
    assert outcomes(ran) == dict(zip(files, ["skipped", "skipped", "skipped", "violated"], strict=True))
    assert "no_such_option" in ran.issues("settings_ignored")[0]["message"]
    ran = guard({"mypy.ini": "[mypy]\nfiles = legacy.py"})
    assert outcomes(ran) == dict(zip(files, ["skipped", "skipped", "violated", "skipped"], strict=True))


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        ("strict", "mypy cannot use mypy.ini"),
        ("\ufeff[mypy]", "byte order mark"),
        ("[mypy]\nexclude = (", "invalid regular expression"),
        ("[mypy]\nplugins = absent_plugin", "absent_plugin"),
    ],
)
def test_unusable_settings_are_no_pass(sandbox, settings, words):
    check = sandbox.write({"mypy.ini": settings, "a.py": RIGHT}).invar("guard", "--json").checks("types")["a.py"]
    assert check["outcome"] == "unchecked" and words in check["detail"]


def test_a_verdict_is_kept_until_something_that_mypy_reads_changes(guard):
    files = {"a.py": "from b import value\nnumber: int = value\n", "b.py": "from c import *", "c.py": "value = 1"}
    for change, expected in [
        (files, ("held", False)),
        ({}, ("held", True)),
        ({"c.py": "value = ''"}, ("warned", False)),
        ({"c.pyi": "value: int"}, ("held", False)),
        ({"c.pyi": "value: str"}, ("warned", False)),
        ({"setup.cfg": "[mypy]\ndisable_error_code = assignment"}, ("held", False)),
    ]:
        check = guard(change, "a.py").checks("types")["a.py"]
        assert (check["outcome"], check["cached"]) == expected


def test_an_edit_of_the_same_size_and_second_is_seen(guard, sandbox):
    for source, outcome in [(RIGHT, "held"), (WRONG, "warned")]:
        sandbox.write({"a.py": source})
        os.utime(sandbox.root / "a.py", (10**9, 10**9))
        assert outcomes(guard({})) == {"a.py": outcome}


def test_a_damaged_cache_is_rebuilt(guard, sandbox):
    damaged = list((sandbox.root / ".invar/cache/mypy").rglob("builtins.data*"))
    for file in damaged:
        before = file.stat()
        file.write_bytes(file.read_bytes()[:5000])
        os.utime(file, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert damaged and outcomes(guard({"a.py": WRONG, "b.py": RIGHT})) == {"a.py": "warned", "b.py": "held"}


def test_two_guards_at_once(guard, sandbox):
    sandbox.write({"a.py": WRONG})
    with ThreadPoolExecutor() as threads:
        assert list(map(outcomes, threads.map(guard, [{}, {}]))) == [{"a.py": "warned"}] * 2


def test_no_cache_writes_nothing(sandbox):
    ran = sandbox.write({"a.py": WRONG}).invar("guard", "--json", "--no-cache")
    assert outcomes(ran) == {"a.py": "warned"} and [each.name for each in sandbox.root.iterdir()] == ["a.py"]


def test_planning_imports_no_engine():
    script = "import sys, invar_verify_mypy.planning; sys.exit('mypy' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", script]).returncode == 0
