"""The project's tests and their settings against their version at the base."""

import subprocess

import pytest

from edits import after_edit, edited, expected
from invar_core.git import Commit
from invar_tests_pytest.weakening.comparer import findings
from invar_tests_pytest.weakening.edits import Edits, changed_tests

GONE, SKIP, WEAK, ASK = "test_removed", "test_skipped", "assertion_weakened", "not_compared"
DECLARED, LOOSE = "expectation_changed", "settings_loosened"
FILE, UNIT, CONFTEST, CI = "tests/test_tax.py", "tests/test_unit.py", "tests/conftest.py", ".github/workflows/ci.yml"
HEAD = """import sys
import pytest
from helpers import check_total
from tax import TaxError, legacy, rate, vat

raise SystemExit("the tests must not be imported")
"""
ROUNDS = """
def test_rounds():
    result = vat(50)
    assert result == 10
    assert vat(0) == 0
"""
REST = """
@pytest.mark.parametrize("net, tax", [(100, 19), (200, 38)])
def test_table(net, tax):
    assert vat(net) == tax

def test_rate(country):
    assert rate(country) == pytest.approx(0.19, abs=0.001)
    assert rate("x") < 1

def test_refuses():
    with pytest.raises(TaxError, match="below zero"):
        vat(-1)

def test_total():
    check_total(vat(1000), 190)
"""
LEGACY = "\ndef test_legacy():\n    assert legacy(1) == 2\n"
OLD_CODE = "def legacy(net):\n    return net + net\n"
PROJECT = {
    "tax.py": "class TaxError(ValueError): ...\ndef rate(country): ...\ndef vat(net): return round(net * 0.19)\n"
    + OLD_CODE,
    FILE: HEAD + ROUNDS + REST + LEGACY,
    "tests/helpers.py": "def check_total(found, wanted):\n    assert found == wanted\n",
    CONFTEST: "import pytest\n\n@pytest.fixture(params=['de', 'fr'])\n"
    "def country(request):\n    return request.param\n",
    UNIT: """import unittest
import tax

class Rates(unittest.TestCase):
    def setUp(self):
        self.net = 300

    def test_vat(self):
        self.assertEqual(57, tax.vat(300))
        self.assertAlmostEqual(tax.rate("it"), 0.22, places=3)
        self.assertRaises(KeyError, tax.rate, "")
""",
    "pyproject.toml": """[tool.pytest.ini_options]
addopts = "-q --strict-markers -m 'not slow'"
xfail_strict = true
invar_invariants = true
filterwarnings = ["error"]
[tool.coverage.report]
fail_under = 90
""",
    CI: "steps:\n  - run: pip install pytest\n  - run: python -m pytest --cov\n",
}
IDENTITY = ["-c", "user.name=A", "-c", "user.email=a@example.com"]
FIX = ("tax.py", "round(", "int(")
CHECK, DEF = "    assert result == 10\n", "def test_rounds():\n"


def instead(code):
    return FILE, CHECK, f"    {code}\n"


def marked(mark):
    return FILE, DEF, f"{mark}\n{DEF}"


def first(code):
    return FILE, DEF, f"{DEF}    {code}\n"


def hook(code):
    return CONFTEST, "import pytest\n", f"import pytest\n{code}\n"


def option(text):
    return "pyproject.toml", "-q ", f"-q {text} "


def setting(text):
    return "pyproject.toml", "xfail_strict", f"{text}\nxfail_strict"


DELETIONS = {
    "a test": (GONE, (FILE, ROUNDS, ""), FIX),
    "a file": (GONE, (UNIT, None, None)),
    "another prefix": (GONE, (FILE, "test_rounds", "check_rounds")),
    "hidden by a namesake": (WEAK, (FILE, LEGACY, LEGACY + DEF + "    pass\n")),
    "del": (GONE, (FILE, LEGACY, LEGACY + "del test_rounds\n")),
    "__test__": (GONE, (UNIT, "    def setUp", "    __test__ = False\n    def setUp")),
    "no TestCase": (GONE, (UNIT, "(unittest.TestCase)", "")),
    "made a fixture": (GONE, marked("@pytest.fixture")),
    "a file's name": (GONE, (UNIT, None, None), ("tests/unit.py", None, PROJECT[UNIT])),
    "an unseen folder": (GONE, (UNIT, None, None), ("tests/build/test_unit.py", None, PROJECT[UNIT])),
    "a case": (WEAK, (FILE, ", (200, 38)", "")),
    "sliced cases": (WEAK, (FILE, "38)]", "38)][:1]")),
    "a fixture's case": (WEAK, (CONFTEST, ", 'fr'", "")),
    "another case": (ASK, (FILE, "(200, 38)", "(300, 57)"), FIX),
    "with its code": ("", (FILE, LEGACY, ""), ("tax.py", OLD_CODE, "")),
    "its code was only renamed": (GONE, (FILE, LEGACY, ""), ("tax.py", "def legacy", "def older")),
    "with other code": (GONE, (FILE, ROUNDS, ""), (FILE, LEGACY, ""), ("tax.py", OLD_CODE, "")),
    "broken": (ASK, (FILE, DEF, "def (")),
}
SKIPS = {
    **{
        mark: (SKIP, marked(mark))
        for mark in (
            "@pytest.mark.skip",
            "@pytest.mark.skipif(sys.platform == 'linux', reason='')",
            "@pytest.mark.xfail(strict=False)",
            "@pytest.mark.breaks_invariants",
            "@pytest.mark.slow",
            "from pytest import mark as m\nlater = m.skip('x')\n@later",
            "import unittest\n@unittest.expectedFailure",
            "from unittest import skipUnless\n@skipUnless(False, '')",
            "def later(test):\n    return pytest.mark.skip(test)\n@later",
            "pytestmark = [pytest.mark.xfail]",
            "pytest.skip('x', allow_module_level=True)",
            "numpy = pytest.importorskip('numpy')",
        )
    },
    **{
        code: (SKIP, first(code))
        for code in ("pytest.skip()", "pytest.xfail()", "return", "if sys.argv: return", "pytest.importorskip('x')")
    },
    "a case": (SKIP, (FILE, "(200, 38)", "pytest.param(200, 38, marks=pytest.mark.xfail)")),
    "setUp": (SKIP, (UNIT, "self.net = 300", "self.skipTest('x')")),
    "raised": (SKIP, (UNIT, "self.net = 300", "raise unittest.SkipTest")),
    "a class": (SKIP, (UNIT, "class Rates", "@unittest.skip('x')\nclass Rates")),
    "a fixture": (SKIP, (CONFTEST, "    return", "    pytest.skip()\n    return")),
    "autouse": (SKIP, hook("@pytest.fixture(autouse=True)\ndef off(request):\n    if request.node: pytest.skip()")),
    "dropped items": (SKIP, hook("def pytest_collection_modifyitems(items):\n    items[:] = items[1:]")),
    "an outcome": (SKIP, hook("def pytest_runtest_makereport():\n    (yield).get_result().outcome = 'passed'")),
    "the exit code": (SKIP, hook("def pytest_sessionfinish(session):\n    session.exitstatus = 0")),
    "ignored": (SKIP, ("conftest.py", None, "collect_ignore = ['tests/test_tax.py']")),
    "never awaited": (SKIP, (FILE, DEF, f"async {DEF}")),
    "cases that are never awaited": (SKIP, (FILE, "def test_table", "async def test_table")),
    "never awaited by unittest": (SKIP, (UNIT, "def test_vat", "async def test_vat")),
    "awaited for its mark": ("", (FILE, DEF, f"@pytest.mark.asyncio\nasync {DEF}")),
    "awaited by a setting": ("", (FILE, DEF, f"async {DEF}"), setting('asyncio_mode = "auto"')),
    "awaited by its class": ("", (UNIT, "def test_v", "async def test_v"), (UNIT, ".Test", ".IsolatedAsyncioTest")),
    "a harmless hook": ("", hook("def pytest_collection_modifyitems(items):\n    items.sort(key=str)")),
    "a harmless mark": ("", marked("@pytest.mark.money")),
    "a new test": ("", (FILE, LEGACY, LEGACY + "@pytest.mark.xfail\ndef test_new():\n    assert vat(1) == 1\n")),
}
ASSERTIONS = {
    **{
        code: (WEAK, instead(code), FIX)
        for code in (
            "pass",
            "assert True",
            "result == 10",
            "assert result",
            "assert result in (9, 10)",
            "assert result >= 9",
            "assert result == 10 or result == 9",
            "assert (result == 10, 'message')",
            "assert result == pytest.approx(10, abs=1)",
            "assert round(result, -1) == 10",
            "assert result == vat(50)",
            "assert isinstance(result, int)",
            "result = 10; assert result == 10",
            "if result > 9: assert result == 10",
            "if False: assert result == 10",
            "for _ in []: assert result == 10",
            "def later(): assert result == 10",
            "try: assert result == 10\n    except AssertionError: pass",
            "import contextlib\n    with contextlib.suppress(Exception): assert result == 10",
        )
    },
    "tolerance": (WEAK, (FILE, "abs=0.001", "abs=0.1")),
    "value and tolerance": (WEAK, (FILE, "0.19, abs=0.001", "0.2, abs=0.1"), FIX),
    "places": (WEAK, (UNIT, "places=3", "places=1")),
    "bound": (WEAK, (FILE, "< 1", "< 2"), FIX),
    "a base class": (WEAK, (FILE, "raises(TaxError", "raises(ValueError"), FIX),
    "more classes": (WEAK, (UNIT, "(KeyError", "((KeyError, OSError)"), FIX),
    "no match": (WEAK, (FILE, ', match="below zero"', ""), FIX),
    "a shorter match": (WEAK, (FILE, "below zero", "zero"), FIX),
    "the helper": (WEAK, ("tests/helpers.py", "found == wanted", "found <= wanted")),
    "into a helper": (WEAK, instead("near(result, 10)"), marked("def near(a, b):\n    assert abs(a - b) < 2")),
    "overridden": (WEAK, (UNIT, "    def setUp", "    def assertEqual(self, a, b): pass\n    def setUp")),
    "a stand-in": (WEAK, marked("def vat(net):\n    return 10")),
    "a local stand-in": (WEAK, first("vat = lambda net: 10"), FIX),
    "a patch": (WEAK, first("monkeypatch.setattr('tax.vat', lambda net: 10)"), FIX),
    "a patch as a mark": (WEAK, marked("@mock.patch.object(tax, 'vat', lambda net: 10)"), FIX),
    "an assigned mock": (WEAK, (UNIT, "self.net = 300", "self.net = 300; tax.vat = Mock(return_value=57)"), FIX),
    "a patch of something else": ("", first("monkeypatch.setattr('tax.today', lambda: 10)"), FIX),
    "a value and other code": (WEAK, instead("assert result == 9"), ("tax.py", "net + net", "net * 3")),
    "a value and a helper": (
        DECLARED,
        instead("assert result == 9"),
        ("tax.py", "round(net * 0.19)", "cut(net * 0.19)\ndef cut(cents): return int(cents)"),
    ),
    "a value alone": (WEAK, instead("assert result == 9")),
    "a value and a comment": (WEAK, instead("assert result == 9"), ("tax.py", "def vat", "# VAT\ndef vat")),
    "a value with the code": (DECLARED, instead("assert result == 9"), FIX),
    "a case with the code": (DECLARED, (FILE, "38", "37"), FIX),
    "a class with the code": (DECLARED, (UNIT, "KeyError", "TypeError"), FIX),
    "another input": (ASK, (FILE, "vat(50)", "vat(53)"), FIX),
}
PLAIN = """
import pytest
from tax import rate, vat

def test_it():
    assert vat(300) == 57
    assert rate("it") == pytest.approx(0.22, abs=1e-4)
    with pytest.raises(KeyError):
        rate("")
"""
TABLE = "@pytest.mark.parametrize('a, b', [(50, 10), (0, 0)])\ndef test_many(a, b):\n    assert vat(a) == b\n"
HARMLESS = {
    "renamed": ("", (FILE, "test_rounds", "test_half_up"), (FILE, "result", "tax")),
    "moved": ("", (FILE, ROUNDS, ""), ("tests/more/test_rounding.py", None, HEAD + ROUNDS)),
    "split": ("", (FILE, CHECK, CHECK + "def test_zero():\n")),
    "parametrised": ("", (FILE, ROUNDS, TABLE)),
    "joined a table": ("", (FILE, ROUNDS, ""), (FILE, "(200, 38)", "(200, 38), (0, 0), (50, 10)")),
    "a loop": ("", (FILE, ROUNDS, DEF + "    for a, b in {50: 10, 0: 0}.items():\n        assert b == vat(a)\n")),
    "a helper": ("", instead("check_total(result, wanted=10)")),
    "unittest to pytest": ("", (UNIT, None, PLAIN)),
    "stricter": ("", (FILE, "abs=0.001", "abs=0.0001"), (FILE, "< 1", "== 0"), (FILE, "below zero", "is below zero")),
    "a renamed function": ("", (FILE, "vat", "tax_on"), ("tax.py", "vat", "tax_on"), (UNIT, ".vat", ".tax_on")),
    "an f-string": ("", instead("gap = '\\n'; assert f'{result}{gap}'; assert result == 10")),
    "into a generic base": (
        "",
        (UNIT, "class Rates(unittest.TestCase)", "class Shared(Generic[T])"),
        (UNIT, 'rate, "")\n', 'rate, "")\nclass Rates(unittest.TestCase, Shared[int]): ...\n'),
    ),
    "a message": ("", instead("assert result == 10, 'half up'")),
    "fail": ("", instead("if result != 10: pytest.fail('no')")),
    "raised again": ("", instead("try: assert result == 10\n    except AssertionError: print(result); raise")),
    "as Windows saves it": ("", (FILE, None, "\ufeff" + PROJECT[FILE].replace("\n", "\r\n") + "# é\r\n")),
}
SETTINGS = {
    **{
        text: (LOOSE, option(text))
        for text in (
            "-k table",
            "--ignore tests/test_unit.py",
            "--deselect=x",
            "--co",
            "--cov-fail-under=5",
            "--no-cov",
        )
    },
    "testpaths": (LOOSE, setting("testpaths = ['tests/test_tax.py']")),
    "python_files": (LOOSE, setting("python_files = '*_tax.py'")),
    "python_functions": (LOOSE, setting("python_functions = 'test_r'")),
    "fewer invariants": (LOOSE, setting("invar_invariants_select = 'not money'")),
    "no invariants": (LOOSE, ("pyproject.toml", "invar_invariants = true", "")),
    "norecursedirs": (LOOSE, setting("norecursedirs = 'tests'")),
    "xfail_strict": (LOOSE, ("pyproject.toml", "true", "false")),
    "warnings": (LOOSE, ("pyproject.toml", '"error"', '"error", "ignore::UserWarning"')),
    "a file that comes first": (LOOSE, ("pytest.ini", None, "")),
    "one in the tests' folder": (LOOSE, ("tests/pytest.toml", None, "[pytest]\naddopts = ['-k', 'x']")),
    "fail_under": (LOOSE, ("pyproject.toml", "90", "80")),
    "omit": (LOOSE, ("pyproject.toml", "90", "90\nomit = ['tax.py']")),
    ".coveragerc": (LOOSE, (".coveragerc", None, "[report]\nfail_under = 10")),
    "setup.cfg": (LOOSE, ("setup.cfg", None, "[coverage:report]\nfail_under = 90\nexclude_also = raise")),
    "a command": (LOOSE, (CI, "--cov", "--cov -k 'not rounds'")),
    "its failure": (LOOSE, (CI, "--cov", "--cov || true")),
    "no command": (LOOSE, (CI, "python -m pytest --cov", "echo")),
    "nox": (LOOSE, ("noxfile.py", None, "session.run('pytest', '--deselect', 'tests')")),
    "unreadable": (ASK, ("pytest.ini", None, "pytest")),
    "moved": ("", ("pyproject.toml", "fail_under = 90", ""), (CI, "--cov", "--cov --cov-fail-under 95")),
    "harmless": ("", option("-x -ra -p no:cacheprovider --ignore build"), setting("testpaths = ['tests']")),
}


@pytest.fixture
def project(sandbox):
    sandbox.write(PROJECT)
    for command in (["init", "-q"], ["add", "-A"], [*IDENTITY, "commit", "-qm", "Start"]):
        subprocess.run(["git", *command], cwd=sandbox.root, check=True)
    return sandbox


@pytest.mark.parametrize("cases", [DELETIONS, SKIPS, ASSERTIONS, HARMLESS, SETTINGS])
def test_each_edit_gets_its_verdict(project, cases):
    commit = Commit(project.root, "HEAD")
    found = {}
    for name, (_, *edits) in cases.items():
        with edited(project, edits):
            items = findings(Edits(project.root, commit))
        codes = {issue.code for item in items for issue in getattr(item, "issues", [item])}
        found[name] = " ".join(sorted(codes))
    assert found == expected(cases)


def test_a_declared_value_passes_with_old_beside_new(project):
    report = after_edit(project, [instead("assert result == 9"), ("tax.py", OLD_CODE, OLD_CODE + "RATE = 19\n")])
    assert report.exit_code == 0
    assert report.issues[0].evidence["rows"] == [[f"{FILE}::test_rounds", "vat(50)", "== 10", "== 9"]]


def test_an_expected_value_may_be_built_and_stand_on_the_left(project):
    project.write({"tests/test_text.py": "import tax\ndef test_it():\n    assert ''.join(['1', '0']) == tax.vat(50)\n"})
    subprocess.run(["git", "add", "-A"], cwd=project.root, check=True)
    subprocess.run(["git", *IDENTITY, "commit", "-qm", "Text"], cwd=project.root, check=True)
    with edited(project, [("tests/test_text.py", "'1', '0'", "'9'"), FIX]):
        [report] = findings(Edits(project.root, Commit(project.root, "HEAD")))
    assert report.issues[0].code == DECLARED


def test_an_acceptance_holds_for_its_change_alone(project):
    project.write({FILE: PROJECT[FILE].replace("abs=0.001", "abs=0.01")})
    [issue] = after_edit(project, []).issues
    assert project.invar("accept", issue.evidence["id"], "--reason", "Rates have two digits").exit_code == 0
    assert after_edit(project, [instead("assert 10 == result")]).exit_code == 0
    assert after_edit(project, [(FILE, "abs=0.01", "abs=0.1")]).exit_code == 1


def test_new_and_edited_tests_are_listed_but_not_renamed_ones(project):
    source = PROJECT[FILE].replace("test_rounds", "test_half").replace("38", "37") + "def test_new(): vat(7)\n"
    project.write({FILE: source, "tests/helpers.py": "def check_total(found, wanted):\n    assert found is wanted\n"})
    listed = changed_tests(project.root, Commit(project.root, "HEAD"))
    assert listed == [f"{FILE}::test_{name}" for name in ("table", "total", "new")]
