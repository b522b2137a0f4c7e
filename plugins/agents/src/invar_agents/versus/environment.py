"""In a worker: giving one side its environment variables, and seeing whether anything reads them."""

import os
from collections.abc import Iterator, Mapping
from typing import Any

from invar_core import resolve

_given: dict[str, str] = {}
_read: set[str] = set()


class _Listed(str):
    """A name that came from going through the whole environment, as copying it or looking for proxies does."""


class _Watched(os._Environ[str]):
    """Notes which variables are asked for by name, and still have the side's value when they are."""

    def __getitem__(self, name: str) -> str:
        value = super().__getitem__(name)
        if type(name) is not _Listed and _given.get(name) == value:
            _read.add(name)
        return value

    def __contains__(self, name: object) -> bool:  # python-dotenv asks this of each variable in its file
        return super().__contains__(_Listed(name) if isinstance(name, str) else name)

    def __iter__(self) -> Iterator[str]:
        return (_Listed(name) if name in _given else name for name in super().__iter__())


def perform(payload: Mapping[str, Any]) -> dict[str, Any]:
    """Do another job under the variables. A worker serves one side, so what its modules read on import holds."""
    if not isinstance(os.environ, _Watched):
        _given.update(payload["variables"])
        os.environ.update(_given)
        os.environ.__class__ = _Watched  # in place, for those who have imported `environ`
    _read.clear()
    value = resolve(payload["run"])(payload["payload"])
    return {"value": value, "read": sorted(_read)}
