"""What the python-rules plugin gives."""

from collections.abc import Iterator

from invar_core import Rule, hookimpl


@hookimpl
def invar_rules() -> Iterator[Rule]:
    from invar_python_rules import (
        contract_quality,
        contracts,
        entry_points,
        error_patterns,
        escapes,
        imports,
        iterators,
        purity,
        reach,
        shell,
        size,
        type_patterns,
        unfinished,
    )

    for module in (
        contract_quality,
        entry_points,
        error_patterns,
        imports,
        iterators,
        type_patterns,
        unfinished,
        contracts,
        escapes,
        purity,
        shell,
        size,
        reach,
    ):
        yield from (member for member in vars(module).values() if isinstance(member, Rule))
