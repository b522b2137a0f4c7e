"""A test kit for plugin authors."""

from typing import TYPE_CHECKING

from invar_core import lazy_exports

if TYPE_CHECKING:
    from invar_dev.kit import CommandResult, TemporaryProject, check_examples, run_rule
else:
    __getattr__ = lazy_exports(__name__, {"kit": ["CommandResult", "TemporaryProject", "check_examples", "run_rule"]})

__all__ = ["CommandResult", "TemporaryProject", "check_examples", "run_rule"]
