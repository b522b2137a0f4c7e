"""The project as one archive: packed here, and unpacked on each worker."""

import io
import os
from collections.abc import Iterator
from pathlib import Path
from zipfile import ZIP_DEFLATED, ZipFile, ZipInfo

from attrs import frozen

from invar_core import Context, InvarError, UsageError, digest
from invar_dask.selection import Selection
from invar_dask.settings import Settings

MAX_FILES = 100_000
_EXECUTABLE = 0o100 << 16
_SEND_LESS = "List what jobs do not read under `exclude` in [tool.invar.dask]"


@frozen(kw_only=True)
class Parcel:
    """`files` has each file's digest. `places` says where in the copy to find the paths that jobs name."""

    key: str
    archive: bytes
    files: dict[str, str]
    places: dict[str, str]


def pack(context: Context, settings: Settings) -> Parcel:
    host = context.kernel.settings.host
    places: dict[str, str] = {}
    if not Path(os.path.normpath(context.root / host.cache_dir)).is_relative_to(context.root):
        places[host.cache_dir] = places[str(Path(host.cache_dir))] = ".invar/cache"
    buffer, files = io.BytesIO(), {}
    try:
        entries = dict(_within_limits(context, settings))
        for number, plugin in enumerate(context.root / plugin_path for plugin_path in host.local_plugins):
            if plugin.is_file():
                name = context.relative(plugin)
                places[str(plugin)] = f".invar/plugins/{number}/{plugin.name}" if name.startswith("../") else name
                entries[places[str(plugin)]] = plugin
        with ZipFile(buffer, "w") as archive:
            for name, path in entries.items():
                context.stop_if_cancelled()
                if path.is_dir():
                    archive.writestr(ZipInfo(f"{name}/"), b"")
                    continue
                data, entry = path.read_bytes(), ZipInfo(name)  # it has no date, so equal content gives an equal key
                entry.external_attr = (0o600 | path.stat().st_mode & 0o100) << 16
                archive.writestr(entry, data, ZIP_DEFLATED, compresslevel=1)
                files[name] = digest(data)
    except (OSError, UnicodeEncodeError) as error:
        cause = (
            f"{error.filename}: {error.strerror}" if isinstance(error, OSError) else f"{error.object!a} is not UTF-8"
        )
        raise InvarError(f"The project could not be packed: {cause}.", f"{_SEND_LESS}.", code="unreadable") from None
    packed = buffer.getvalue()
    return Parcel(key=digest(packed), archive=packed, files=files, places={**places, str(context.root): "."})


def unpack(archive: bytes, folder: Path) -> None:
    """It makes only plain files and folders, and `extract` keeps every name inside `folder`."""
    folder.mkdir(parents=True)
    with ZipFile(io.BytesIO(archive)) as opened:
        for entry in opened.infolist():
            path = Path(opened.extract(entry, folder))
            if entry.external_attr & _EXECUTABLE:
                path.chmod(0o700)


def _within_limits(context: Context, settings: Settings) -> Iterator[tuple[str, Path]]:
    sizes: dict[str, int] = {}
    room = settings.max_megabytes * 2**20
    for path in Selection(context, settings):
        name = context.relative(path)
        sizes[name] = path.stat().st_size if path.is_file() else 0
        room -= sizes[name]
        if room < 0:
            message = f"The project is over the {settings.max_megabytes} MB that are sent to workers."
            advice = f"{_SEND_LESS}, such as {max(sizes, key=sizes.__getitem__)}, or raise max_megabytes there."
            raise UsageError(message, advice, code="too_large")
        if len(sizes) > MAX_FILES:
            message = f"The project has over {MAX_FILES:,} files, too many to send to workers."
            raise UsageError(message, f"{_SEND_LESS}.", code="too_large")
        yield name, path
