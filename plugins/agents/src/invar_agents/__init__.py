"""Tests of what an agent does."""

from typing import TYPE_CHECKING

from invar_agents.hookspecs import RecordingReader, RunWatcher
from invar_core import lazy_exports

if TYPE_CHECKING:
    from invar_agents.adapters import (
        CrewAIAdapter,
        HttpAdapter,
        LangGraphAdapter,
        OpenAIAgentsAdapter,
        PydanticAIAdapter,
        PythonAdapter,
    )
    from invar_agents.adapters.conversation import Approval
    from invar_agents.adapters.injection import inject
    from invar_agents.assertions import AssertionRecord, BehaviorAssertionError, Expectation, NotChecked, expect
    from invar_agents.cases.dataset import Case
    from invar_agents.config import AdapterConfig, InvariumConfig, load_config
    from invar_agents.contracts import AgentContract, load_contract, save_contract, validate_contract
    from invar_agents.importers import import_messages, import_trace
    from invar_agents.observation import Observation, tool_finished
    from invar_agents.result import AgentResult, Gap, Reply, ToolCall, Turn
    from invar_agents.spending.usage import Usage
    from invar_agents.testing import agent_test
else:
    __getattr__ = lazy_exports(
        __name__,
        {
            "importers": ["import_messages", "import_trace"],
            "adapters": [
                "CrewAIAdapter",
                "HttpAdapter",
                "LangGraphAdapter",
                "OpenAIAgentsAdapter",
                "PydanticAIAdapter",
                "PythonAdapter",
            ],
            "adapters.conversation": ["Approval"],
            "adapters.injection": ["inject"],
            "assertions": ["AssertionRecord", "BehaviorAssertionError", "Expectation", "NotChecked", "expect"],
            "cases.dataset": ["Case"],
            "config": ["AdapterConfig", "InvariumConfig", "load_config"],
            "contracts": ["AgentContract", "load_contract", "save_contract", "validate_contract"],
            "observation": ["Observation", "tool_finished"],
            "result": ["AgentResult", "Gap", "Reply", "ToolCall", "Turn"],
            "spending.usage": ["Usage"],
            "testing": ["agent_test"],
        },
    )

__all__ = [
    "AdapterConfig",
    "AgentContract",
    "AgentResult",
    "Approval",
    "AssertionRecord",
    "BehaviorAssertionError",
    "Case",
    "CrewAIAdapter",
    "Expectation",
    "Gap",
    "HttpAdapter",
    "InvariumConfig",
    "LangGraphAdapter",
    "NotChecked",
    "Observation",
    "OpenAIAgentsAdapter",
    "PydanticAIAdapter",
    "PythonAdapter",
    "RecordingReader",
    "Reply",
    "RunWatcher",
    "ToolCall",
    "Turn",
    "Usage",
    "agent_test",
    "expect",
    "import_messages",
    "import_trace",
    "inject",
    "load_config",
    "load_contract",
    "save_contract",
    "tool_finished",
    "validate_contract",
]
