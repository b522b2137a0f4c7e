"""On a Dask worker: one client's copy of the project, and the processes that run its jobs."""

import json
import os
import shutil
import subprocess
import sys
import threading
import time
from contextlib import suppress
from pathlib import Path
from tempfile import mkdtemp
from typing import Any

from distributed import Worker, get_worker

from invar_core import digest, write_atomically
from invar_dask.messages import decode, encode
from invar_dask.parcel import unpack

_RUNNER = (sys.executable, "-P", "-m", "invar_dask.runner")
_KEPT_PARCELS = 3
_POLL_SECONDS = 0.1

_stations: dict[str, "Station"] = {}


def serve(message: bytes, archive: bytes = b"") -> bytes:
    """Every task that a client sends. It raises if the station is gone, as after this worker's restart."""
    request = decode(message)
    if request["do"] == "open":
        _stations[request["station"]] = Station(get_worker(), request)
        return encode(_stations[request["station"]].greeting())
    station = _stations[request["station"]]
    if request["do"] == "furnish":
        station.furnish(archive, request)
        return encode(None)
    return encode(station.run(request))


def close_stations_of(worker: Worker) -> None:
    for station in list(_stations.values()):
        if station.worker is worker:
            station.close()


class Station:
    """It lasts as long as the task that opened it, which the scheduler forgets however the client ends."""

    def __init__(self, worker: Worker, request: dict[str, Any]) -> None:
        self.worker = worker
        self._name = request["station"]
        self._folder = Path(mkdtemp(prefix="invar-run-", dir=worker.local_directory)).resolve()
        self._root: Path = self._folder / request["folder"]  # the root may be a package, so it keeps its name
        self._parcel = Path(worker.local_directory, "invar-parcels", request["parcel"])
        self._archive = b""
        self._setup: dict[str, Any] = {}
        self._variables: dict[str, str] = {}
        self._stamps: dict[str, tuple[int, int]] = {}
        self._runners: dict[int, subprocess.Popen[bytes]] = {}
        self._lock = threading.Lock()
        self._is_closed = False
        threading.Thread(target=self._close_after, args=(worker.get_current_task(),), daemon=True).start()

    def greeting(self) -> dict[str, Any]:
        with suppress(OSError):
            self._archive = self._parcel.read_bytes()
        # A new process, since packages may have been installed after this one started.
        described = subprocess.run([*_RUNNER, "describe"], cwd=self._folder, stdout=subprocess.PIPE, check=True)
        return {"installation": json.loads(described.stdout), "has_parcel": digest(self._archive) == self._parcel.name}

    def furnish(self, archive: bytes, request: dict[str, Any]) -> None:
        archive, self._archive = archive or self._archive, b""
        with self._lock:
            self._require_open()
            self._parcel.parent.mkdir(mode=0o700, exist_ok=True)
            write_atomically(self._parcel, archive)
            unpack(archive, self._root)
        with suppress(FileNotFoundError):  # another client's station is doing the same
            for old in sorted(self._parcel.parent.glob("[!.]*"), key=os.path.getmtime)[:-_KEPT_PARCELS]:
                old.unlink()
        self._setup, self._variables = request["setup"], {**os.environ, **request["variables"]}
        self._stamps = _stamps_in(self._root)

    def run(self, request: dict[str, Any]) -> dict[str, Any] | None:
        """None if the runner was lost."""
        runner = self._runner(request["slot"])
        assert runner.stdout is not None
        try:
            _send(runner, request["order"])
            reply: dict[str, Any] = json.loads(runner.stdout.readline())
        except (OSError, ValueError):
            with self._lock:
                _end(self._runners.pop(request["slot"], runner))
            return None
        stamps = _stamps_in(self._root) if request["order"]["job"]["leaves_data"] else self._stamps
        return {**reply, "changed": [] if stamps is self._stamps else _changed(self._stamps, stamps)}

    def close(self) -> None:
        with self._lock:
            self._is_closed = True
            while self._runners:
                _end(self._runners.popitem()[1])
            shutil.rmtree(self._folder, ignore_errors=True)
            _stations.pop(self._name, None)

    def _runner(self, slot: int) -> "subprocess.Popen[bytes]":
        with self._lock:
            self._require_open()
            if slot not in self._runners:
                self._runners[slot] = subprocess.Popen(
                    _RUNNER,
                    cwd=self._root,
                    env=self._variables,
                    stdin=subprocess.PIPE,
                    stdout=subprocess.PIPE,
                    start_new_session=True,  # out of reach of Ctrl-C
                )
                _send(self._runners[slot], self._setup)
            return self._runners[slot]

    def _require_open(self) -> None:
        if self._is_closed:
            raise LookupError("the client has left")

    def _close_after(self, task: object) -> None:
        while task in self.worker.state.tasks and self.worker.status.name not in ("closing", "closed", "failed"):
            time.sleep(_POLL_SECONDS)
        self.close()


def _send(runner: "subprocess.Popen[bytes]", message: object) -> None:
    assert runner.stdin is not None
    runner.stdin.write(json.dumps(message).encode() + b"\n")
    runner.stdin.flush()


def _end(runner: "subprocess.Popen[bytes]") -> None:
    """The processes of its pool end with it."""
    runner.kill()
    with suppress(OSError), runner:
        pass


def _stamps_in(root: Path) -> dict[str, tuple[int, int]]:
    stamps = {}
    for path in root.rglob("*"):
        with suppress(OSError):
            if path.is_file() and "__pycache__" not in path.parts and (status := path.stat()).st_size:
                stamps[path.relative_to(root).as_posix()] = (status.st_size, status.st_mtime_ns)
    return stamps


def _changed(before: dict[str, tuple[int, int]], after: dict[str, tuple[int, int]]) -> list[str]:
    return sorted({path for path, _ in before.items() ^ after.items()})
