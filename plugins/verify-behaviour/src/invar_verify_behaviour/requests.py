"""What the audit asks of a worker, and gets back. The guard's own process imports this, so it imports no engine."""

from attrs import field, frozen

from invar_core import Basis
from invar_python import FunctionAddress, ModuleAddress, SearchRequest

KIND = "behaviour"

Lines = dict[str, list[int]]
"""Line numbers, by file."""


@frozen(kw_only=True)
class Edited:
    """A changed function that a call may run."""

    subject: str
    old_path: str


@frozen(kw_only=True)
class ComparisonRequest:
    """`search` is about today's function. `old_lines` and `new_lines` are the changed ones that it may reach.

    The `reshaped` classes had several members changed, so their private state may now mean something else. `lost` are
    the encoded inputs that hung or ended an earlier worker. `new_terms` names the functions whose contracts changed.
    `untyped` are the old version's parameters that a call must give, and that have no annotation.
    """

    search: SearchRequest
    commit: str
    old_module: ModuleAddress
    old: FunctionAddress
    old_lines: Lines
    new_lines: Lines
    edited: list[Edited]
    reshaped: list[str]
    new_terms: list[str]
    untyped: list[str]
    lost: tuple[str, ...] = ()


@frozen(kw_only=True)
class Witness:
    """A call on which the versions differ. `cause` is the subject of the function where that begins.

    `declared_by` names the contract that tells them apart, if one does. It `is_weakening` if the old contract
    forbade the new call's result.
    """

    call: str
    before: str
    after: str
    message: str
    change: str
    cause: str
    doctest: str = ""
    declared_by: str = ""
    is_weakening: bool = False


@frozen(kw_only=True)
class Answer:
    """With neither a `witness` nor a `basis`, `detail` says why the function was not compared.

    A function that only one version has `is_absent`. One whose dict has its keys in a new order `is_reordered`.
    """

    witness: Witness | None = None
    basis: Basis | None = None
    detail: str = ""
    is_absent: bool = False
    is_repeatable: bool = True
    is_reordered: bool = False


@frozen(kw_only=True)
class Docstring:
    """`known` are the examples that it had at the base, each as its source and its output."""

    subject: str
    text: str
    known: list[str] = field(factory=list)


@frozen(kw_only=True)
class DoctestsRequest:
    """Which of the `changed` functions do these docstrings of one file declare?

    Where more was edited than a function, `causes` has the subjects of its changes: the base's, by today's.
    """

    search: SearchRequest
    commit: str
    old_module: ModuleAddress
    docstrings: list[Docstring]
    changed: list[str]
    causes: dict[str, dict[str, str]]
    flags: list[str]
    seconds: float
