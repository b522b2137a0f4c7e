"""From plain data to the model, with every wrong key and type."""

import re
from collections.abc import Iterator
from typing import Any

from attrs import frozen

from invar_core import UsageError, structure
from invar_semantic.catalog.mistakes import Mistake, Place
from invar_semantic.catalog.model import Catalog, DataProduct, Variable

VERSION = 1
_WORDS = ("role", "policy", "rollup")


@frozen
class Shaped:
    """`catalog` lacks the products in `unread`. It is None where the mistakes are not within products."""

    catalog: Catalog | None
    mistakes: tuple[Mistake, ...] = ()
    unread: frozenset[str] = frozenset()


def shape(data: Any) -> Shaped:
    if not isinstance(data, dict) or not data:
        advice = "Start from `invar query catalog init`, or from the example in the manual."
        return Shaped(None, (Mistake("SCHEMA_ERROR", (), "a catalog is a table with the key `data_products`", advice),))
    version = data.get("version", VERSION)
    if type(version) is int and version != VERSION:
        message = f"this catalog has version {version}, and this release reads version {VERSION}"
        advice = "Upgrade Invar." if version > VERSION else f"Write `version: {VERSION}`."
        return Shaped(None, (Mistake("UNSUPPORTED_VERSION", ("version",), message, advice),))
    data = _spelled_out(data)
    products = data.get("data_products")
    mistakes: list[Mistake] = []
    is_table = isinstance(products, dict)
    catalog: Catalog | None = _built({**data, "data_products": {}} if is_table else data, Catalog, (), mistakes)
    read, unread = {}, set()
    for name, product in products.items() if isinstance(products, dict) else ():
        if built := _product(name, product, mistakes):
            read[name] = built
        else:
            unread.add(str(name))
    if catalog:
        catalog.data_products.update(read)
    return Shaped(catalog, tuple(mistakes), frozenset(unread))


def _product(name: Any, data: Any, mistakes: list[Mistake]) -> DataProduct | None:
    place, before = ("data_products", str(name)), len(mistakes)
    mistakes.extend(_name_is_text(name, place))
    given = data.get("variables") if isinstance(data, dict) else None
    if not isinstance(given, dict):
        _built(data, DataProduct, place, mistakes)
        return None
    product: DataProduct = _built({**data, "variables": {}}, DataProduct, place, mistakes)
    variables = {}
    for column, variable in given.items():
        mistakes.extend(_name_is_text(column, (*place, "variables", str(column))))
        variables[column] = _built(_lower_cased(variable), Variable, (*place, "variables", str(column)), mistakes)
    if len(mistakes) > before:
        return None
    product.variables.update(variables)
    return product


def _name_is_text(name: Any, place: Place) -> Iterator[Mistake]:
    if not isinstance(name, str):
        yield Mistake("SCHEMA_ERROR", place, f"the name {name!r} is not text", "Put it in quotes.")


def _built(data: Any, model: type, place: Place, mistakes: list[Mistake]) -> Any:
    try:
        return structure(data, model)
    except UsageError as error:
        for problem in error.message.splitlines():
            path, _, cause = problem.partition(": ")
            steps = re.findall(r"[^.\[\]'\"]+", path) if cause else []
            within = (int(step) if step.isdecimal() else step for step in steps)
            mistakes.append(Mistake("SCHEMA_ERROR", (*place, *within), cause or problem))
        return None


def _spelled_out(data: dict[str, Any]) -> dict[str, Any]:
    """A universe may be given as its description alone."""
    if not isinstance(data.get("universes"), dict):
        return data
    universes = {name: {"description": it} if isinstance(it, str) else it for name, it in data["universes"].items()}
    return {**data, "universes": universes}


def _lower_cased(variable: Any) -> Any:
    """Results spell a role INDICATOR, so a catalog may too."""
    if not isinstance(variable, dict):
        return variable
    return {key: it.lower() if key in _WORDS and isinstance(it, str) else it for key, it in variable.items()}
