"""What the agents-replay plugin gives."""

from collections.abc import Iterator

from invar_agents import RunWatcher
from invar_core import Comparer, SettingsTable, hookimpl


@hookimpl
def invar_settings() -> Iterator[SettingsTable]:
    stricter = {"volatile": "subset", "*": "any"}
    yield SettingsTable(name="agents-replay", model="invar_agents_replay.settings:Settings", stricter=stricter)


@hookimpl
def invar_comparers() -> Iterator[Comparer]:
    yield Comparer(name="replays", summary="Recorded model traffic.", compare="invar_agents_replay.comparer:compare")


@hookimpl
def invar_run_watchers() -> Iterator[RunWatcher]:
    home = "invar_agents_replay.watcher"
    yield RunWatcher(
        name="record",
        summary="Saves the model traffic of a run that passes.",
        mode="record",
        prepare=f"{home}:prepare_record",
        watch=f"{home}:record",
    )
    yield RunWatcher(
        name="replay",
        summary="Answers a run's model requests from its recording, and lets none reach the network.",
        mode="replay",
        prepare=f"{home}:prepare_replay",
        watch=f"{home}:replay",
        before_import=f"{home}:cut_off",
    )
