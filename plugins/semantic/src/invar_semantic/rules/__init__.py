"""The query rules. Every `invar guard` imports these modules, so none of them imports sqlglot at its top."""

from collections.abc import Iterator
from importlib import import_module
from pkgutil import iter_modules

from invar_core import Rule
from invar_semantic.rules.declaring import Finding, query_rule

__all__ = ["Finding", "query_rule"]


def built_in_rules() -> Iterator[Rule]:
    """The rules of every module in this package."""
    for module in iter_modules(__path__):
        members = vars(import_module(f"{__name__}.{module.name}")).values()
        yield from (member for member in members if isinstance(member, Rule))
