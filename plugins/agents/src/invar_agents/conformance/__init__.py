"""The tests that every adapter and reader passes, and the scripted model that they use. This module is public."""

import pytest

pytest.register_assert_rewrite(f"{__name__}.suite", f"{__name__}.injecting", f"{__name__}.readers")

from invar_agents.conformance.model import Ask, RateLimit, ScriptedModel, UnknownPart, switch_off_telemetry  # noqa: E402
from invar_agents.conformance.readers import ReaderConformance  # noqa: E402
from invar_agents.conformance.suite import AdapterConformance  # noqa: E402

__all__ = [
    "AdapterConformance",
    "Ask",
    "RateLimit",
    "ReaderConformance",
    "ScriptedModel",
    "UnknownPart",
    "switch_off_telemetry",
]
