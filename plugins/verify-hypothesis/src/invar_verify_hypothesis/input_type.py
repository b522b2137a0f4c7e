"""Which annotations Hypothesis is asked for. It is slow to import, so this module decides without it."""

import sys
from importlib.metadata import entry_points
from typing import Annotated, Any, get_args, get_origin

from invar_python.inputs import Scope, Shape
from invar_python.search import is_project_file

# The packages that register strategies as Hypothesis is imported.
_REGISTRARS = {entry.module.partition(".")[0] for entry in entry_points(group="hypothesis")}


def registered_shape(annotation: Any, scope: Scope) -> Shape | None:
    """For a strategy, given as it is or in `Annotated`, and for a type that has one registered."""
    named = get_origin(annotation) or annotation
    given = reversed(get_args(annotation)) if named is Annotated else [annotation]
    strategy = next((item for item in given if _package_of(type(item)) == "hypothesis"), None)
    package = _package_of(named)
    may_be_registered = package not in sys.stdlib_module_names and (
        "hypothesis" in sys.modules or package in _REGISTRARS
    )
    if strategy is None and not may_be_registered:
        return None
    from invar_verify_hypothesis import strategies

    if strategy is not None:
        return strategies.strategy_shape(strategy, scope)
    return strategies.type_shape(annotation, scope) if strategies.is_registered(named) else None


def library_shape(annotation: Any, scope: Scope) -> Shape | None:
    """For a library's class. Of the project's own, `from_type` knows no more than Invar does."""
    module = sys.modules.get((get_origin(annotation) or annotation).__module__)
    if is_project_file(getattr(module, "__file__", None) or ""):
        return None
    from invar_verify_hypothesis import strategies

    return strategies.inferred_shape(annotation, scope)


def _package_of(thing: Any) -> str:
    return str(getattr(thing, "__module__", "builtins")).partition(".")[0]
