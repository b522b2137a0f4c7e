"""Finding adapters through the `invar_agent_adapters` hook."""

from functools import cache
from pathlib import Path
from typing import Any, NoReturn

from invar_agents.uninstalled import ADAPTERS_BY_CLASS, PLUGINS_BY_ADAPTER
from invar_core import Kernel, UsageError, nearest, resolve


def adapter_class(name: str) -> Any:
    """The class of the adapter that a plugin offers under this name."""
    registry = kernel_at(Path.cwd()).registry
    offered = registry.collect("invar_agent_adapters")
    name = name.strip().lower()
    for spelling in (name, name.replace("-", "_")):
        if spelling in offered:
            return resolve(offered[spelling].load)
    if (plugin := PLUGINS_BY_ADAPTER.get(name.replace("-", "_"))) is None:
        advice = f"{nearest(name, [*offered, *PLUGINS_BY_ADAPTER])} Those installed are: {', '.join(sorted(offered))}."
        raise UsageError(f"There is no adapter named {name!r}.", advice.strip(), code="unknown_adapter")
    cause = f"failed to load: {registry.failures[plugin]}" if plugin in registry.failures else "is not installed"
    raise UsageError(
        f"The {name} adapter comes from the plugin invar-{plugin}, which {cause}.",
        f"Install it from Invar's repository: pip install ./plugins/{plugin}",
        code="plugin_missing",
    )


def class_or_stand_in(class_name: str) -> Any:
    """A test file may import an adapter that it never uses, so a missing one fails only when it is used."""
    if class_name not in ADAPTERS_BY_CLASS:
        raise AttributeError(f"module 'invar_agents.adapters' has no attribute {class_name!r}")
    try:
        return adapter_class(ADAPTERS_BY_CLASS[class_name])
    except UsageError as error:
        missing = error

    def refuse(*args: object, **kwargs: object) -> NoReturn:
        raise missing.with_traceback(None)

    return type(class_name, (), {"__new__": refuse, "from_env": classmethod(refuse)})


@cache
def kernel_at(root: Path) -> Kernel:
    return Kernel(root)
