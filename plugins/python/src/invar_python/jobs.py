"""What the guard sends to a worker, and gets back. `to_plain` and `from_plain` take each across as JSON data."""

from typing import Any, Protocol

from attrs import field, frozen


@frozen(kw_only=True)
class Preparation:
    """What a `SetUp` found. Reports call it by its `name`, and lower `order`s come first.

    `roots` are folders to import from. `start` is the address of a function that the confined worker calls with `data`
    before it imports the module. That may return a function `enter(module, owner, names)`, which is called after the
    import with no owner, and before each doctest with its owner's name and the globals to add to.
    If a preparation fails, the code runs without it, unless it `is_required`.
    """

    name: str
    roots: tuple[str, ...] = ()
    start: str = ""
    data: dict[str, Any] = field(factory=dict)
    doctest_flags: tuple[str, ...] = ()
    is_required: bool = False
    order: int = 50


@frozen(kw_only=True)
class ModuleAddress:
    """How to import one file of the project, and within what limits.

    `environment` is set before the import. `writable` are folders, and `allowed` the words of `allow_effects`.
    """

    path: str
    module: str
    roots: tuple[str, ...]
    seconds: float
    environment: dict[str, str]
    writable: tuple[str, ...]
    allowed: tuple[str, ...]
    uses_kernel: bool
    preparations: tuple[Preparation, ...] = ()
    preparing_code: str = ""  # its fingerprint, for the cache

    @property
    def doctest_flags(self) -> list[str]:
        """Those that the set-up adds to the project's."""
        return [flag for found in self.preparations for flag in found.doctest_flags]

    @property
    def preload(self) -> tuple[str, ...]:
        """For the `Job` that loads it."""
        return tuple(found.start.partition(":")[0] for found in self.preparations if found.start)


@frozen
class FunctionAddress:
    """A function or a class in a module. It `is_certain` to have a contract when its source alone shows that."""

    name: str
    line: int
    is_certain: bool


@frozen(kw_only=True)
class Budget:
    """Examples and paths decide the verdict. The times are only a backstop."""

    seed: int
    examples: int
    paths: int
    call_seconds: float
    sampling_seconds: float
    solving_seconds: float


@frozen(kw_only=True)
class InputTypeAddress:
    """An `InputType`. `functions` holds addresses by role."""

    name: str
    modules: tuple[str, ...]
    functions: dict[str, str]


@frozen(kw_only=True)
class SearchRequest:
    """All that a worker needs to search one function's inputs.

    `searchers` and `libraries` hold addresses by name. `saved_in` is the folder of earlier runs' counterexamples.
    `passed` is as `Project.passed_to` gives it. `recorded` are calls that the project's tests made.
    """

    module: ModuleAddress
    function: FunctionAddress
    searchers: dict[str, str]
    libraries: dict[str, str]
    input_types: tuple[InputTypeAddress, ...]
    passed: dict[str, list[dict[str, str]]]
    saved_in: str | None
    budget: Budget
    recorded: tuple[str, ...] = ()

    @property
    def subject(self) -> str:
        return f"{self.module.path}::{self.function.name}"

    @property
    def eager_inputs(self) -> list[str]:
        """The functions of the input types that wait for no library."""
        return [address for kind in self.input_types if not kind.modules for address in kind.functions.values()]


class Searching(Protocol):
    """The request of a job that searches: an attrs instance, with whatever else that job needs."""

    @property
    def search(self) -> SearchRequest: ...


@frozen(kw_only=True)
class Findings:
    """A task's result. `report` is as `Report.to_dict` gives it, and `data` is for whoever planned the task.

    The result rests on the files that were `read`, the paths that were only `probed` for, and the `variables`.
    `used` has, by file, a line of each function that ran or was read, or is None if code may have run unseen.
    The `preloaded` files were imported before that could be watched.
    """

    report: dict[str, Any]
    read: list[str]
    probed: list[str]
    variables: list[str]
    used: dict[str, list[int]] | None
    preloaded: list[str]
    are_inputs_named: bool
    repeatable: bool
    data: Any
