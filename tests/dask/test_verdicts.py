import sqlite3
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest

from clusters import package, until

SETTINGS = '[guard]\ncore_paths = ["core"]\nmax_examples = 20\nmax_paths = 5\n'
PRICES = '''
from invar_runtime import post, pre


@pre(lambda cents: cents >= 0)
@post(lambda result: result >= 0)
def with_fee(cents: int) -> int:
    """
    >>> with_fee(1)
    6
    """
    return cents + 5


@post(lambda result: result >= 0)
def with_coupon(cents: int) -> int:
    """
    >>> with_coupon(7)
    2
    """
    return cents - 5
'''
READER = '"""\n>>> open("{}").read()\n\'7\'\n"""\n'
AGENT_TESTS = """
import os
import sqlite3

from invar_agents import AgentResult, PythonAdapter, agent_test, expect


def agent(text):
    if text == "overdraw":
        with sqlite3.connect(os.environ.get("DATABASE_URL", "app.db").removeprefix("sqlite:///")) as database:
            database.execute("UPDATE accounts SET balance = -1")
    return AgentResult(input=text, final_output="Hello there")


@agent_test(runs=3)
def test_answers():
    return expect(PythonAdapter().run(agent, "hello")).final_output_contains("Hello there").verify()


@agent_test()
def test_answers_wrongly():
    return expect(PythonAdapter().run(agent, "hello")).final_output_contains("sorry").verify()
"""
WRITING_TEST = """

@agent_test()
def test_overdraws():
    return expect(PythonAdapter().run(agent, "overdraw")).final_output_contains("Hello there").verify()
"""


def verdicts(ran):
    checks = sorted((each["subject"], each["kind"], each["outcome"], each["detail"]) for each in ran.json["checks"])
    return (
        ran.exit_code,
        checks,
        sorted((each["code"], each["subject"], each["message"]) for each in ran.json["issues"]),
    )


def outcomes(ran, kind):
    return {subject.rpartition("::")[2]: check["outcome"] for subject, check in ran.checks(kind).items()}


def test_the_guard_gives_the_verdicts_of_a_local_run_and_keeps_counterexamples(sandbox, cluster):
    files = {"core/prices.py": PRICES, "typo.py": "count: int = 'one'\n", "rates.py": READER.format("rate.txt")}
    sandbox.write({"invar.toml": SETTINGS, "rate.txt": "7", **files}).commit()
    sandbox.write({"core/prices.py": PRICES.replace("result >= 0", "result >= -9", 1)})
    flags = ("guard", "--json", "--mutation", "--base", "HEAD")
    remote = sandbox.invar(*flags, *cluster.flags)
    assert verdicts(remote) == verdicts(sandbox.invar(*flags, "--no-cache"))
    assert {each["kind"] for each in remote.json["checks"]} >= {"contract", "doctest", "types", "mutation", "weakening"}
    assert outcomes(remote, "contract") == {"with_fee": "held", "with_coupon": "violated"}
    assert "unchecked" not in (outcomes(remote, "mutation")["with_fee"], *outcomes(remote, "weakening").values())
    # The local run kept nothing, so the example can only be the one that a worker found.
    sandbox.write({"core/prices.py": PRICES.replace("cents - 5", "max(cents - 5, 0)")})
    sandbox.invar("guard", "--fix", *cluster.flags)
    assert (sandbox.root / "core/prices.py").read_text().count(">>> with_coupon(") == 2


def test_verdicts_are_the_same_when_a_worker_is_killed_half_way(sandbox, own_cluster, tmp_path_factory):
    sign = tmp_path_factory.mktemp("sign") / "reached"
    stall = 'import os, time\nif "SIGN" in os.environ:\n    open(os.environ["SIGN"], "w")\n    time.sleep(600)\n'
    settings = f'{SETTINGS}timeout_import = 600\nallow_effects = ["files"]'
    sandbox.write({"invar.toml": settings, "core/prices.py": stall + PRICES})
    victim = own_cluster.add_worker(threads=2, SIGN=str(sign))
    with ThreadPoolExecutor(1) as thread:
        running = thread.submit(sandbox.invar, "guard", "--json", "--no-cache", *own_cluster.flags)
        until(sign.exists)
        own_cluster.add_worker()
        victim.kill()
    assert "was lost during a job" in running.result().stderr
    assert verdicts(running.result()) == verdicts(sandbox.invar("guard", "--json", "--no-cache"))
    assert outcomes(running.result(), "contract") == {"with_fee": "held", "with_coupon": "violated"}


def test_a_check_that_reads_a_file_that_was_not_sent_is_unchecked_until_it_is_included(sandbox, cluster):
    sandbox.write({"invar.toml": "", ".gitignore": "*.txt", "rate.txt": "7", "rates.py": READER.format("rate.txt")})
    sandbox.commit()
    check = sandbox.invar("guard", "--json", *cluster.flags).checks("doctest")["rates.py"]
    assert check["outcome"] == "unchecked" and "rate.txt, which was not sent" in check["detail"]
    sandbox.write({"invar.toml": '[dask]\ninclude = ["rate.txt"]'})
    assert outcomes(sandbox.invar("guard", "--json", *cluster.flags), "doctest") == {"rates.py": "held"}
    assert sandbox.invar("guard", "--json").checks("doctest")["rates.py"]["cached"]


def test_results_from_another_environment_are_not_cached(sandbox, own_cluster):
    sandbox.write({"invar.toml": "", "extra.py": '"""\n>>> import only_there\n"""\n'})
    own_cluster.add_worker({**package("only_there", "1.0"), "only_there.py": ""})
    remote = sandbox.invar("guard", "--json", *own_cluster.flags)
    assert outcomes(remote, "doctest") == {"extra.py": "held"} and "also only-there" in remote.stderr
    assert outcomes(sandbox.invar("guard", "--json"), "doctest") == {"extra.py": "skipped"}


def test_agent_tests_give_the_verdicts_of_a_local_run(sandbox, cluster):
    sandbox.write({"invar.toml": "", "test_agent.py": AGENT_TESTS})
    remote = sandbox.invar("agent", "test", "--json", "--jobs", "2", *cluster.flags)
    assert outcomes(remote, "agent") == {"test_answers": "held", "test_answers_wrongly": "violated"}
    assert verdicts(remote) == verdicts(sandbox.invar("agent", "test", "--json"))


@pytest.fixture
def bank(sandbox):
    with closing(sqlite3.connect(sandbox.root / "app.db")) as database:
        database.executescript("CREATE TABLE accounts (balance int); INSERT INTO accounts VALUES (10);")
    return sandbox.write(
        {
            "invariants.yaml": "invariants:\n  - name: solvent\n    sql: SELECT * FROM accounts WHERE balance < 0\n",
            "invar.toml": '[invariants]\ndatabase = "sqlite:///app.db"\n',
            "test_agent.py": AGENT_TESTS.partition("\n\n@agent_test")[0] + WRITING_TEST,
        }
    )


def test_a_run_watcher_checks_invariants_on_the_worker(bank, cluster):
    remote = bank.invar("agent", "test", "--json", *cluster.flags)
    assert "worker's copy" not in remote.stderr  # of the cache, which the job fills
    assert outcomes(remote, "agent") == {"test_overdraws": "violated"} and "solvent" in remote.stdout


def test_data_that_agent_tests_leave_is_never_lost_on_a_worker(bank, cluster):
    bank.write(
        {"invar.toml": '[invariants]\ndatabase = "sqlite:///app.db"\n[agents-sql]\nenabled = false\nbranch = false\n'}
    )
    [check] = bank.invar("agent", "test", "--json", *cluster.flags).checks("agent").values()
    assert check["outcome"] == "unchecked" and "copy of app.db" in check["detail"]
    whole = bank.invar("check", "--json", "--skip", "code", *cluster.flags)
    assert outcomes(whole, "invariant") == {"solvent": "violated"} and "ran on this machine" in whole.stderr
