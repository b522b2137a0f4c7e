"""A job as it is sent to a worker, and the reply as its result."""

from base64 import b64decode, b64encode
from contextlib import suppress
from pathlib import Path
from typing import Any

from invar_core import Context, InvarError, Job, JobEnd, JobResult, write_atomically

_SENT = ("run", "payload", "timeout", "group", "preload", "leaves_data")
_DATABASE_SUFFIXES = (".db", ".sqlite", ".sqlite3", ".duckdb")


def order_for(job: Job, root: Path) -> dict[str, Any]:
    carried: dict[str, str | None] = dict.fromkeys(job.carries)
    for name in job.carries:
        with suppress(OSError):
            carried[name] = b64encode((root / name).read_bytes()).decode()
    return {"job": {name: getattr(job, name) for name in _SENT}, "carried": carried}


def result_of(job: Job, reply: dict[str, Any], context: Context, **origin: Any) -> JobResult:
    """It also stores the files that the job carried back, and no others."""
    for name in job.carries:
        if name in reply["carried"]:
            try:
                write_atomically(context.root / name, b64decode(reply["carried"][name]))
            except InvarError as failure:
                context.warn(failure.message)
    fields = reply["result"] | {"end": JobEnd(reply["result"]["end"])}
    # A journal holds changes that its database does not have yet.
    changed = {name.removesuffix("-wal").removesuffix(".wal") for name in reply["changed"] if name[-4:] != "-shm"}
    cache = context.root / context.kernel.settings.host.cache_dir
    changed = {name for name in changed if not (context.root / name).is_relative_to(cache)}
    for name in sorted(name for name in changed if (context.root / name).is_file()):
        if _is_database(context.root / name):
            why = f"it changed a worker's copy of {name}, which no check here would see. Use --executor local"
            return JobResult(job=job, end=JobEnd.RAISED, error=why, seconds=fields["seconds"])
        context.warn(f"A job changed a worker's copy of {name}. The file here is as it was.")
    return JobResult(job=job, **fields, **origin)


def _is_database(path: Path) -> bool:
    with suppress(OSError), path.open("rb") as file:
        if (header := file.read(16)) == b"SQLite format 3\0" or header[8:12] == b"DUCK":
            return True
    return path.suffix.lower() in _DATABASE_SUFFIXES
