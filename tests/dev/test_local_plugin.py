"""A rule in a file that the settings name gets all that a packaged rule gets."""

from workspace import ROOT

RULE = (ROOT / "cookbook/house-rules/src/invar_house_rules/__init__.py").read_text(encoding="utf-8")
SETTINGS = '[tool.invar]\nlocal_plugins = [".rules/house.py"]\n'
SOURCE = "def charge(price: float, fee: float) -> float:\n    return price + fee\n"


def found(sandbox):
    return [issue["message"].split()[0] for issue in sandbox.invar("guard", "--static", "--json").issues("float_money")]


def test_editing_the_rule_or_its_options_invalidates_its_cached_findings(sandbox):
    sandbox.write({".rules/house.py": RULE, "pyproject.toml": SETTINGS, "billing.py": SOURCE})
    assert found(sandbox) == found(sandbox) == ["price"]
    assert found(sandbox.write({".rules/house.py": RULE.replace('"cost"', '"fee"')})) == ["price", "fee"]
    options = '[tool.invar.guard.rule_options.float_money]\nwords = ["fee"]\n'
    assert found(sandbox.write({"pyproject.toml": SETTINGS + options})) == ["fee"]


def test_escapes_and_exclusions_apply(sandbox):
    exclusion = '[tool.invar.guard]\nrule_exclusions = [{pattern = "legacy/**", rules = ["float_money"]}]\n'
    escaped = f"# @invar:allow float_money: the vendor's API takes floats\n{SOURCE}"
    files = {"legacy/billing.py": SOURCE, "vendor_api.py": escaped, "billing.py": SOURCE}
    assert found(sandbox.write({".rules/house.py": RULE, "pyproject.toml": SETTINGS + exclusion, **files})) == ["price"]
