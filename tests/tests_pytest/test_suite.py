"""The project's own tests, run for real in confined workers."""

from contextlib import ExitStack, contextmanager
from functools import partial

import pytest

from invar_core import Context, Kernel
from invar_python import GuardRun
from invar_python.guard.runner import TaskRunner
from invar_python.static.scanning.scan import scan_project
from invar_python.suite import Suite, TestOutcome
from projects import Sandbox

SECRET = "correct-horse-battery-staple"
SHOP = """
    import threading

    def _rounded(amount):
        return round(amount)

    def vat(net, rate=19):
        if net < 0:
            raise ValueError(net)
        return _rounded(net * rate / 100)

    def drain(items):
        while items:
            yield items.pop()

    def greet(name):
        return "Hello " + name

    def unused(x):
        return x

    class Cart:
        def __init__(self, owner):
            self.owner, self.items = owner, []

        def add(self, item):
            self.items.append(item)

        @property
        def size(self):
            return len(self.items)
"""
PROJECT = {
    "pyproject.toml": """
        [tool.invar.guard]
        timeout_test = 2
        [tool.pytest.ini_options]
        addopts = "-n 2 --no-such-plugin shop --strict-markers --junitxml=report.xml -x -m 'not slow'"
        filterwarnings = ["error"]
        no_such_setting = 1
        log_file = "tests.log"
    """,
    "src/shop/__init__.py": "",
    "src/shop/tax.py": SHOP,
    "src/shop/old.py": "RATE = 7\n",
    "tests/conftest.py": """
        import pathlib, sys, pytest

        sys.path.insert(0, str(pathlib.Path(__file__).parents[1] / "src"))  # as an editable install would

        def pytest_of_a_missing_plugin(): ...

        def pytest_ignore_collect(parameter_of_another_version): ...

        @pytest.fixture
        def net():
            return 12345
    """,
    "tests/test_tax.py": """
        import os, threading, pytest
        from shop.tax import Cart, drain, greet, vat

        def test_fixture(net):
            assert vat(net) == 2346

        def test_refusal():
            with pytest.raises(ValueError):
                vat(-777)

        def test_generator():
            assert list(drain(["first", "second"])) == ["second", "first"]

        def test_secret():
            greet(os.environ["SHOP_TOKEN"])
            thread = threading.Thread(target=greet, args=["from a thread"])
            thread.start()
            thread.join()

        @pytest.mark.slow
        def test_deselected():
            vat(999)
    """,
    "tests/testcart.py": """
        import unittest
        from shop.tax import Cart

        class CartTest(unittest.TestCase):
            def test_add(self):
                cart = Cart("Ann")
                cart.add("apple")
                self.assertEqual(cart.size, 1)
    """,
}
CHANGE = {
    "src/shop/tax.py": SHOP.replace("round(amount)", "int(amount)") + "\n    class NewError(Exception): ...\n",
    "tests/test_change.py": """
        import os, pathlib, unittest, pytest
        from shop.tax import NewError, vat

        @pytest.mark.parametrize("net, tax", [(50, 9), (100, 19)])
        def test_rounding(net, tax):
            assert vat(net) == tax

        def test_deleted_module():
            from shop.old import RATE

        def test_writes():
            try:
                pathlib.Path("written.txt").write_text("x")
            except BaseException:
                pass

        def test_writes_privately(tmp_path):
            (tmp_path / "x").write_text("x")

        def test_hangs():
            while True:
                pass

        def test_dies():
            os._exit(3)

        def test_exits():
            pytest.exit("enough")

        @pytest.mark.xfail
        def test_expected_failure():
            assert False

        class Parts(unittest.TestCase):
            def test_parts(self):
                for number in (1, 2):
                    with self.subTest(number):
                        self.assertEqual(number, 1)
    """,
    "tests/test_broken.py": "import no_such_module\n",
}


@contextmanager
def suite_of(root):
    kernel = Kernel(root)
    run = GuardRun(project=scan_project(Context(kernel=kernel, base=kernel.root), []).project)
    with ExitStack() as cleanup:
        runner = TaskRunner(run, 1, cleanup)
        yield Suite(run, partial(runner.execute, "tests")), runner


def subjects(*names):
    return [f"src/shop/tax.py::{name}" for name in names]


def files_in(root):
    return {path for path in root.rglob("*") if not {".git", ".invar"} & set(path.parts)}


@pytest.fixture
def shop(sandbox: Sandbox, monkeypatch):
    monkeypatch.setenv("SHOP_TOKEN", SECRET)
    sandbox.write(PROJECT).commit()
    return sandbox


def test_calls_are_recorded_as_they_were_on_entry(shop):
    names = ("vat", "_rounded", "drain", "greet", "Cart.add", "Cart.size", "Cart.__init__", "unused")
    before = files_in(shop.root)
    with suite_of(shop.root) as (suite, _):
        found = dict(zip(names, suite.recordings(subjects(*names)).values(), strict=True))
    assert files_in(shop.root) == before
    assert [len(found[name].calls) for name in names] == [1, 1, 1, 1, 1, 1, 1, 0], found
    assert "12345" in found["vat"].calls[0]
    assert ["777" in call for call in found["vat"].refused] == [True]
    assert found["_rounded"].tests == ("tests/test_tax.py::test_fixture",)
    assert "second" in found["drain"].calls[0]
    assert "from a thread" in found["greet"].calls[0]
    assert "Ann" in found["Cart.add"].calls[0]
    assert found["Cart.add"].calls[0].count("apple") == 1
    assert "apple" in found["Cart.size"].calls[0]
    assert not any(SECRET.encode() in file.read_bytes() for file in shop.root.glob(".invar/**/*") if file.is_file())


def test_a_recording_at_the_base_outlives_edits_of_the_code_but_not_of_the_tests(shop):
    def recorded():
        with suite_of(shop.root) as (suite, runner):
            return suite.recordings(subjects("vat"), at="HEAD")[subjects("vat")[0]].calls, bool(runner.seconds)

    calls, has_run = recorded()
    assert has_run
    shop.write({"src/shop/tax.py": CHANGE["src/shop/tax.py"]})
    assert recorded() == (calls, False)
    shop.write({"tests/conftest.py": PROJECT["tests/conftest.py"].replace("12345", "54321")})
    assert "54321" in recorded()[0][0]


def test_each_test_gets_an_outcome_on_either_version(shop):
    shop.write(CHANGE)
    (shop.root / "src/shop/old.py").unlink()
    before = files_in(shop.root)
    some = [f"tests/test_change.py::{name}" for name in ("test_rounding", "test_deleted_module")]
    every = ["tests/test_change.py", "tests/test_broken.py::test_x", "tests/test_tax.py::test_deselected"]
    with suite_of(shop.root) as (suite, _):
        now, then = (
            {test.rpartition("::")[2]: result for test, result in suite.results(names, subjects("vat"), at).items()}
            for names, at in ((every, None), (some, "HEAD"))
        )
    assert files_in(shop.root) == before
    assert {name: result.outcome for name, result in then.items()} == {
        "test_rounding[50-9]": TestOutcome.FAILED,
        "test_rounding[100-19]": TestOutcome.PASSED,
        "test_deleted_module": TestOutcome.PASSED,
    }
    assert {name: result.outcome for name, result in now.items()} == {
        "test_rounding[50-9]": TestOutcome.PASSED,
        "test_rounding[100-19]": TestOutcome.PASSED,
        "test_deleted_module": TestOutcome.FAILED,
        "test_writes": TestOutcome.STOPPED,
        "test_writes_privately": TestOutcome.PASSED,
        "test_hangs": TestOutcome.TIMED_OUT,
        "test_dies": TestOutcome.FAILED,
        "test_exits": TestOutcome.FAILED,
        "test_expected_failure": TestOutcome.SKIPPED,
        "test_parts": TestOutcome.FAILED,
        "test_x": TestOutcome.NOT_COLLECTED,
        "test_deselected": TestOutcome.NOT_COLLECTED,
    }
    assert [name for name, result in now.items() if result.reached] == ["test_rounding[50-9]", "test_rounding[100-19]"]
    assert '"files" in allow_effects' in now["test_writes"].detail
    assert "no_such_module" in now["test_x"].detail


def test_database_invariants_are_checked_only_where_a_test_asks_for_them(shop):
    tests = """
        import sqlite3, pytest

        @pytest.fixture
        def db():
            return sqlite3.connect(":memory:").execute("CREATE TABLE wallet (balance)")

        def test_by_the_setting(db):
            db.execute("INSERT INTO wallet VALUES (-5)")

        @pytest.mark.parametrize("balance", [5, -5])
        def test_by_the_fixture(db, invariants, balance):
            db.execute("INSERT INTO wallet VALUES (?)", [balance])
    """
    manifest = "invariants: [{name: solvent, sql: SELECT balance FROM wallet WHERE balance < 0}]"
    settings = "[pytest]\ninvar_invariants = true\naddopts = --invar-invariants\n"
    shop.write({"tests/test_data.py": tests, "invariants.yaml": manifest, "pytest.ini": settings})
    with suite_of(shop.root) as (suite, _):
        results = suite.results(["tests/test_data.py"], subjects("vat"), None)
    assert {test.rpartition("::")[2]: result.outcome for test, result in results.items()} == {
        "test_by_the_setting": TestOutcome.PASSED,
        "test_by_the_fixture[5]": TestOutcome.PASSED,
        "test_by_the_fixture[-5]": TestOutcome.FAILED,
    }, results


def test_a_suite_that_cannot_start_says_why(shop):
    shop.write({"tests/conftest.py": "import no_such_module\n"})
    with suite_of(shop.root) as (suite, _):
        (recording,) = suite.recordings(subjects("vat")).values()
    assert not recording.calls
    assert "no_such_module" in recording.problem


DJANGO = {
    "manage.py": 'import os\nos.environ.setdefault("DJANGO_SETTINGS_MODULE", "settings")\n',
    "settings.py": """
        INSTALLED_APPS = ["shop"]
        DATABASES = {"default": {"ENGINE": "django.db.backends.sqlite3", "NAME": "real.sqlite3"}}
    """,
    "shop/__init__.py": "",
    "shop/models.py": """
        from django.db import models

        class Item(models.Model):
            cents = models.IntegerField()

            def doubled(self):
                return self.cents * 2
    """,
    "shop/tests.py": """
        from django.test import TransactionTestCase
        from shop.models import Item

        class ItemTest(TransactionTestCase):
            def test_doubled(self):
                self.assertEqual(Item.objects.create(cents=4).doubled(), 8)
    """,
    "pyproject.toml": """
        [tool.invar.guard]
        allow_effects = ["files"]
        [tool.pytest.ini_options]
        addopts = "-p no:django"
    """,
}


@pytest.mark.parametrize(
    "more, outcome", [("", TestOutcome.PASSED), (', "TEST": {"NAME": "kept.sqlite3"}', TestOutcome.NOT_COLLECTED)]
)
def test_djangos_test_cases_never_meet_the_real_database(sandbox, more, outcome):
    sandbox.write({**DJANGO, "settings.py": DJANGO["settings.py"].replace('"real.sqlite3"', f'"real.sqlite3"{more}')})
    with suite_of(sandbox.root) as (suite, _):
        (result,) = suite.results(["shop/tests.py::ItemTest::test_doubled"], ["shop/models.py::Item.doubled"]).values()
    assert (result.outcome, bool(result.reached)) == (outcome, not more), result
    assert not list(sandbox.root.glob("*.sqlite3"))
