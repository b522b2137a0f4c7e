import subprocess
import sys

import pytest

from projects import Sandbox

SOURCE = r'''
""">>> double(1)
2
"""
import os
import sys

SEEN = []


def double(number):
    """Escapes\nshift\nthe lines.

    >>> double(2)
    4
    >>> double(3)  # wrong
    7
    """
    return number * 2


@lambda function: None
def hidden():
    """
    >>> 1
    2
    """


class Box:
    @property
    def size(self):
        """
        >>> list(range(50))
        [0, 1, ...]
        """

        def inner():
            """>>> 1 / 0
            1
            """


def leaves_state():
    """
    >>> SEEN.append(1); os.chdir("/"); SEEN
    [1]
    """


def exits():
    """>>> sys.exit(0)"""


def dies():
    """
    >>> 1
    1
    >>> os._exit(0)  # dies
    """


def loops():
    """>>> while True: pass"""


def loops_in_c():
    """>>> sum(range(10**12))"""


def interrupts():
    """>>> raise KeyboardInterrupt"""


def raises():
    """
    >>> sys.exit(2)
    Traceback (most recent call last):
    SystemExit: 2
    """


def malformed():
    """
    >>> 1
    1
    >>>2  # malformed
    """


def empty():
    """
    >>> # to do
    """


def skips():
    """>>> 1 / 0  # doctest: +SKIP"""


def skips_by_pytest():
    """
    >>> import pytest
    >>> pytest.importorskip("absent_library")
    """


def pytest_flags():
    """
    >>> 22 / 7, b"a"  # doctest: +NUMBER +ALLOW_BYTES
    (3.14, 'a')
    """


def imprecise():
    """
    >>> 22 / 7  # doctest: +NUMBER
    3.16
    """


def sees_no_state():
    """
    >>> SEEN
    []
    """
'''
EXAMPLE = '"""\n>>> 1 + 1\n2\n"""\n'


def line_of(words):
    return SOURCE[: SOURCE.index(words)].count("\n")


def guard(sandbox, *arguments):
    """Only this verifier's checks matter here, so mypy is given nothing to do."""
    return sandbox.write({"mypy.ini": "[mypy]\nexclude = ."}).invar("guard", "--json", *arguments)


@pytest.fixture(scope="module")
def ran(tmp_path_factory):
    files = {
        "invar.toml": "[guard]\ntimeout_doctest = 1.5\nexclude_paths = []",
        "app.py": SOURCE,
        "broken.py": EXAMPLE + "import absent_library",
        "app_parts/shell/io.py": EXAMPLE,
        "tests/test_app.py": EXAMPLE,
        "windows.py": '"""\r\n>>> "é"\r\n\'é\'\r\n"""\r\n'.encode("utf-8-sig"),
    }
    return guard(Sandbox(tmp_path_factory.mktemp("project")).write(files))


@pytest.mark.parametrize(
    "subject",
    [
        *("app.py", "app_parts/shell/io.py", "tests/test_app.py", "windows.py"),
        *(f"app.py::{name}" for name in ("Box.size", "leaves_state", "sees_no_state", "raises", "pytest_flags")),
    ],
)
def test_right_examples_hold(ran, subject):
    check = ran.checks("doctest")[subject]
    assert (check["outcome"], check["basis"]) == ("held", "examples")


@pytest.mark.parametrize(
    ("owner", "actual"),
    [
        ("hidden", "1"),
        ("inner", "ZeroDivisionError"),
        ("exits", "SystemExit: 0"),
        ("dies", "exited with code 0"),
        ("loops", "still running after 1.5 s"),
        ("loops_in_c", "still running after 1.5 s"),
        ("interrupts", "KeyboardInterrupt"),
        ("imprecise", "3.142"),
    ],
)
def test_wrong_examples_are_violations(ran, owner, actual):
    (issue,) = [issue for issue in ran.issues("doctest_failed") if issue["subject"].endswith(owner)]
    assert actual in issue["evidence"]["actual"] and ran.checks("doctest")[issue["subject"]]["outcome"] == "violated"


def test_an_issue_points_at_its_example(ran):
    issues = {issue["subject"]: issue for issue in ran.issues("doctest_failed")}
    assert issues["app.py::double"]["evidence"] == {"example": "double(3)  # wrong", "expected": "7", "actual": "6"}
    assert issues["app.py::double"]["location"]["line"] == line_of("# wrong")
    assert issues["app.py::dies"]["location"]["line"] == line_of("# dies")


@pytest.mark.parametrize(
    ("subject", "outcome", "words"),
    [
        ("app.py::malformed", "unchecked", f"line {line_of('# malformed')} is malformed: it lacks blank after >>>"),
        ("app.py::empty", "unchecked", "no code to run"),
        ("broken.py", "unchecked", "absent_library"),
        ("app.py::skips", "skipped", "+SKIP"),
        ("app.py::skips_by_pytest", "skipped", "absent_library"),
    ],
)
def test_examples_that_did_not_run_never_hold(ran, subject, outcome, words):
    check = ran.checks("doctest")[subject]
    assert check["outcome"] == outcome and words in check["detail"]


@pytest.mark.parametrize(
    ("name", "settings", "outcome"),
    [
        ("pyproject.toml", "[tool.pytest.ini_options]\ndoctest_optionflags = 'ELLIPSIS NORMALIZE_WHITESPACE'", "held"),
        ("pyproject.toml", "[tool.pytest]\ndoctest_optionflags = ['NORMALIZE_WHITESPACE']", "violated"),
        ("setup.cfg", "\ufeff[tool:pytest]\r\ndoctest_optionflags =\r\n  ELLIPSIS\r\n  NORMALIZE_WHITESPACE", "held"),
        ("pytest.ini", "[pytest]\ndoctest_optionflags = ELIPSIS", "unchecked"),
    ],
)
def test_pytests_flags_are_honoured(sandbox, name, settings, outcome):
    sandbox.write({name: settings.encode(), "app.py": '"""\n>>> [1, 2, 3]\n[1,   2, ...]\n"""'})
    assert guard(sandbox).checks("doctest")["app.py"]["outcome"] == outcome


def test_a_verdict_is_kept_until_an_import_or_a_data_file_changes(sandbox):
    app = '"""\n>>> middle.far.VALUE + open("data").read()\n\'ab\'\n"""\nimport middle'
    sandbox.write({"app.py": app, "middle.py": "import far", "far.py": "VALUE = 'a'", "data": "b"})
    for change, expected in [
        ({}, ("held", False)),
        ({}, ("held", True)),
        ({"data": "c"}, ("violated", False)),
        ({"data": "b"}, ("held", False)),
        ({"far.py": "VALUE = 'z'"}, ("violated", False)),
    ]:
        check = guard(sandbox.write(change)).checks("doctest")["app.py"]
        assert (check["outcome"], check["cached"]) == expected


def test_planning_imports_no_engine():
    script = "import sys, invar_verify_doctest.planning; sys.exit('doctest' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", script]).returncode == 0


def test_what_doctests_debugger_imports_hides_no_module_from_the_examples(sandbox):
    user = '"""\n>>> import code, sys\n>>> code.RATE, sys.modules.get("readline", "absent")\n(5, \'absent\')\n"""\n'
    sandbox.write({"code.py": "RATE = 5\n", "user.py": user, "invar.toml": '[guard]\nskip_verifiers = ["mypy"]\n'})
    assert sandbox.invar("guard", "--json").checks("doctest")["user.py"]["outcome"] == "held"


def test_examples_that_nobody_runs_only_warn(sandbox):
    def outcome(files):
        ran = sandbox.write(files).invar("guard", "--json")
        return ran.checks("doctest")["app/a.py"]["outcome"], ran.exit_code

    settings = "[pytest]\naddopts = --doctest-modules\ntestpaths = tests"
    files = {"app/a.py": "'''\n>>> 1\n2\n'''", "tests/test_a.py": "", "mypy.ini": "[mypy]\nexclude = app"}
    assert outcome({**files, "pytest.ini": settings}) == ("warned", 0)
    assert outcome({"pytest.ini": f"{settings} ./ap*"}) == ("violated", 1)
    assert outcome({"pytest.ini": settings, "Makefile": "pytest --doctest-modules app"}) == ("violated", 1)
    assert outcome({"Makefile": "", "invar.toml": ""}) == ("violated", 1)
