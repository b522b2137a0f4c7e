"""The values that a function's code mentions. Bugs gather at them."""

import inspect
import re
import warnings
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dis import get_instructions, opmap
from enum import Enum
from types import CodeType, FunctionType, ModuleType
from typing import Any, TypeGuard

from attrs import define, field

from invar_python.confinement.ownership import is_project_class, is_project_file
from invar_python.engine.inputs.limits import as_pattern
from invar_python.engine.inputs.predicates import PREDICATES

_MAX_FUNCTIONS = 40
_MAX_ITEMS = 100
_MAX_TEXT = 80
_REGEX_CALLS = {"fullmatch", "match", "search", "compile", "findall", "finditer", "sub"}
_EXACT_MODULES = {"builtins", "abc", "attr", "dataclasses", "enum", "invar_runtime", "math", "operator", "typing"}
_STORES = ("STORE_ATTR", "STORE_SUBSCR", "DELETE_ATTR", "DELETE_SUBSCR")
_CHANGING_CALLS = {
    *("add", "append", "appendleft", "clear", "discard", "extend", "heappop", "heappush", "insert", "insort"),
    *("move_to_end", "pop", "popitem", "popleft", "remove", "reverse", "setdefault", "sort", "update"),
}
_CONSTRUCTORS = ("__init__", "__new__", "__post_init__", "__attrs_post_init__")


@define
class Constants:
    """What was read from the project's `functions` that a call may run: bodies, helpers and predicates.

    The code `is_self_contained` when it uses no library, nor state of its own, that a solver may model loosely.
    """

    values: list[Any] = field(factory=list)
    patterns: list[re.Pattern[Any]] = field(factory=list)
    names: set[str] = field(factory=set)
    is_self_contained: bool = True
    changes_objects: bool = False
    functions: list[FunctionType] = field(factory=list)

    def extend(self, other: "Constants") -> None:
        known = set(map(id, self.values))
        self.values += [value for value in other.values if id(value) not in known]
        self.patterns += [pattern for pattern in other.patterns if pattern not in self.patterns]
        self.names |= other.names
        self.functions += [function for function in other.functions if function not in self.functions]


def constants_of(starts: Iterable[Any]) -> Constants:
    """Follows functions and classes through the project's own code."""
    collector = _Collector()
    for start in starts:
        collector.add(start)
    collector.finish()
    return collector.found


class _Collector:
    def __init__(self) -> None:
        self.found = Constants()
        self._seen: dict[int, Any] = {}
        self._functions: list[FunctionType] = []
        self._holders: list[Any] = []
        self._works_in_place = False

    def finish(self) -> None:
        done = 0
        while done < min(len(self._functions), _MAX_FUNCTIONS):
            function = self._functions[done]
            done += 1
            self._read(function.__code__, function.__globals__)
            for cell in function.__closure__ or ():
                with suppress(ValueError):
                    self.add(cell.cell_contents)
            for default in (*(function.__defaults__ or ()), *(function.__kwdefaults__ or {}).values()):
                self.add(default)
            for holder in list(self._holders):
                for name in sorted(self.found.names.union(_CONSTRUCTORS).intersection(vars(holder))):
                    self.add(vars(holder)[name])
        self.found.functions = self._functions[:done]
        self.found.is_self_contained &= done == len(self._functions)
        may_change = self.found.changes_objects or self._works_in_place
        self.found.is_self_contained &= not (may_change and any(map(can_change, self._seen.values())))

    def add(self, value: Any, depth: int = 0) -> None:
        if id(value) in self._seen or value is None or depth > 3:
            return
        self._seen[id(value)] = value
        try:
            self._look_into(value, depth)
        except Exception:  # a proxy, such as Flask's `request`, raises at any question outside its context
            self.found.is_self_contained = False

    def _look_into(self, value: Any, depth: int) -> None:
        if pattern := as_pattern(value):
            self.found.patterns.append(pattern)
            self.found.is_self_contained = False
        elif type(value) in (tuple, list, set, frozenset, dict):
            items = sorted(value, key=repr) if isinstance(value, set | frozenset) else list(value)
            for item in items[:_MAX_ITEMS]:
                self.add((item, value[item]) if isinstance(value, dict) else item, depth + 1)
        elif isinstance(value, ModuleType):
            self._follow(value, value.__name__, is_project_file(getattr(value, "__file__", None) or ""))
        elif isinstance(value, type):
            for base in value.__mro__:
                self._follow(base, base.__module__, is_project_class(base))
            for clause in PREDICATES.on_instances(value) if is_project_class(value) else ():
                self._add_clause(clause)
        elif callable(value) or isinstance(value, property | staticmethod | classmethod):
            self._add_callable(value)
        elif not isinstance(value, str | bytes) or len(value) <= _MAX_TEXT:
            self.found.values.append(value)
            self.found.is_self_contained &= not hasattr(type(value), "__next__")
            self.add(type(value))

    def _follow(self, holder: Any, module: str, is_ours: bool) -> None:
        if is_ours:
            self._holders.append(holder)
        elif module.partition(".")[0] not in _EXACT_MODULES:
            self.found.is_self_contained = False

    def _add_clause(self, clause: Any) -> None:
        for function in (clause.predicate, *getattr(clause, "helpers", ())):
            self.add(function)

    def _add_callable(self, value: Any) -> None:
        for clause in (*PREDICATES.on_arguments(value, None), *PREDICATES.on_results(value, None)):
            self._add_clause(clause)
        inner: Any = value.fget if isinstance(value, property) else getattr(value, "__func__", value)
        function = inspect.unwrap(inner) if (body := PREDICATES.body_of(value)) is None else body
        # What a decorator of the project does around the call is not followed.
        wrapper = inspect.unwrap(inner, stop=_is_projects)
        self.found.is_self_contained &= wrapper is function or not _is_projects(wrapper)
        if _is_projects(function):
            self._functions.append(function)
        elif not (isinstance(function, FunctionType) and function.__code__.co_filename.startswith("<")):
            self._follow(function, getattr(function, "__module__", None) or "", is_ours=False)

    def _read(self, code: CodeType, names: Mapping[str, Any]) -> None:
        self.found.names.update(code.co_names)
        uses_regex = not _REGEX_CALLS.isdisjoint(code.co_names)
        for constant in code.co_consts:
            if isinstance(constant, CodeType):
                self._read(constant, names)
            elif not (isinstance(constant, str) and ">>>" in constant):
                self.add(constant)
                if uses_regex and isinstance(constant, str) and re.search(r"[\[\\+*|]", constant):
                    with suppress(re.error), warnings.catch_warnings(action="ignore"):
                        self.found.patterns.append(re.compile(constant))
        for name in code.co_names:
            if name in names:
                self.add(names[name])
        self.found.changes_objects |= changes_objects(code)
        self._works_in_place |= any(
            instruction.opname == "BINARY_OP" and "=" in instruction.argrepr for instruction in get_instructions(code)
        )
        may_set_shared = _has_step(code, "STORE_ATTR") and any(
            issubclass(type(names.get(name)), type | ModuleType | FunctionType) for name in code.co_names
        )
        may_set_nonlocal = code.co_freevars and _has_step(code, "STORE_DEREF")
        if may_set_shared or may_set_nonlocal or _has_step(code, "STORE_GLOBAL", "IMPORT_NAME"):
            self.found.is_self_contained = False


def _is_projects(function: Any) -> TypeGuard[FunctionType]:
    return isinstance(function, FunctionType) and is_project_file(function.__code__.co_filename)


def can_change(value: Any) -> bool:
    kind = type(value)
    is_instance = is_project_class(kind) and not issubclass(kind, Enum | tuple)
    return is_instance or issubclass(kind, list | set | dict | bytearray)


def changes_objects(code: CodeType) -> bool:
    """Whether it seems to change some object in place."""
    return _has_step(code, *_STORES) or not _CHANGING_CALLS.isdisjoint(code.co_names)


def _has_step(code: CodeType, *operations: str) -> bool:
    return any(opmap[name] in code.co_code[::2] for name in operations)
