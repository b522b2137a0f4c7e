"""A real Dask scheduler and workers on loopback, each in a folder of its own."""

import json
import os
import subprocess
import sys
import time
from pathlib import Path

DASK = Path(sys.executable).with_name("dask")
ON_LOOPBACK = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
WITHOUT_INVAR = {"sitecustomize.py": "import sys\nsys.modules.update(invar_dask=None, invar_core=None)\n"}


def package(name, version):
    return {f"{name}-{version}.dist-info/METADATA": f"Metadata-Version: 2.1\nName: {name}\nVersion: {version}\n"}


def until(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.05)
    return value


class Cluster:
    """The scheduler cannot import Invar."""

    def __init__(self, folder):
        self.folder, self.processes = folder, []
        file = folder / "scheduler.json"
        self.scheduler = self._start(["scheduler", "--port", "0", "--scheduler-file", file], WITHOUT_INVAR, {})
        until(lambda: file.exists() and file.read_text().endswith("}"))
        self.address = json.loads(file.read_text())["address"]
        self.flags = ("--executor", "dask", "--scheduler", self.address)

    def add_worker(self, installed=(), threads=1, **variables):
        """`installed` are files on its import path."""
        options = ["--no-nanny", "--nthreads", str(threads), "--local-directory", "scratch"]
        worker = self._start(["worker", self.address, *options], dict(installed), variables)
        until(lambda: "Registered to" in (worker.folder / "log").read_text())
        return worker

    def copies(self):
        return list(self.folder.glob("*/scratch/*/*/invar-run-*"))

    def close(self):
        for process in self.processes:
            process.kill()
            process.wait()

    def _start(self, arguments, installed, variables):
        folder = self.folder / f"{arguments[0]}{len(self.processes)}"
        (folder / "site").mkdir(parents=True)
        for name, text in installed.items():
            (folder / "site" / name).parent.mkdir(exist_ok=True)
            (folder / "site" / name).write_text(text)
        path = os.pathsep.join(filter(None, [str(folder / "site"), os.environ.get("PYTHONPATH")]))
        with (folder / "log").open("w") as log:
            process = subprocess.Popen(
                [DASK, *arguments, *ON_LOOPBACK],
                cwd=folder,
                env=os.environ | {"PYTHONPATH": path} | variables,
                stdout=log,
                stderr=log,
            )
        process.folder = folder
        self.processes.append(process)
        return process
