"""A reader that gives one function an empty contract, so that inputs can be made for it as for any other."""

import inspect
from types import FunctionType, ModuleType
from typing import Any

from invar_python.search import Subject, subject_of
from invar_runtime.inspection import Contracts

_chosen: list[FunctionType] = []


class Reader:
    @staticmethod
    def contracts_of(function: Any, _owner: type | None) -> Contracts | None:
        return Contracts(_chosen[0], (), (), (), ()) if inspect.unwrap(function) in _chosen else None

    @staticmethod
    def invariants_of(cls: type) -> tuple[()]:
        return ()

    @staticmethod
    def breach_of(_error: BaseException) -> None:
        return None


def uncontracted_subject(module: ModuleType, payload: dict[str, Any], function: FunctionType) -> Subject:
    _chosen[:] = [function]
    return subject_of(module, {**payload, "libraries": {**payload["libraries"], __name__: f"{__name__}:Reader"}})
