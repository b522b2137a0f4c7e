"""The public module for audits that compare a project with its version at a git commit."""

from typing import TYPE_CHECKING

from invar_core import lazy_exports

if TYPE_CHECKING:
    from invar_python.contracts.target import SwitchedOff
    from invar_python.engine.inputs.shapes import OMITTED
    from invar_python.fixing.observing import doctests_for
    from invar_python.static.files.parsing import undisturbed
    from invar_python.versions.history import History, Rulebook, Version
    from invar_python.versions.loading import Versions
    from invar_python.versions.terms import ClassTerms, Terms, constructor_defaults, search_recipes
    from invar_python.versions.translation import Translation, paired
else:
    __getattr__ = lazy_exports(
        "invar_python",
        {
            "contracts.target": ["SwitchedOff"],
            "versions.terms": ["ClassTerms", "Terms", "constructor_defaults", "search_recipes"],
            "versions.translation": ["Translation", "paired"],
            "fixing.observing": ["doctests_for"],
            "versions.loading": ["Versions"],
            "engine.inputs.shapes": ["OMITTED"],
            "versions.history": ["History", "Rulebook", "Version"],
            "static.files.parsing": ["undisturbed"],
        },
    )

__all__ = [
    "OMITTED",
    "ClassTerms",
    "History",
    "Rulebook",
    "SwitchedOff",
    "Terms",
    "Translation",
    "Version",
    "Versions",
    "constructor_defaults",
    "doctests_for",
    "paired",
    "search_recipes",
    "undisturbed",
]
