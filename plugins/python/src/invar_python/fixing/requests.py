"""What `--fix` asks of a worker, and gets back. The guard's own process imports this, so it imports no engine."""

from attrs import field, frozen

from invar_python.jobs import SearchRequest


@frozen(kw_only=True)
class ExamplesRequest:
    """`counterexamples` are the saved ones of a function, or of a class. `docstring` is the one that will get them."""

    search: SearchRequest
    counterexamples: list[str]
    is_class: bool
    docstring: str
    doctest_seconds: float
    root: str


@frozen(kw_only=True)
class Examples:
    """`forms` has, by a counterexample's label, the ways to write it, the best first. `left_out` has reasons."""

    forms: dict[str, list[str]] = field(factory=dict)
    left_out: list[str] = field(factory=list)
