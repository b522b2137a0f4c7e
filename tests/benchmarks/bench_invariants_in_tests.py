"""What checking invariants adds to each test of a Django project, beside the same statements in a plain fixture."""

import json
import statistics
import sys
from pathlib import Path
from tempfile import TemporaryDirectory
from urllib.parse import urlsplit

from harness import OUR_BIN, ROOT, RUNS, Row, progress, report, run

sys.path.append(str(ROOT / "tests/support"))
from databases import temporary_database

TABLES, INVARIANTS, TESTS = 30, 10, 100
RATIO, IDLE_RATIO = 3, 1.25
STATEMENTS = [f"SELECT id FROM shop_account{number} WHERE balance < 0" for number in range(INVARIANTS)]
MODEL = "class Account{}(models.Model):\n    owner = models.TextField()\n    balance = models.IntegerField()\n"
CONFTEST = f"""
import json, time
import pytest

seconds = {{"test_database": [], "test_no_database": []}}

@pytest.hookimpl(wrapper=True, tryfirst=True)
def pytest_runtest_protocol(item):
    start = time.perf_counter()
    result = yield
    seconds[item.originalname].append(time.perf_counter() - start)
    return result

def pytest_unconfigure():
    print(json.dumps({{name: min(taken) for name, taken in seconds.items()}}))

def pytest_addoption(parser):
    parser.addoption("--by-hand", action="store_true")

@pytest.fixture
def account(db, request):
    from django.db import connection
    from shop.models import Account0

    def check():
        for sql in {STATEMENTS} if request.config.option.by_hand else ():
            with connection.cursor() as cursor:
                cursor.execute(sql)
                assert not cursor.fetchall()

    check()
    yield Account0.objects.create(balance=5)
    check()
"""
TEST_FILE = f"""
import pytest

@pytest.mark.parametrize("amount", range({TESTS}))
def test_database(account, amount):
    account.balance += amount
    account.save()

@pytest.mark.parametrize("amount", range({TESTS}))
def test_no_database(amount):
    assert amount >= 0
"""


def measure(folder, engine, database):
    """For each way of checking, the milliseconds of the quickest test of each kind, which load disturbs least."""
    progress(f"Django's tests on {engine}")
    files = {
        "settings.py": f"INSTALLED_APPS = ['shop']\nDATABASES = {{'default': {database!r}}}",
        "shop/models.py": "from django.db import models\n" + "".join(map(MODEL.format, range(TABLES))),
        "pytest.ini": "[pytest]\npythonpath = .\nDJANGO_SETTINGS_MODULE = settings",
        "invariants.yaml": json.dumps({"invariants": [{"name": f"r{n}", "sql": s} for n, s in enumerate(STATEMENTS)]}),
        "conftest.py": CONFTEST,
        "test_shop.py": TEST_FILE,
    }
    for name, text in files.items():
        (folder / name).parent.mkdir(exist_ok=True, parents=True)
        (folder / name).write_text(text)
    ways = {"none": [], "by hand": ["--by-hand"], "invar": ["--invar-invariants"]}
    taken = {way: [] for way in ways}
    for _ in range(RUNS):
        for way, flags in ways.items():
            plugins = ("--disable-plugin-autoload", "-pdjango", "-pinvar_sql")
            output = run(OUR_BIN, "pytest", "-q", *plugins, *flags, cwd=folder).stdout
            assert (f"{INVARIANTS} invariants checked, in {TESTS} of" in output) == (way == "invar"), output
            taken[way].append(json.loads(output.splitlines()[-1]))
    return {
        (way, test): 1000 * statistics.median(one[test] for one in runs)
        for way, runs in taken.items()
        for test in runs[0]
    }


def rows(folder, engine, database):
    times = measure(folder / engine, engine, database)
    for figure, way, test, limit in (
        (f"A test on {engine}, {times['none', 'test_database']:.1f} ms unchecked", "by hand", "test_database", RATIO),
        ("A test with no database", "none", "test_no_database", IDLE_RATIO),
    ):
        baseline, ours = times[way, test], times["invar", test]
        shown = (f"{baseline:.2f} ms", f"{ours:.2f} ms", f"{ours / baseline:.2f}x", f"at most {limit}x")
        yield Row(figure, *shown, ours / baseline <= limit)


if __name__ == "__main__":
    with TemporaryDirectory() as scratch, temporary_database("postgres", scratch) as made:
        url = urlsplit(made.url)
        login = {"USER": url.username, "PASSWORD": url.password, "HOST": url.hostname, "PORT": url.port}
        found = [
            *rows(Path(scratch), "PostgreSQL", {"ENGINE": "django.db.backends.postgresql", "NAME": made.name, **login}),
            *rows(Path(scratch), "SQLite", {"ENGINE": "django.db.backends.sqlite3", "NAME": ":memory:"}),
        ]
    sys.exit(report(f"{INVARIANTS} invariants in each test", found))
