"""The public module for searchers: the search, and the shapes of its inputs."""

from invar_python.harness.isolation import CopyFailed, run_in_copy
from invar_python.harness.search import Budget, Effort, Search, SearchOver
from invar_python.harness.trials import Trial, Verdict
from invar_python.inputs.recipes import decode, encode, recipe_or_none
from invar_python.inputs.shapes import Choice, Field, Many, OneOf, Path, Recipe, Record, Scalar, Shape, replaced, walk

__all__ = [
    "Budget",
    "Choice",
    "CopyFailed",
    "Effort",
    "Field",
    "Many",
    "OneOf",
    "Path",
    "Recipe",
    "Record",
    "Scalar",
    "Search",
    "SearchOver",
    "Shape",
    "Trial",
    "Verdict",
    "decode",
    "encode",
    "recipe_or_none",
    "replaced",
    "run_in_copy",
    "walk",
]
