"""What a project may need from a plugin that is not installed, which therefore cannot say so itself.

It is what lets the guard report a check as missing, and name the package. No other module here may name a plugin.
"""

LAYERS = ("mypy", "doctest", "hypothesis", "crosshair")
"""The report lists these as "not installed", so that a pass shows what it leaves out."""

NO_SEARCHER = "Install invar-verify-hypothesis or invar-verify-crosshair"
NO_TEST_RUNNER = "Install invar-tests-pytest"
NO_COMPARING_AUDIT = "Install invar-verify-strength"

GUARD_KEYS = ("mutation_enabled", "mutation_timeout", "timeout_mypy")
AUDITS_BY_KEY = {"mutation_enabled": ("mutation", "Install invar-verify-strength")}
"""The audit that a key switches on, and how to get it."""

CONTRACT_DECORATORS = {"deal": ("pre", "post", "ensure"), "icontract": ("require", "ensure")}
CLASS_DECORATORS = ("deal.inv", "icontract.invariant")
DECORATORS_OF_ANY_KIND = ("deal.chain",)
"""These join other decorators, so only an import can tell whether they make a contract."""
CONTRACT_LIBRARIES = frozenset(("invar_runtime", "invar", *CONTRACT_DECORATORS))


def no_contract_reader(library: str) -> str:
    return f"Install the plugin invar-contracts-{library}"
