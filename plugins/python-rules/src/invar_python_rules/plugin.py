"""What the python-rules plugin gives."""

from collections.abc import Iterator

from invar_core import Rule, hookimpl


@hookimpl
def invar_rules() -> Iterator[Rule]:
    from invar_python_rules import contracts, escapes, purity, reach, shell, size

    for module in (contracts, escapes, purity, shell, size, reach):
        yield from (each for each in vars(module).values() if isinstance(each, Rule))
