"""Recorded runs, as results."""

from invar_agents.importers.conversations import import_messages
from invar_agents.importers.spans import Span
from invar_agents.importers.traces import import_trace

__all__ = ["Span", "import_messages", "import_trace"]
