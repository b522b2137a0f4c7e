"""The HTTP adapter for agent tests."""

from typing import TYPE_CHECKING

from invar_core import lazy_exports

if TYPE_CHECKING:
    from invar_agents_http.simulated_user import SimulatedUser
else:
    __getattr__ = lazy_exports(__name__, {"simulated_user": ["SimulatedUser"]})

__all__ = ["SimulatedUser"]
