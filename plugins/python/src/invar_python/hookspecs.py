"""The hooks that the python family adds."""

from collections.abc import Callable, Iterable
from typing import Any, Literal

from attrs import field, frozen, validators

from invar_core import hookspec


@frozen(kw_only=True)
class Searcher:
    """Looks for arguments that satisfy a condition: `search(Search) -> Effort`, called in a worker.

    Searchers run by rising `order`, until one finds such arguments.
    """

    name: str
    summary: str
    search: str | Callable[..., Any]
    order: int = 50


@frozen(kw_only=True)
class ContractLibrary:
    """A library that contracts are written with. `name` is its top-level module, and `reader` a `ContractReader`.

    `decorators` and `class_decorators` are the dotted names that put a contract on a function, and an invariant on a
    class. Where contracts `are_inherited`, an override with no decorator of its own is checked too. `environment` has
    the variables that switch all its contracts on, which a worker sets before it imports the project.
    """

    name: str
    summary: str
    reader: str
    decorators: tuple[str, ...]
    class_decorators: tuple[str, ...] = ()
    are_inherited: bool = False
    environment: tuple[tuple[str, str], ...] = ()


@frozen(kw_only=True)
class InputType:
    """Says which values an annotation stands for. Its functions run in a worker, and use `invar_python.inputs`.

    Three of them take `(annotation, scope)`, and give a shape or None. `shape` is asked before Invar's own rules.
    `instances` is asked for each class that is about to be built through its constructor, and `fallback` for a class
    that Invar cannot build. `limits(condition, reader)` yields what one term of a precondition says about an argument.

    Input types are asked by rising `order`, and only once the project has imported one of their `modules`, if any.
    """

    name: str
    summary: str
    shape: str | Callable[..., Any] | None = None
    instances: str | Callable[..., Any] | None = None
    fallback: str | Callable[..., Any] | None = None
    limits: str | Callable[..., Any] | None = None
    modules: tuple[str, ...] = ()
    order: int = 50


@frozen(kw_only=True)
class Audit:
    """Runs after the verifiers, on request: `run(AuditRun) -> Report`.

    The guard gets a flag with its `name`, and `summary` is that flag's help. It also runs without the flag where
    `is_enabled(context)` is true. One that `compares` has no flag: it runs for --base, and may yield weakenings.
    """

    name: str
    summary: str
    run: str | Callable[..., Any]
    is_enabled: str | Callable[..., bool] | None = None
    compares: bool = False

    @property
    def has_flag(self) -> bool:
        return not self.compares


@frozen(kw_only=True)
class Decorator:
    """Tells the rules what a decorator does. `name` is its dotted name, or that of a module whose decorators all do so.

    A "wrapper" gives back a function with the same parameters, and registers it nowhere. An "entry_point" hands the
    function to a framework, which calls it.
    """

    name: str
    role: Literal["wrapper", "entry_point"] = field(validator=validators.in_(("wrapper", "entry_point")))
    summary: str = ""


@frozen(kw_only=True)
class TestRunner:
    """Runs the project's own tests: `collect(files, import_seconds, work)`, called in a confined worker.

    It collects the tests in the files, and returns what `work` gives for their `invar_python.suite.Collection`. Its
    results depend on the environment's `variables`. The guard uses the runner with the lowest `order`.

    `changed(root, commit)` lists the ids of the tests that are new or edited since a commit, and runs nothing.
    """

    __test__ = False  # for pytest, in a plugin author's tests

    name: str
    summary: str
    collect: str | Callable[..., Any]
    changed: str | Callable[..., Any] | None = None
    variables: tuple[str, ...] = ()
    order: int = 50


@frozen(kw_only=True)
class SetUp:
    """Knows what a tool does before it runs a project's code: `find(project, folder) -> Preparation | None`.

    It is asked in the guard's own process, once for each folder with code to run, and must run none of that code.
    """

    name: str
    summary: str
    find: str | Callable[..., Any]


@hookspec
def invar_setups() -> Iterable[SetUp]:
    """Kinds of set-up that a project's imports, doctests and calls may rely on."""
    return ()


@hookspec
def invar_test_runners() -> Iterable[TestRunner]:
    """Ways to run the project's tests, which give inputs, declare changes and kill mutants."""
    return ()


@hookspec
def invar_decorators() -> Iterable[Decorator]:
    """Decorators that the rules should know. They take any other to change the signature and register the function."""
    return ()


@hookspec
def invar_contract_libraries() -> Iterable[ContractLibrary]:
    """Libraries whose contracts the guard verifies, besides invar_runtime's."""
    return ()


@hookspec
def invar_audits() -> Iterable[Audit]:
    """Checks that build on the guard's verdicts, each with a flag of its own."""
    return ()


@hookspec
def invar_input_types() -> Iterable[InputType]:
    """Types that the guard can generate, besides the standard library's and the project's own."""
    return ()


@hookspec
def invar_searchers() -> Iterable[Searcher]:
    """Ways to search for arguments. Contract checks ask every one."""
    return ()
