"""From plain data to the model, with every wrong key and type."""

import re
from collections.abc import Iterator
from typing import Any

from attrs import evolve, frozen

from invar_core import UsageError, structure
from invar_semantic.catalog.mistakes import Mistake, Place
from invar_semantic.catalog.model import Catalog, DataProduct, Metric, ReferenceSystem, Universe, Value, Variable

VERSION = 1
_SECTIONS: dict[str, Any] = {
    "data_products": DataProduct,
    "universes": Universe,
    "code_lists": tuple[Value, ...],
    "reference_systems": ReferenceSystem,
    "metrics": Metric,
}


@frozen
class PartialCatalog:
    """`catalog` holds what could be read, and `unread` the places of the rest."""

    catalog: Catalog | None
    mistakes: tuple[Mistake, ...] = ()
    unread: frozenset[Place] = frozenset()


def shape(data: Any) -> PartialCatalog:
    if not isinstance(data, dict) or not data:
        advice = "Start from `invar query catalog init`, or from the example in the manual."
        return PartialCatalog(
            None, (Mistake("SCHEMA_ERROR", (), "a catalog is a table with the key `data_products`", advice),)
        )
    version = data.get("version", VERSION)
    if type(version) is int and version != VERSION:
        message = f"this catalog has version {version}, and this release reads version {VERSION}"
        advice = "Upgrade Invar." if version > VERSION else f"Write `version: {VERSION}`."
        return PartialCatalog(None, (Mistake("UNSUPPORTED_VERSION", ("version",), message, advice),))
    data = _spelled_out(data)
    mistakes: list[Mistake] = []
    unread: set[Place] = set()
    sections = {key: data[key] for key in _SECTIONS if isinstance(data.get(key), dict)}
    rest = _built(data | {key: {} for key in sections}, Catalog, (), mistakes)
    catalog: Catalog = rest or Catalog(data_products={})
    for key, entries in sections.items():
        getattr(catalog, key).update(_entries(entries, _SECTIONS[key], (key,), mistakes, unread))
    return PartialCatalog(catalog, tuple(mistakes), frozenset(unread))


def _entries(
    entries: dict[Any, Any], model: Any, place: Place, mistakes: list[Mistake], unread: set[Place]
) -> dict[str, Any]:
    """Each is read alone, so that a mistake in one hides none in the others."""
    read = {}
    for name, data in entries.items():
        here = (*place, str(name))
        mistakes.extend(_name_is_text(name, here))
        if model is DataProduct and isinstance(data, dict) and isinstance(data.get("variables"), dict):
            built = _built({**data, "variables": {}}, model, here, mistakes)
            variables = _entries(data["variables"], Variable, (*here, "variables"), mistakes, unread)
            built = built and evolve(built, variables=variables)
        else:
            built = _built(data, model, here, mistakes)
        if built is None:
            unread.add(here)
        else:
            read[str(name)] = built
    return read


def _name_is_text(name: object, place: Place) -> Iterator[Mistake]:
    if not isinstance(name, str):
        yield Mistake("SCHEMA_ERROR", place, f"the name {name!r} is not text", "Put it in quotes.")


def _built(data: object, model: type, place: Place, mistakes: list[Mistake]) -> Any:
    try:
        return structure(data, model)
    except UsageError as error:
        for problem in error.message.splitlines():
            path, _, cause = problem.partition(": ")
            cause = "expected a table" if "has no attribute 'items'" in cause else cause
            steps = re.findall(r"[^.\[\]'\"]+", path) if cause else []
            within = (int(step) if step.isdecimal() else step for step in steps)
            mistakes.append(Mistake("SCHEMA_ERROR", (*place, *within), (cause or problem).removesuffix(".")))
        return None


def _spelled_out(data: dict[str, Any]) -> dict[str, Any]:
    """A universe may be given as its description alone."""
    if not isinstance(data.get("universes"), dict):
        return data
    universes = {name: {"description": it} if isinstance(it, str) else it for name, it in data["universes"].items()}
    return {**data, "universes": universes}
