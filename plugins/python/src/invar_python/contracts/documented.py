"""The exceptions that a docstring declares, for libraries in which nothing else need declare them."""

import builtins
import inspect
import re
from functools import reduce
from typing import Any

_SPHINX = re.compile(r"^:(?:raises?|except|exception)\b(?:([^:\n]+):|:(.*(?:\n[ \t]+.*)*))", re.MULTILINE)
_GOOGLE = re.compile(r"^Raises?:[ \t]*\n((?:[ \t]+.*\n?)+)", re.MULTILINE)
_NUMPY = re.compile(r"^Raises\n-{3,}\n((?:(?!.*\n-{3,}).*\n?)+)", re.MULTILINE)


def documented_exceptions(function: Any, owner: type | None) -> tuple[type[BaseException], ...]:
    """In Sphinx's, Google's or NumPy's style. An override with no docstring has that of the method it overrides."""
    text = inspect.getdoc(function) or ""
    heads = [named or described for named, described in _SPHINX.findall(text)]
    for section in (*_GOOGLE.findall(text), *_NUMPY.findall(text)):
        entries = inspect.cleandoc(f"\n{section}").splitlines()
        heads += [entry.partition(": ")[0] for entry in entries if not entry.startswith(" ")]
    names = (
        {**vars(builtins), **getattr(function, "__globals__", {}), **(vars(owner) if owner else {})} if heads else {}
    )
    found = (_looked_up(name, names) for head in heads for name in re.findall(r"\w+(?:\.\w+)*", head))
    return tuple(dict.fromkeys(kind for kind in found if isinstance(kind, type) and issubclass(kind, BaseException)))


def _looked_up(dotted: str, names: dict[str, Any]) -> Any:
    first, *rest = dotted.split(".")
    exact = reduce(lambda holder, name: getattr(holder, name, None), rest, names.get(first))
    return names.get(dotted.rpartition(".")[2]) if exact is None else exact
