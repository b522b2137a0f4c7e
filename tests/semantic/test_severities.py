"""The codes in the catalog's `rules.severities`."""

import pytest

from analytics import CATALOG, HOUSE_RULE
from invar_core import UsageError
from invar_semantic import SemanticKernel


def with_severities(sandbox, *codes):
    entries = "".join(f"    {code}: warn\n" for code in codes)
    return sandbox.write({"catalog.yaml": f"rules:\n  severities:\n{entries}{CATALOG}"})


def test_a_misspelt_code_stops_the_gate_and_is_listed_with_its_line(sandbox):
    with_severities(sandbox, "chasm_trap", "JOIN_FANOUT", "UNKNOWN_METRIC")
    with pytest.raises(UsageError, match="JOIN_FANOUT") as raised:
        SemanticKernel.from_file(sandbox.root / "catalog.yaml")
    assert "JOIN_FAN_OUT" in raised.value.next_step
    ran = sandbox.invar("query", "catalog", "check", "--json")
    assert (ran.exit_code, [issue["location"]["line"] for issue in ran.issues("UNKNOWN_RULE")]) == (1, [4, 5])


def test_the_code_of_a_plugins_rule_is_known(sandbox):
    files = {"house.py": HOUSE_RULE, "invar.toml": 'local_plugins = ["house.py"]'}
    with_severities(sandbox.write(files), "PROVISIONAL", "UNAUDITED")
    ran = sandbox.invar("query", "validate", "--sql", "SELECT SUM(amount) FROM refunds", "--json")
    assert (ran.exit_code, ran.json["summary"]["warnings"]) == (0, 2)
