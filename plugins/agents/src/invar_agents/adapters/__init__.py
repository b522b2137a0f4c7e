"""Adapters run an agent and say what it did. All but the plain Python one come from plugins."""

from typing import TYPE_CHECKING, Any

from invar_agents.adapters.lookup import adapter_class, class_or_stand_in
from invar_agents.adapters.python import PythonAdapter

if TYPE_CHECKING:
    CrewAIAdapter: Any
    HttpAdapter: Any
    LangGraphAdapter: Any
    OpenAIAgentsAdapter: Any
    PydanticAIAdapter: Any
else:
    __getattr__ = class_or_stand_in

__all__ = [
    "CrewAIAdapter",
    "HttpAdapter",
    "LangGraphAdapter",
    "OpenAIAgentsAdapter",
    "PydanticAIAdapter",
    "PythonAdapter",
    "adapter_class",
]
