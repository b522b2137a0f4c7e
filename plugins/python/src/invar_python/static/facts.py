"""What is kept of a file once it has been parsed. All of it is JSON data, for the cache and for workers.

Facts depend on the file's content alone, so they hold *written names*: "os.path.join" for an absolute import,
"..money.round" for a relative one, ":total" for the file's own top level, "builtins.open", and "?pre" for a name that
only a star import can give. "()" follows a part that is called. The linker follows these across files.
"""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple, NotRequired, TypedDict

from invar_python import uninstalled

MAX_FILE_BYTES = 4 * 2**20
MAX_NESTING = 1000

_OURS = ("pre", "post", "relates", "relates_multi", "round_trip", "idempotent", "agrees_with", "order_independent")
_DECORATORS = {"invar_runtime": _OURS, "invar": _OURS, **uninstalled.CONTRACT_DECORATORS}
CONTRACT_DECORATORS = frozenset(f"{library}.{name}" for library, names in _DECORATORS.items() for name in names)

CLASS_DECORATORS = frozenset(("invar_runtime.invariant", *uninstalled.CLASS_DECORATORS))
"""These and the above are known with no plugin, so that such a contract is reported as unchecked and never missed."""
DERIVED = "<made from a contract>"
"""The link of a decorator that the project evidently made from one of `CONTRACT_DECORATORS`."""


class Facts(TypedDict):
    imports: list[str]  # wherever they stand; `from a import b` gives "a.b"
    stars: list[str]
    aliases: dict[str, str]  # top-level names that stand for another name
    definitions: dict[str, list[str]]  # the other top-level names, with what each may be made from
    functions: list[tuple[str, int, int, list[str], bool]]  # name, line, end line, decorators, is nested
    wrappings: list[tuple[str, int, int, list[str], str]]  # `name = wrapper(function)`: name, lines, wrappers, function
    classes: list[tuple[str, int, int, list[str], list[str], bool]]  # name, lines, decorators, bases, is nested
    docstrings: list[tuple[str, int]]
    returned: list[str]  # the types in return annotations
    untyped: list[str]  # the functions that have a parameter with no annotation
    passed: str  # `passed_types` as JSON text, which few runs need


UNKNOWN, CALLED, ITEM, MANY, SUPER = "~", "()", "[]", "*", "^"
"""The signs in a trail (see `trails`): some value, its result, an item of it, a collection of it, `super()` in it."""


class Use:
    """The bits that say how a name is used. Plain numbers, since a flag enum is many times slower."""

    CALL, BARE, DISCARDED, IMPORT, DORMANT, TEXT, EXPORT = 1, 2, 4, 8, 16, 32, 64


class SymbolRow(NamedTuple):
    """`decorators` and `types` are trails. The types are a class's bases, a function's result or a variable's value."""

    name: str
    kind: str
    line: int
    column: int
    signature: str
    docstring: str | None
    contracts: list[tuple[str, str]]
    decorators: list[str]
    types: list[str]
    is_async: bool
    is_stub: bool


class Outline(TypedDict):
    """`symbols` and `uses` are JSON text, so that a run decodes only the files that it asks about."""

    symbols: str
    uses: str
    words: str  # the last word of every use
    renames: list[tuple[str, str]]  # old and new word of each alias


def last_word(trail: str) -> str:
    return trail.rpartition(" ")[2].rpartition(".")[2].lstrip("#?")


class Surroundings(TypedDict):
    """All that a file's findings owe to the rest of the project. They are found again when this changes."""

    module: str
    links: dict[str, str]  # written names that lead, through the project, to a contract library or to `returns`
    roles: NotRequired[dict[str, str]]  # written names of decorators that a plugin has described


class Placed(NamedTuple):
    """A finding with its place."""

    rule: str
    symbol: str
    line: int | None
    column: int | None
    message: str
    next_step: str
    evidence: dict[str, Any]


Marker = tuple[int, str, str, str, list[tuple[int, int]]]
"""An escape comment: line, rule as written, reason, symbol, the ranges of lines that it covers."""


class Analysis(TypedDict):
    digest: str
    surroundings: Surroundings
    problem: str
    zone: str
    facts: Facts
    outline: Outline
    findings: list[Sequence[Any]]  # the fields of each `Placed`
    markers: list[Marker]
    crashes: dict[str, str]  # by rule


def unanalysed(digest: str, surroundings: Surroundings, problem: str) -> Analysis:
    facts = Facts(
        imports=[],
        stars=[],
        aliases={},
        definitions={},
        functions=[],
        wrappings=[],
        classes=[],
        docstrings=[],
        returned=[],
        untyped=[],
        passed="{}",
    )
    return Analysis(
        digest=digest,
        surroundings=surroundings,
        problem=problem,
        zone="",
        facts=facts,
        outline=Outline(symbols="[[],{}]", uses="[[],{}]", words="", renames=[]),
        findings=[],
        markers=[],
        crashes={},
    )


def absolute(written: str, module: str, *, is_package: bool) -> str:
    """A written name as the rest of the project would spell it.

    >>> absolute("..money.round", "shop.core.cart", is_package=False)
    'shop.money.round'
    """
    if written.startswith(":"):
        return f"{module}.{written[1:]}"
    rest = written.lstrip(".")
    if rest == written:
        return "invar_runtime" + written[5:] if written.startswith("invar.") else written.removeprefix("?")
    parts = module.split(".")
    kept = len(parts) + is_package - (len(written) - len(rest))
    return ".".join([*parts[:kept], rest]) if kept > 0 else written


def is_derived(name: str) -> bool:
    """Whether a resolved name is a decorator that was made from a contract decorator."""
    return name == DERIVED or (name.endswith("()") and name[:-2] in CONTRACT_DECORATORS)


def role_of(decorator: str, roles: Mapping[str, str]) -> str:
    """What plugins say of a decorator, or else of the nearest module above it.

    >>> role_of("acme.tracing.traced", {"acme": "entry_point", "acme.tracing": "wrapper"})
    'wrapper'
    """
    decorator = decorator.replace(CALLED, "")
    while decorator and decorator not in roles:
        decorator = decorator.rpartition(".")[0]
    return roles.get(decorator, "")


def is_result_type(name: str) -> bool:
    return name.startswith("returns.") and name.rpartition(".")[2].endswith(("Result", "ResultE"))
