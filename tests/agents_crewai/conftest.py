import os
from tempfile import TemporaryDirectory

from invar_agents.conformance import switch_off_telemetry

switch_off_telemetry()

# CrewAI keeps each task's output in a database, by default under the home folder.
_storage = TemporaryDirectory()
os.environ["CREWAI_STORAGE_DIR"] = os.environ["XDG_DATA_HOME"] = _storage.name
