"""The parts of a catalog that a model asks for, and no more."""

from collections.abc import Callable, Iterable
from typing import Any

import attrs

from invar_core import OperationError, UsageError, nearest
from invar_semantic.catalog.model import Catalog, DataProduct, Role
from invar_semantic.metrics.compiling import dimensions_of
from invar_semantic.requests.selections import spelled

_DEFAULT = ("variable_roles", "grain")


def _universe(product: DataProduct, catalog: Catalog) -> Any:
    return product.universe and {"id": product.universe, **(_data(catalog.universes.get(product.universe)) or {})}


def _reference_system(product: DataProduct, catalog: Catalog) -> Any:
    use = product.reference_system
    return use and {**_data(use), **(_data(catalog.reference_systems.get(use.system)) or {})}


def _variables(product: DataProduct, *roles: Role) -> dict[str, Any]:
    return {
        name: {**_data(variable), "role": variable.role.name}
        for name, variable in product.variables.items()
        if variable.role in roles
    }


PARTS: dict[str, Callable[[DataProduct, Catalog], Any]] = {
    "description": lambda product, _: product.description,
    "table": lambda product, _: product.table,
    "grain": lambda product, _: product.grain,
    "keys": lambda product, _: product.unique_keys,
    "sql": lambda product, _: product.sql,
    "variable_roles": lambda product, _: {name: variable.role.name for name, variable in product.variables.items()},
    "variables": lambda product, _: _variables(product, *Role),
    "indicators": lambda product, _: _variables(product, Role.INDICATOR),
    "universe": _universe,
    "time": lambda product, _: (
        product.time
        and {"column": product.time, "grains": product.time_grains, "requires_filter": product.require_time_filter}
    ),
    "levels": lambda product, _: product.levels,
    "references": lambda product, _: product.references,
    "foreign_keys": lambda product, _: product.links,
    "reference_system": _reference_system,
    "methodology": lambda product, _: product.methodology,
    "suppression": lambda product, _: product.suppression,
    "freshness": lambda product, _: product.freshness,
}


def context_slice(catalog: Catalog, product_id: str | None, include: Iterable[str]) -> dict[str, Any]:
    """One key for each part. Without a product, `data_products` has each one's description, or else those parts.

    The list has the `metrics` too, and a metric's name gives its definition and dimensions under `metric`.
    """
    words = [include] if isinstance(include, str) else include
    parts = [part.strip().lower() for word in words for part in word.split(",")]
    for part in parts:
        if part not in PARTS:
            advice = f"{nearest(part, PARTS)} The parts are: {', '.join(PARTS)}.".strip()
            raise UsageError(f"A context has no part named {part!r}.", advice, code="invalid_value")

    def sliced(name: str, wanted: Iterable[str]) -> dict[str, Any]:
        return {part: _data(PARTS[part](catalog.data_products[name], catalog)) for part in wanted}

    if product_id is None:
        products = {name: sliced(name, parts or ["description"]) for name in catalog.data_products}
        metrics = {name: metric.description for name, metric in catalog.metrics.items()}
        return {"data_products": products, **({"metrics": metrics} if metrics and not parts else {})}
    product, metric = spelled(product_id, catalog.data_products), spelled(product_id, catalog.metrics)
    if product is None and metric is None:
        advice = nearest(product_id, [*catalog.data_products, *catalog.metrics]) or "`invar query context` lists them."
        raise OperationError(f"The catalog has no data product {product_id!r}.", advice, code="unknown_data_product")
    found = sliced(product, parts or _DEFAULT) if product else {}
    return found | ({"metric": _metric(metric, catalog)} if metric and not (product and parts) else {})


def _metric(name: str, catalog: Catalog) -> dict[str, Any]:
    definition = {key: value for key, value in _data(catalog.metrics[name]).items() if value != {}}
    return {**definition, "dimensions": dimensions_of(name, catalog)}


def _data(value: Any) -> Any:
    """JSON data, without the keys that are at their defaults."""
    if attrs.has(type(value)):
        given = ((field, getattr(value, field.name)) for field in attrs.fields(type(value)))
        return {field.name: _data(item) for field, item in given if item != field.default}
    if isinstance(value, dict):
        return {key: _data(item) for key, item in value.items()}
    if isinstance(value, tuple):
        return [_data(item) for item in value]
    return str(value) if isinstance(value, str) else value
