"""The public module for audits that compare a project with its version at a git commit."""

from typing import TYPE_CHECKING

from invar_core import lazy_exports

if TYPE_CHECKING:
    from invar_python.contracts.target import SwitchedOff
    from invar_python.contracts.terms import ClassTerms, Terms, constructor_defaults, search_recipes
    from invar_python.harness.versions import Versions
    from invar_python.inputs.shapes import OMITTED
    from invar_python.static.history import History, Rulebook, Version
    from invar_python.static.parsing import undisturbed
else:
    __getattr__ = lazy_exports(
        "invar_python",
        {
            "contracts.target": ["SwitchedOff"],
            "contracts.terms": ["ClassTerms", "Terms", "constructor_defaults", "search_recipes"],
            "harness.versions": ["Versions"],
            "inputs.shapes": ["OMITTED"],
            "static.history": ["History", "Rulebook", "Version"],
            "static.parsing": ["undisturbed"],
        },
    )

__all__ = [
    "OMITTED",
    "ClassTerms",
    "History",
    "Rulebook",
    "SwitchedOff",
    "Terms",
    "Version",
    "Versions",
    "constructor_defaults",
    "search_recipes",
    "undisturbed",
]
