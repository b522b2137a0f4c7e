"""`invar plugins`."""

from attrs import frozen

from invar_core.context import Context

_MAX_NAMES_SHOWN = 8


@frozen
class PluginsRequest:
    pass


@frozen
class Plugin:
    name: str
    origin: str
    gives: dict[str, list[str]]
    error: str | None


@frozen
class Plugins:
    plugins: tuple[Plugin, ...]

    @property
    def exit_code(self) -> int:
        return 3 if any(plugin.error for plugin in self.plugins) else 0


def run(request: PluginsRequest, context: Context) -> Plugins:
    registry = context.kernel.registry
    gives: dict[str, dict[str, list[str]]] = {name: {} for name in registry.candidates}
    for hook in registry.hook_names:
        for offer in registry.offers(hook) if hook != "invar_hookspecs" else ():
            gives[offer.plugin].setdefault(hook.removeprefix("invar_"), []).append(offer.descriptor.name)
    plugins = [
        Plugin(name, candidate.origin(), gives[name], registry.failures.get(name))
        for name, candidate in registry.candidates.items()
    ]
    for required in context.kernel.settings.host.required_plugins:
        if required not in gives and required.lower().removeprefix("invar-") not in gives:
            plugins.append(Plugin(required, "required_plugins", {}, "it is not installed"))
    return Plugins(tuple(plugins))


def render(output: Plugins) -> str:
    lines = []
    for plugin in output.plugins:
        lines.append(f"{plugin.name} ({plugin.origin})")
        if plugin.error:
            lines.append(f"  failed to load: {plugin.error}")
        for kind, names in plugin.gives.items():
            more = f" and {len(names) - _MAX_NAMES_SHOWN} more" if len(names) > _MAX_NAMES_SHOWN else ""
            lines.append(f"  {kind.replace('_', ' ')}: {', '.join(names[:_MAX_NAMES_SHOWN])}{more}")
    return "\n".join(lines)
