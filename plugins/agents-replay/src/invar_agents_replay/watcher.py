"""The run watchers that record and replay."""

import os
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any

from attrs import frozen

from invar_agents import Observation
from invar_agents_replay.clients import Listener, patched_clients
from invar_agents_replay.keys import placeholders
from invar_agents_replay.listeners import Offline, Player, Recorder
from invar_agents_replay.recordings import AGAIN, file_for, load, save
from invar_agents_replay.settings import Settings
from invar_agents_replay.sockets import guarded_sockets
from invar_core import Context, InvarError, Issue, Report, Severity, environment_with, from_plain, to_plain

_USUAL_KEYS = ("ANTHROPIC_API_KEY", "GEMINI_API_KEY", "OPENAI_API_KEY")
_NO_TRAFFIC = (
    "The test made no model request in its own process, so a replay runs all of it for real. "
    "A model behind a server or a child process is not replayed."
)
# The last one gets the requests. It is a global, since the threads of a framework inherit no context.
_listeners: list[Listener] = []
# A replay is a test's first run in its process. Later runs may differ by what earlier ones left behind.
_saved: set[tuple[str, Path]] = set()


@frozen
class Plan:
    root: str
    settings: Settings
    keys: tuple[str, ...] = ()
    command_id: str = ""

    def file_for(self, test_id: str) -> tuple[Path, str]:
        """The recording, and its name in messages."""
        name = file_for(Path(self.settings.folder), test_id)
        return self.root / name, name.as_posix()


def prepare_record(context: Context) -> Any:
    return to_plain(Plan(str(context.root), _settings(context), command_id=os.urandom(8).hex()))


def prepare_replay(context: Context) -> Any:
    settings, keys = _settings(context), set[str]()
    files = sorted((context.root / settings.folder).rglob("*.json"))
    for file in files:
        with suppress(InvarError):  # its own test reports it
            keys.update(load(file).keys)
    # With nothing recorded, the tests should still load, and each say that it has no recording.
    return to_plain(Plan(str(context.root), settings, tuple(sorted(keys)) or _USUAL_KEYS))


def _settings(context: Context) -> Settings:
    settings = context.settings("agents-replay", Settings)
    context.path(str(context.root / settings.folder))  # refuses a folder that this command may not use
    return settings


@contextmanager
def _listening(listener: Listener) -> Iterator[None]:
    def current() -> Listener:
        return next(reversed(_listeners), listener)

    with ExitStack() as stack:
        if not _listeners:
            stack.enter_context(patched_clients(current))
            stack.enter_context(guarded_sockets(current))
        _listeners.append(listener)
        stack.callback(_listeners.remove, listener)
        yield


@contextmanager
def record(data: object, observation: Observation) -> Iterator[Callable[[], Report]]:
    plan = from_plain(data, Plan)
    recorder, (file, name) = Recorder(plan.settings), plan.file_for(observation.test_id)

    def keep() -> None:
        if (plan.command_id, file) in _saved:
            return
        if recorder.faults:
            raise InvarError(f"Nothing was recorded. {recorder.faults[0]}")
        if not recorder.traffic and _holds_traffic(file):
            raise InvarError(f"The run made no model request, so {name} was kept.", "Delete it if that is meant.")
        save(file, recorder.recording(observation.test_id, Path(plan.root)))
        _saved.add((plan.command_id, file))

    observation.on_pass.append(keep)
    with _listening(recorder):
        yield lambda: _remarks(has_traffic=bool(recorder.traffic or recorder.faults))


@contextmanager
def cut_off(data: object) -> Iterator[Callable[[], None]]:
    """For the life of the process, so that imports, fixtures and threads that outlive a run are covered."""
    plan, faults = from_plain(data, Plan), list[str]()

    def check() -> None:
        if faults:
            first, faults[:] = faults[0], []
            raise InvarError(first)

    with environment_with(placeholders(plan.keys)), _listening(Offline(plan.settings, faults)):
        yield check


@contextmanager
def replay(data: object, observation: Observation) -> Iterator[Callable[[], Report]]:
    plan = from_plain(data, Plan)
    file, name = plan.file_for(observation.test_id)
    if not file.exists():
        raise InvarError(f"There is no recording {name}.", AGAIN)
    recording = load(file)
    player = Player(plan.settings, observation.voided, recording, name, Path(plan.root))
    with environment_with(placeholders(recording.keys)), _listening(player):
        yield lambda: Report.combine(
            [_remarks(has_traffic=bool(recording.exchanges or player.faults)), _on_latency(observation)]
        )


def _on_latency(observation: Observation) -> Report:
    is_timed = any(record.name == "latency_less_than" for record in observation.assertions)
    message = "`latency_less_than` timed only your own code, since a replay does not wait for the model."
    return Report(issues=(Issue("replay_latency", Severity.WARN, "replay", message),) if is_timed else ())


def _remarks(*, has_traffic: bool) -> Report:
    """No check is reported: one that held would let a test pass that asserts nothing."""
    issues = () if has_traffic else (Issue("replay_no_traffic", Severity.WARN, "replay", _NO_TRAFFIC),)
    return Report(issues=issues, files_checked=1)


def _holds_traffic(file: Path) -> bool:
    try:
        return bool(load(file).exchanges)
    except InvarError:
        return False
