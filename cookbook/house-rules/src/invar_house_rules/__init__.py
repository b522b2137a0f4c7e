"""A team's own rules."""

import ast
from collections.abc import Iterator

from invar_core import Rule, Severity, hookimpl
from invar_python import Finding, Module, rule


@rule(
    severity=Severity.BLOCK,
    category="money",
    reason="A float cannot hold most decimal fractions, so sums of money drift.",
    bad="def charge(unit_price: float) -> None: ...",
    good="def charge(unit_price: int) -> None: ...",
    next_step="Use whole cents, or Decimal.",
)
def float_money(module: Module) -> Iterator[Finding]:
    """A parameter holds money in a float."""
    words = set(module.settings.rule_options.get("float_money", {}).get("words", ["price", "amount", "cost"]))
    for parameter in module.nodes(ast.arg):
        is_float = parameter.annotation and module.resolve(parameter.annotation) == "builtins.float"
        if is_float and words & set(parameter.arg.lower().split("_")):
            yield Finding(parameter, f"{parameter.arg} is money in a float")


@hookimpl
def invar_rules() -> Iterator[Rule]:
    yield float_money
