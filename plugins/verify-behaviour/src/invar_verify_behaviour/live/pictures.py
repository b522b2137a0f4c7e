"""Values as plain trees, which compare alike whichever version's classes they came from.

A picture is a kind and a content. The content is a scalar, a list of pictures, or a dict of them by the text that leads
to each, such as ".total" or "['a']". It is taken at once, so no later call can change it, and no `__eq__` of the
project, which may itself have been edited, has a say.
"""

import inspect
import io
import re
import sys
from collections import OrderedDict, deque
from collections.abc import Callable, Collection, Iterator, Mapping, Set
from contextlib import suppress
from enum import Enum
from functools import cache, cached_property
from itertools import islice
from types import ModuleType
from typing import Any, NamedTuple, TypeAlias

from invar_python.search import attributes_of, is_project_file, shown

Picture: TypeAlias = tuple[str, Any]
Path: TypeAlias = tuple[str, ...]

_SCALARS: dict[type, str] = {kind: kind.__name__ for kind in (int, bool, bytes, type(None))}
_BUILT_IN = (int, float, str, bytes, list, tuple, deque, dict, set, frozenset)
_MAX_PARTS = 20_000
_MAX_DEPTH = 40
_MAX_ITEMS = 100
_ROUNDING = 1e-12
_ADDRESS = re.compile(r"\b(at|id=) ?0x[0-9a-fA-F]{6,}")
_CACHE = re.compile(r"cache|memo|hash|lock", re.IGNORECASE)
_UNSEEN: Picture = ("unseen", None)
_MISSING: Picture = ("missing", None)


class Difference(NamedTuple):
    path: Path
    before: Picture
    after: Picture


class Camera:
    """Takes one version's pictures. `name_of` gives a class's name today, and `folders` maps its paths to today's.

    A quick picture has an object's attributes. A `public` one has what its users can see: see `_seen_from_outside`.
    While it `is_symbolic`, text is left as it is, since a look at it would cost the solver its paths.
    """

    def __init__(self, name_of: Callable[[type], str], folders: Mapping[str, str], reshaped: Collection[str]) -> None:
        self.name_of, self._folders, self._reshaped = name_of, folders, reshaped
        self.is_symbolic = self._is_public = self._drains = False
        self._left = 0
        self._open: list[int] = []

    def picture(self, value: Any, *, is_public: bool, drains: bool = True) -> Picture:
        self._is_public, self._drains, self._left, self._open = is_public, drains, _MAX_PARTS, []
        return self._of(value)

    def _of(self, value: Any) -> Picture:
        kind = type(value)
        if name := _SCALARS.get(kind):
            return name, value
        if kind is str:
            return "str", self.text(value)
        if kind is float:
            return "float", value if value == value else "nan"
        self._left -= 1
        if self._left < 0 or len(self._open) > _MAX_DEPTH or id(value) in self._open:
            return _UNSEEN
        self._open.append(id(value))
        try:
            return self._compound(value, kind)
        except MemoryError:
            raise
        except Exception:  # a proxy, or an object that is half made
            return _UNSEEN
        finally:
            self._open.pop()

    def text(self, text: str) -> str:
        """With the same paths and addresses in either version."""
        if self.is_symbolic:
            return text
        for folder, today in self._folders.items():
            text = text.replace(folder, today)
        return _ADDRESS.sub(r"\1", text) if "0x" in text else text

    def _compound(self, value: Any, kind: type) -> Picture:
        if kind is list or kind is tuple:
            return kind.__name__, list(map(self._of, value))
        if isinstance(value, type):
            return "class", self.name_of(value)
        if isinstance(value, Enum):
            return self.name_of(kind), {".name": self._of(value.name), ".value": self._of(value.value)}
        if inspect.isroutine(value) or isinstance(value, ModuleType):
            return "function", None
        if _is_projects(kind):
            return self.name_of(kind), self._object(value, kind)
        if isinstance(value, io.StringIO | io.BytesIO):
            return kind.__name__, {".getvalue()": self._of(value.getvalue())}
        if isinstance(value, Iterator):
            return "iterator", self._items(value) if self._drains and not isinstance(value, io.IOBase) else None
        if isinstance(value, BaseException):
            return kind.__name__, None
        if (content := self._content(value)) is not None:
            return kind.__name__, content
        if hasattr(value, "tolist"):
            return kind.__name__, {".tolist()": self._of(value.tolist())}
        # The inside of a library's object is its own business.
        if kind.__repr__ is not object.__repr__:  # type: ignore[comparison-overlap]
            return kind.__name__, _Text(self.text(repr(value)))
        parts = attributes_of(value).items()
        return kind.__name__, {f".{name}": self._of(part) for name, part in parts if not name.startswith("_")}

    def _content(self, value: Any) -> Any:
        if isinstance(value, OrderedDict):
            return list(map(self._of, value.items()))
        if isinstance(value, Mapping):
            return {f"[{self._key(key)}]": self._of(item) for key, item in value.items()}
        if isinstance(value, Set):
            return {f"{{{self._key(item)}}}": ("member", None) for item in value}
        return list(map(self._of, value)) if isinstance(value, list | tuple | deque) else None

    def _key(self, key: Any) -> str:
        return self.text(repr(key)) if type(key) in (str, int) else written(self._of(key))

    def _items(self, iterator: Iterator[Any]) -> list[Picture]:
        items: list[Picture] = []
        with suppress(Exception):
            items.extend(map(self._of, islice(iterator, _MAX_ITEMS)))
        return items

    def _object(self, value: Any, kind: type) -> dict[str, Picture]:
        attributes = attributes_of(value)
        if self._is_public:
            is_reshaped = any(self.name_of(base) in self._reshaped for base in kind.__mro__)
            attributes = {
                name: part
                for name, part in attributes.items()
                if not (name.startswith("_") and (is_reshaped or part is None or _CACHE.search(name)))
            }
        parts = {f".{name}": self._of(part) for name, part in attributes.items()}
        if base := next((base for base in _BUILT_IN if isinstance(value, base)), None):
            plain = dict(dict.items(value)) if base is dict and not isinstance(value, OrderedDict) else value
            content = self._content(plain)
            parts[""] = (base.__name__, content) if content is not None else self._of(_as_plain(value, base))
        if self._is_public and len(self._open) <= _MAX_DEPTH // 10:
            parts = dict(self._seen_from_outside(value, kind)) | parts
        return parts

    def _seen_from_outside(self, value: Any, kind: type) -> Iterator[tuple[str, Picture]]:
        """Its properties, its length and items, and the text that its own code makes of it."""
        for name, view in _views_of(kind):
            if name != "list" or self._drains or not isinstance(value, Iterator):
                with suppress(Exception):
                    yield (
                        f".{name}" if view is None else f" {name}",
                        self._of(view(value) if view else getattr(value, name)),
                    )


class _Text(str):
    """A `repr`, which is written as it is."""

    def __repr__(self) -> str:
        return str(self)


def _as_plain(value: Any, base: Any) -> Any:
    return "".join(str.__iter__(value)) if base is str else base.__getnewargs__(value)[0]


@cache
def _is_projects(kind: type) -> bool:
    return any(
        is_project_file(getattr(sys.modules.get(base.__module__), "__file__", "") or "") for base in kind.__mro__
    )


@cache
def _views_of(kind: type) -> list[tuple[str, Callable[[Any], Any] | None]]:
    members = {name: member for base in kind.__mro__[::-1] if _is_projects(base) for name, member in vars(base).items()}
    views: list[tuple[str, Callable[[Any], Any] | None]] = [
        (name, None)
        for name, member in members.items()
        if isinstance(member, property | cached_property) and not name.startswith("_")
    ]
    special: dict[str, tuple[str, Callable[[Any], Any]]] = {
        "__repr__": ("repr", repr),
        "__str__": ("str", str),
        "__len__": ("len", len),
        "__iter__": (
            "list",
            lambda value: list(islice(value.items() if isinstance(value, Mapping) else value, _MAX_ITEMS)),
        ),
    }
    codes = {name: getattr(inspect.unwrap(members[name]), "__code__", None) for name in special if members.get(name)}
    return views + [special[name] for name, code in codes.items() if code and is_project_file(code.co_filename)]


def differences(before: Picture, after: Picture, path: Path = ()) -> Iterator[Difference]:
    """The smallest parts that differ. An attribute that only today's object has is an addition, and no difference."""
    if before == after or _UNSEEN in (before, after):
        return
    (kind, old), (new_kind, new) = before, after
    if kind != new_kind or type(old) is not type(new):
        yield Difference(path, before, after)
    elif isinstance(old, list) and len(old) == len(new):
        for index, pair in enumerate(zip(old, new, strict=True)):
            yield from differences(*pair, (*path, f"[{index}]"))
    elif isinstance(old, dict):
        for step in old | new:
            if step in old and step in new:
                yield from differences(old[step], new[step], (*path, step))
            elif step.startswith(("[", "{")) or (step in old and not step.startswith(("._", " "))):
                yield Difference((*path, step), old.get(step, _MISSING), new.get(step, _MISSING))
    elif not (kind == "float" and isinstance(old, float) and abs(old - new) < _ROUNDING * min(abs(old), abs(new))):
        yield Difference(path, before, after)


def is_reordered(before: Picture, after: Picture) -> bool:
    """Whether a mapping in them has the same keys in another order, which `differences` leaves out."""
    old, new = before[1], after[1]
    if type(old) is list and type(new) is list:
        return any(map(is_reordered, old, new))
    if not (type(old) is dict and type(new) is dict and old.keys() == new.keys()):
        return False
    is_moved = any(first != second and first.startswith("[") for first, second in zip(old, new, strict=True))
    return is_moved or any(is_reordered(part, new[step]) for step, part in old.items())


def written(picture: Picture) -> str:
    kind, content = picture
    if isinstance(content, list):
        return f"{'' if kind == 'list' else kind}[{', '.join(map(written, content))}]"
    if isinstance(content, dict):
        return f"<{' '.join([kind, *(f'{step}={written(part)}' for step, part in sorted(content.items()))])}>"
    return kind if content is None and kind != "NoneType" else shown(content)
