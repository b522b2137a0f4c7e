"""The keys that this plugin adds to `[tool.invar.guard]`."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

from attrs import field, frozen, validators

from invar_core import Context

if TYPE_CHECKING:
    from invar_core.weakening import Base, Weakening


@frozen(kw_only=True)
class MutationSettings:
    mutation_enabled: bool = False
    mutation_timeout: float = field(default=60, validator=validators.gt(0))


def mutation_settings(context: Context) -> MutationSettings:
    return context.settings("guard", MutationSettings)


def is_mutation_enabled(context: Context) -> bool:
    return mutation_settings(context).mutation_enabled


def compare(base: "Base") -> Iterator["Weakening"]:
    """A `stricter` rule would give the change another id than the one that stored acceptances hold."""
    from invar_core.weakening import SETTINGS, Weakening, change_id

    before, after = base.settings("guard", MutationSettings)
    if before.mutation_enabled and not after.mutation_enabled:
        key, what = "mutation_enabled", "went from true to false"
        yield Weakening(
            SETTINGS, "settings", f"{key} {what}", change_id(SETTINGS, key, what), evidence={"setting": key}
        )
