from invar_house_rules import proofs

from invar_core import Basis, Check, Outcome, Report, Verifier, hookimpl
from invar_dev import TemporaryProject

FILES = {"money/tax.py": "RATE = 20\n"}


class Verdicts:
    """Gives the verdicts that a searcher would, so that these tests need none installed."""

    @hookimpl
    def invar_verifiers(self):
        bases = {"money/tax.py::a": Basis.PROVED, "money/tax.py::b": Basis.SAMPLED, "text.py::c": Basis.SAMPLED}
        report = Report(checks=tuple(Check(name, "contract", Outcome.HELD, basis) for name, basis in bases.items()))
        yield Verifier(name="given", domain="python", summary="Gives verdicts.", plan=lambda run: [report])


def outcomes(settings, *flags):
    settings = f'[guard]\nskip_verifiers = ["mypy"]\n[proofs]\n{settings}'
    with TemporaryProject({**FILES, "invar.toml": settings}, plugins=[proofs, Verdicts()]) as project:
        checks = project.invar("guard", "--json", *flags).report.checks
    return {check.subject.rpartition(":")[2]: check.outcome for check in checks if check.kind == "proofs"}


def test_the_flag_fails_what_was_only_sampled():
    assert outcomes("", "--proofs") == {"a": Outcome.HELD, "b": Outcome.VIOLATED}


def test_it_runs_on_request_only():
    assert outcomes("") == {}
    assert outcomes("always = true") == outcomes("", "--proofs")


def test_folders_without_a_contract_do_not_pass():
    assert outcomes('folders = ["billing"]', "--proofs") == {"project": Outcome.UNCHECKED}
