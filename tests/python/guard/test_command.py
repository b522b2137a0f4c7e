"""`invar guard` as a user runs it: its flags, its report and its cache."""

import os
import signal
import sqlite3
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest

from projects import INVAR

AVERAGE = '''
from invar_runtime import post, pre


@pre(lambda items: len(items) > 0)
@post(lambda result: result >= 0)
def average(items: list[float]) -> float:
    """
    >>> average([1.0, 3.0])
    2.0
    """
    return sum(items) / len(items)
'''
FEE = '''
from invar_runtime import post, pre

from shop.core.rates import rate


@pre(lambda cents: cents >= 0)
@post(lambda result: result >= 0)
def fee(cents: int) -> int:
    """
    >>> fee(0)
    0
    """
    return cents * rate // 100
'''
SHOP = {
    "src/shop/core/fees.py": FEE,
    "src/shop/core/rates.py": "from shop.core.base import BASE\n\nrate = BASE + 1\n",
    "src/shop/core/base.py": "BASE = 2\n",
}
NO_MYPY = '[guard]\nskip_verifiers = ["mypy"]\n'
SUBJECT = "src/shop/core/fees.py::fee"


def test_the_average_that_is_wrong_for_negative_items_is_refuted(sandbox):
    ran = sandbox.write({"src/app/core/stats.py": AVERAGE}).invar("guard", "--json")
    [issue] = ran.json["issues"]
    assert (ran.exit_code, ran.json["status"], issue["code"]) == (1, "failed", "postcondition_violated")
    assert (issue["evidence"]["call"], issue["evidence"]["result"]) == ("average([-1.0])", "-1.0")
    assert issue["location"] == {"file": "src/app/core/stats.py", "line": 6, "column": 1}

    text = sandbox.invar("guard", "--verbose").stdout
    for part in (
        "def average(items",
        "next:",
        "Files: 1",
        "Contract coverage: 100%",
        "Code health",
        "crosshair",
        "FAILED",
    ):
        assert part in text


def test_a_counterexample_that_needs_nan_says_so(sandbox):
    source = AVERAGE.replace("sum(items) / len(items)", "abs(items[0]) + 1")
    [issue] = sandbox.write({"stats.py": source}).invar("guard", "--json").issues("postcondition_violated")
    assert issue["evidence"]["call"] == "average([float('nan')])"
    assert "NaN" in issue["message"]
    assert "isfinite" in issue["remediations"][0]["description"]


def test_a_change_two_imports_away_is_verified_again(sandbox):
    def contract():
        check = sandbox.invar("guard", "--json").checks("contract")[SUBJECT]
        return check["outcome"], check["cached"]

    sandbox.write(SHOP)
    assert [contract(), contract()] == [("held", False), ("held", True)]
    sandbox.write({"src/shop/core/base.py": "BASE =-2\n"})
    assert [contract(), contract()] == [("violated", False), ("violated", True)]
    sandbox.write({"pyproject.toml": "[tool.invar.guard]\nmax_examples = 50\n"})
    assert contract() == ("violated", False)


def test_a_data_file_or_dynamic_import_that_was_read_is_part_of_the_key(sandbox):
    rates = "import importlib\nrate = int(open('rate.txt').read()) + importlib.import_module('shop.core.base').BASE\n"
    sandbox.write({**SHOP, "src/shop/core/rates.py": rates, "rate.txt": "1"})
    outcomes = []
    for change in ({}, {"rate.txt": "-5"}, {"src/shop/core/base.py": "BASE = 9\n"}):
        outcomes.append(sandbox.write(change).invar("guard", "--json").checks("contract")[SUBJECT]["outcome"])
    assert outcomes == ["held", "violated", "held"]


READERS = {
    "listed": "K = min(int(each.read_text()) for each in Path('rates').glob('*.txt'))",
    "asked": "K = 0 if Path('override.txt').exists() else 1",
    "queried": "K = sqlite3.connect('rates.db').execute('pragma user_version').fetchone()[0]",
    "outside": "sys.path.append('../library')\nfrom library_rates import K",
}
READER = """
import sqlite3, sys
from pathlib import Path
from invar_runtime import post
{}

@post(lambda result: result > 0)
def rate(is_new: bool) -> int:
    return K
"""


def test_folders_databases_and_source_outside_the_project_are_part_of_the_key(sandbox):
    def verdicts():
        checks = sandbox.invar("guard", "app", "--json").checks("contract")
        return [(check["outcome"], check["cached"]) for check in checks.values()]

    def set_version(number):
        with closing(sqlite3.connect(sandbox.root / "app/rates.db")) as database:
            database.execute(f"pragma user_version = {number}")

    sandbox.write({f"app/{name}.py": READER.format(top) for name, top in READERS.items()})
    sandbox.write({"app/invar.toml": NO_MYPY, "app/rates/a.txt": "1", "library/library_rates.py": "K = 1"})
    set_version(1)
    assert verdicts() == [("held", False)] * 4
    sandbox.write({"app/notes.md": "unrelated"})
    assert verdicts() == [("held", True)] * 4
    sandbox.write({"app/rates/b.txt": "0", "app/override.txt": "", "library/library_rates.py": "K = -1"})
    set_version(0)
    assert verdicts() == [("violated", False)] * 4


def test_a_variable_that_was_read_is_part_of_the_key(sandbox):
    def verdict(**variables):
        [check] = sandbox.invar("guard", "--json", **variables).checks("contract").values()
        return check["outcome"], check["cached"]

    sandbox.write({"rates.py": READER.format("import os\nK = int(os.getenv('RATE', '1'))"), "invar.toml": NO_MYPY})
    assert [verdict(), verdict(UNREAD="1")] == [("held", False), ("held", True)]
    assert [verdict(RATE="0"), verdict(RATE="0")] == [("violated", False), ("violated", True)]


def test_a_failing_input_is_tried_first_after_an_edit(sandbox):
    sandbox.write({"stats.py": AVERAGE}).invar("guard")
    sandbox.write({"stats.py": AVERAGE + "EDITED = True\n"})
    [check] = sandbox.invar("guard", "--json").checks("contract").values()
    assert check["detail"] == "refuted by a kept input"

    sandbox.write({"stats.py": AVERAGE.replace("list[float]", "list[bool]")})
    [check] = sandbox.invar("guard", "--json").checks("contract").values()
    assert check["outcome"] == "held"


def test_the_same_seed_gives_the_same_report_with_any_number_of_workers(sandbox):
    def report(jobs):
        found = sandbox.invar("guard", "--json", "--no-cache", "--seed", "7", "--jobs", jobs).json
        return [{**check, "seconds": 0} for check in found["checks"]], found["issues"]

    sandbox.write({**SHOP, "src/shop/core/stats.py": AVERAGE})
    assert report("1") == report("2")
    assert not (sandbox.root / ".invar").exists()


def test_spawned_workers_give_the_same_verdicts(sandbox):
    sandbox.write({**SHOP, "src/shop/core/stats.py": AVERAGE, "invar.toml": 'start_method = "spawn"\n'})
    checks = sandbox.invar("guard", "--json").checks("contract")
    assert [(check["outcome"], check["basis"]) for check in checks.values()] == [("held", "proved"), ("violated", None)]


def test_a_corrupt_cache_and_two_guards_at_once_change_no_verdict(sandbox):
    sandbox.write({"stats.py": AVERAGE})
    with ThreadPoolExecutor() as pool:
        assert [ran.exit_code for ran in pool.map(lambda _: sandbox.invar("guard"), range(2))] == [1, 1]
    for file in (sandbox.root / ".invar/cache").rglob("*"):
        if file.is_file():
            file.write_bytes(file.read_bytes().replace(b"violated", b"held")[:-3])
    ran = sandbox.invar("guard", "--json")
    assert ran.exit_code == 1
    assert "damaged" in ran.stderr
    assert ran.checks("types")["stats.py"]["outcome"] == "held"


@pytest.mark.parametrize("flag", ["--static", "--contracts-only", "-c"])
def test_flags_that_run_no_code_skip_the_contracts(sandbox, flag):
    sandbox.write({"core/stats.py": f"{AVERAGE}\nraise SystemExit('imported')\n"})
    ran = sandbox.invar("guard", flag, "--json")
    assert ran.exit_code == 0
    assert [check["outcome"] for check in ran.json["checks"]] == ["skipped"]


@pytest.mark.zoned
def test_strict_fails_on_a_warning(sandbox):
    sandbox.write({"core/stats.py": AVERAGE.replace(">>>", "")})
    assert [sandbox.invar("guard", "--static", *flags).exit_code for flags in ([], ["--strict"])] == [0, 1]


def test_changed_checks_what_imports_the_change(sandbox):
    assert sandbox.write(SHOP).invar("guard", "--changed").exit_code == 2
    sandbox.commit()
    clean = sandbox.invar("guard", "--changed")
    assert clean.exit_code == 0
    assert "Nothing has changed" in clean.stdout
    assert sandbox.write({"src/shop/core/base.py": "BASE = -2\n"}).invar("guard", "--changed").exit_code == 1


def test_changed_checks_what_rests_on_data_a_stub_an_example_or_settings(sandbox):
    def checked(change):
        sandbox.commit()
        return sandbox.write(change).invar("guard", "--changed", "--json").json["summary"]["files_checked"]

    files = {
        "rates.py": "open('data/rates.csv')",
        "cart.py": '""">>> import rates"""',
        "tax.py": "",
        "data/rates.csv": "1",
    }
    sandbox.write({**files, "tax.py": "", "guide.py": '"""\n>>> import tax\n"""', "invar.toml": NO_MYPY})
    assert checked({"README.md": "Rates"}) == 0
    assert checked({"data/rates.csv": "2"}) == 1
    assert checked({"cart.pyi": ""}) == 1
    assert checked({"tax.py": "RATE = 1"}) == 2
    assert checked({"mypy.ini": "[mypy]"}) == 4


def test_nothing_to_check_is_no_pass(sandbox):
    assert sandbox.invar("guard").exit_code == 3
    assert sandbox.invar("guard", "absent").exit_code == 2
    ran = sandbox.write({"core/broken.py": "def (:\n"}).invar("guard")
    assert ran.exit_code == 3
    assert "core/broken.py" in ran.stdout


CRASHING = """
from invar_core import Verifier, hookimpl
from invar_python import Searcher

def crash(_):
    raise RuntimeError("engine fault")

@hookimpl
def {hook}():
    yield {descriptor}
"""


def test_a_crashing_verifier_makes_the_run_incomplete(sandbox):
    plugin = CRASHING.format(
        hook="invar_verifiers", descriptor='Verifier(name="x", domain="python", summary="", plan=crash)'
    )
    ran = sandbox.write({**SHOP, ".x.py": plugin, "invar.toml": 'local_plugins = [".x.py"]'}).invar("guard", "--json")
    assert ran.exit_code == 3
    assert "engine fault" in ran.checks("verifier")["x"]["detail"]
    assert ran.checks("contract")[SUBJECT]["outcome"] == "held"


def test_a_skipped_verifier_is_reported_and_never_run(sandbox):
    settings = '[guard]\nskip_verifiers = ["mypy", "pyright"]'
    ran = sandbox.write({"a.py": 'n: int = ""', "invar.toml": settings}).invar("guard", "--json")
    assert ran.exit_code == 0
    assert ran.checks("verifier")["mypy"]["outcome"] == "skipped"
    assert "skip_verifiers names 'pyright'" in ran.stdout + ran.stderr


def test_a_crashing_searcher_leaves_the_others_verdict_standing(sandbox):
    plugin = CRASHING.format(hook="invar_searchers", descriptor='Searcher(name="x", summary="", search=crash, order=1)')
    ran = sandbox.write({**SHOP, ".x.py": plugin, "invar.toml": 'local_plugins = [".x.py"]'}).invar("guard", "--json")
    check = ran.checks("contract")[SUBJECT]
    assert check["outcome"] == "held"
    assert "x: gave up, it crashed (RuntimeError: engine fault)" in check["detail"]


def test_ctrl_c_leaves_no_process(sandbox):
    source = """
    import os, time
    from invar_runtime import post

    with open("worker.pid", "w") as file:
        file.write(str(os.getpid()))

    @post(lambda result: result is None)
    def wait(flag: bool) -> None:
        time.sleep(600)
    """
    sandbox.write({"waiting.py": source, "invar.toml": '[guard]\ntimeout_call = 600\nallow_effects = ["files"]'})
    marker = sandbox.root / "worker.pid"
    with subprocess.Popen([INVAR, "guard"], cwd=sandbox.root, stderr=subprocess.PIPE, text=True) as guard:
        while not (marker.exists() and marker.read_text()):
            assert guard.poll() is None
            time.sleep(0.05)
        guard.send_signal(signal.SIGINT)
        assert guard.wait(60) == 130
        assert "Traceback" not in guard.stderr.read()
    with pytest.raises(ProcessLookupError):
        os.kill(int(marker.read_text()), 0)
