"""What a project may need from a plugin that is not installed, which therefore cannot say so itself.

It is what lets an error name the package to install. No other module here may name a plugin.
"""

ADAPTERS_BY_CLASS = {
    "CrewAIAdapter": "crewai",
    "HttpAdapter": "http",
    "LangGraphAdapter": "langgraph",
    "OpenAIAgentsAdapter": "openai_agents",
    "PydanticAIAdapter": "pydantic_ai",
}
PLUGINS_BY_ADAPTER = {
    "crewai": "agents-crewai",
    "http": "agents-http",
    "langgraph": "agents-langgraph",
    "openai_agents": "agents-openai",
    "pydantic_ai": "agents-pydantic-ai",
}
RECORDER = "invar-agents-replay"
PAGE_WRITER = "invar-reports"
