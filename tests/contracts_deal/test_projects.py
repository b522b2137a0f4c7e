"""Whole projects that are written with deal."""

from verdicts import QUICK

PRICES = '''
from deal import post, pre


@pre(lambda cents, percent=10: cents >= 0 and 0 <= percent <= 100)
@post(lambda result: result >= 0)
def discounted(cents: int, percent: int = 10) -> int:
    """Take a share off.

    >>> discounted(200)
    180
    >>> discounted(-1)  # doctest: +ELLIPSIS
    Traceback (most recent call last):
    deal.PreContractError: ...
    """
    return cents - cents * percent // 100
'''
SUBJECT = "src/shop/core/prices.py::discounted"


def test_a_project_of_invar_tools_passes_until_it_has_a_bug(sandbox):
    settings = QUICK + 'core_paths = ["src/shop/core"]\n'
    sandbox.write({"pyproject.toml": settings, "src/shop/core/prices.py": PRICES})
    ran = sandbox.invar("guard", "--json")
    assert (ran.exit_code, ran.checks("contract")[SUBJECT]["outcome"]) == (0, "held"), ran.json["issues"]

    sandbox.write({"src/shop/core/prices.py": PRICES.replace("percent <= 100)", "percent <= 200)")})
    assert [each["subject"] for each in sandbox.invar("guard", "--json").issues("postcondition_violated")] == [SUBJECT]


def test_disabling_deal_gives_no_pass(sandbox):
    module = (
        "import deal\ndeal.disable({})\n@deal.post(lambda result: result > 0)\ndef f(n: int) -> int:\n    return n\n"
    )
    sandbox.write({"a.py": module.format("warn=False"), "pyproject.toml": QUICK})
    assert sandbox.invar("guard", "--json").checks("contract")["a.py::f"]["outcome"] == "violated"
    sandbox.write({"a.py": module.format("permament=True, warn=False")})
    check = sandbox.invar("guard", "--json").checks("contract")["a.py::f"]
    assert (check["outcome"], "permament" in check["detail"]) == ("unchecked", True)
