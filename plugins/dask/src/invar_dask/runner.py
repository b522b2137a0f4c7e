"""The program that runs jobs for one thread of a Dask worker, one JSON line for each, in its copy of the project.

A Dask worker has threads and is daemonic, so it can neither fork nor have a pool. This process can.
"""

import json
import os
import sys
from base64 import b64decode, b64encode
from contextlib import closing, suppress
from pathlib import Path
from typing import Any

from attrs import asdict

from invar_core import Context, InvarError, Job, Kernel
from invar_core.workers import LocalPool
from invar_dask.installation import Installation


class Runner:
    def __init__(self, root: Path, places: dict[str, str]) -> None:
        self._root, self._places = root, places
        parent = os.getppid()
        context = Context(kernel=Kernel(root), base=root, is_cancelled=lambda: os.getppid() != parent)
        self._pool = LocalPool(context, 1)

    def run(self, order: dict[str, Any]) -> dict[str, Any]:
        files = {name: self._root / self._moved(name) for name in order["carried"]}
        for name, content in order["carried"].items():
            if content is not None:
                files[name].parent.mkdir(parents=True, exist_ok=True)
                files[name].write_bytes(b64decode(content))
        self._pool.submit(Job(**self._moved(order["job"])))
        (result,) = self._pool.results()
        carried = {name: b64encode(file.read_bytes()).decode() for name, file in files.items() if file.is_file()}
        return {
            "result": {name: getattr(result, name) for name in ("end", "value", "error", "note", "seconds")},
            "carried": {name: content for name, content in carried.items() if content != order["carried"][name]},
        }

    def close(self) -> None:
        self._pool.close()

    def _moved(self, value: object) -> Any:
        """JSON data whose paths and addresses lead into the copy."""
        if isinstance(value, dict):
            return {key: self._moved(item) for key, item in value.items()}
        if isinstance(value, list):
            return [self._moved(item) for item in value]
        if isinstance(value, str):
            for theirs, ours in self._places.items():
                if value.startswith(theirs) and (rest := value[len(theirs) :])[:1] in ("", "/", "\\", ":"):
                    return f"{self._root / ours}{rest}"
        return value


def main() -> None:
    replies, sys.stdout = sys.stdout, sys.stderr
    if sys.argv[1:] == ["describe"]:
        print(json.dumps(asdict(Installation.here())), file=replies)
        return
    setup = json.loads(sys.stdin.readline())
    runner = Runner(Path.cwd(), setup["places"])
    ours, theirs = (json.dumps(folder)[1:-1] for folder in (str(Path.cwd()), setup["root"]))
    # Both errors mean that the Dask worker has died.
    with closing(runner), suppress(InvarError, BrokenPipeError):
        for line in sys.stdin:
            print(json.dumps(runner.run(json.loads(line))).replace(ours, theirs), file=replies, flush=True)


if __name__ == "__main__":
    main()
