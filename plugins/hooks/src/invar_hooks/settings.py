"""`[tool.invar.hooks]`."""

from contextlib import suppress

from attrs import field, frozen, validators

from invar_core import Context, InvarError, Kernel


@frozen(kw_only=True)
class HookSettings:
    tries: int = field(default=3, validator=[validators.ge(1), validators.le(5)])
    idle_seconds: int = field(default=900, validator=validators.ge(0))


def settings_of(kernel: Kernel) -> HookSettings:
    return Context(kernel=kernel, base=kernel.root).settings("hooks", HookSettings)


def usable_settings(kernel: Kernel) -> HookSettings:
    """The defaults while the file is wrong, which the check itself reports."""
    with suppress(InvarError):
        return settings_of(kernel)
    return HookSettings()
