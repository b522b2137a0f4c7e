"""The whole contract between the host and its plugins.

Every hook takes no argument and returns or yields descriptors. It is called at most once for each kernel, and only
when a command needs that kind of descriptor. Names are unique within a hook.
"""

from collections.abc import Iterable

import pluggy

from invar_core.descriptors import (
    AgentAdapter,
    CheckPart,
    Comparer,
    ExecutorFactory,
    InvariantBackend,
    Operation,
    ProtocolPart,
    Reporter,
    Rule,
    SettingsTable,
    Verifier,
)

PLUGIN_API = 1
"""A plugin module may set `INVAR_API` to the version that it needs. An older host then refuses it by name."""

hookspec = pluggy.HookspecMarker("invar")
hookimpl = pluggy.HookimplMarker("invar")


@hookspec
def invar_hookspecs() -> Iterable[object]:
    """Modules or classes with further hook specs, for a family's own types."""
    return ()


@hookspec
def invar_settings() -> Iterable[SettingsTable]:
    """The settings tables that the plugin owns."""
    return ()


@hookspec
def invar_operations() -> Iterable[Operation]:
    """Commands and tools."""
    return ()


@hookspec
def invar_rules(domain: str | None) -> Iterable[Rule]:
    """Static rules, of any domain. A plugin that takes `domain` may leave out those of others, unless it is None."""
    return ()


@hookspec
def invar_verifiers() -> Iterable[Verifier]:
    """Checks that need an engine or run code."""
    return ()


@hookspec
def invar_agent_adapters() -> Iterable[AgentAdapter]:
    """Ways to run an agent and record what it did."""
    return ()


@hookspec
def invar_invariant_backends() -> Iterable[InvariantBackend]:
    """Database engines."""
    return ()


@hookspec
def invar_reporters() -> Iterable[Reporter]:
    """Values of `--format`."""
    return ()


@hookspec
def invar_executors() -> Iterable[ExecutorFactory]:
    """Values of the `executor` setting."""
    return ()


@hookspec
def invar_check_parts() -> Iterable[CheckPart]:
    """Parts of `invar check`."""
    return ()


@hookspec
def invar_comparers() -> Iterable[Comparer]:
    """What `--base` compares. Every comparer runs, in `invar guard`, `invar check` and `invar accept` alike."""
    return ()


@hookspec
def invar_protocol() -> Iterable[ProtocolPart]:
    """Parts of the instructions that `invar init` writes for coding agents."""
    return ()


DESCRIPTOR_TYPES: dict[str, type] = {
    "invar_settings": SettingsTable,
    "invar_operations": Operation,
    "invar_rules": Rule,
    "invar_verifiers": Verifier,
    "invar_agent_adapters": AgentAdapter,
    "invar_invariant_backends": InvariantBackend,
    "invar_reporters": Reporter,
    "invar_executors": ExecutorFactory,
    "invar_check_parts": CheckPart,
    "invar_comparers": Comparer,
    "invar_protocol": ProtocolPart,
}
