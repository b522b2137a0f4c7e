"""Code runs in the project's own set-up."""

import subprocess
import sys

import pytest

from projects import Sandbox

QUICK = '[tool.invar.guard]\nskip_verifiers = ["mypy"]\n'
PROJECT = {
    "pyproject.toml": QUICK + '[tool.pytest.ini_options]\npythonpath = ["vendor/one"]\naddopts = "--doctest-modules"\n',
    "vendor/one/by_option.py": "ONE = 1\n",
    "vendor/two/by_conftest.py": "TWO = 2\n",
    "conftest.py": """
        import fractions, pathlib, sys
        import pytest

        sys.path.insert(0, str(pathlib.Path(__file__).resolve().parent / "vendor" / "two"))

        @pytest.fixture(autouse=True)
        def surroundings(doctest_namespace, monkeypatch, tmp_path):
            import fees

            doctest_namespace["Fraction"] = fractions.Fraction
            monkeypatch.setenv("SURCHARGE", "5")
            monkeypatch.setattr(fees, "RATE", 10)
            monkeypatch.chdir(tmp_path)

        @pytest.fixture
        def weight():
            return 7

        def pytest_collection_modifyitems(items):
            for item in items:
                if item.name == "fees.marked":
                    item.add_marker(pytest.mark.skip(reason="needs a printer"))
    """,
    "fees.py": """
        import os

        from by_conftest import TWO
        from by_option import ONE
        from invar_runtime import post, pre

        RATE = None

        @pre(lambda kilos: kilos >= 0)
        @post(lambda result: result >= 8)
        def fee(kilos: int) -> int:
            '''
            >>> fee(getfixture("weight")) * Fraction(1, 2)
            Fraction(39, 1)
            '''
            return kilos * RATE + int(os.environ["SURCHARGE"]) + ONE + TWO

        def writes():
            '''
            >>> os.listdir(), os.mkdir("made")
            ([], None)
            '''

        def writes_too():
            '''
            >>> os.listdir(), os.mkdir("made")
            ([], None)
            '''

        def marked():
            '''
            >>> 1
            2
            '''

        def wrong():
            '''
            >>> Fraction(2, 4)
            Fraction(2, 4)
            '''

        def unnamed():
            '''
            >>> Decimal(1)
            Decimal('1')
            '''
    """,
}
HALVES = """
    def half(number):
        '''
        >>> half(Fraction(1))
        Fraction(1, 2)
        '''
        return number / 2

    def plain():
        '''
        >>> half(2)
        1.0
        '''
"""


@pytest.fixture
def project(tmp_path):
    return Sandbox(tmp_path).write({"pyproject.toml": QUICK})


def outcomes(ran, kind="doctest"):
    return {subject.partition("::")[2]: check["outcome"] for subject, check in ran.checks(kind).items()}


def test_verdicts_are_pytests_and_follow_the_conftest(project):
    ran = project.write(PROJECT).invar("guard", "--json", "--mutation")
    command = [sys.executable, "-B", "-m", "pytest", "-v", "-pno:cacheprovider", "fees.py"]
    lines = subprocess.run(command, cwd=project.root, capture_output=True, text=True, check=False).stdout.splitlines()
    words = {"PASSED": "held", "FAILED": "violated", "SKIPPED": "skipped"}
    rows = (line.removeprefix("fees.py::fees.").split() for line in lines if line.startswith("fees.py::"))
    assert outcomes(ran) == {row[0]: words[row[1]] for row in rows}
    assert outcomes(ran)["fee"] == outcomes(ran, "contract")["fee"] == "held"
    assert outcomes(ran, "mutation")["fee"] == "held"
    assert project.invar("guard", "--json").checks("doctest")["fees.py::fee"]["cached"]
    project.write({"conftest.py": PROJECT["conftest.py"].replace('"5"', '"4"')})
    ran = project.invar("guard", "--json")
    assert outcomes(ran)["fee"] == outcomes(ran, "contract")["fee"] == "violated"


def test_the_base_gets_the_set_up_and_its_own_modules(project):
    script = """
        from pathlib import Path
        from invar_python import ModuleAddress, Preparation, load_module
        from invar_python.versions import Versions

        data = {"folder": "", "others": [], "with_names": []}
        found = Preparation(name="conftest.py", start="invar_tests_pytest.fixtures:start", data=data)
        address = ModuleAddress(
            path="fees.py", module="fees", roots=("", "vendor/one"), seconds=99, environment={}, writable=(),
            allowed=("processes",), uses_kernel=False, preparations=(found,),
        )
        new = load_module(address)
        with Versions.prepared("HEAD", "fees.py") as versions:
            print(versions.load_earlier(address).fee(1), new.fee(1))
    """
    project.write(PROJECT).commit()
    project.write({"vendor/two/by_conftest.py": "TWO = 3\n", "script.py": script})
    done = subprocess.run([sys.executable, "script.py"], cwd=project.root, capture_output=True, text=True, check=False)
    assert done.stdout.split()[-2:] == ["18", "19"], done.stderr


def test_names_from_the_conftest_of_a_test_folder(project):
    conftest = """
        import fractions, pytest

        @pytest.fixture(autouse=True)
        def names(doctest_namespace):
            doctest_namespace["Fraction"] = fractions.Fraction
    """
    project.write({"src/shop/__init__.py": "", "src/shop/halves.py": HALVES})
    assert outcomes(ran := project.invar("guard", "--json")) == {"half": "skipped", "plain": "held"}
    assert ran.exit_code == 0
    project.write({"tests/conftest.py": conftest})
    assert outcomes(project.invar("guard", "--json")) == {"half": "held", "plain": "held"}


def test_a_conftest_is_confined_and_its_failure_blames_no_example(project):
    conftest = "open('made.txt', 'w')"
    project.write({"halves.py": HALVES, "conftest.py": conftest, "pytest.ini": "[pytest]\naddopts = --doctest-modules"})
    ran = project.invar("guard", "--json")
    assert outcomes(ran) == {"half": "unchecked", "plain": "held"}
    assert "conftest.py was stopped as it tried to write a file" in ran.checks("doctest")["halves.py::half"]["detail"]
    assert not (project.root / "made.txt").exists()


def test_the_setting_names_any_other_set_up(project):
    boot = "import fractions\ndef start():\n    return {'Fraction': fractions.Fraction}\n"
    project.write({"halves.py": HALVES, "tools/boot.py": boot})
    for named, outcome in {"tools/boot.py:start": "held", "tools.boot:start": "held", "tools.bot": "unchecked"}.items():
        project.write({"pyproject.toml": f'{QUICK}setup = "{named}"'})
        assert outcomes(project.invar("guard", "--json")) == {"half": outcome, "plain": outcome}
