"""The `invar` command."""

import gc
from typing import TYPE_CHECKING, NoReturn

from invar_core.lazy import lazy_exports

if TYPE_CHECKING:
    from invar_core.cli.entry import run_command
else:
    __getattr__ = lazy_exports(__name__, {"entry": ["run_command"]})

__all__ = ["main", "run_command"]


def main() -> NoReturn:
    gc.set_threshold(50_000)  # before the imports, which make many objects and little garbage
    from invar_core.cli.entry import run_and_exit

    run_and_exit()
