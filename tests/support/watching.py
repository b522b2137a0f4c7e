"""A command under `--watch`, and the saves and keys that drive it."""

import json
import queue
import subprocess
import threading
from contextlib import contextmanager

from projects import INVAR


class Session:
    def __init__(self, process):
        self.process, self._results = process, queue.Queue()
        self.reader = threading.Thread(target=self._read)
        self.reader.start()

    def _read(self):
        text = ""
        for line in self.process.stdout:
            text += line
            if line.rstrip() == "}" or (line.startswith("{") and line.rstrip().endswith("}")):
                self._results.put(json.loads(text))
                text = ""

    def result(self):
        return self._results.get(timeout=240)

    def outcomes(self):
        return {each["subject"]: each["outcome"] for each in self.result()["checks"] if each["subject"] != "code"}

    def type(self, line):
        print(line, file=self.process.stdin, flush=True)


@contextmanager
def watching(project, *arguments):
    streams = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
    with subprocess.Popen([INVAR, *arguments, "--watch", "--json"], cwd=project.root, text=True, **streams) as process:
        session = Session(process)
        try:
            yield session
        finally:
            process.kill()
            session.reader.join()


def save(project, name, text):
    """In one step, as editors do, so that no run sees half a file."""
    draft = project.root / "draft.tmp"
    draft.write_text(text)
    draft.replace(project.root / name)
