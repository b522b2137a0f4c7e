"""Which `invar` commands are for people only, as the installed plugins declare them."""

from itertools import pairwise
from pathlib import Path

from invar_core import Kernel


def command_for_people(arguments: list[str], root: Path) -> str | None:
    """The command, with the flag that makes it so."""
    if [word for word in arguments if word.startswith("-")] in (["--help"], ["-h"]):
        return None
    words = [word for before, word in pairwise(["", *arguments]) if before != "--root" and not word.startswith("-")]
    flags = [word.partition("=")[0] for word in arguments if word.startswith("--")]
    kernel = Kernel(root, read_only=True)  # which runs none of the project's code
    named = [operation for name, operation in kernel.operations.items() if f"{' '.join(words)} ".startswith(f"{name} ")]
    if not named:
        return None
    operation = max(named, key=lambda operation: len(operation.name))
    if operation.people_only:
        return operation.name
    if operation.name == "init" and "--remove-hooks" in flags:
        return "init --remove-hooks"
    withheld = kernel.flags_for_people(operation)
    return next((f"{operation.name} {flag}" for flag in flags if flag in withheld), None)
