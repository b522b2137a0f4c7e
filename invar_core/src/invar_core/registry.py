"""Loading plugins and collecting what their hooks give. One plugin's failure never stops another."""

import sys
from collections.abc import Iterable
from contextlib import redirect_stdout
from typing import Any

import pluggy
from attrs import frozen

from invar_core import hookspecs
from invar_core.discovery import Candidate
from invar_core.errors import UsageError, describe_exception, nearest


@frozen
class Offer:
    plugin: str
    descriptor: Any


class Registry:
    def __init__(self, candidates: Iterable[Candidate]) -> None:
        self.candidates: dict[str, Candidate] = {}
        self.failures: dict[str, str] = {}
        self._offers: dict[tuple[str, str | None], list[Offer]] = {}
        self._manager = pluggy.PluginManager("invar")
        self._manager.add_hookspecs(hookspecs)
        for candidate in candidates:
            self._register(candidate)
        for offer in self._call("invar_hookspecs"):
            try:
                self._manager.add_hookspecs(offer.descriptor)
            except Exception as error:
                self.failures[offer.plugin] = f"its hook specs were refused: {describe_exception(error)}"
        self._refuse_unknown_hooks()

    @property
    def hook_names(self) -> list[str]:
        return [name for name, hook in vars(self._manager.hook).items() if hook.has_spec()]

    def offers(self, hook: str, domain: str | None = None) -> list[Offer]:
        """All that the plugins give for a hook, in the order of the plugins."""
        if (hook, domain) not in self._offers:
            offers = self._call(hook, domain)
            _refuse_clashes(hook, offers)
            self._offers[hook, domain] = offers
        return self._offers[hook, domain]

    def collect(self, hook: str) -> dict[str, Any]:
        return {offer.descriptor.name: offer.descriptor for offer in self.offers(hook)}

    def _register(self, candidate: Candidate) -> None:
        if earlier := self.candidates.get(candidate.name):
            raise UsageError(
                f"Two plugins are named {candidate.name!r}: {earlier.origin()} and {candidate.origin()}.",
                "Uninstall or rename one of them.",
                code="name_clash",
            )
        self.candidates[candidate.name] = candidate
        try:
            with redirect_stdout(sys.stderr):
                plugin = candidate.load()
            if (needed := getattr(plugin, "INVAR_API", 1)) > hookspecs.PLUGIN_API:
                offered = hookspecs.PLUGIN_API
                self.failures[candidate.name] = f"it needs plugin API {needed}, and this Invar offers {offered}"
            elif not self._manager.is_registered(plugin):  # a package's tests may give what is also installed
                self._manager.register(plugin, candidate.name)
        except (Exception, SystemExit) as error:
            self._drop(candidate.name, describe_exception(error))

    def _drop(self, name: str, reason: str) -> None:
        self.failures[name] = reason
        if self._manager.has_plugin(name):
            self._manager.unregister(name=name)

    def _refuse_unknown_hooks(self) -> None:
        """pluggy's `check_pending` would stop at the first; every plugin needs its own verdict."""
        for name, hook in vars(self._manager.hook).items():
            for implementation in () if hook.has_spec() else hook.get_hookimpls():
                if not implementation.optionalhook:
                    advice = nearest(name, self.hook_names) or "Is the plugin that defines it installed?"
                    self._drop(implementation.plugin_name, f"it implements the unknown hook {name}. {advice}")

    def _call(self, hook: str, domain: str | None = None) -> list[Offer]:
        offers: list[Offer] = []
        caller = getattr(self._manager.hook, hook, None)
        expected = hookspecs.DESCRIPTOR_TYPES.get(hook)
        for implementation in caller.get_hookimpls() if caller else ():
            try:
                arguments = [domain] if implementation.argnames == ("domain",) else []
                with redirect_stdout(sys.stderr):
                    descriptors = list(implementation.function(*arguments) or ())
                for descriptor in descriptors if hook != "invar_hookspecs" else ():
                    if not isinstance(descriptor, expected or object) or not hasattr(descriptor, "name"):
                        wanted = expected.__name__ if expected else "descriptor with a name"
                        raise TypeError(f"it gave {descriptor!r}, not a {wanted}")
            except (Exception, SystemExit) as error:
                self.failures[implementation.plugin_name] = f"its hook {hook} failed: {describe_exception(error)}"
            else:
                offers += [Offer(implementation.plugin_name, descriptor) for descriptor in descriptors]
        return offers


def _refuse_clashes(hook: str, offers: list[Offer]) -> None:
    owners: dict[str, Offer] = {}
    for offer in offers:
        # "doc toc" and "doc-toc" are two commands, but would be one tool.
        first = owners.setdefault(getattr(offer.descriptor, "tool_name", offer.descriptor.name), offer)
        if first is not offer:
            raise UsageError(
                f"The plugins {first.plugin!r} and {offer.plugin!r} both give {offer.descriptor.name!r} to {hook}.",
                "Uninstall one of them, or rename what it gives.",
                code="name_clash",
            )
