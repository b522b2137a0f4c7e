"""What hooks return: frozen records that name their implementation without importing it."""

from collections.abc import Callable, Mapping
from enum import StrEnum
from typing import Any, TypeAlias

from attrs import field, frozen

from invar_core.lazy import Lazy
from invar_core.vocabulary import Severity

Stricter: TypeAlias = str | Callable[[Any, Any], bool | None]
"""Which new values of a key ask for no less: "higher", "lower", "superset", "subset" or "any".

Or a function of the old and the new value. It gives True for no less, False for less, and None if it cannot tell.
"""


class Effect(StrEnum):
    READ = "read"
    WRITE = "write"
    EXECUTE = "execute"


@frozen(kw_only=True)
class Operation:
    """One typed function, offered as a command and as a tool.

    `run(request, context)` takes an attrs instance and returns one; its annotations give the flags and the schemas.
    A space in `name` nests the command ("doc toc"). An operation that returns a `Report` is a checking command.
    Any other is shown by `render(output) -> str`, or as JSON, and exits with the output's `exit_code` if it has one.
    A checking command that `can_watch` has the flag --watch.
    `is_offered` says whether a server lists the tool unasked. It may be a function of the context.
    """

    name: str
    summary: str
    run: Lazy
    effect: Effect
    render: Lazy | None = None
    people_only: bool = False
    can_watch: bool = False
    is_offered: bool | Lazy = True

    @property
    def tool_name(self) -> str:
        return "invar_" + self.name.replace(" ", "_").replace("-", "_")


@frozen(kw_only=True)
class Rule:
    """A static check with its documentation. The family named by `domain` calls `check` and reads `traits`.

    `needs_acceptance` names the change in `next_step` that --base would report, if any.
    """

    name: str
    domain: str
    check: Lazy
    summary: str
    severity: Severity = field(default=Severity.WARN, converter=Severity)
    category: str = "general"
    reason: str = ""
    cannot_detect: tuple[str, ...] = ()
    bad: str = ""
    good: str = ""
    next_step: str = ""
    needs_acceptance: str = ""
    traits: Mapping[str, Any] = field(factory=dict, hash=False)


@frozen(kw_only=True)
class Verifier:
    """A check that needs an engine or runs code. The family named by `domain` calls `plan` for its tasks.

    Reports list verifiers by rising `order`.
    """

    name: str
    domain: str
    summary: str
    plan: Lazy
    order: int = 50


@frozen(kw_only=True)
class AgentAdapter:
    """Runs agents of one framework. `load` is the adapter's class."""

    name: str
    summary: str
    load: Lazy


@frozen(kw_only=True)
class InvariantBackend:
    """Runs read-only SQL on databases whose URL has one of `schemes`. `load` is the backend's class.

    `drivers` are the packages whose open connections it can borrow, by the names that they are imported under.
    """

    name: str
    summary: str
    schemes: tuple[str, ...]
    load: Lazy
    drivers: tuple[str, ...] = ()


@frozen(kw_only=True)
class Reporter:
    """An output format: `render(report, root) -> str`.

    `--output` without `--format` picks the reporter by `suffixes`. When the environment variable `appends_to` names a
    file, every checking command appends this format to it.
    """

    name: str
    summary: str
    render: Lazy
    suffixes: tuple[str, ...] = ()
    appends_to: str | None = None


@frozen(kw_only=True)
class ExecutorFactory:
    """A place to run jobs: `start(context, workers) -> Executor`.

    Where the user set no number, `workers` is this machine's cores, or None for an executor that `is_remote`.
    """

    name: str
    summary: str
    start: Lazy
    is_remote: bool = False


@frozen(kw_only=True)
class SettingsTable:
    """Claims `[tool.invar.NAME]`. `model` is the attrs class that the table is structured into.

    Under --base, a changed key waits for a person unless `stricter` has a rule for it, or for "*". A nested key is
    written with dots. Give "any" to a key that is no part of a check, or that a `Comparer` judges.

    With `inside`, it claims no table, and adds its keys to the table of that name. A table's `reserved` keys are those
    that other plugins add, and that may stay in the file when those plugins are not installed.
    """

    name: str
    model: Lazy
    stricter: Mapping[str, Stricter] = field(factory=dict, hash=False)
    inside: str | None = None
    reserved: tuple[str, ...] = ()

    @property
    def table(self) -> str:
        return self.inside or self.name


@frozen(kw_only=True)
class CheckPart:
    """A part of `invar check`: `run(context)` gives a `Report`, or None where the project has not set the part up.

    `needs` says what sets it up, as in "a Python file".
    Under --watch it reruns when a file that matches one of `watches` is saved; if it `is_costly`, only on request, and
    `is_set_up(context)` then tells for free whether the project has gained or lost it.
    A part with `join` divides its work under --shard, with a `Division`. `join(data)` makes one report of its pieces.
    A part that `leaves_data` runs its jobs on this machine if another part's `inspects_data(context)` is true.
    """

    name: str
    summary: str
    run: Lazy
    order: int = 50
    watches: tuple[str, ...] = ("*",)
    is_costly: bool = False
    join: Lazy | None = None
    leaves_data: bool = False
    inspects_data: Lazy | None = None
    needs: str = ""
    is_set_up: Lazy | None = None


@frozen(kw_only=True)
class Comparer:
    """Compares one kind of check with its version at a git commit, for --base.

    `compare(base)` takes an `invar_core.weakening.Base`. It yields a `Weakening` for each check that asks for less or
    that it cannot judge, and may yield a `Report` on what it compared. Name it after its `CheckPart`, if it has one.
    """

    name: str
    summary: str
    compare: Lazy


@frozen(kw_only=True)
class ProtocolPart:
    """Instructions for coding agents. They read the line `summary` in every session, and `text()` when they need it.

    `text()` gives Markdown that starts with a `##` heading.
    """

    name: str
    summary: str
    text: Lazy
    order: int = 50
