from invar_house_rules import ibans

from invar_dev import TemporaryProject

FILES = {
    "bank.py": """
        from typing import NewType
        from invar_runtime import post

        Iban = NewType("Iban", str)

        @post(lambda result: result == 1)
        def remainder(iban: Iban) -> int:
            return int(f"{iban[4:]}1314{iban[2:4]}") % 97

        @post(lambda result: len(result) == 8)
        def bank_code(iban: Iban) -> str:
            return str(int(iban[4:12]))
    """,
    "invar.toml": '[guard]\nskip_verifiers = ["mypy"]',
}


def test_every_input_is_an_iban_and_the_counterexample_is_the_simplest():
    with TemporaryProject(FILES, plugins=[ibans]) as project:
        report = project.invar("guard", "--json").report
    outcomes = {check.subject: check.outcome for check in report.checks if check.kind == "contract"}
    assert outcomes == {"bank.py::remainder": "held", "bank.py::bank_code": "violated"}
    [call] = (issue.evidence["call"] for issue in report.issues if "call" in issue.evidence)
    assert call == "bank_code('DE36000000000000000000')"
