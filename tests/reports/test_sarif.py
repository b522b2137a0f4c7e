import gzip
import json
import random
from pathlib import Path

import pytest
from jsonschema import Draft4Validator

from invar_core import Check, Issue, Kernel, Location, Outcome, Report, Severity
from invar_reports import sarif
from sample_reports import HOSTILE, INCOMPLETE, PASSED, STATS, mixed, saying

SCHEMA = Draft4Validator(json.loads((Path(__file__).parent / "sarif-schema/sarif-2.1.0-rtm.5.json").read_bytes()))


def run_of(report, root):
    log = json.loads(sarif.render(report, root), parse_constant=pytest.fail)
    SCHEMA.validate(log)
    [run] = log["runs"]
    assert_github_accepts(run)
    return run


def assert_github_accepts(run):
    """What GitHub's page "SARIF support for code scanning" requires beyond the schema."""
    for rule in run["tool"]["driver"]["rules"]:
        assert rule["id"] and rule["help"]["text"] and len(rule["properties"]["tags"]) <= 20
        assert all(0 < len(rule[key]["text"]) <= 1024 for key in ("shortDescription", "fullDescription"))
    assert len(run["results"]) <= 25_000
    for result in run["results"]:
        place = result["locations"][0]["physicalLocation"]
        region = place["region"]
        assert result["message"]["text"] and place["artifactLocation"]["uri"]
        assert (region["startLine"], region["startColumn"]) < (region["endLine"], region["endColumn"])
    assert len({result["partialFingerprints"]["primaryLocationLineHash"] for result in run["results"]}) == len(
        run["results"]
    )


def at(*locations, message="wrong", code="rule"):
    return Report(issues=tuple(Issue(code, Severity.BLOCK, "f", message, each) for each in locations), files_checked=1)


def uris(run):
    return [result["locations"][0]["physicalLocation"]["artifactLocation"]["uri"] for result in run["results"]]


def test_every_result_has_a_rule_and_a_file(root):
    run = run_of(mixed(), root)
    rules = run["tool"]["driver"]["rules"]
    assert [result["level"] for result in run["results"]] == ["error"] * 4 + ["warning"] * 2
    assert all(rules[result["ruleIndex"]]["id"] == result["ruleId"] for result in run["results"])
    assert uris(run)[:2] == ["src/stats.py", "pyproject.toml"]
    assert run["results"][1]["properties"]["evidence"]["rows"][0] == [9007199254740993, None, -4.5]
    assert run["invocations"][0]["executionSuccessful"]


@pytest.mark.parametrize("name", INCOMPLETE)
def test_an_incomplete_run_is_a_result_that_github_takes(name, root):
    run = run_of(INCOMPLETE[name], root)
    [invocation], [result] = run["invocations"], run["results"]
    assert (invocation["executionSuccessful"], invocation["exitCode"]) == (result["ruleId"] != "nothing_checked", 3)


def test_a_run_that_broke_off_cannot_close_alerts(root):
    broken_off = Report(checks=(Check("project", "run", Outcome.UNCHECKED),))
    assert not run_of(broken_off, root)["invocations"][0]["executionSuccessful"]


def test_a_complete_run_is_successful_and_a_bare_violation_is_a_result(root):
    for report, results in ((PASSED, 0), (Report(checks=(Check("x", "query", Outcome.VIOLATED),)), 1)):
        run = run_of(report, root)
        assert (run["invocations"][0]["executionSuccessful"], len(run["results"])) == (True, results)


def test_an_installed_rule_gives_its_documentation(root):
    rule = next(each for each in Kernel(root).registry.collect("invar_rules").values() if "{" not in each.summary)
    [described] = run_of(at(None, code=rule.name), root)["tool"]["driver"]["rules"]
    assert described["shortDescription"]["text"] == rule.summary


def test_uris_are_encoded_and_start_at_the_repository(root):
    (root / ".git").mkdir()
    report = at(Location("a b/é#.py", 0, 0), Location("../other.py", 2), Location("/etc/passwd", 1))
    assert uris(run_of(report, root / "src")) == ["src/a%20b/%C3%A9%23.py", "other.py", "src/stats.py"]


def test_fingerprints_are_distinct_and_survive_moves_and_new_messages(root):
    def fingerprints(*lines, message):
        run = run_of(at(*(Location("src/stats.py", line) for line in lines), message=message), root)
        return [result["partialFingerprints"]["invar/v1"] for result in run["results"]]

    before = fingerprints(4, 5, 5, message="f(1)")
    (root / "src/stats.py").write_text("\n\n" + STATS)
    assert len(set(before)) == 3
    assert fingerprints(6, 7, 7, message="f(2)") == before
    assert fingerprints(7, message="f(2)") == before[1:2]


def test_users_text_is_neither_a_placeholder_nor_a_link(root):
    text = run_of(saying(HOSTILE), root)["results"][0]["message"]["text"]
    assert "{{0}}" in text
    assert r"\[link\](" in text


def test_a_link_is_resolved_and_empty_or_long_text_is_made_to_fit(root):
    (root / "link.py").symlink_to("src/stats.py")
    assert uris(run_of(at(Location("link.py", 4), message="", code="{long}" * 300), root)) == ["src/stats.py"]


def test_past_the_count_the_mildest_results_are_left_out_and_counted(root, monkeypatch):
    monkeypatch.setattr(sarif, "_MAX_RESULTS", 3)
    first, *rest = run_of(mixed(), root)["results"]
    assert (first["ruleId"], first["level"]) == ("results_left_out", "error")
    assert "4 more findings" in first["message"]["text"]
    assert [result["level"] for result in rest] == ["error"] * 2


def test_past_the_size_properties_go_before_results(root, monkeypatch):
    monkeypatch.setattr(sarif, "_MAX_GZIPPED_BYTES", 10_000)
    noise = random.Random(0).randbytes
    checks = (Check("x", "query", Outcome.SKIPPED, detail=noise(20_000).hex()),)
    for size, is_whole in ((1, True), (2000, False)):
        issues = tuple(Issue("rule", Severity.BLOCK, "f", noise(size).hex()) for _ in range(20))
        log = sarif.render(Report(checks=checks, issues=issues), root)
        codes = [result["ruleId"] for result in json.loads(log)["runs"][0]["results"]]
        assert len(gzip.compress(log.encode())) <= 10_000
        assert (codes == ["rule"] * 20, "results_left_out" in codes) == (is_whole, not is_whole)
