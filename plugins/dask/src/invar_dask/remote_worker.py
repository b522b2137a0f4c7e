"""The client's side of one Dask worker: greeting it, sending it the project, and a slot for each of its threads."""

import os
import time
from concurrent.futures import Future as Answer
from typing import Any

from attrs import define, field, frozen

from invar_core import Job, describe_exception
from invar_dask.cluster import Cluster
from invar_dask.installation import Installation
from invar_dask.messages import decode, encode
from invar_dask.parcel import Parcel
from invar_dask.settings import Settings

_PATIENCE = 10


@frozen(kw_only=True)
class WorkerSetup:
    """What is the same for every worker."""

    settings: Settings
    installation: Installation
    parcel: Parcel
    root: str
    folder: str
    variables: dict[str, str]


@frozen
class Call:
    task: Any
    answer: Answer[Any]
    deadline: float

    def reply(self) -> Any:
        """Raises what the task raised."""
        return decode(self.answer.result(0))


@define(eq=False)
class Slot:
    """`group` is the one that its process is warm for."""

    number: int
    group: str = ""
    running: tuple[Job, Call] | None = None


@define(eq=False)
class RemoteWorker:
    """It has slots once it is ready. `obstacle` says why it never will be, and `difference` how it is unlike us."""

    address: str
    _cluster: Cluster
    _setup: WorkerSetup
    slots: list[Slot] = field(init=False, factory=list)
    obstacle: str = field(init=False, default="")
    difference: str = field(init=False, default="")
    _station: str = field(init=False, factory=lambda: os.urandom(16).hex())
    _entrance: Any = field(init=False)
    _opening: Call = field(init=False)
    _furnishing: Call | None = field(init=False, default=None)

    def __attrs_post_init__(self) -> None:
        self._entrance = self._cluster.entrance(self.address)
        self._opening = self._call({"do": "open", "parcel": self._setup.parcel.key, "folder": self._setup.folder})

    @property
    def is_setting_up(self) -> bool:
        return not (self.slots or self.obstacle)

    @property
    def jobs(self) -> list[Job]:
        return [slot.running[0] for slot in self.slots if slot.running]

    def set_up(self) -> None:
        """Take the next step, if the last one is done."""
        call = self._furnishing or self._opening
        if not call.answer.done():
            if time.monotonic() > call.deadline:
                self.obstacle = "it did not get to Invar's task in time. Raise `timeout` in [tool.invar.dask]"
            return
        try:
            reply = call.reply()
            if self._furnishing:
                self.slots = [Slot(number) for number in range(self._cluster.threads[self.address])]
                self._furnishing = None
            else:
                self._furnish(Installation(**reply["installation"]), has_parcel=reply["has_parcel"])
        except ImportError as error:
            self.obstacle = f"it cannot load Invar ({error}). Install invar-suite[dask] there"
        except Exception as error:
            self.obstacle = f"it could not be set up: {describe_exception(error)}"

    def begin(self, slot: Slot, job: Job, order: dict[str, Any]) -> None:
        slot.group = job.group
        slot.running = job, self._call({"do": "run", "slot": slot.number, "order": order}, seconds=job.timeout)

    def leave(self) -> None:
        """Let go of every task, upon which the worker ends our jobs and removes its copy."""
        for call in (self._opening, self._furnishing, *(slot.running[1] for slot in self.slots if slot.running)):
            if call:
                call.task.release()
        self._entrance.release()
        self.slots = []

    def _furnish(self, theirs: Installation, *, has_parcel: bool) -> None:
        shared = self._setup
        self.obstacle = shared.installation.obstacle(theirs, allow_other_versions=shared.settings.allow_other_versions)
        if not self.obstacle:
            self.difference = shared.installation.difference(theirs)
            setup = {"root": shared.root, "places": shared.parcel.places}
            request = {"do": "furnish", "setup": setup, "variables": shared.variables}
            self._furnishing = self._call(request, archive=b"" if has_parcel else shared.parcel.archive)

    def _call(self, request: dict[str, Any], *, seconds: float = 0, archive: bytes = b"") -> Call:
        message = encode({**request, "station": self._station})
        # The task may wait behind other clients' tasks, or for the archive to arrive.
        deadline = time.monotonic() + seconds + _PATIENCE * self._setup.settings.timeout
        return Call(*self._cluster.call(self.address, self._entrance, message, archive), deadline)
