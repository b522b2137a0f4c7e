"""The input types that plugins add. The engine itself knows the standard library and the project's own classes."""

import sys
from collections.abc import Iterator, Sequence
from typing import Literal, TypeAlias

from invar_python.jobs import InputTypeAddress

Role: TypeAlias = Literal["shape", "instances", "fallback", "limits"]

# Inputs are built far from the job that names these, and a worker serves one project.
_installed: list[InputTypeAddress] = []


def use_input_types(input_types: Sequence[InputTypeAddress]) -> None:
    _installed[:] = input_types


def implementations(role: Role) -> Iterator[tuple[str, str]]:
    """The name of each input type whose library the project has imported, and the address of its function."""
    for input_type in _installed:
        if role in input_type.functions and (not input_type.modules or any(map(sys.modules.get, input_type.modules))):
            yield input_type.name, input_type.functions[role]
