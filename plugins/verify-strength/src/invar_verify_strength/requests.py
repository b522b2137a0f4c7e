"""What the audits' requests have in common. The guard's own process imports this, so it imports no engine."""

from attrs import frozen

from invar_python import FunctionAddress


@frozen
class HeldContract:
    """A function's contract or a class's invariant that held, with the guard's encoded valid inputs."""

    function: FunctionAddress
    inputs: list[str]


@frozen
class HeldDoctest:
    """`owner` is the qualified name of the docstring's function or class, or "" for the module."""

    owner: str
    line: int
