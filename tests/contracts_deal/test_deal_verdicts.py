"""The guard judges the model-written functions in cases/ as deal itself does."""

from pathlib import Path

from verdicts import calls_that_pass, disagreements, guarded

CASES = Path(__file__).with_name("cases")


def test_each_case_gets_its_verdict_and_deal_agrees(tmp_path):
    ran = guarded(CASES, tmp_path)
    for case in CASES.glob("*.py"):
        assert disagreements(ran, case) == {}
        assert calls_that_pass(ran, case, tmp_path) == []
