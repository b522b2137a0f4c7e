"""The `invar` command."""

from invar_core.cli.entry import main, run_command

__all__ = ["main", "run_command"]
