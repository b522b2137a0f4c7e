"""Whether a function is offered to a package's users, or is a helper that may rely on its callers."""

import sys
from types import ModuleType

from invar_python.search import ContractSubject


def packages_above(module: ModuleType) -> list[ModuleType]:
    """The nearest first."""
    parts = module.__name__.split(".")
    names = (".".join(parts[:length]) for length in range(len(parts) - 1, 0, -1))
    return [sys.modules[name] for name in names if name in sys.modules]


def is_exported(subject: ContractSubject) -> bool:
    module = subject.target.module
    return any(_exports(holder, subject) for holder in (module, *packages_above(module)))


def is_left_out_of_all(subject: ContractSubject) -> bool:
    """Its own module does not hide it, but the package lists what it offers, and this is not among that."""
    module = subject.target.module
    lists = [holder for holder in (module, *packages_above(module)) if "__all__" in vars(holder)]
    return bool(lists) and not any(_exports(holder, subject) for holder in lists)


def _exports(module: ModuleType, subject: ContractSubject) -> bool:
    name, names = subject.target.name.partition(".")[0], vars(module)
    is_private = any(part.startswith("_") for part in module.__name__.split("."))
    is_there = names.get(name) is vars(subject.target.module).get(name)
    return is_there and not is_private and name in names.get("__all__", [name])
