"""Running mypy on as many files as it can take at once. What stops it on one file must not stop it on the rest."""

import io
import json
import os
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from mypy import build
from mypy.errors import CompileError
from mypy.modulefinder import BuildSource, mypy_path
from mypy.options import Options

from invar_core import InvarError
from invar_verify_mypy.predicates import TypedPredicates
from invar_verify_mypy.storage import ExactFiles, is_installed

Message = dict[str, Any]
"""One line of mypy's JSON output."""

_PLACEHOLDER = str(Path(__file__).with_name("placeholder.py"))
_NAME_CLASHES = ("Duplicate module named", "Source file found twice", "shadows library module")
_MAX_SPLITS = 60


class Module(NamedTuple):
    path: str
    name: str
    root: str


def batches(selected: Iterable[Module], everything: Iterable[Module]) -> list[list[Module]]:
    """Import roots share a batch unless they have a top-level name in common."""
    names_by_root = defaultdict(set)
    for module in everything:
        names_by_root[module.root].add(module.name.partition(".")[0])
    by_root = defaultdict(list)
    for module in selected:
        by_root[module.root].append(module)
    groups: list[tuple[set[str], list[Module]]] = []
    for root, modules in by_root.items():
        group = next((group for group in groups if group[0].isdisjoint(names_by_root[root])), None)
        if group is None:
            groups.append(group := (set(), []))
        group[0].update(names_by_root[root])
        group[1].extend(modules)
    return [modules for _, modules in groups]


class Analysis:
    """Each file ends in `messages` if mypy analysed it, or in `refusals` with the reason.

    `inputs` are the files that the result depends on, some of them by their absence.
    """

    def __init__(self, options: Options, roots: Sequence[str], unparsed: Iterable[str]) -> None:
        self.messages: dict[str, list[Message]] = {}
        self.refusals: dict[str, str] = {}
        self.inputs: set[str] = set()
        self._options = options
        self._own_path = list(options.mypy_path)
        self._roots = roots
        self._replaced: dict[str, list[Message]] = {path: [] for path in unparsed}
        self._splits = 0
        self._kept: object = None

    def check(self, modules: list[Module]) -> None:
        pending = [modules]
        while pending:
            batch = pending.pop()
            blockers = self._build(batch)
            if not blockers:
                continue
            if self._replace_culprits(blockers):
                pending.append(batch)
            elif len(batch) > 1 and self._splits < _MAX_SPLITS:
                self._splits += 1
                pending += [batch[: len(batch) // 2], batch[len(batch) // 2 :]]
            else:
                reason = " ".join(f"{blocker['file']}: {blocker['message']}".removeprefix(": ") for blocker in blockers)
                self.refusals |= {module.path: f"mypy stopped: {reason}" for module in batch}

    def _build(self, batch: list[Module]) -> list[Message]:
        """The errors that stopped mypy, if any did."""
        options = self._options
        roots = list(dict.fromkeys([*(module.root for module in batch), *self._roots]))
        options.mypy_path = [*self._own_path, *(str(Path(root).resolve()) for root in roots)]
        options.shadow_file = [[str(Path(path).resolve()), _PLACEHOLDER] for path in self._replaced]
        sources = [BuildSource(module.path, module.name) for module in batch]
        lines: list[str] = []
        blocking: list[str] = []

        def collect(file: str | None, new: list[str], is_serious: bool) -> None:
            (blocking if file is None else lines).extend(new)

        said = io.StringIO()
        self._kept = None
        try:
            # Kept, because freeing it takes time and this process is about to end.
            self._kept = result = build.build(
                sources, options, None, collect, ExactFiles(), said, said, [TypedPredicates(options)]
            )
        except CompileError as error:
            if any("bad cache" in line for line in (*blocking, *error.messages)):
                raise InvarError("mypy's cache is damaged") from None  # the retry starts with an empty one
            return _errors(blocking) or [_message("it gave no reason")]
        except SystemExit:
            raise InvarError(f"mypy failed: {' '.join(said.getvalue().split())[-300:]}") from None
        by_file = defaultdict(list)
        for message in _errors([*lines, *blocking]):
            by_file[message["file"]].append(message)
        for module in batch:
            state = result.graph.get(module.name)
            if state and state.path and _relative(state.path) == module.path and not state.ignore_all:
                self.messages[module.path] = self._replaced.get(module.path, by_file[module.path])
        self._record_inputs(result.graph, list({*roots, "."}))
        return []

    def _replace_culprits(self, blockers: list[Message]) -> bool:
        culprits = defaultdict(list)
        for blocker in blockers:
            if any(words in blocker["message"] for words in _NAME_CLASHES):
                return False
            if blocker["file"].endswith((".py", ".pyi")) and blocker["file"] not in self._replaced:
                culprits[blocker["file"]].append(blocker)
        self._replaced |= culprits
        return bool(culprits)

    def _record_inputs(self, graph: Mapping[str, build.State], roots: list[str]) -> None:
        """Every guard looks for each absent input again, so only places that could win the search are listed."""
        own = {}
        for name, state in graph.items():
            if state.path and not is_installed(state.abspath or "") and Path(state.path).is_file():
                self.inputs.add(path := _relative(state.path))
                if not path.startswith("../"):
                    own[name] = state
                    self.inputs.add(f"{path.removesuffix('i')}i")
        imported = {name for state in own.values() for name in (*state.dependencies, *state.suppressed)}
        stub_folders = [*mypy_path(), *self._own_path]
        for name in imported:
            for folder in stub_folders if name in own else [*stub_folders, *roots]:
                stem = _relative(str(Path(folder, *name.split("."))))
                suffixes = (".pyi",) if name in graph else (".pyi", ".py")
                self.inputs.update(f"{stem}{part}{suffix}" for part in ("", "/__init__") for suffix in suffixes)


def _errors(lines: Iterable[str]) -> list[Message]:
    # Some blocking errors are plain text, whatever the format.
    messages = [json.loads(line) if line.startswith("{") else _message(line) for line in lines]
    errors = [message for message in messages if message["severity"] == "error"]
    return [error | {"file": _relative(error["file"]) if error["file"] else ""} for error in errors]


def _message(text: str) -> Message:
    return {"file": "", "line": -1, "column": -1, "message": text, "hint": None, "code": None, "severity": "error"}


def _relative(path: str) -> str:
    return os.path.relpath(path).replace(os.sep, "/")
