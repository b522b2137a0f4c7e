"""Agent tests over HTTP: the adapter, a simulated user and a rubric judge."""

from typing import TYPE_CHECKING

from invar_core import lazy_exports

if TYPE_CHECKING:
    from invar_agents_http.judge.assertions import Judge
    from invar_agents_http.simulated_user import SimulatedUser
else:
    __getattr__ = lazy_exports(__name__, {"judge.assertions": ["Judge"], "simulated_user": ["SimulatedUser"]})

__all__ = ["Judge", "SimulatedUser"]
