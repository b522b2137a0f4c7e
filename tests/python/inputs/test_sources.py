"""Inputs from a function's callers, and from whatever Hypothesis can build."""

from pathlib import Path

from verdicts import calls_that_pass, disagreements, guarded

CASES = Path(__file__).with_name("cases") / "sources"


def test_verdicts_and_pasted_calls(tmp_path):
    ran = guarded(CASES, tmp_path)
    for case in (CASES / "called.py", CASES / "strategies_given.py"):
        assert disagreements(ran, case) == {}
        assert calls_that_pass(ran, case, tmp_path) == []


def test_a_new_caller_is_noticed_by_a_warm_run(sandbox):
    source = (
        "from invar_runtime import post\n@post(lambda result: result)\ndef same(value):\n    return value == value\n"
    )
    sandbox.write({"same.py": source, "invar.toml": '[guard]\nskip_verifiers = ["mypy"]'})
    outcomes = []
    for argument in ("input()", "1.5"):
        ran = sandbox.write({"main.py": f"import same\nsame.same({argument})\n"}).invar("guard", "--json")
        outcomes.append(ran.checks("contract")["same.py::same"]["outcome"])
    assert outcomes == ["unchecked", "violated"]
