"""Preconditions and postconditions for Python functions, with no dependencies."""

from invar_runtime._contract import Contract
from invar_runtime._decorators import post, pre, raises, relates, relates_multi
from invar_runtime._errors import (
    ContractDefinitionError,
    ContractViolation,
    InvariantViolation,
    PostconditionViolation,
    PreconditionViolation,
    RelationViolation,
)
from invar_runtime._inline import invariant, to_post_contract
from invar_runtime._laws import agrees_with, idempotent, order_independent, round_trip
from invar_runtime._markers import must_use, skip_property_test, strategy
from invar_runtime._ready_made import (
    AllNonNegative,
    AllPositive,
    InRange,
    Negative,
    NonBlank,
    NonEmpty,
    NonNegative,
    NoNone,
    Percentage,
    Positive,
    Sorted,
    SortedNonEmpty,
    Unique,
)
from invar_runtime._resources import (
    MustCloseViolation,
    ResourceWarning,
    is_must_close,
    must_close,
)

__all__ = [
    "AllNonNegative",
    "AllPositive",
    "Contract",
    "ContractDefinitionError",
    "ContractViolation",
    "InRange",
    "InvariantViolation",
    "MustCloseViolation",
    "Negative",
    "NoNone",
    "NonBlank",
    "NonEmpty",
    "NonNegative",
    "Percentage",
    "Positive",
    "PostconditionViolation",
    "PreconditionViolation",
    "RelationViolation",
    "ResourceWarning",
    "Sorted",
    "SortedNonEmpty",
    "Unique",
    "agrees_with",
    "idempotent",
    "invariant",
    "is_must_close",
    "must_close",
    "must_use",
    "order_independent",
    "post",
    "pre",
    "raises",
    "relates",
    "relates_multi",
    "round_trip",
    "skip_property_test",
    "strategy",
    "to_post_contract",
]
