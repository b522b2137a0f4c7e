"""A catalog without what its draft guessed, to tell whether a verdict rests on a guess."""

from attrs import evolve

from invar_semantic.catalog.model import Catalog, DataProduct, Role, Variable


def has_guesses(product: DataProduct) -> bool:
    return bool(product.guessed) or any(variable.is_guess for variable in product.variables.values())


def without_guesses(catalog: Catalog) -> Catalog:
    products = catalog.data_products.items()
    return evolve(catalog, data_products={name: _firm(it) if has_guesses(it) else it for name, it in products})


def _firm(product: DataProduct) -> DataProduct:
    # Whoever wrote a rule on the time column, or on the grain's levels, has confirmed it.
    is_time_used = product.time_grains or product.require_time_filter
    is_time_used = is_time_used or any(variable.time_grains for variable in product.variables.values())
    return evolve(
        product,
        grain=() if "grain" in product.guessed and not product.levels else product.grain,
        time=None if "time" in product.guessed and not is_time_used else product.time,
        references={name: to for name, to in product.references.items() if f"references.{name}" not in product.guessed},
        variables={name: _plain(it) if it.is_guess else it for name, it in product.variables.items()},
    )


def _plain(variable: Variable) -> Variable:
    """A draft guesses that a number is a rate or a stock. A policy is only ever written by a person."""
    if variable.role == Role.INDICATOR and not variable.policy:
        return evolve(variable, role=Role.MEASURE, numerator=None, denominator=None)
    return evolve(variable, additive_over_time=True)
