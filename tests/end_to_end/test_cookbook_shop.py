"""The shop and its broken variants, through the demo's own runner; and `invar check` over its four real parts."""

import io
import json
import runpy
import sqlite3
from contextlib import closing
from dataclasses import replace
from types import SimpleNamespace

import pytest
from rich.console import Console

from projects import Sandbox
from watching import save, watching
from workspace import ROOT

demo = SimpleNamespace(**runpy.run_path(ROOT / "cookbook/shop-broken/demo.py"))
VARIANTS = {scene.name: scene for scene in demo.VARIANTS}
EVIDENCE = {
    "counterexample": "order_total([Line(",
    "weakened-contract": "may now return",
    "regression": "0 of 5 runs passed, against 30 of 30",
    "corrupted-data": "after tool call 2 (refund)",
    "blocked-query": "The corrected query:",
}
PARTS = ["code", "agents", "data", "queries"]


@pytest.fixture(scope="module")
def first_run(tmp_path_factory):
    folder = tmp_path_factory.mktemp("demo")
    root = demo.fresh_checkout(folder)
    return Sandbox(root), demo.run(demo.SHOP, root, folder)


@pytest.fixture
def shop(first_run):
    """One checkout for all the tests, so that they share its cache. Each starts from the committed files."""
    yield first_run[0]
    first_run[0].git("restore", ".")


def parts(report):
    return {row[0]: row[1] for table in report["tables"] if table["title"] == "Parts" for row in table["rows"]}


def verdicts(report):
    return [(check["subject"], check["kind"], check["outcome"]) for check in report["checks"]]


def test_a_fresh_checkout_passes_in_every_part_and_stays_clean(first_run):
    shop, outcome = first_run
    assert outcome.is_as_expected(demo.SHOP), outcome.text
    assert list(parts(outcome.report).items()) == [(name, "passed") for name in PARTS]
    assert (outcome.report["issues"], demo.git(shop.root, "status", "--porcelain")) == ([], "")
    assert not any(outcome.is_as_expected(scene) for scene in demo.VARIANTS)
    assert not replace(outcome, report=outcome.report | {"checks": []}).is_as_expected(demo.SHOP)


@pytest.mark.parametrize("name", VARIANTS)
def test_each_variant_shows_its_evidence(shop, tmp_path, name):
    screen = io.StringIO()
    with demo.patched(shop.root, VARIANTS[name]):
        is_caught = demo.play(VARIANTS[name], shop.root, tmp_path, Console(file=screen, markup=False, soft_wrap=True))
    assert is_caught, screen.getvalue()
    assert EVIDENCE[name] in screen.getvalue()
    assert EVIDENCE[name] in (tmp_path / f"{name}.html").read_text()

    report = json.loads((tmp_path / f"{name}.json").read_bytes())
    if name == "corrupted-data":
        assert parts(report) == {"agents": "failed", "data": "failed"}
    if name == "blocked-query":
        with closing(sqlite3.connect(shop.root / "test.db")) as database:
            repaired = database.execute(report["issues"][0]["remediations"][0]["params"]["sql"])
            assert sorted(repaired) == [("Ada", 6900), ("Ben", 5300)]


def test_parts_that_cannot_run_make_it_incomplete_and_the_rest_still_run(shop):
    (shop.root / "test.db").rename(shop.root / "kept.db")
    (shop.root / "catalog.yaml").unlink()
    ran = shop.invar("check", "--skip", "agents", "--json")
    (shop.root / "kept.db").rename(shop.root / "test.db")
    assert (ran.exit_code, parts(ran.json)) == (3, {"code": "passed", "data": "incomplete", "queries": "incomplete"})
    assert ran.checks("part")["agents"]["outcome"] == "skipped"


def test_merged_shards_give_the_verdicts_of_one_run(shop, first_run, tmp_path):
    # Each shard must start from the same recorded times, and only a merge changes them.
    files = [str(tmp_path / f"{index}.json") for index in (1, 2)]
    for index, file in enumerate(files, 1):
        assert shop.invar("check", "--shard", f"{index}/2", "--output", file).exit_code == 0
    merged, whole = shop.invar("merge", *files, "--json").json, first_run[1].report
    assert (verdicts(merged), parts(merged)) == (verdicts(whole), parts(whole))


def test_watching_reruns_the_queries_on_a_save_and_the_agents_only_on_request(shop):
    query = "SELECT SUM(total_cents) FROM orders JOIN refunds ON refunds.order_id = orders.id"
    with watching(shop, "check", "--skip", "code") as session:
        assert session.result()["status"] == "passed"
        save(shop, "queries/refund_rate.sql", query)
        while (report := session.result())["status"] == "passed":
            pass
        assert parts(report)["queries"] == "failed"
        assert "held" not in {outcome for _, kind, outcome in verdicts(report) if kind == "agent"}
        session.type("a")
        while not any(verdict[1:] == ("agent", "held") for verdict in verdicts(report)):
            report = session.result()
        assert parts(report) == {"agents": "passed", "data": "passed", "queries": "failed"}
