"""A line for each past command, oldest first."""

import attrs
from attrs import frozen

from invar_agents.documents import INVARIUM_FOLDER, OUR_FOLDER, converted, read_document, read_json, write_document
from invar_core import Context, write_atomically

MAX_ENTRIES = 200
_FILE = "history.json"


@frozen(kw_only=True)
class PastTest:
    name: str
    test_id: str | None = None
    success_rate: float
    failed_runs: int = 0
    average_steps: float | None = None
    flakiness_score: float = 0.0


@frozen(kw_only=True)
class Entry:
    run_id: str
    created_at: str
    suite_id: str | None = None
    total_tests: int
    passed_tests: int
    failed_tests: int
    has_regression: bool = False
    filter_pattern: str | None = None
    interrupted: bool = False
    tests: tuple[PastTest, ...] = ()


@frozen
class History:
    entries: tuple[Entry, ...]


def load_history(context: Context) -> tuple[Entry, ...]:
    """Ours, or until there is one, invarium's, which is a bare list."""
    for file in (context.root / folder / _FILE for folder in (OUR_FOLDER, INVARIUM_FOLDER)):
        if file.exists():
            data = read_json(file)
            if isinstance(data, list):
                return converted({"entries": data}, History, str(file)).entries
            return read_document(file, History).entries
    return ()


def add_to_history(context: Context, entry: Entry) -> tuple[Entry, ...]:
    """The caller holds the lock."""
    history = History((*load_history(context), entry)[-MAX_ENTRIES:])
    write_document(context.root / OUR_FOLDER / _FILE, attrs.asdict(history), indent=None)
    if not (ignored := context.root / OUR_FOLDER / ".gitignore").exists():
        write_atomically(ignored, f"/.gitignore\n/{_FILE}\n")
    return history.entries
