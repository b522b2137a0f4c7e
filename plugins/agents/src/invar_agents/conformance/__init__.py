"""The tests that every framework's adapter passes, and the scripted model that they use. This module is public."""

import pytest

pytest.register_assert_rewrite(f"{__name__}.suite")

from invar_agents.conformance.model import Ask, ScriptedModel, switch_off_telemetry  # noqa: E402
from invar_agents.conformance.suite import AdapterConformance  # noqa: E402

__all__ = ["AdapterConformance", "Ask", "ScriptedModel", "switch_off_telemetry"]
